//! Milestone 3: waiting costs no thread and no CPU, and no event is lost.

use std::collections::BTreeMap;
use std::io::Write;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};

use nix::libc;

use super::scene::{
    AT_ONCE, FAST, LARGE_BODY, SLOW, WORKERS, during, expect_no_spin, if_stuck, is_answered,
    several,
};
use super::subject::Subject;
use super::{StageCheck, own, shared};
use crate::checks::{HELLO, say_hello};
use crate::inside::tracer::{Call, Then, trace};
use crate::inside::{Socket, Wait};
use crate::{Client, Failure, Fixture, Process, Target, Verdict, request};

pub fn checks() -> Vec<StageCheck> {
    vec![
        own!(Inside, a_quiet_connection_waits_in_epoll),
        shared("silent_clients_do_not_delay_another"),
        shared("a_burst_of_connections_is_answered"),
        own!(Inside, connections_that_arrive_together_are_all_accepted),
        own!(Socket, clients_that_do_not_read_hold_no_worker),
        own!(Inside, quiet_connections_cost_no_cpu),
        own!(Inside, a_stalled_reply_costs_no_cpu),
        own!(Inside, a_connection_that_is_being_served_is_not_reported_again),
        own!(Socket, input_that_comes_during_a_request_waits_for_it),
        own!(Traced, no_event_is_lost),
        own!(Traced, no_reply_waits_for_a_tick),
        own!(Launch, a_reply_never_reaches_another_client),
    ]
}

/// Clients that have each had a reply, and stay connected.
pub fn greeted(target: &Target, count: usize) -> Result<Vec<Client>, Failure> {
    several(count, || {
        let mut client = target.connect()?;
        say_hello(&mut client).map(|()| client)
    })
}

fn a_quiet_connection_waits_in_epoll(target: &Target, server: Process) -> Verdict {
    let client = greeted(target, 1)?.remove(0);
    target.soon(|| {
        let is_watched = Socket::behind(&client, server).and_then(|it| it.registration()).is_some();
        Failure::unless(
            is_watched,
            "a hello, on a connection that stays open",
            "its socket in no epoll",
            "epoll to wait for it",
        )
    })
}

fn connections_that_arrive_together_are_all_accepted(target: &Target, server: Process) -> Verdict {
    let clients = server.while_stopped(|| several(40, || target.begin("/demo/hello")))?;
    (clients.into_iter().try_for_each(|mut client| client.reply()?.expect_ok(HELLO))).map_err(
        during(
            "40 connections while the server was stopped, so that one event stands for them all",
        ),
    )
}

fn clients_that_do_not_read_hold_no_worker(target: &Target) -> Verdict {
    let attempt = || {
        let stalled = several(WORKERS, || target.begin_download())?;
        target.get(FAST)?.expect_status(200)?;
        let body = Fixture::pattern(LARGE_BODY);
        stalled.into_iter().try_for_each(|mut client| client.reply()?.expect_ok(&body))
    };
    attempt().map_err(during(
        "8 clients that stop reading a reply of 8 MiB, a fast request, and then the 8 read on",
    ))
}

fn quiet_connections_cost_no_cpu(target: &Target, server: Process) -> Verdict {
    let mut clients = greeted(target, 3)?;
    clients.extend(several(3, || target.connect())?);
    clients[0].send("GET /demo/hel")?;
    expect_no_spin(server, "6 connections that stay open and say no more", &clients)
}

fn a_stalled_reply_costs_no_cpu(target: &Target, server: Process) -> Verdict {
    let mut client = target.begin_download()?;
    client.send(request("GET /demo/hello", &[]))?;
    // Filling the kernel's buffer is real work.
    server.settle();
    expect_no_spin(server, "a request for 8 MiB that is not read, and another behind it", &[client])
}

fn a_connection_that_is_being_served_is_not_reported_again(
    target: &Target,
    server: Process,
) -> Verdict {
    // Several in a row, since on a busy machine a spin takes long to show.
    let occupy = || -> Result<[Client; 1], Failure> {
        let mut client = target.connect()?;
        client.send(request(&format!("GET {SLOW}"), &[]).repeat(4))?;
        server.settle();
        Ok([client])
    };
    let mut clients = occupy()?;
    clients[0].send(request("GET /demo/hello", &[]))?;
    let scene = "a slow request, and a second on the same connection while a worker has the first";
    expect_no_spin(server, scene, &clients)?;
    if is_answered(&clients[0]) {
        let first = clients[0].reply()?;
        first
            .expect(first.body != HELLO.as_bytes(), "the slow reply first")
            .map_err(during(scene))?;
    }
    let clients = occupy()?;
    clients[0].half_close()?;
    expect_no_spin(server, "a slow request, and a half close while a worker has it", &clients)?;
    occupy()?.into_iter().try_for_each(Client::reset)?;
    expect_no_spin(server, "a slow request, and a reset while a worker has it", &[])
}

fn input_that_comes_during_a_request_waits_for_it(target: &Target) -> Verdict {
    let mut client = target.occupy(1, "/demo/sleep?ms=2000")?.remove(0);
    // More pieces than workers, in case each is given to one that then waits for the connection.
    for piece in request("GET /demo/hello", &[]).as_bytes().chunks(4) {
        client.send(piece)?;
        target.settle();
    }
    let scene = "a request that takes 2 s and, while a worker has it, a hello in 12 pieces";
    let fast = target.begin(FAST)?.watching(target.process, AT_ONCE / 2).reply();
    fast.map_err(during(format!("{scene}; then a fast request from another client")))
        .map_err(if_stuck("one connection takes one worker at most"))?;
    client.reply().and_then(|_| client.reply()?.expect_ok(HELLO)).map_err(during(scene))
}

