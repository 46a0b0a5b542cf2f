//! A counting semaphore: a number that is never negative, and a place to sleep while it is zero.

use std::time::Duration;

use crate::sync::{Condvar, Mutex};

// ANCHOR: semaphore
/// Counts permits. Taking one sleeps while there are none.
pub struct Semaphore {
    state: Mutex<State>,
    posted: Condvar,
}

struct State {
    permits: usize,
    /// Waking costs a system call even when nobody sleeps, so `post` looks here first.
    sleepers: usize,
}
// ANCHOR_END: semaphore

impl Semaphore {
    /// A semaphore that starts with `permits`.
    pub fn new(permits: usize) -> Self {
        Self { state: Mutex::new(State { permits, sleepers: 0 }), posted: Condvar::new() }
    }

    // ANCHOR: wait
    /// Takes a permit, sleeping until there is one. Also known as P.
    pub fn wait(&self) {
        let mut state = self.state.lock().unwrap();
        // A loop, because another thread may take the permit before this one is running again.
        while state.permits == 0 {
            state.sleepers += 1;
            state = self.posted.wait(state).unwrap(); // futex, FUTEX_WAIT
            state.sleepers -= 1;
        }
        state.permits -= 1;
    }
    // ANCHOR_END: wait

    // ANCHOR: wait_for
    /// Like [`wait`](Self::wait), but gives up after `timeout`. Says whether it took a permit.
    #[must_use]
    pub fn wait_for(&self, timeout: Duration) -> bool {
        let mut state = self.state.lock().unwrap();
        if state.permits == 0 {
            state.sleepers += 1;
            let none_left = |state: &mut State| state.permits == 0;
            (state, _) = self.posted.wait_timeout_while(state, timeout, none_left).unwrap();
            state.sleepers -= 1;
        }
        let took_one = state.permits > 0;
        if took_one {
            state.permits -= 1;
        }
        took_one
    }
    // ANCHOR_END: wait_for

    // ANCHOR: post
    /// Adds a permit and wakes one sleeper. Also known as V.
    pub fn post(&self) {
        let mut state = self.state.lock().unwrap();
        state.permits += 1;
        let anyone_asleep = state.sleepers > 0;
        // Unlock first, or the sleeper would wake only to wait for this lock.
        drop(state);
        if anyone_asleep {
            self.posted.notify_one(); // futex, FUTEX_WAKE
        }
    }
    // ANCHOR_END: post
}
