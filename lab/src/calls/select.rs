//! Picks one connection's calls out of a whole log, and puts them in order.

use std::collections::{HashMap, HashSet};

use super::explain::{Explainer, Kind, is_fork, kind};
use super::ring::Rings;
use super::strace::Call;
use super::table::{Calls, Row};

/// Where a call belongs in the story: a wait where it ends, and any other where it is made.
fn place(call: &Call) -> usize {
    let waits = matches!(
        kind(call),
        Kind::Accept | Kind::Poll | Kind::Read | Kind::FutexWait | Kind::Enter | Kind::Sleep
    );
    call.returned.filter(|_| waits).unwrap_or(call.made)
}

/// Whether a connection that was accepted from line `start` on has yet to be closed.
pub fn is_open(log: &[Call], start: usize) -> bool {
    let since = || log.iter().filter(|call| place(call) >= start);
    let client = since().filter(|call| kind(call) == Kind::Accept).find_map(Call::value);
    // A ring accepts unseen, so there any close will do.
    let is_client = |call: &Call| client.is_none_or(|it| call.argument(0) == it.to_string());
    let closes = since().filter(|call| kind(call) == Kind::Close && is_client(call)).count();
    // Each fork makes another copy to close.
    closes <= since().filter(|call| is_fork(call)).count()
}

/// `start` is the first line that was written after the client connected.
pub fn connection(log: &[Call], start: usize, rings: &Rings) -> Calls {
    let mut ordered: Vec<&Call> = log.iter().collect();
    ordered.sort_by_key(|call| place(call));
    let (before, during) = ordered.split_at(ordered.partition_point(|call| place(call) < start));
    let mut explainer = Explainer::new(rings.attribute(log));
    before.iter().for_each(|call| explainer.learn(call));

    let locks = locks(during);
    let is_noise = |call: &Call, explainer: &Explainer| match kind(call) {
        Kind::Housekeeping => true,
        Kind::FutexWait | Kind::FutexWake if locks.contains(call.argument(0)) => true,
        Kind::FutexWait => call.error().is_some(),
        Kind::Poll => call.value().unwrap_or(0) == 0,
        Kind::Enter => call.returned.is_none() || explainer.did_nothing(call),
        Kind::Exit => false,
        _ => call.returned.is_none() || call.error().is_some_and(|it| it.starts_with("ERESTART")),
    };

    let mut calls = Calls { missed: rings.missed(), ..Calls::default() };
    let (mut columns, mut unshown) = (Vec::new(), HashMap::<u32, usize>::new());
    let names = names(log);
    let old: HashSet<u32> = log.iter().filter(|it| it.made < start).map(|it| it.thread).collect();
    let is_busy = |call: &&&Call| !matches!(kind(call), Kind::Sleep | Kind::Housekeeping);
    let busy: HashSet<u32> = during.iter().filter(is_busy).map(|call| call.thread).collect();
    let is_proactor = is_simulated_proactor(during);
    for call in during {
        explainer.learn(call);
        let is_sleeper = call.returned.is_none() && kind(call) == Kind::FutexWait;
        let is_involved = columns.contains(&call.thread);
        // A thread that only keeps time, or that goes back to a sleep of its own, has no part in this.
        if is_noise(call, &explainer) || !busy.contains(&call.thread) || is_sleeper && !is_involved
        {
            *unshown.entry(call.thread).or_default() += usize::from(call.returned.is_some());
            continue;
        }
        if !is_involved {
            columns.push(call.thread);
            calls.threads.push(names.get(&call.thread).map_or("main", |it| it).to_owned());
        }
        let thread = columns.iter().position(|&it| it == call.thread).expect("added above");

        // Housekeeping is what a thread costs, so there it is counted in a row of its own.
        let count = unshown.remove(&call.thread).unwrap_or(0);
        let chore = match kind(call) {
            _ if !is_involved && !old.contains(&call.thread) => "Sets itself up",
            Kind::Spawn => "Prepares for the new one",
            Kind::Exit => "Tidies up after itself",
            _ => "",
        };
        if count == 0 || chore.is_empty() {
            calls.left_out += count;
        } else {
            let call = if count == 1 { "1 call".to_owned() } else { format!("{count} calls") };
            calls.push(Row { thread, stage: None, call, meaning: chore.to_owned(), times: 1 });
        }
        let stage = is_proactor.then(|| explainer.stage(call, thread == 0)).flatten();
        let is_old_enter = kind(call) == Kind::Enter && call.made < start;
        let (call, mut meaning) = explainer.explain(call);
        if is_old_enter {
            meaning.insert_str(0, "Made before the client came. ");
        }
        calls.push(Row { thread, stage, call, meaning, times: 1 });
    }
    calls.left_out += unshown.values().sum::<usize>();
    calls
}

/// The futexes that are mutexes. A thread that has waited for a mutex also wakes its next waiter,
/// whereas a sleeping worker is woken by others. Threads meet at a lock far more often under
/// strace than without it.
fn locks<'a>(calls: &[&'a Call]) -> HashSet<&'a str> {
    let users = |wanted| -> HashSet<_> {
        let calls = calls.iter().filter(|call| kind(call) == wanted);
        calls.map(|call| (call.thread, call.argument(0))).collect()
    };
    let (waiters, wakers) = (users(Kind::FutexWait), users(Kind::FutexWake));
    waiters.intersection(&wakers).map(|&(_, address)| address).collect()
}

/// What each thread but the first calls itself, or else what it is.
fn names(log: &[Call]) -> HashMap<u32, String> {
    let started = log.iter().filter(|call| kind(call) == Kind::Spawn).filter_map(|call| {
        let what = if is_fork(call) { "child" } else { "thread" };
        Some((call.value()? as u32, what.to_owned()))
    });
    let named = log.iter().filter(|call| call.argument(0) == "PR_SET_NAME");
    let named = named.map(|call| (call.thread, call.argument(1).trim_matches(['"', '.']).into()));
    started.chain(named).collect()
}

/// Whether one thread does all the I/O on the client's socket, and another asks for its reply to be sent.
fn is_simulated_proactor(calls: &[&Call]) -> bool {
    let mut accepts = calls.iter().filter(|call| kind(call) == Kind::Accept);
    let Some((client, main)) = accepts.find_map(|it| Some((it.value()?.to_string(), it.thread)))
    else {
        return false;
    };
    let is_io = |call: &&&Call| matches!(kind(call), Kind::Read | Kind::Write);
    let asks = |call: &&Call| call.argument(2) == client && call.mentions("EPOLLOUT");
    calls.iter().filter(is_io).all(|call| call.argument(0) != client || call.thread == main)
        && calls.iter().any(|call| call.name == "epoll_ctl" && call.thread != main && asks(call))
}
