//! What the fixed pools share: their threads, and surviving a job that panics.

use std::io;
use std::panic::{self, AssertUnwindSafe};

use super::Job;
use crate::sync::thread::{Builder, JoinHandle};

/// A pool's threads. Dropping this joins them, so the pool must tell them to stop first.
#[derive(Default)]
pub struct Workers(Vec<JoinHandle<()>>);

impl Workers {
    /// Starts `count` threads, each running `work`. On an error, those already started stay
    /// here to be stopped and joined like any others.
    pub fn start(
        &mut self,
        count: usize,
        work: impl Fn() + Clone + Send + 'static,
    ) -> io::Result<()> {
        for number in 1..=count {
            let thread = Builder::new().name(format!("worker-{number}")).spawn(work.clone());
            self.0.push(thread.map_err(|error| {
                let remedy = "ask for fewer with --workers";
                io::Error::other(format!("cannot start {count} threads ({remedy}): {error}"))
            })?);
        }
        Ok(())
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        for thread in self.0.drain(..) {
            let _ = thread.join();
        }
    }
}

// ANCHOR: survive
/// Runs a job. If it panics the job is lost, but the worker is not.
pub fn run_and_survive(job: impl Job) {
    // The panic has been reported already, and nothing looks at the job again.
    let _ = panic::catch_unwind(AssertUnwindSafe(|| job.run()));
}
// ANCHOR_END: survive
