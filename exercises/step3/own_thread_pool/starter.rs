//! Run the real server on your own thread pool
//!
//! Design the whole pool: its fields, its workers and its end. When the checks pass,
//!
//! - `cargo exercise serve own_thread_pool` runs step 3 with your pool in place of the book's;
//! - `cargo exercise measure own_thread_pool` compares the two under load.
//!
//! Use anything from `std`, and your answers to the earlier exercises.

use std::marker::PhantomData;

pub struct ThreadPool<J> {
    /// Replace this with fields of your own.
    jobs: PhantomData<J>,
}

impl<J: Send + 'static> ThreadPool<J> {
    /// Starts `workers` threads. Each passes jobs to `run`, oldest first, and sleeps while there
    /// are none. `run` never panics: the server catches that for you. There is at least one
    /// worker, and `capacity` is at most a million.
    pub fn new(workers: usize, capacity: usize, run: fn(J)) -> Self {
        todo!()
    }

    /// Queues `job`, or hands it back if `capacity` jobs are waiting. Running jobs do not count.
    /// The event loop calls this, so it must never wait for a worker.
    pub fn submit(&self, job: J) -> Result<(), J> {
        todo!()
    }
}

impl<J> Drop for ThreadPool<J> {
    /// Sleeps until every accepted job has finished and every worker has ended.
    fn drop(&mut self) {
        todo!()
    }
}
