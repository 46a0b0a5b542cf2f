//! Resume a write where it stopped
//!
//! A socket's send buffer holds only so much. When a reply is larger, or the client slower, a
//! non-blocking `write` takes a part and then says `WouldBlock`. The loop must go and serve
//! others, and carry on from the same byte when epoll reports room.

use std::io::{self, ErrorKind, Write};

#[derive(Debug, PartialEq)]
pub enum Flushed {
    /// Nothing is left to send.
    All,
    /// The socket is full. Call again when it is writable.
    Blocked,
}

#[derive(Default)]
pub struct Outbox {
    /// Add fields if you want them.
    unsent: Vec<u8>,
}

impl Outbox {
    /// Adds a reply behind whatever is still waiting.
    pub fn queue(&mut self, reply: &[u8]) {
        self.unsent.extend_from_slice(reply);
    }

    /// Writes as much as the socket will take. Over all calls, each byte is sent once, in order.
    /// `ErrorKind::Interrupted` means "try again". Return any other real error, and keep your place.
    pub fn flush(&mut self, socket: &mut impl Write) -> io::Result<Flushed> {
        todo!()
    }
}
