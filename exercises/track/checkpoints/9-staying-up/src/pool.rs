//! A fixed number of threads that take jobs from one bounded queue.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

type Job = Box<dyn FnOnce() + Send>;

/// Its workers last as long as the process.
pub struct Pool {
    queue: Arc<Queue>,
    capacity: usize,
}

#[derive(Default)]
struct Queue {
    jobs: Mutex<VecDeque<Job>>,
    job_added: Condvar,
    idle_workers: AtomicUsize,
}

impl Pool {
    pub fn new(workers: usize, capacity: usize) -> Self {
        let queue = Arc::new(Queue::default());
        for _ in 0..workers {
            let queue = Arc::clone(&queue);
            thread::spawn(move || {
                loop {
                    let job = queue.next_job();
                    job();
                }
            });
        }
        Self { queue, capacity }
    }

    /// Queues `job(input)`. A full queue gives `input` back, so the caller can tell the client.
    pub fn submit<T: Send + 'static>(
        &self,
        input: T,
        job: impl FnOnce(T) + Send + 'static,
    ) -> Result<(), T> {
        let mut jobs = self.queue.jobs.lock().unwrap();
        // A job is not waiting if a worker is only still waking up for it.
        if jobs.len() >= self.capacity + self.queue.idle_workers.load(SeqCst) {
            return Err(input);
        }
        jobs.push_back(Box::new(move || job(input)));
        self.queue.job_added.notify_one();
        Ok(())
    }
}

impl Queue {
    /// Sleeps until there is a job. Returning unlocks the queue, so no job runs under the lock.
    fn next_job(&self) -> Job {
        self.idle_workers.fetch_add(1, SeqCst);
        // `wait_while` looks again after each wake-up: another worker may reach the job first.
        let waited = self.job_added.wait_while(self.jobs.lock().unwrap(), |jobs| jobs.is_empty());
        self.idle_workers.fetch_sub(1, SeqCst);
        waited.unwrap().pop_front().expect("the queue is not empty")
    }
}
