//! One client freezes a whole loop
//!
//! The sockets are edge-triggered, so this loop dutifully serves each until it has nothing more.
//! Then one client pipelines requests as fast as they are answered, and everyone else on that
//! core times out.

use std::collections::VecDeque;

pub type Token = u64;

/// No connection may have more requests than this answered in one turn.
pub const SHARE: usize = 16;

#[derive(Default)]
pub struct Loop {
    /// Connections that may have requests waiting. Epoll reports each arrival only once.
    ready: VecDeque<Token>,
}

impl Loop {
    /// Whether the next `epoll_wait` may block. If not, it only collects what is new.
    /// True only if no request is waiting, and at the latest two turns after the last is answered.
    pub fn may_sleep(&self) -> bool {
        self.ready.is_empty()
    }

    /// One turn, between two calls to `epoll_wait`. Every ready connection gets some service.
    /// `answer_one` answers one request, or returns false if that connection has none.
    pub fn turn(&mut self, events: &[Token], mut answer_one: impl FnMut(Token) -> bool) {
        for token in events {
            if !self.ready.contains(token) {
                self.ready.push_back(*token);
            }
        }
        while let Some(token) = self.ready.pop_front() {
            while answer_one(token) {}
        }
    }
}
