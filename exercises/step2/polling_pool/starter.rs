//! Write a worker that polls a queue
//!
//! Threads that are made once need somewhere to find their work: a queue behind a mutex. In this
//! first pool a worker that finds nothing simply looks again.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::thread;

/// It never panics.
pub type Job = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub struct Queue {
    /// New jobs are pushed at the back.
    pub jobs: VecDeque<Job>,
    /// Once this is set, no more jobs are added.
    pub stopping: bool,
}

/// The whole life of one worker. Several run at once, on the same queue.
///
/// - It runs jobs, oldest first. While it runs one, others can use the queue.
/// - When the queue is empty it unlocks, calls `thread::yield_now()`, and looks again.
/// - It returns when the pool is stopping and no job is left.
pub fn work(queue: &Mutex<Queue>) {
    todo!()
}
