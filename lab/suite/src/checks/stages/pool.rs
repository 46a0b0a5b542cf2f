//! Milestone 2: a fixed number of workers, and one queue.

use std::collections::BTreeSet;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use nix::libc;

use super::blocking::{LATENESS, expect_closed_on_time};
use super::scene::{
    FAST, SLOW, WORKERS, any_answered, during, first_answered, if_stuck, is_answered, several,
    wanting,
};
use super::subject::Subject;
use super::{StageCheck, own};
use crate::checks::say_hello;
use crate::inside::tracer::{Call, Then, trace};
use crate::{Client, Failure, PATIENCE, Process, Target, Verdict};

pub fn checks() -> Vec<StageCheck> {
    vec![
        own!(Socket, eight_requests_run_at_once_and_a_ninth_waits),
        own!(Launch, the_workers_flag_is_obeyed),
        own!(Inside, no_thread_is_made_for_a_job),
        own!(Socket, jobs_start_in_order_of_arrival).timed(),
        own!(Socket, a_long_queue_is_served),
        own!(Inside, a_worker_survives_waking_to_an_empty_queue),
        own!(Traced, a_job_always_wakes_a_worker),
        own!(Traced, a_burst_of_jobs_wakes_enough_workers),
        own!(Launch, time_in_the_queue_is_not_held_against_a_client).timed(),
        own!(Deadline, a_deadline_is_kept_while_others_talk),
    ]
}

fn expect_workers(target: &Target, workers: usize) -> Verdict {
    let slow = target.occupy(workers - 1, SLOW)?;
    let running = target.process.and_then(Process::threads_in_nanosleep);
    let running = running.map(|count| format!("{count} of the server's threads were in a sleep"));
    let scene = format!("{} requests that take 5 s, then fast ones", workers - 1);
    // More than one, in case jobs are dealt to the workers in turn.
    for _ in 0..3 {
        let mut fast = target.begin(FAST)?;
        let everyone: Vec<&Client> = slow.iter().chain([&fast]).collect();
        first_answered(&everyone, Instant::now() + PATIENCE);
        let expected =
            format_args!("each fast reply at once, from the free one of {workers} workers");
        Failure::unless(!any_answered(&slow), &scene, "a slow reply first", expected)
            .map_err(|failure| failure.seeing(running.clone()))?;
        fast.reply()?.expect_status(200)?;
    }

    let began = Instant::now();
    let mut last = target.occupy(1, "/demo/sleep?ms=1500")?.remove(0);
    let mut extra = target.begin(FAST)?;
    first_answered(&[&last, &extra], began + PATIENCE);
    // A least time, which a busy machine can only make easier to meet.
    let (is_early, time) = (is_answered(&extra), began.elapsed());
    Failure::unless(
        !is_early || time >= Duration::from_millis(1500),
        format_args!("{workers} requests that take 1.5 s or more, then a fast one"),
        format_args!("an answer to the fast one after {time:.1?}"),
        format_args!("it to wait for one of exactly {workers} workers"),
    )?;
    last.reply()?.expect_status(200)?;
    // A worker may stay with its client until that hangs up.
    drop(last);
    extra.reply()?.expect_status(200)?;
    target.finish(slow)
}

fn eight_requests_run_at_once_and_a_ninth_waits(target: &Target) -> Verdict {
    expect_workers(target, WORKERS)
}

fn the_workers_flag_is_obeyed(subject: &Subject) -> Verdict {
    subject.serve(&["--workers", "3"], |target, _| expect_workers(target, 3))
}

fn threads(server: Process) -> BTreeSet<u32> {
    server.settle();
    server.activity().threads.into_keys().collect()
}

fn expect_same_threads(before: &BTreeSet<u32>, server: Process, scene: &str) -> Verdict {
    let after = threads(server);
    let (new, ended) = (after.difference(before).count(), before.difference(&after).count());
    let got = format_args!("{new} new threads, and {ended} of the first {} ended", before.len());
    Failure::unless(
        new + ended == 0,
        scene,
        got,
        "the threads that the server made at its start, and no others",
    )
}

fn no_thread_is_made_for_a_job(target: &Target, server: Process) -> Verdict {
    let before = threads(server);
    several(WORKERS, || target.get(FAST)?.expect_status(200))?;
    let _slow = target.occupy(WORKERS + 2, SLOW)?;
    expect_same_threads(&before, server, "8 fast requests, then 10 slow ones at once")
}

