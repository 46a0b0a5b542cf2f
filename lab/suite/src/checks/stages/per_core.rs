//! Milestone 10: a loop for each core, which answers what is quick by itself.

use std::io::{self, Write};
use std::net::Shutdown;
use std::thread;
use std::time::Duration;

use super::proactor::{describe, socket_users};
use super::reactor::greeted;
use super::scene::{SLOW, during, if_stuck, several};
use super::subject::Subject;
use super::{StageCheck, own};
use crate::checks::HELLO;
use crate::inside::Socket;
use crate::{Failure, Process, Target, Verdict, eventually, post, request};

pub fn checks() -> Vec<StageCheck> {
    vec![
        own!(Launch, connections_are_spread_over_the_loops).timed(),
        own!(Traced, a_connection_stays_with_its_loop),
        own!(Launch, quick_routes_need_no_worker),
        own!(Launch, a_second_server_cannot_share_the_port),
        own!(Launch, an_endless_pipeline_starves_nobody),
    ]
}

fn connections_are_spread_over_the_loops(subject: &Subject) -> Verdict {
    subject.serve(&["--loops", "3"], |target, server| {
        let clients = greeted(target, 60)?;
        target.settle();
        let sockets = Socket::behind_each(&clients, server.process());
        let epolls = server.process().epolls();
        let shares = epolls.iter().map(|epoll| {
            epoll.iter().filter(|it| sockets.iter().any(|ours| ours.inode == it.inode)).count()
        });
        let shares: Vec<usize> = shares.collect();
        // Loops that share one listener get what the kernel gives them, which may be uneven.
        let watchers = |inode| epolls.iter().flatten().filter(|it| it.inode == inode).count();
        let share_a_listener = epolls
            .iter()
            .flatten()
            .any(|it| watchers(it.inode) == 3 && it.is_socket_of(server.process()));
        let in_use = shares.iter().filter(|&&share| share > 0).count();
        Failure::unless(
            epolls.len() >= 3 && (matches!(in_use, 2..=3) || share_a_listener),
            "--loops 3, and 60 connections",
            format_args!("epolls that hold {shares:?} of them"),
            "them to be spread over 3 epolls",
        )
    })
}

fn a_connection_stays_with_its_loop(target: &Target, server: Process) -> Verdict {
    socket_users(target, server, 4)?.iter().try_for_each(|users| {
        let expected = "only its own loop's thread to read or write it";
        Failure::unless(
            users.len() <= 1,
            "a sleep and a hello on one connection",
            describe(users),
            expected,
        )
    })
}

fn quick_routes_need_no_worker(subject: &Subject) -> Verdict {
    subject.serve(&["--workers", "1", "--queue", "1"], |target, _| {
        let _slow = several(2, || target.occupy(1, SLOW))?;
        let get = |path| (path, request(&format!("GET {path}"), &[]).into_bytes());
        let echo = ("/demo/echo", post("/demo/echo", &[], b"text"));
        // Several times over, to meet every loop.
        let requests = [get("/demo/hello"), echo, get("/a.css"), get("/medium.bin")];
        requests.iter().cycle().take(12).try_for_each(|(path, bytes)| {
            (target
                .hurried(target.connect()?)
                .ask(bytes)
                .and_then(|reply| reply.expect_status(200)))
            .map_err(during(format!(
                "slow requests that take the one worker and fill the queue, then {path}"
            )))
            .map_err(if_stuck("the loop answers this route itself"))
        })
    })
}

fn a_second_server_cannot_share_the_port(subject: &Subject) -> Verdict {
    subject.serve(&[], |target, _| {
        let refusal = subject.program(&["--port", &target.address.port().to_string()]).refusal();
        refusal.map(drop).map_err(during("the port of a running server to a second one"))
    })
}

fn an_endless_pipeline_starves_nobody(subject: &Subject) -> Verdict {
    const FAIR_TURN: Duration = Duration::from_millis(700);
    subject.serve(&["--loops", "1"], |target, server| {
        let cpu = || server.process().activity().cpu;
        let (mut other, greedy) = (greeted(target, 1)?.remove(0), target.connect()?);
        let (mut stream, batch) = (greedy.stream(), request("GET /demo/hello", &[]).repeat(20_000));
        thread::scope(|scope| {
            scope.spawn(move || while stream.write_all(batch.as_bytes()).is_ok() {});
            scope.spawn(move || io::copy(&mut stream, &mut io::sink()));
            let scene = "a hello, beside a client that pipelines requests without end";
            let expected = "each connection's turn to have an end";
            let mut take_turn = || {
                thread::sleep(Duration::from_millis(100));
                let before = cpu();
                other.send(request("GET /demo/hello", &[]))?;
                let used = eventually(|| {
                    let used = cpu().saturating_sub(before);
                    let is_decided =
                        used > FAIR_TURN || !other.is_silent_for(Duration::from_millis(1))?;
                    Failure::unless(is_decided, scene, "silence", expected).map(|()| used)
                })?;
                let got = format_args!("no reply while the server used {used:.1?} of CPU time");
                let is_answered = !other.is_silent_for(Duration::from_millis(1))?;
                Failure::unless(is_answered, scene, got, expected)?;
                other.reply()?.expect_ok(HELLO)
            };
            let verdict = (0..3).try_for_each(|_| take_turn());
            // Ends both threads.
            let _ = stream.shutdown(Shutdown::Both);
            verdict
        })
    })
}
