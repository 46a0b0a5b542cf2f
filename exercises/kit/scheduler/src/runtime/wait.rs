//! Wait queues, of which every lock, condition variable and channel is made.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use super::{Event, Place, Run, State, ThreadId, Wake, What, record, step, switch, with};

/// A place for threads to sleep. Its contents belong to the run, so it can be made in a `const`.
#[derive(Debug, Default)]
pub struct WaitQueue {
    /// The run that last used it, and the index of its [`Queue`] there.
    key: AtomicU64,
    wakes_spuriously: bool,
}

#[derive(Default)]
pub struct Queue {
    waiters: VecDeque<ThreadId>,
    wakes_spuriously: bool,
    /// If this is a lock: who has it, and where they took it.
    pub holders: Vec<(ThreadId, Access, Place)>,
    pub waiting_writers: Vec<ThreadId>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Shared,
    Exclusive,
}

impl Queue {
    /// Who keeps out a thread that wants `access`. As on Linux, a writer that waits keeps out new
    /// readers.
    fn obstacle(&self, access: Access) -> Option<ThreadId> {
        match (self.holders.first(), access) {
            (Some(&(holder, Access::Exclusive, _)), _)
            | (Some(&(holder, ..)), Access::Exclusive) => Some(holder),
            (_, Access::Shared) => self.waiting_writers.first().copied(),
            (None, Access::Exclusive) => None,
        }
    }

    fn holder(&self, id: ThreadId) -> Option<ThreadId> {
        self.holders.iter().any(|&(holder, ..)| holder == id).then_some(id)
    }
}

impl WaitQueue {
    pub const fn new() -> Self {
        Self { key: AtomicU64::new(0), wakes_spuriously: false }
    }

    /// One whose sleepers [`wake_spuriously`] reaches.
    pub(crate) const fn unreliable() -> Self {
        Self { key: AtomicU64::new(0), wakes_spuriously: true }
    }

    fn index(&self, run: &mut Run) -> usize {
        if self.key.load(Relaxed) >> 32 != u64::from(run.id) {
            self.key.store(u64::from(run.id) << 32 | run.queues.len() as u64, Relaxed);
            run.queues.push(Queue { wakes_spuriously: self.wakes_spuriously, ..Queue::default() });
        }
        self.key.load(Relaxed) as u32 as usize
    }

    /// Sleeps, with no row in the replay.
    pub(crate) fn block(&self, timeout: Option<Duration>) -> Wake {
        switch(|run| {
            let index = self.index(run);
            run.queues[index].waiters.push_back(run.current);
            run.me().deadline = timeout.and_then(|timeout| run.now.checked_add(timeout));
            run.stop(State::Waiting(index));
        });
        with(|run| run.me().woken_by)
    }

    /// Sleeps until it is woken, or `timeout` has passed.
    pub(crate) fn sleep_at(&self, place: Place, timeout: Option<Duration>) -> Wake {
        record(Some(place), What::Sleeps(timeout));
        let wake = match timeout {
            Some(time) if with(|run| run.sleep_briefly(time, self.wakes_spuriously)) => {
                step();
                Wake::TimedOut
            }
            _ => self.block(timeout),
        };
        switch(|run| {
            run.record(None, What::Wakes(wake));
            run.count_wake(wake);
        });
        wake
    }

    /// Sleeps until it is woken. The replay quotes the caller's line.
    #[track_caller]
    pub fn sleep(&self) {
        self.sleep_at(std::panic::Location::caller(), None);
    }

    /// Wakes any one sleeper, and says which.
    pub fn wake_one(&self) -> Option<ThreadId> {
        with(|run| {
            let index = self.index(run);
            let waiters = &run.queues[index].waiters;
            let id = waiters[(!waiters.is_empty()).then(|| run.order.any(waiters.len()))?];
            run.wake(id, Wake::Notified);
            Some(id)
        })
    }

    /// Wakes every sleeper, and says who they were.
    pub fn wake_all(&self) -> Vec<ThreadId> {
        with(|run| {
            let index = self.index(run);
            let waiters = Vec::from(run.queues[index].waiters.clone());
            waiters.iter().for_each(|&id| run.wake(id, Wake::Notified));
            waiters
        })
    }

