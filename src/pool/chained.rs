//! A pool for many short jobs. Waking a worker can cost more than the job that it wakes for.
//!
//! So a whole batch wakes one worker. Each worker, as it takes a job, wakes one more if jobs
//! remain and nobody is on the way yet. Slow jobs soon have a worker each, as in any pool;
//! quick ones are all done by the first few to arrive.

use std::collections::VecDeque;
use std::io;

use super::Job;
use super::worker::{Workers, run_and_survive};
use crate::sync::{Arc, Condvar, Mutex, MutexGuard};

/// The promises of [`Pool`](super::Pool), for several jobs at a time.
pub trait BatchPool<J: Job>: Send + Sync + 'static {
    /// Takes jobs from the front of `batch`. Those that are left were refused.
    fn submit_all(&self, batch: &mut Vec<J>);
}

/// A fixed pool in which a batch wakes one worker, and each worker wakes the next.
pub struct ChainedWakePool<J> {
    queue: Arc<Queue<J>>,
    capacity: usize,
    workers: Workers,
}

struct Queue<J> {
    state: Mutex<State<J>>,
    changed: Condvar,
}

struct State<J> {
    jobs: VecDeque<J>,
    stopping: bool,
    sleepers: usize,
    /// A sleeper has been told to wake, and has not run yet.
    one_is_waking: bool,
}

impl<J: Job> ChainedWakePool<J> {
    /// Starts `workers` threads. At most `capacity` jobs may wait for one.
    pub fn new(workers: usize, capacity: usize) -> io::Result<Self> {
        let state =
            State { jobs: VecDeque::new(), stopping: false, sleepers: 0, one_is_waking: false };
        let queue = Arc::new(Queue { state: Mutex::new(state), changed: Condvar::new() });
        let mut pool = Self { queue: Arc::clone(&queue), capacity, workers: Workers::default() };
        pool.workers.start(workers, move || work(&queue))?;
        Ok(pool)
    }
}

// ANCHOR: wake
impl<J: Job> BatchPool<J> for ChainedWakePool<J> {
    fn submit_all(&self, batch: &mut Vec<J>) {
        let mut state = self.queue.state.lock().unwrap();
        // A job that has a sleeping worker to itself is not waiting for one.
        let room = (self.capacity + state.sleepers).saturating_sub(state.jobs.len());
        state.jobs.extend(batch.drain(..room.min(batch.len())));
        self.queue.unlock_and_wake_one(state);
    }
}

impl<J> Queue<J> {
    fn unlock_and_wake_one(&self, mut state: MutexGuard<State<J>>) {
        let wants_help = !state.jobs.is_empty() && state.sleepers > 0 && !state.one_is_waking;
        state.one_is_waking |= wants_help;
        drop(state);
        if wants_help {
            self.changed.notify_one();
        }
    }
}

fn work<J: Job>(queue: &Queue<J>) {
    loop {
        let mut state = queue.state.lock().unwrap();
        while state.jobs.is_empty() && !state.stopping {
            state.sleepers += 1;
            state = queue.changed.wait(state).unwrap();
            state.sleepers -= 1;
            state.one_is_waking = false;
        }
        let Some(job) = state.jobs.pop_front() else { return };
        // Before the job and not after: it may take seconds.
        queue.unlock_and_wake_one(state);
        run_and_survive(job);
    }
}
// ANCHOR_END: wake

impl<J> Drop for ChainedWakePool<J> {
    fn drop(&mut self) {
        self.queue.state.lock().unwrap().stopping = true;
        self.queue.changed.notify_all();
    }
}
