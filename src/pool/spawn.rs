//! No pool at all: a new thread for every job.

use super::worker::run_and_survive;
use super::{Job, Pool, Refused};
use crate::sync::thread::{self, Builder};
use crate::sync::{Arc, Mutex};

/// Starts a thread for each job, up to a limit.
pub struct ThreadPerJob {
    /// Every running thread holds a clone, so the reference count counts them.
    live_threads: Arc<()>,
    limit: usize,
}

impl ThreadPerJob {
    /// Runs at most `limit` threads at once.
    pub fn new(limit: usize) -> Self {
        Self { live_threads: Arc::new(()), limit }
    }

    fn running(&self) -> usize {
        Arc::strong_count(&self.live_threads) - 1
    }
}

// ANCHOR: submit
impl<J: Job> Pool<J> for ThreadPerJob {
    fn submit(&self, job: J) -> Result<(), Refused<J>> {
        if self.running() >= self.limit {
            return Err(Refused(job));
        }
        // A spawn that fails drops its closure. The job travels in a shared slot so that we
        // can take it back.
        let slot = Arc::new(Mutex::new(Some(job)));
        let take = |slot: &Mutex<Option<J>>| slot.lock().unwrap().take().expect("taken once");
        let (its_slot, counted) = (Arc::clone(&slot), Arc::clone(&self.live_threads));
        let spawned = Builder::new().name("request".to_owned()).spawn(move || {
            run_and_survive(take(&its_slot));
            drop(counted);
        });
        match spawned {
            // Dropping the handle detaches the thread: it frees itself when it ends.
            Ok(_handle) => Ok(()),
            Err(_) => Err(Refused(take(&slot))),
        }
    }
}
// ANCHOR_END: submit

impl Drop for ThreadPerJob {
    /// Detached threads cannot be joined, so wait until the last has dropped its clone.
    fn drop(&mut self) {
        while Arc::get_mut(&mut self.live_threads).is_none() {
            thread::sleep(std::time::Duration::from_millis(1));
        }
    }
}
