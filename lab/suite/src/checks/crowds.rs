//! Many clients at once: none may hold up the others, and too many must not break the server.

use std::thread;
use std::time::Duration;

use super::{HELLO, at_once, begin_sleep, pause, say_hello};
use crate::Feature::{Demo, Files, Flag};
use crate::{
    Check, Client, Failure, Fixture, Program, Running, Target, Verdict, eventually, request,
};

const BRIEFLY: Duration = Duration::from_millis(1);

pub fn all() -> Vec<Check> {
    [
        &checks!("step0.md", AtAddress: a_slow_request_does_not_delay_a_fast_one: [Demo])[..],
        &checks!("step1.md", AtAddress:
            silent_clients_do_not_delay_another: [Demo],
            a_burst_of_connections_is_answered: [Demo],
        ),
        &checks!("step3.md", WithProgram:
            silent_clients_hold_no_worker: [Demo, Flag("--workers")],
            a_full_queue_refuses: [Demo, Flag("--queue")],
            a_full_queue_still_finishes_a_reply: [Demo, Files, Flag("--queue")],
        ),
        &checks!("staying-up.md", WithProgram:
            running_out_of_descriptors_is_survived: [Demo],
            a_load_leaks_no_descriptors: [Demo, Files],
        ),
    ]
    .concat()
}

fn a_slow_request_does_not_delay_a_fast_one(target: &Target) -> Verdict {
    let slow = begin_sleep(target.connect()?, 5000)?;
    pause();
    say_hello(&mut target.connect()?)?;
    let sent = "a request that takes 5 s, then a fast one on another connection";
    Failure::unless(
        slow.is_silent_for(BRIEFLY)?,
        sent,
        "the slow reply first",
        "the fast reply first",
    )
}

/// Opens `count` connections that then go quiet, at different points, and one that does not.
fn serve_beside_silent_clients(
    count: usize,
    connect: impl Fn() -> Result<Client, Failure>,
) -> Verdict {
    let starts = [
        String::new(),
        "GET /demo/hello HTTP/1.1\r\nHo".to_owned(),
        request("GET /demo/hello", &[]),
    ];
    let open = |start| connect().and_then(|mut client| client.send(start).map(|()| client));
    let silent: Vec<Client> =
        starts.iter().cycle().take(count).map(open).collect::<Result<_, _>>()?;
    pause();
    let sent = format!("{count} clients that fall silent, then one more request");
    let beside = |failure| Failure { sent: sent.clone(), ..failure };
    connect()?
        .get("/demo/sleep?ms=0")
        .and_then(|reply| reply.expect_status(200))
        .map_err(beside)?;
    Failure::unless(
        silent[0].is_silent_for(BRIEFLY)?,
        sent,
        "a reply only once they had timed out",
        "a reply at once",
    )
}

fn silent_clients_do_not_delay_another(target: &Target) -> Verdict {
    serve_beside_silent_clients(100, || target.connect())
}

fn silent_clients_hold_no_worker(program: &Program, fixture: &Fixture) -> Verdict {
    let server = program.serving(fixture).with(["--workers", "2"]).start()?;
    serve_beside_silent_clients(6, || server.connect())
}

fn a_burst_of_connections_is_answered(target: &Target) -> Verdict {
    let mut clients: Vec<Client> = (0..200).map(|_| target.connect()).collect::<Result<_, _>>()?;
    clients.iter_mut().try_for_each(|client| client.send(request("GET /demo/hello", &[])))?;
    clients.iter_mut().try_for_each(|client| client.reply()?.expect_ok(HELLO))
}

fn with_no_room(program: &Program, fixture: &Fixture) -> Result<Running, Failure> {
    program.serving(fixture).with(["--workers", "1", "--queue", "1"]).start()
}

fn a_full_queue_refuses(program: &Program, fixture: &Fixture) -> Verdict {
    let server = with_no_room(program, fixture)?;
    let replies = at_once(8, |_| server.get("/demo/sleep?ms=700"))?;
    let statuses: Vec<u16> = replies.iter().map(|reply| reply.status).collect();
    for reply in replies.into_iter().filter(|reply| reply.status != 200) {
        reply.with_status(503)?.required_field("Retry-After")?;
    }
    let has_both = statuses.contains(&200) && statuses.contains(&503);
    Failure::unless(
        has_both,
        "8 slow requests to one worker",
        format_args!("{statuses:?}"),
        "some 200 and some 503",
    )?;
    eventually(|| server.get("/demo/sleep?ms=0")?.expect_status(200))
}

fn a_full_queue_still_finishes_a_reply(program: &Program, fixture: &Fixture) -> Verdict {
    let server = with_no_room(program, fixture)?;
    let mut download = server.connect()?;
    download.send(request("GET /big.bin", &[]))?;
    download.receive("the start of a big file")?;
    let mut sleepers = Vec::new();
    for _ in 0..4 {
        pause();
        sleepers.push(begin_sleep(server.connect()?, 1000)?);
    }
    download.reply()?.expect_ok(Fixture::pattern(Fixture::BIG_FILE_SIZE))
}

fn running_out_of_descriptors_is_survived(program: &Program, fixture: &Fixture) -> Verdict {
    let server =
        program.serving(fixture).with_default("--loops", "2").after("ulimit -n 64").start()?;
    let mut clients: Vec<Client> = (0..100).map(|_| server.connect()).collect::<Result<_, _>>()?;
    // Workers are left out, because step 2's spin whatever happens.
    let cpu = || -> Result<Duration, Failure> {
        let threads = server.process().threads()?;
        Ok(threads
            .iter()
            .filter(|thread| !thread.name.starts_with("worker"))
            .map(|thread| thread.cpu)
            .sum())
    };
    pause();
    let before = cpu()?;
    thread::sleep(Duration::from_secs(1));
    let used = cpu()?.saturating_sub(before);
    let got = format_args!("{used:?} of CPU time in a second");
    Failure::unless(
        used < Duration::from_millis(100),
        "100 idle clients, with 64 descriptors",
        got,
        "next to none",
    )?;
    // The last has not been accepted yet, and no new client comes to remind the server of it.
    let mut last = clients.split_off(99);
    drop(clients);
    say_hello(&mut last[0])?;
    say_hello(&mut server.connect()?)
}

fn a_load_leaks_no_descriptors(program: &Program, fixture: &Fixture) -> Verdict {
    let server = program.serving(fixture).with(["--idle-timeout", "600"]).start()?;
    // A server may print its URL before it has made its epoll.
    server.process().settle();
    let at_start = server.process().descriptors()?;
    for _ in 0..2 {
        at_once(10, |_| {
            for start in
                ["GET /a", "GET /medium.bin", "GET /big.bin", "GET /demo/sleep?ms=5", "GET foo"]
            {
                // One client leaves at once, and one when its reply has begun.
                server.connect()?.send(request(start, &[]))?;
                let mut client = server.connect()?;
                client.send(request(start, &[]))?;
                client.head()?;
            }
            Ok(())
        })?;
        eventually(|| {
            let open = server.process().descriptors()?;
            Failure::unless(
                open <= at_start,
                "a short load",
                format_args!("{open} descriptors"),
                at_start,
            )
        })?;
    }
    Ok(())
}
