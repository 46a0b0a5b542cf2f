//! Everyone is asleep, with work to do
//!
//! The workers hand their log lines to writer threads through this queue. A worker, unlike the
//! event loop, can afford to wait for room. Every wait is in a loop, and every change is made under
//! the lock and followed by a notification. Yet now and then the whole server falls asleep.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex};

pub struct Queue<T> {
    items: Mutex<VecDeque<T>>,
    changed: Condvar,
    capacity: usize,
}

impl<T> Queue<T> {
    /// `capacity` is at least 1, and at most a million.
    pub fn new(capacity: usize) -> Self {
        Self { items: Mutex::default(), changed: Condvar::new(), capacity }
    }

    /// Adds `item`, and first sleeps for as long as `capacity` items are waiting.
    pub fn push(&self, item: T) {
        let mut items = self.items.lock().unwrap();
        while items.len() == self.capacity {
            items = self.changed.wait(items).unwrap();
        }
        items.push_back(item);
        self.changed.notify_one();
    }

    /// Takes the oldest item, and first sleeps for as long as there is none.
    pub fn pop(&self) -> T {
        let mut items = self.items.lock().unwrap();
        while items.is_empty() {
            items = self.changed.wait(items).unwrap();
        }
        self.changed.notify_one();
        items.pop_front().unwrap()
    }
}
