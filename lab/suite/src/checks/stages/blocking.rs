//! Milestone 1. The server may have one thread, so no check here keeps two clients at once.

use std::thread;
use std::time::{Duration, Instant};

use super::scene::{WORKERS, during, expect_no_spin, is_answered, several};
use super::subject::Subject;
use super::{StageCheck, own, shared};
use crate::checks::say_hello;
use crate::inside::Wait;
use crate::{Client, Failure, Feature, Process, Target, Verdict, request};

/// The contract lets a deadline be kept a second late. The rest is for a busy machine.
pub const LATENESS: Duration = Duration::from_millis(1700);

pub fn checks() -> Vec<StageCheck> {
    vec![
        shared("hello_is_answered"),
        own!(Launch, help_lists_the_flags),
        own!(Inside, only_this_machine_can_connect),
        own!(Socket, a_sleep_takes_its_time),
        own!(Launch, a_bad_sleep_is_refused),
        shared("an_unread_body_does_not_spoil_the_next_request"),
        shared("a_body_may_pause"),
        shared("a_request_may_be_cut_at_any_byte"),
        shared("a_request_at_the_limits_is_served"),
        shared("pipelined_requests_are_answered_in_order"),
        shared("a_half_close_still_gets_its_reply"),
        shared("a_close_does_not_destroy_the_reply"),
        shared("connections_persist_or_close_as_asked"),
        own!(Socket, clients_that_vanish_do_no_harm),
        own!(Inside, clients_that_leave_are_forgotten),
        own!(Inside, lingering_has_an_end),
        own!(Inside, a_stop_and_continue_does_no_harm),
        own!(Inside, an_idle_server_sleeps),
        own!(Deadline, a_silent_client_is_closed_on_time),
        own!(Deadline, half_a_request_is_closed_on_time),
        own!(Launch, a_client_that_stops_reading_is_closed),
        shared("a_slow_handler_is_not_held_against_its_client"),
        shared("an_old_deadline_does_not_close_a_new_client"),
    ]
}

fn help_lists_the_flags(subject: &Subject) -> Verdict {
    let flags = [
        (1, "--port"),
        (1, "--idle-timeout"),
        (2, "--workers"),
        (5, "--db"),
        (5, "--db-pool"),
        (7, "--root"),
        (7, "--demo"),
        (9, "--queue"),
        (9, "--access-log"),
        (10, "--loops"),
    ];
    flags.into_iter().filter(|&(from, _)| from <= subject.stage).try_for_each(|(from, flag)| {
        let expected = format_args!("a line that begins with {flag}, which milestone {from} adds");
        Failure::unless(
            subject.program.has(Feature::Flag(flag)),
            "--help",
            format_args!("no {flag}"),
            expected,
        )
    })
}

fn only_this_machine_can_connect(target: &Target, server: Process) -> Verdict {
    let is_exposed = server.listens_everywhere(target.address.port());
    Failure::unless(!is_exposed, "--port 0", "a listener on every address", "one on 127.0.0.1")
}

pub fn expect_to_take_its_time(target: &Target, route: &str) -> Verdict {
    let (began, path) = (Instant::now(), format!("{route}?ms=300"));
    target.get(&path)?.expect_status(200)?;
    let time = began.elapsed();
    let got = format_args!("a reply after {time:.1?}");
    Failure::unless(time >= Duration::from_millis(300), path, got, "it to take 300 ms")
}

fn a_sleep_takes_its_time(target: &Target) -> Verdict {
    expect_to_take_its_time(target, "/demo/sleep")
}

fn a_bad_sleep_is_refused(subject: &Subject) -> Verdict {
    subject.serve(&[], |target, _| {
        let ask = |millis| target.get(&format!("/demo/sleep?ms={millis}"))?.expect_status(400);
        ["x", "-1", "99999999999999999999", "5001"].into_iter().try_for_each(ask)
    })
}

fn clients_that_vanish_do_no_harm(target: &Target) -> Verdict {
    let vanish = || {
        target.connect()?.reset()?;
        target.begin("/demo/sleep?ms=5")?.reset()?;
        let mut client = target.begin("/demo/hello")?;
        client.receive("a reply")?;
        client.reset()
    };
    // More than there are workers, in case each takes one with it.
    several(2 * WORKERS, vanish)
        .and_then(|_| target.begin_download()?.reset())
        .and_then(|()| say_hello(&mut target.connect()?))
        .map_err(during(
            "clients that reset their connections before, during and after a reply, then one more",
        ))
}

fn sockets(server: Process) -> usize {
    let descriptors = server.open_descriptors();
    descriptors.iter().filter(|it| it.target.to_string_lossy().starts_with("socket:")).count()
}

