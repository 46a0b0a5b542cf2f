//! Keep a worker alive when a job panics
//!
//! With a thread for each request, a panic ended only that request. In a pool it ends a worker,
//! and eight bad requests end the server. A panic also poisons any mutex that the job had
//! locked: from then on `lock()` returns `Err`, with the guard inside it.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Mutex, PoisonError};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tally {
    pub finished: usize,
    pub panicked: usize,
}

/// Runs every job, whichever of them panic, and counts each in `tally` as soon as it has ended.
///
/// Other workers share `tally`. Any job may lock it too, to report on the pool, and may panic while
/// it has the lock. The counts are sound even then, so carry on with them.
pub fn work(jobs: impl Iterator<Item = impl FnOnce()>, tally: &Mutex<Tally>) {
    todo!()
}
