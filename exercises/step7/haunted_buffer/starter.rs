//! One client's bytes turn up in another's request
//!
//! Each receive borrows a buffer from a free list, and the kernel writes into it when data comes.
//! Closing a connection cancels its receive and frees its buffer. Rarely, just after a timeout,
//! a new client's request holds a stranger's password.

use std::collections::HashMap;

pub type Token = u64;
pub type BufferId = usize;

pub trait Ring {
    /// Starts a receive. Exactly one completion will follow, whatever happens.
    fn receive(&mut self, token: Token, buffer: BufferId);
    /// Asks the kernel to abandon that receive, if it is not too late.
    fn cancel(&mut self, token: Token);
}

pub struct Receives {
    free: Vec<BufferId>,
    in_flight: HashMap<Token, BufferId>,
}

impl Receives {
    pub fn new(buffers: usize) -> Self {
        Self { free: (0..buffers).collect(), in_flight: HashMap::new() }
    }

    /// Starts a receive, or returns false if no buffer is free. Tokens are never used twice.
    pub fn start(&mut self, token: Token, ring: &mut impl Ring) -> bool {
        let Some(buffer) = self.free.pop() else { return false };
        self.in_flight.insert(token, buffer);
        ring.receive(token, buffer);
        true
    }

    /// After this, nothing is delivered for the connection.
    pub fn close(&mut self, token: Token, ring: &mut impl Ring) {
        if let Some(buffer) = self.in_flight.remove(&token) {
            ring.cancel(token);
            self.free.push(buffer);
        }
    }

    /// `result` is the number of bytes received, or negative for an error or a cancellation.
    /// Delivers the buffer if it holds any bytes.
    pub fn on_completion(&mut self, token: Token, result: i32, deliver: impl FnOnce(BufferId)) {
        if let Some(buffer) = self.in_flight.remove(&token) {
            if result > 0 {
                deliver(buffer);
            }
            self.free.push(buffer);
        }
    }
}
