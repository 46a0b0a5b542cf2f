//! A fixed number of threads that take jobs from one queue.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex};
use std::thread;

type Job = Box<dyn FnOnce() + Send>;

/// Its workers last as long as the process.
pub struct Pool {
    queue: Arc<Queue>,
}

/// It needs no limit of its own: each job owns a socket, and descriptors are limited.
#[derive(Default)]
struct Queue {
    jobs: Mutex<VecDeque<Job>>,
    job_added: Condvar,
}

impl Pool {
    pub fn new(workers: usize) -> Self {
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
        Self { queue }
    }

    pub fn submit(&self, job: impl FnOnce() + Send + 'static) {
        self.queue.jobs.lock().unwrap().push_back(Box::new(job));
        self.queue.job_added.notify_one();
    }
}

impl Queue {
    /// Sleeps until there is a job. Returning unlocks the queue, so no job runs under the lock.
    fn next_job(&self) -> Job {
        let mut jobs = self.jobs.lock().unwrap();
        loop {
            match jobs.pop_front() {
                Some(job) => return job,
                // Waking promises nothing: another worker may reach the job first.
                None => jobs = self.job_added.wait(jobs).unwrap(),
            }
        }
    }
}
