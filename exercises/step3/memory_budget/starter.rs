//! Share out memory among uploads
//!
//! A limit on workers is no limit on memory: eight uploads may be eight gigabytes. So each handler
//! reserves its body's size before it reads the body, and releases that afterwards. It is like a
//! semaphore, except that those who wait do not all want the same.

use std::sync::{Condvar, Mutex};

pub struct Budget {
    free: Mutex<usize>,
    released: Condvar,
}

impl Budget {
    pub fn new(bytes: usize) -> Self {
        Self { free: Mutex::new(bytes), released: Condvar::new() }
    }

    /// Takes `bytes`, which is no more than the whole budget, and sleeps while fewer are free.
    /// No thread sleeps while there is enough for it, whoever else is waiting.
    pub fn reserve(&self, bytes: usize) {
        todo!()
    }

    /// Gives back what one call to `reserve` took. It never waits for another thread's upload.
    pub fn release(&self, bytes: usize) {
        todo!()
    }
}
