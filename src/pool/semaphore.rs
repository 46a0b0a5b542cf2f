//! A fixed pool whose idle workers sleep on a semaphore that counts the jobs.

use std::collections::VecDeque;
use std::io;

use super::worker::{Workers, run_and_survive};
use super::{Job, Pool, Refused};
use crate::sync::{Arc, Mutex, Semaphore};

// ANCHOR: pool
/// A fixed number of workers, and a bounded queue that a semaphore counts.
pub struct SemaphorePool<J> {
    queue: Arc<Queue<J>>,
    capacity: usize,
    workers: Workers,
}

/// The mutex excludes and the semaphore counts: one permit for each job that is not spoken for.
struct Queue<J> {
    jobs: Mutex<VecDeque<J>>,
    ready: Semaphore,
}
// ANCHOR_END: pool

impl<J: Job> SemaphorePool<J> {
    /// Starts `workers` threads. At most `capacity` jobs may wait for one.
    pub fn new(workers: usize, capacity: usize) -> io::Result<Self> {
        let queue = Arc::new(Queue { jobs: Mutex::new(VecDeque::new()), ready: Semaphore::new(0) });
        let mut pool = Self { queue: Arc::clone(&queue), capacity, workers: Workers::default() };
        pool.workers.start(workers, move || work(&queue))?;
        Ok(pool)
    }
}

// ANCHOR: submit
impl<J: Job> Pool<J> for SemaphorePool<J> {
    fn submit(&self, job: J) -> Result<(), Refused<J>> {
        let mut jobs = self.queue.jobs.lock().unwrap();
        if jobs.len() >= self.capacity {
            return Err(Refused(job));
        }
        jobs.push_back(job);
        // Post after unlocking: the worker that wakes needs this lock first of all.
        drop(jobs);
        self.queue.ready.post();
        Ok(())
    }
}
// ANCHOR_END: submit

// ANCHOR: work
fn work<J: Job>(queue: &Queue<J>) {
    loop {
        queue.ready.wait();
        // Lock to pop, never to run: the guard ends with this statement.
        let job = queue.jobs.lock().unwrap().pop_front();
        match job {
            Some(job) => run_and_survive(job),
            // A permit with no job behind it is the order to stop.
            None => return,
        }
    }
}
// ANCHOR_END: work

// ANCHOR: stop
impl<J> Drop for SemaphorePool<J> {
    /// One spare permit for each worker, which finds the queue empty only after the last job
    /// has been taken. Dropping `workers` then joins them.
    fn drop(&mut self) {
        for _ in 0..self.workers.count() {
            self.queue.ready.post();
        }
    }
}
// ANCHOR_END: stop