fn lingering_has_an_end(target: &Target, server: Process) -> Verdict {
    let (at_first, mut client) = (sockets(server), target.connect()?);
    client.ask(request("GET /demo/hello", &["Connection: close"]))?;
    let scene = "a last request, from a client that then never hangs up";
    target.soon(|| {
        Failure::unless(
            sockets(server) <= at_first,
            scene,
            "its socket still open after 4 s",
            "a close after 2 s",
        )
    })
}

fn clients_that_leave_are_forgotten(target: &Target, server: Process) -> Verdict {
    let at_first = sockets(server);
    drop(target.connect()?);
    expect_no_spin(server, "a connection that is closed without a word", &[])?;
    say_hello(&mut target.connect()?)?;
    target.ask(request("GET /demo/hello", &["Connection: close"]))?;
    target.connect()?.send("GET /demo/hel")?;
    target.begin("/demo/sleep?ms=20")?.reset()?;
    say_hello(&mut target.connect()?)?;
    let scene = "six clients that each hang up, at different points";
    expect_no_spin(server, scene, &[])?;
    target.soon(|| {
        let left = sockets(server).saturating_sub(at_first);
        Failure::unless(
            left == 0,
            scene,
            format_args!("{left} of their sockets still open"),
            "each to be closed",
        )
    })
}

fn a_stop_and_continue_does_no_harm(target: &Target, server: Process) -> Verdict {
    let interrupt = || {
        server.settle();
        server.while_stopped(|| ());
        server.settle();
    };
    let attempt = || {
        interrupt();
        let mut client = target.connect()?;
        say_hello(&mut client)?;
        interrupt();
        say_hello(&mut client)
    };
    attempt().map_err(during("two hellos on one connection, each after SIGSTOP and SIGCONT, which make a wait fail with EINTR"))
}

fn an_idle_server_sleeps(target: &Target, server: Process) -> Verdict {
    let scene = "one hello, and then nothing";
    say_hello(&mut target.connect()?)?;
    expect_no_spin(server, scene, &[])?;
    let (before, began) = (server.activity().threads, Instant::now());
    thread::sleep(Duration::from_millis(1200));
    let after = server.activity().threads;
    let seconds = began.elapsed().as_secs_f64();
    let rates = after
        .iter()
        .filter_map(|(id, thread)| Some((thread.sleeps - before.get(id)?.sleeps) as f64 / seconds));
    // A loop or two, and a log, may each have a tick.
    let restless: Vec<f64> = rates.filter(|&rate| rate > 1.5).collect();
    let wakes: f64 = restless.iter().sum();
    Failure::unless(
        restless.len() < 5 && wakes < 300.0,
        scene,
        format_args!(
            "a server that polls: {} of its threads woke, {wakes:.0} times a second in all",
            restless.len()
        ),
        "a thread with nothing to do to sleep until it is woken",
    )
}

/// `since` is a moment before the client last did anything.
pub fn expect_closed_on_time(
    target: &Target,
    client: &Client,
    since: Instant,
    scene: &str,
) -> Verdict {
    let timeout = target.idle_timeout;
    // A server that is awake at the limit may only be waiting for a core.
    let is_open = client.is_silent_for(timeout + LATENESS)? && {
        target.settle();
        !is_answered(client)
    };
    let time = since.elapsed();
    let got = format!(
        "{} after {time:.1?}",
        if is_open { "the connection still open" } else { "a close" }
    );
    let expected = format_args!("a close at the idle timeout of {timeout:?}, or up to 1 s later");
    Failure::unless(!is_open && time >= timeout.mul_f64(0.95), scene, got, expected)
}

fn a_silent_client_is_closed_on_time(target: &Target) -> Verdict {
    let since = Instant::now();
    expect_closed_on_time(target, &target.connect()?, since, "a connection, and then nothing")
}

fn half_a_request_is_closed_on_time(target: &Target) -> Verdict {
    let (mut client, since) = (target.connect()?, Instant::now());
    say_hello(&mut client)?;
    client.send(request("POST /demo/echo", &["Content-Length: 10"]) + "half")?;
    expect_closed_on_time(target, &client, since, "a hello, half of a request, and then nothing")
}

fn a_client_that_stops_reading_is_closed(subject: &Subject) -> Verdict {
    subject.serve(&["--idle-timeout", "0.4"], |target, _| {
        // On a busy machine, so short a timeout may cut the upload off.
        let mut client = target.soon(|| target.begin_download())?;
        // A pause may last four timeouts. A blocking write that times out reports what it did
        // send, which counts as progress, so it may take three pauses.
        let mut wait = Wait::new(target.process, 16 * target.idle_timeout);
        // The close queues behind the unread reply. Writing to a closed socket brings a reset.
        while client.send("\r\n").is_ok() {
            let scene = "a request for 8 MiB, of which only the start is read";
            let expected = "a deadline for writing too";
            Failure::unless(
                !wait.is_over(),
                scene,
                "the connection still open after 16 idle timeouts",
                expected,
            )?;
            thread::sleep(Wait::STEP);
        }
        Ok(())
    })
}
