//! The pool loses a worker now and then
//!
//! Every use of the queue is under its lock, and the compiler is content. Yet after some hours
//! the log shows a panic, and the pool has one worker fewer.

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

/// It never panics.
pub type Job = Box<dyn FnOnce() + Send>;

/// Runs jobs, oldest first and side by side with other workers, until `stop` is set. Only that ends
/// a worker. A job that it has taken is always run.
pub fn work(queue: &Mutex<VecDeque<Job>>, stop: &AtomicBool) {
    while !stop.load(Ordering::SeqCst) {
        if queue.lock().unwrap().is_empty() {
            thread::yield_now();
            continue;
        }
        let job = queue.lock().unwrap().pop_front().unwrap();
        job();
    }
}
