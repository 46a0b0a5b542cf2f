//! Who runs a job. The pools are siblings with one shape: `diff` any two to see what changed.

mod chained;
mod condvar;
mod semaphore;
mod spawn;
mod spin;
mod worker;

pub use chained::{BatchPool, ChainedWakePool};
pub use condvar::CondvarPool;
pub use semaphore::SemaphorePool;
pub use spawn::ThreadPerJob;
pub use spin::SpinPool;

// ANCHOR: traits
/// Work that can move to another thread and run there once.
pub trait Job: Send + 'static {
    /// Does the work, on whichever thread the pool has chosen.
    fn run(self);
}

/// Runs every job that it accepts exactly once, even if some of them panic.
/// Dropping a pool waits until all those jobs are done.
pub trait Pool<J: Job> {
    /// Never waits for room: a pool that has none hands the job back.
    fn submit(&self, job: J) -> Result<(), Refused<J>>;
}

/// A job that a pool had no room for. It still owns its client, who deserves an answer.
pub struct Refused<J>(pub J);
// ANCHOR_END: traits

impl<F: FnOnce() + Send + 'static> Job for F {
    fn run(self) {
        self();
    }
}

impl<J> std::fmt::Debug for Refused<J> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Refused")
    }
}
