//! Stop a pool without losing work
//!
//! A job in the queue is a promise to a client. When the pool is dropped, the workers have to keep
//! those promises, then leave; and most of them are asleep when the news comes.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, JoinHandle};

/// It never panics.
pub type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    jobs: VecDeque<Job>,
    stopping: bool,
}

pub struct Pool {
    shared: Arc<Shared>,
    workers: Vec<JoinHandle<()>>,
}

impl Pool {
    pub fn new(workers: usize) -> Self {
        let shared = Arc::<Shared>::default();
        let start = |_| {
            let shared = Arc::clone(&shared);
            thread::spawn(move || {
                while let Some(job) = shared.next_job() {
                    job();
                }
            })
        };
        let workers = (0..workers).map(start).collect();
        Self { shared, workers }
    }

    pub fn submit(&self, job: Job) {
        self.shared.state.lock().unwrap().jobs.push_back(job);
        self.shared.changed.notify_one();
    }
}

impl Shared {
    /// Sleeps until there is a job, and takes the oldest. Returns `None` once the pool is stopping
    /// and no job is left.
    fn next_job(&self) -> Option<Job> {
        todo!()
    }
}

impl Drop for Pool {
    /// Sleeps until every job that was submitted has finished and every worker has ended.
    fn drop(&mut self) {
        todo!()
    }
}
