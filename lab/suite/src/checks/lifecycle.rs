//! Starting, logging and stopping.

use std::fs;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;

use super::{HELLO, at_once, begin_sleep, pause, say_hello};
use crate::Feature::{Demo, Files, Flag, Route};
use crate::{Check, Client, Failure, Fixture, Program, Running, Verdict, request};

pub fn all() -> Vec<Check> {
    checks!("staying-up.md", WithProgram:
        a_failed_start_gives_its_cause_and_remedy: [Files],
        a_bad_value_is_a_usage_error: [],
        a_restart_works_at_once: [Demo],
        a_restart_works_at_once_after_a_kill: [Demo],
        demo_routes_are_off_beside_a_root: [Demo, Files],
        a_stop_answers_accepted_work: [Demo],
        a_stop_works_under_load: [Demo],
        a_stop_gives_up_after_nine_seconds: [Files],
        a_second_signal_stops_at_once: [Files],
        the_log_has_every_request_in_order: [Demo, Flag("--access-log")],
        a_stuck_log_delays_no_request: [Demo, Flag("--access-log"), Route("/demo/stats")],
    )
    .into()
}

fn a_failed_start_gives_its_cause_and_remedy(program: &Program, fixture: &Fixture) -> Verdict {
    let first = program.start()?;
    let (port, file) =
        (first.address.port().to_string(), fixture.root.join("a").display().to_string());
    for [flag, value] in [["--port", &port], ["--root", "no-such-folder"], ["--root", &file]] {
        let doomed = program.with([flag, value]);
        let said = doomed.refusal()?;
        let is_helpful = said.lines().count() == 1 && said.contains(value) && said.contains(flag);
        Failure::unless(
            is_helpful,
            doomed,
            said,
            format_args!("one line that names {value} and {flag}"),
        )?;
    }
    Ok(())
}

fn a_bad_value_is_a_usage_error(program: &Program, _: &Fixture) -> Verdict {
    for [flag, value] in [
        ["--port", "70000"],
        ["--idle-timeout", "0"],
        ["--workers", "0"],
        ["--queue", "0"],
        ["--loops", "0"],
    ] {
        let doomed = program.with([flag, value]);
        let said = doomed.refusal()?;
        Failure::unless(
            said.contains(flag),
            doomed,
            said,
            format_args!("a message that names {flag}"),
        )?;
    }
    Ok(())
}

fn a_restart_works_at_once(program: &Program, _: &Fixture) -> Verdict {
    let mut first = program.start()?;
    // The side that closes first keeps the port in TIME_WAIT.
    let mut client = first.connect()?;
    client.send(request("GET /demo/hello", &["Connection: close"]))?;
    client.drain()?;
    drop(client);
    first.signal(Signal::SIGTERM)?;
    first.wait()?;
    let second = program.with(["--port", &first.address.port().to_string()]).start()?;
    say_hello(&mut second.connect()?)
}

fn a_restart_works_at_once_after_a_kill(program: &Program, _: &Fixture) -> Verdict {
    let mut server = program.start()?;
    let again = program.with(["--port", &server.address.port().to_string()]);
    for _ in 0..5 {
        say_hello(&mut server.connect()?)?;
        // Dropping it sends SIGKILL, and waits until the process has ended.
        drop(server);
        server = again.start()?;
    }
    Ok(())
}

fn demo_routes_are_off_beside_a_root(program: &Program, fixture: &Fixture) -> Verdict {
    let server = program.with(["--root".as_ref(), fixture.root.as_os_str()]).start()?;
    server.get("/demo/stats")?.expect_status(404)
}

fn a_stop_answers_accepted_work(program: &Program, _: &Fixture) -> Verdict {
    for signal in [Signal::SIGINT, Signal::SIGTERM] {
        let mut server = program.with_default("--workers", "1").start()?;
        let mut idle = server.connect()?;
        say_hello(&mut idle)?;
        // With one worker, one of these is running and the others are queued.
        let busy: Vec<Client> =
            (0..3).map(|_| begin_sleep(server.connect()?, 200)).collect::<Result<_, _>>()?;
        server.signal(signal)?;
        busy.into_iter().try_for_each(|mut client| client.reply()?.expect_status(200))?;
        idle.drain()?;
        server.expect_success()?;
        let said = server.errors();
        Failure::unless(
            !said.contains("unfinished"),
            signal,
            said,
            "a stop with nothing unfinished",
        )?;
    }
    Ok(())
}

