//! Wait, but not for ever
//!
//! A request that cannot have what it needs within a time should fail, not hang. A timed wait can
//! also wake early with nothing to show, like any other. The checks move the clock themselves, so
//! use `Instant` and `Condvar` as usual.

use std::sync::{Condvar, Mutex};
use std::time::{Duration, Instant};

#[derive(Default)]
pub struct Permits {
    free: Mutex<usize>,
    released: Condvar,
}

impl Permits {
    pub fn release(&self) {
        *self.free.lock().unwrap() += 1;
        self.released.notify_one();
    }

    /// Sleeps until a permit is free, takes it, and returns true.
    /// Returns false once `patience` has passed since the call without one: no sooner, no later.
    /// `patience` is under a year.
    pub fn acquire_within(&self, patience: Duration) -> bool {
        todo!()
    }
}
