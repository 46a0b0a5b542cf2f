//! The run's clock. It moves a little whenever it is read, and far when the scene says so.

use std::time::Duration;

use super::{Place, Run, Wake, What, record, settle, step, with};
use crate::replay::Time;

/// No two readings are equal.
const TICK: Duration = Duration::from_nanos(30);

/// Linux lets a timer go off this late, so that a wait never ends exactly on its deadline.
const TIMER_SLACK: Duration = Duration::from_micros(50);

/// A `thread::sleep` up to this long only gives way, and needs no help from the scene to end.
const BRIEF: Duration = Duration::from_millis(1);

/// A thread is polling if a timer wakes it this many times in a row within this time.
const POLLING: (usize, Duration) = (20, Duration::from_secs(10));

/// The time since the scene began. Unlike an answer's reading, this changes nothing.
pub fn now() -> Duration {
    with(|run| run.now)
}

pub fn read_clock(place: Place) -> Duration {
    step();
    record(Some(place), What::Reaches);
    with(|run| {
        run.now += TICK;
        run.now
    })
}

/// Lets time pass on a quiet machine: each thread runs as soon as its timer goes off.
pub fn pass(time: Duration) {
    settle();
    let end = now() + time;
    while now() < end {
        with(|run| {
            // One that has timed out so often without being found to poll only does so again.
            let heeded = run.threads.iter().filter(|thread| thread.timeouts.0 <= POLLING.0);
            let timers = heeded.filter_map(|thread| thread.deadline?.checked_add(TIMER_SLACK));
            run.move_clock(timers.fold(end, Duration::min).saturating_sub(run.now));
        });
        settle();
    }
}

/// Moves the clock while no thread runs, as on a busy machine.
pub fn jump(time: Duration) {
    step();
    with(|run| {
        let locked_out = run.queues.iter().flat_map(|queue| &queue.waiting_writers);
        run.ready.iter().chain(locked_out).for_each(|&id| run.threads[id].held_up += time);
        run.move_clock(time);
    });
}

impl Run {
    fn move_clock(&mut self, time: Duration) {
        self.record(None, What::Outside(format!("{} later", Time(time))));
        self.now += time;
        self.wake_overdue();
    }

    pub(super) fn wake_overdue(&mut self) {
        for index in 0..self.live.len() {
            let id = self.live[index];
            if self.threads[id].deadline.is_some_and(|deadline| deadline <= self.now) {
                self.wake(id, Wake::TimedOut);
            }
        }
    }

    /// Ends a timed sleep on the spot, if it is one that the scene should not have to wait out.
    pub(super) fn sleep_briefly(&mut self, time: Duration, can_be_woken: bool) -> bool {
        self.me().habits.timed_sleeps += 1;
        let is_brief = self.me().polls || time.is_zero() || (time <= BRIEF && !can_be_woken);
        if is_brief {
            self.now = self.now.saturating_add(time);
        }
        is_brief
    }

    pub(super) fn count_wake(&mut self, wake: Wake) {
        let (now, me) = (self.now, self.me());
        me.timeouts = match (wake, me.timeouts) {
            (Wake::TimedOut, (0, _)) => (1, now),
            (Wake::TimedOut, (count, first)) => (count + 1, first),
            _ => (0, now),
        };
        let (name, (count, first)) = (me.name, me.timeouts);
        if count == POLLING.0 && now - first < POLLING.1 && !me.polls {
            self.fail(format!(
                "{name} is woken by its own timer {count} times in {}. That is polling: a thread \
                 that waits for something should sleep until it comes.",
                Time(now - first)
            ));
        }
    }
}