fn a_stop_works_under_load(program: &Program, _: &Fixture) -> Verdict {
    let mut server = program.start()?;
    let clients: Vec<_> =
        (0..8).map(|_| server.connect().map(std::sync::Mutex::new)).collect::<Result<_, _>>()?;
    let deadline = Instant::now() + crate::PATIENCE;
    at_once(clients.len(), |number| {
        let mut client = clients[number].lock().expect("each thread has its own");
        for round in 0.. {
            if (number, round) == (0, 20) {
                server.signal(Signal::SIGTERM)?;
            }
            // A connection that was idle for a moment may be closed, but never in mid-reply.
            let reply = match client.get("/demo/hello") {
                Err(_) if client.drain()?.is_empty() => break,
                other => other?,
            };
            reply.expect_ok(HELLO)?;
            reply.expect(Instant::now() < deadline, "the server to stop")?;
            if reply.field("Connection") == Some("close") {
                break;
            }
        }
        Ok(())
    })?;
    drop(clients);
    server.expect_success()
}

/// A server that has been told to stop, and a client that will never let it finish.
fn stuck(program: &Program, fixture: &Fixture) -> Result<(Running, Client, Instant), Failure> {
    let server = program.serving(fixture).with(["--idle-timeout", "600"]).start()?;
    let mut client = server.connect()?;
    client.send(request("GET /big.bin", &[]))?;
    client.head()?;
    let now = Instant::now();
    server.signal(Signal::SIGTERM)?;
    Ok((server, client, now))
}

fn a_stop_gives_up_after_nine_seconds(program: &Program, fixture: &Fixture) -> Verdict {
    let (mut server, _client, signalled) = stuck(program, fixture)?;
    server.wait()?;
    let (time, said) = (signalled.elapsed(), server.errors());
    let holds = time > Duration::from_secs(8) && said.contains(" 1 unfinished");
    let got = format_args!("an exit after {time:?}, saying {said:?}");
    Failure::unless(
        holds,
        "SIGTERM during a download that is never read",
        got,
        "9 s of grace, then a count",
    )
}

fn a_second_signal_stops_at_once(program: &Program, fixture: &Fixture) -> Verdict {
    let (mut server, _client, signalled) = stuck(program, fixture)?;
    pause();
    server.expect_alive()?;
    server.signal(Signal::SIGINT)?;
    server.wait()?;
    let time = signalled.elapsed();
    Failure::unless(
        time < Duration::from_secs(8),
        "two signals",
        format_args!("an exit after {time:?}"),
        "no more grace",
    )
}

fn the_log_has_every_request_in_order(program: &Program, _: &Fixture) -> Verdict {
    let mut server = program.with(["--access-log", "access.log"]).start()?;
    for number in 0..99 {
        server.get(&format!("/demo/hello?{number}-"))?.expect_ok(HELLO)?;
    }
    server.connect()?.ask(b"GET /\x1b[2J\"forged HTTP/1.1\r\n\r\n")?.expect_status(400)?;
    server.stop()?;
    let log = fs::read_to_string(server.folder().join("access.log"))?;
    let is_right = |(number, line): (usize, &str)| match number {
        99 => line.contains(" 400 ") && !line.contains('\x1b') && !line.contains("J\""),
        _ => line.contains(&format!("?{number}-")) && line.contains(" 200 "),
    };
    let holds = log.lines().count() == 100 && log.lines().enumerate().all(is_right);
    Failure::unless(
        holds,
        "100 requests, then a stop",
        log.escape_debug(),
        "100 lines in order, with odd bytes escaped",
    )
}

fn a_stuck_log_delays_no_request(program: &Program, _: &Fixture) -> Verdict {
    // Nobody reads the server's standard output after its first line.
    let mut server = program.with(["--access-log", "-"]).start()?;
    let mut client = server.connect()?;
    for _ in 0..40 {
        client.send(request("GET /demo/hello", &[]).repeat(500))?;
        (0..500).try_for_each(|_| client.reply()?.expect_ok(HELLO))?;
    }
    let dropped = server.counter("/log_lines_dropped")?;
    Failure::unless(
        dropped > 0,
        "20,000 requests",
        "no dropped lines",
        "a bounded log that counts what it drops",
    )?;
    server.stop()
}
