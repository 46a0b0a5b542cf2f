//! Eight workers, the speed of one
//!
//! Every job gets done and every test of the results passes. But adding workers makes it no
//! faster, and a profiler shows all but one of them asleep.

use std::collections::VecDeque;
use std::sync::Mutex;

/// It never panics.
pub type Job = Box<dyn FnOnce() + Send>;

/// Runs jobs, oldest first, until the queue is empty. Several workers call this at once, and no
/// job may be kept waiting while one of them is free.
pub fn work(queue: &Mutex<VecDeque<Job>>) {
    while let Some(job) = queue.lock().unwrap().pop_front() {
        job();
    }
}
