//! `Barrier`.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::runtime::{WaitQueue, step};

#[derive(Debug)]
pub struct Barrier {
    threads: usize,
    arrived: AtomicUsize,
    queue: WaitQueue,
}

#[derive(Debug)]
pub struct BarrierWaitResult(bool);

impl Barrier {
    pub const fn new(threads: usize) -> Self {
        Self { threads, arrived: AtomicUsize::new(0), queue: WaitQueue::new() }
    }

    #[track_caller]
    pub fn wait(&self) -> BarrierWaitResult {
        step();
        let is_last = self.arrived.fetch_add(1, Relaxed) + 1 >= self.threads;
        if is_last {
            self.arrived.store(0, Relaxed);
            self.queue.wake_all();
        } else {
            self.queue.sleep();
        }
        BarrierWaitResult(is_last)
    }
}

impl BarrierWaitResult {
    pub fn is_leader(&self) -> bool {
        self.0
    }
}
