//! A fixed pool whose idle workers sleep on a condition variable. The queue is its own count.

use std::collections::VecDeque;
use std::io;

use super::worker::{Workers, run_and_survive};
use super::{Job, Pool, Refused};
use crate::sync::{Arc, Condvar, Mutex};

/// A fixed number of workers, and a bounded queue that a condition variable watches.
pub struct CondvarPool<J> {
    queue: Arc<Queue<J>>,
    capacity: usize,
    workers: Workers,
}

struct Queue<J> {
    state: Mutex<State<J>>,
    changed: Condvar,
}

/// All that a worker checks before it sleeps is under one lock, so no change can slip in
/// between the check and the sleep.
struct State<J> {
    jobs: VecDeque<J>,
    stopping: bool,
    /// Waking costs a system call even when nobody sleeps, so `submit` looks here first.
    sleepers: usize,
}

impl<J: Job> CondvarPool<J> {
    /// Starts `workers` threads. At most `capacity` jobs may wait for one.
    pub fn new(workers: usize, capacity: usize) -> io::Result<Self> {
        let state = State { jobs: VecDeque::new(), stopping: false, sleepers: 0 };
        let queue = Arc::new(Queue { state: Mutex::new(state), changed: Condvar::new() });
        let mut pool = Self { queue: Arc::clone(&queue), capacity, workers: Workers::default() };
        pool.workers.start(workers, move || work(&queue))?;
        Ok(pool)
    }
}

impl<J: Job> Pool<J> for CondvarPool<J> {
    fn submit(&self, job: J) -> Result<(), Refused<J>> {
        let mut state = self.queue.state.lock().unwrap();
        if state.jobs.len() >= self.capacity {
            return Err(Refused(job));
        }
        state.jobs.push_back(job);
        let anyone_asleep = state.sleepers > 0;
        drop(state);
        if anyone_asleep {
            self.queue.changed.notify_one();
        }
        Ok(())
    }
}

// ANCHOR: work
fn work<J: Job>(queue: &Queue<J>) {
    loop {
        let mut state = queue.state.lock().unwrap();
        // A loop, because a worker that never slept may take the job that woke this one.
        while state.jobs.is_empty() && !state.stopping {
            state.sleepers += 1;
            state = queue.changed.wait(state).unwrap();
            state.sleepers -= 1;
        }
        let job = state.jobs.pop_front();
        // Lock to pop, never to run.
        drop(state);
        match job {
            Some(job) => run_and_survive(job),
            None => return,
        }
    }
}
// ANCHOR_END: work

// ANCHOR: stop
impl<J> Drop for CondvarPool<J> {
    /// A job concerns one worker; stopping concerns all. Dropping `workers` then joins them.
    fn drop(&mut self) {
        self.queue.state.lock().unwrap().stopping = true;
        self.queue.changed.notify_all();
    }
}
// ANCHOR_END: stop