fn jobs_start_in_order_of_arrival(target: &Target) -> Verdict {
    let slow = target.occupy(WORKERS - 1, SLOW)?;
    // The one worker that comes free then takes the waiting jobs one by one.
    let mut gate = target.occupy(1, "/demo/sleep?ms=2000")?.remove(0);
    let queued = several(4, || Ok(target.occupy(1, "/demo/sleep?ms=150")?.remove(0)))?;
    gate.reply()?.expect_status(200)?;
    drop(gate);
    let mut queued: Vec<(usize, Client)> = (1..).zip(queued).collect();
    let mut order = Vec::new();
    while !queued.is_empty() {
        let clients: Vec<&Client> = queued.iter().map(|(_, client)| client).collect();
        let next = first_answered(&clients, Instant::now() + PATIENCE).unwrap_or(0);
        let (number, mut client) = queued.remove(next);
        client.reply()?.expect_status(200)?;
        order.push(number);
    }
    Failure::unless(
        order.is_sorted(),
        "requests 1, 2, 3 and 4 while every worker was busy; then one worker came free",
        format_args!("replies in the order {order:?}"),
        "first in, first out",
    )?;
    target.finish(slow)
}

fn a_long_queue_is_served(target: &Target) -> Verdict {
    let mut clients = target.occupy(WORKERS, "/demo/sleep?ms=500")?;
    clients.extend(several(80, || target.begin(FAST))?);
    (clients.into_iter().try_for_each(|mut client| client.reply()?.expect_status(200)))
        .map_err(during("8 requests that take 0.5 s, and 80 fast ones behind them"))
}

fn a_worker_survives_waking_to_an_empty_queue(target: &Target, server: Process) -> Verdict {
    let scene =
        "a request, then SIGSTOP and SIGCONT, which wake the idle workers with no job for them";
    // Before the first job a stop wakes no worker, so what fails here has another cause.
    server.while_stopped(|| ());
    target
        .get(FAST)
        .and_then(|reply| reply.expect_status(200))
        .map_err(during("SIGSTOP and SIGCONT, then a request"))?;
    let before = threads(server);
    server.while_stopped(|| ());
    let rule = "a worker that wakes must look at the queue again, in a loop";
    expect_same_threads(&before, server, scene)
        .and_then(|()| several(WORKERS, || target.get(FAST)?.expect_status(200)).map(drop))
        .map_err(during(scene))
        .map_err(wanting(rule))
}

fn a_job_always_wakes_a_worker(target: &Target, server: Process) -> Verdict {
    let decide = |call: &Call| if call.is_futex_wake() { Then::GoLast } else { Then::Go };
    trace(server, decide, || several(3, || target.hurried(target.begin(FAST)?).reply()).map(drop))
        .map_err(during("a request, with each thread held up whenever it wakes another"))
        .map_err(if_stuck("what a thread is woken for must be there before it is woken"))
}

fn a_burst_of_jobs_wakes_enough_workers(target: &Target, server: Process) -> Verdict {
    // First one by one, so that too few workers are not taken for this fault.
    let _slow = several(3, || target.occupy(1, SLOW))?;
    target
        .hurried(target.begin(FAST)?)
        .reply()
        .map_err(during("3 slow requests, then a fast one"))?;
    let (sending, mut acceptors) = (Mutex::new(()), BTreeSet::new());
    // Nothing is accepted until all is sent, and no worker wakes until all is queued.
    let decide = |call: &Call| match call.number {
        libc::SYS_accept | libc::SYS_accept4 => {
            drop(sending.lock());
            acceptors.insert(call.thread);
            Then::Go
        }
        libc::SYS_futex if !acceptors.contains(&call.thread) => Then::GoLast,
        _ => Then::Go,
    };
    trace(server, decide, || {
        let guard = sending.lock();
        let (_slow, fast) = (several(3, || target.begin(SLOW))?, target.begin(FAST)?);
        drop(guard);
        target.hurried(fast).reply().map(drop)
    })
    .map_err(during("3 slow requests and a fast one, all queued before any worker had woken"))
    .map_err(if_stuck("every job must wake a worker, while any is idle"))
}

fn time_in_the_queue_is_not_held_against_a_client(subject: &Subject) -> Verdict {
    subject.serve(&["--workers", "1", "--idle-timeout", "1"], |target, _| {
        let mut slow = target.occupy(1, "/demo/sleep?ms=2500")?.remove(0);
        let mut queued = target.begin(FAST)?;
        let scene = "a request that takes 2.5 s and one behind it, with one worker and an idle timeout of 1 s";
        let answers = slow.reply().and_then(|reply| {
            reply.expect_status(200)?;
            drop(slow);
            queued.reply()?.expect_status(200)
        });
        answers.map_err(during(scene)).map_err(wanting("a client that waits for the server is not idle"))
    })
}

fn a_deadline_is_kept_while_others_talk(target: &Target) -> Verdict {
    let since = Instant::now();
    let (silent, mut talker) = (target.connect()?, target.connect()?);
    let scene = "a silent connection, beside one that asks for a hello 50 times a second";
    thread::scope(|scope| {
        let watcher = scope.spawn(|| expect_closed_on_time(target, &silent, since, scene));
        while !watcher.is_finished() && since.elapsed() < target.idle_timeout + 2 * LATENESS {
            say_hello(&mut talker)?;
            thread::sleep(Duration::from_millis(20));
        }
        watcher.join().expect("checks do not panic")
    })
}
