//! Share a counter between threads
//!
//! `Arc` lets several threads own one value, and `Mutex` lets them change it one at a time.
//! The checks decide when each thread runs, and try over a thousand different orders.

use std::sync::{Arc, Mutex};
use std::thread;

/// Starts `threads` threads, each of which calls `work` once and adds the result to `total`.
///
/// - The calls to `work` run side by side: none waits for another. They never panic.
/// - It sleeps until every result has been added. Other threads may use `total` meanwhile.
pub fn add_in_parallel(
    threads: usize,
    total: Arc<Mutex<u64>>,
    work: Arc<dyn Fn() -> u64 + Send + Sync>,
) {
    todo!()
}