/// Whenever a thread arms a socket, or finds it empty, more input comes at once and the thread
/// loses its core.
fn no_event_is_lost(target: &Target, server: Process) -> Verdict {
    let (mut client, text) =
        (target.hurried(target.connect()?), request(&format!("GET {FAST}"), &[]).repeat(2));
    // First with nothing held up, so that another fault is not taken for this one.
    for piece in text.as_bytes().chunks(12) {
        client.send(piece)?;
        server.settle();
    }
    several(2, || client.reply()?.expect_status(200))?;
    let (stream, pieces) = (client.stream().try_clone()?, Mutex::new(text.as_bytes().chunks(12)));
    let has_input = AtomicBool::new(false);
    let send_a_piece = || {
        let mut pieces = pieces.lock().expect("nothing panics with it locked");
        has_input.store(true, SeqCst);
        pieces.next().is_some_and(|piece| (&stream).write_all(piece).is_ok())
    };
    // For each thread that is inside a read of the socket, whether there was nothing to read.
    let (mut reading, socket) =
        (BTreeMap::new(), Socket::behind(&client, server).map(|it| it.name()));
    let decide = |call: &Call| {
        let is_the_moment = match call.number {
            libc::SYS_read | libc::SYS_recvfrom if call.file() == socket => {
                reading.remove(&call.thread).unwrap_or_else(|| {
                    reading.insert(call.thread, !has_input.swap(false, SeqCst));
                    false
                })
            }
            number => number == libc::SYS_epoll_ctl,
        };
        if !is_the_moment {
            return Then::Go;
        }
        send_a_piece();
        Then::GoLast
    };
    let scene = |mut client: Client| {
        // Another piece would make another event, and so hide one that was lost.
        let has_taken_all = || {
            let mut wait = Wait::new(Some(server), AT_ONCE);
            server.settle();
            while Socket::behind(&client, server).is_some_and(|socket| socket.unread > 0) {
                if wait.is_over() {
                    return false;
                }
                std::thread::sleep(Wait::STEP);
            }
            true
        };
        while send_a_piece() && has_taken_all() {}
        several(2, || client.reply()?.expect_status(200)).map(drop)
    };
    trace(server, decide, || scene(client))
        .map_err(during(
            "two requests in pieces, with each thread held up just after it arms the socket or finds it empty",
        ))
        .map_err(if_stuck(
            "a connection must be where the loop will look for it before its event can come",
        ))
}

/// A loop's timeout hides a wake-up that is missing or comes too soon: the reply is only late.
fn no_reply_waits_for_a_tick(target: &Target, server: Process) -> Verdict {
    let decide = |call: &Call| match call.number {
        // To an eventfd, a pipe or a socket pair, which is how one thread wakes another's epoll.
        libc::SYS_write | libc::SYS_sendto => Then::GoLast,
        _ => Then::Go,
    };
    let mut client = target.connect()?;
    let is_late = || {
        client.send(request(&format!("GET {FAST}"), &[]))?;
        server.settle();
        let is_late =
            server.is_settled_but_for(&[]) && client.is_silent_for(Duration::from_millis(5))?;
        client.reply().map(|_| is_late)
    };
    let late = trace(server, decide, || several(8, is_late))?.into_iter().filter(|&is| is).count();
    Failure::unless(
        late < 4,
        "8 fast requests, with each thread held up just after it wakes another",
        format_args!("every thread asleep, {late} times, with the reply still to be sent"),
        "the loop to be woken for a reply, and only once the reply is there",
    )
}

fn a_reply_never_reaches_another_client(subject: &Subject) -> Verdict {
    let one_loop: &[&str] = if subject.stage >= 10 { &["--loops", "1"] } else { &[] };
    for millis in [800, 3000] {
        if subject
            .serve(one_loop, |target, _| replace_clients(target, Duration::from_millis(millis)))?
        {
            break;
        }
    }
    Ok(())
}

/// Says whether the new clients came in time for the trial to count.
fn replace_clients(target: &Target, time: Duration) -> Result<bool, Failure> {
    let began = Instant::now();
    let gone = target.occupy(3, &format!("/demo/sleep?ms={}", time.as_millis()))?;
    let results_due = Instant::now() + time;
    gone.into_iter().try_for_each(Client::reset)?;
    target.settle();
    // These get the descriptors, and any slots, that the server has just freed.
    let mut newcomers = target.occupy(2, SLOW)?;
    newcomers.push(target.connect()?);
    target.settle();
    let were_in_time = began.elapsed() < time;
    std::thread::sleep(
        results_due.saturating_duration_since(Instant::now()) + Duration::from_millis(50),
    );
    target.settle();
    Failure::unless(
        !newcomers.iter().any(is_answered) || began.elapsed() >= Duration::from_secs(5),
        format_args!(
            "3 requests of {time:?} whose clients reset, then new clients that ask for 5 s or for nothing"
        ),
        "a reply or a close for a new client, before 5 s had passed",
        "the result for a client that has gone to be dropped",
    )?;
    Ok(were_in_time)
}
