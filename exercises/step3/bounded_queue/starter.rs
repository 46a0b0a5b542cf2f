//! Build a queue that refuses when it is full
//!
//! A queue absorbs a burst. An unbounded one also absorbs an overload, until memory runs out and
//! every reply is too late to matter. The producer here is the event loop, which must never wait,
//! so a full queue hands the job back and the loop can answer 503.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex};

pub struct Queue<T> {
    items: Mutex<VecDeque<T>>,
    pushed: Condvar,
    capacity: usize,
}

impl<T> Queue<T> {
    /// `capacity` is at most a million.
    pub fn new(capacity: usize) -> Self {
        Self { items: Mutex::default(), pushed: Condvar::new(), capacity }
    }

    /// Adds `item`, or returns it at once if `capacity` items are waiting already.
    /// Several threads may push at the same time.
    pub fn push(&self, item: T) -> Result<(), T> {
        todo!()
    }

    /// Takes the oldest item, and sleeps for as long as there is none.
    pub fn pop(&self) -> T {
        todo!()
    }
}