    /// Takes this queue as a lock, and records that as `what`.
    pub(crate) fn lock(&self, access: Access, place: Place, what: What) {
        switch(Run::step_to_lock);
        while let Err(holder) = self.take(access, place) {
            let (me, index) = with(|run| (run.current, self.index(run)));
            record(Some(place), What::WaitsForLock(holder));
            if access == Access::Exclusive {
                with(|run| run.queues[index].waiting_writers.push(me));
            }
            self.block(None);
            with(|run| run.queues[index].waiting_writers.retain(|&writer| writer != me));
        }
        record(Some(place), what);
    }

    pub(crate) fn try_lock(&self, access: Access, place: Place) -> bool {
        switch(Run::step_to_lock);
        let taken = self.take(access, place);
        record(Some(place), taken.map_or_else(What::FindsLocked, |()| What::Locks));
        taken.is_ok()
    }

    /// Takes the lock, or says who has it. Nobody does if it is promised to a writer.
    fn take(&self, access: Access, place: Place) -> Result<(), Option<ThreadId>> {
        with(|run| {
            let index = self.index(run);
            let queue = &mut run.queues[index];
            if let Some(obstacle) = queue.obstacle(access) {
                return Err(queue.holder(obstacle));
            }
            queue.holders.push((run.current, access, place));
            if run.me().locks_held == 0 {
                run.count_look();
            }
            run.me().locks_held += 1;
            Ok(())
        })
    }

    /// Gives the lock up. A woken thread does not inherit it: any other may get there first.
    pub(crate) fn unlock(&self, what: What) {
        with(|run| {
            let (me, index) = (run.current, self.index(run));
            let queue = &mut run.queues[index];
            let held = queue.holders.iter().rposition(|&(holder, ..)| holder == me);
            queue.holders.remove(held.expect("a guard stays with its thread"));
            run.admit(index);
            run.me().locks_held -= 1;
            run.me().is_at_gap = what == What::Unlocks;
            let place = run.me().dropping_at.take();
            run.record(place, what);
        });
    }

    /// Turns the caller's exclusive hold into a shared one.
    pub(crate) fn downgrade(&self) {
        with(|run| {
            let index = self.index(run);
            run.queues[index].holders[0].1 = Access::Shared;
            run.admit(index);
        });
    }
}

impl Run {
    /// Wakes those who can now have a lock: the first writer, or else every reader.
    fn admit(&mut self, index: usize) {
        let queue = &self.queues[index];
        match queue.waiting_writers.first() {
            Some(&writer) if queue.holders.is_empty() => self.wake(writer, Wake::Notified),
            Some(_) => {}
            None => queue.waiters.clone().into_iter().for_each(|id| self.wake(id, Wake::Notified)),
        }
    }

    pub(super) fn wake(&mut self, id: ThreadId, why: Wake) {
        let State::Waiting(index) = self.threads[id].state else { return };
        let waiters = &mut self.queues[index].waiters;
        waiters.remove(waiters.iter().position(|&waiter| waiter == id).expect("it is waiting"));
        self.threads[id].woken_by = why;
        let holds_lock = self.threads[id].locks_held > 0;
        self.events.push(Event { thread: id, place: None, what: What::Readied, holds_lock });
        self.make_ready(id);
    }
}

/// Wakes every thread that is parked or waits on a condition variable, as a kernel may.
pub fn wake_spuriously() {
    wake_some_spuriously(|_, _| {});
}

/// Wakes any one of them.
pub fn wake_one_spuriously() {
    wake_some_spuriously(|run, sleepers| {
        if !sleepers.is_empty() {
            *sleepers = vec![sleepers[run.order.any(sleepers.len())]];
        }
    });
}

fn wake_some_spuriously(choose: fn(&mut Run, &mut Vec<ThreadId>)) {
    step();
    with(|run| {
        let queues = run.queues.iter().filter(|queue| queue.wakes_spuriously);
        let mut sleepers = queues.flat_map(|queue| queue.waiters.iter().copied()).collect();
        choose(run, &mut sleepers);
        sleepers.into_iter().for_each(|id| run.wake(id, Wake::Spurious));
        run.progress();
    });
}
