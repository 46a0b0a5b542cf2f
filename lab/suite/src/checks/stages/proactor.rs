//! Milestone 4: one thread does the I/O, and the workers run the handlers.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use nix::libc;

use super::reactor::greeted;
use super::scene::{LARGE_BODY, SLOW, WORKERS, any_answered, during, if_stuck};
use super::{StageCheck, own};
use crate::checks::begin_sleep;
use crate::inside::Socket;
use crate::inside::tracer::{Call, Then, trace};
use crate::{Failure, Fixture, Process, Target, Verdict, post, request};

pub fn checks() -> Vec<StageCheck> {
    vec![
        own!(Socket, a_reply_flows_while_every_worker_is_busy),
        own!(Traced, one_thread_reads_and_writes_every_socket).until(9),
        own!(Socket, only_a_worker_runs_a_handler).until(9),
    ]
}

fn a_reply_flows_while_every_worker_is_busy(target: &Target) -> Verdict {
    let download = target.begin_download()?;
    // Once these are known to be accepted, their next requests reach the server before the
    // download can move again.
    let idle = greeted(target, WORKERS)?;
    target.settle();
    let slow =
        idle.into_iter().map(|client| begin_sleep(client, 5000)).collect::<Result<_, _>>()?;
    target.settle();
    (target.hurried(download).reply())
        .map_err(during("a request for 8 MiB, then 8 that take 5 s once its reply had begun"))
        .map_err(if_stuck("the rest must not wait for a worker"))?
        .expect_ok(Fixture::pattern(LARGE_BODY))?;
    target.finish(slow)
}

/// For each thread that used a connection's socket, whether it "reads", "writes" or both.
pub type SocketUsers = BTreeMap<u32, BTreeSet<&'static str>>;

/// Has `count` connections served in several ways, and says which threads used each.
pub fn socket_users(
    target: &Target,
    server: Process,
    count: usize,
) -> Result<Vec<SocketUsers>, Failure> {
    let mut clients = greeted(target, count)?;
    let names: Vec<_> = Socket::behind_each(&clients, server).iter().map(Socket::name).collect();
    let mut users = vec![SocketUsers::new(); names.len()];
    let note = |call: &Call| {
        let verb = match call.number {
            libc::SYS_read | libc::SYS_readv | libc::SYS_recvfrom | libc::SYS_recvmsg => "reads",
            libc::SYS_write
            | libc::SYS_writev
            | libc::SYS_sendto
            | libc::SYS_sendmsg
            | libc::SYS_sendfile => "writes",
            _ => return Then::Go,
        };
        let file = call.file();
        if let Some(index) = names.iter().position(|name| Some(name) == file.as_ref()) {
            users[index].entry(call.thread).or_default().insert(verb);
        }
        Then::Go
    };
    trace(server, note, || {
        let body = Fixture::pattern(200_000);
        clients[0].ask(post("/demo/echo", &[], &body))?.expect_ok(body)?;
        let two = request("GET /demo/sleep?ms=1", &[]) + &request("GET /demo/hello", &[]);
        clients.iter_mut().try_for_each(|client| client.send(&two))?;
        clients
            .iter_mut()
            .try_for_each(|client| client.reply().and_then(|_| client.reply()).map(drop))
    })?;
    Ok(users)
}

pub fn describe(users: &SocketUsers) -> String {
    let count = |verb| users.values().filter(|verbs| verbs.contains(verb)).count();
    format!("{} threads at it: {} read and {} wrote", users.len(), count("reads"), count("writes"))
}

fn one_thread_reads_and_writes_every_socket(target: &Target, server: Process) -> Verdict {
    let mut all = SocketUsers::new();
    for (thread, verbs) in socket_users(target, server, 3)?.into_iter().flatten() {
        all.entry(thread).or_default().extend(verbs);
    }
    let expected = "only the loop's thread to read or write a socket";
    Failure::unless(
        all.len() <= 1,
        "an echo, sleeps and hellos on 3 connections",
        describe(&all),
        expected,
    )
}

fn only_a_worker_runs_a_handler(target: &Target) -> Verdict {
    let mut slow = target.occupy(WORKERS, SLOW)?;
    let hello = target.occupy(1, "/demo/hello")?;
    Failure::unless(
        hello[0].is_silent_for(Duration::from_millis(200))? || any_answered(&slow),
        "8 requests that take 5 s, then a hello",
        "an answer to the hello while every worker was busy",
        "it to wait: the loop runs no handler",
    )?;
    slow.extend(hello);
    target.finish(slow)
}
