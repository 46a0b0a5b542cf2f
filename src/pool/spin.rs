//! A fixed pool whose idle workers ask the queue again and again. It wastes every core on purpose.

use std::collections::VecDeque;
use std::io;

use super::worker::{Workers, run_and_survive};
use super::{Job, Pool, Refused};
use crate::sync::{Arc, Mutex, spin_loop};

// ANCHOR: pool
/// A fixed number of workers, and a bounded queue that they poll.
pub struct SpinPool<J> {
    queue: Arc<Mutex<Queue<J>>>,
    capacity: usize,
    workers: Workers,
}

struct Queue<J> {
    jobs: VecDeque<J>,
    stopping: bool,
}
// ANCHOR_END: pool

impl<J: Job> SpinPool<J> {
    // ANCHOR: new
    /// Starts `workers` threads. At most `capacity` jobs may wait for one.
    pub fn new(workers: usize, capacity: usize) -> io::Result<Self> {
        let queue = Arc::new(Mutex::new(Queue { jobs: VecDeque::new(), stopping: false }));
        let mut pool = Self { queue: Arc::clone(&queue), capacity, workers: Workers::default() };
        pool.workers.start(workers, move || work(&queue))?;
        Ok(pool)
    }
    // ANCHOR_END: new
}

// ANCHOR: submit
impl<J: Job> Pool<J> for SpinPool<J> {
    fn submit(&self, job: J) -> Result<(), Refused<J>> {
        let mut queue = self.queue.lock().unwrap();
        if queue.jobs.len() >= self.capacity {
            return Err(Refused(job));
        }
        queue.jobs.push_back(job);
        Ok(())
    }
}
// ANCHOR_END: submit

// ANCHOR: work
fn work<J: Job>(queue: &Mutex<Queue<J>>) {
    loop {
        // Lock to pop, never to run: the guard ends with this block.
        let (job, stopping) = {
            let mut queue = queue.lock().unwrap();
            (queue.jobs.pop_front(), queue.stopping)
        };
        match job {
            Some(job) => run_and_survive(job),
            None if stopping => return,
            // A hint to the processor. The kernel still sees a thread that wants to run.
            None => spin_loop(),
        }
    }
}
// ANCHOR_END: work

impl<J> Drop for SpinPool<J> {
    /// Workers leave only once the queue is empty. Dropping `workers` then joins them.
    fn drop(&mut self) {
        self.queue.lock().unwrap().stopping = true;
    }
}
