//! Relay a fast sender to a slow receiver
//!
//! A proxy copies bytes from one socket to another. When the receiver is slow, the proxy must not
//! hoard what the sender goes on sending, nor spin while it waits. These are real sockets and a
//! real epoll, and what each socket is watched for, and when, is up to you.
//!
//! `epoll.add(socket, EpollEvent::new(flags, token))` and `epoll.delete(socket)` are `epoll_ctl`.
//! So is `epoll.modify(socket, &mut event)`. A `&UnixStream` is `Read` and `Write`.

use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;

use nix::sys::epoll::{Epoll, EpollEvent, EpollFlags};

/// The most bytes that the relay may have read and not yet written.
pub const LIMIT: usize = 16 * 1024;

#[derive(Debug, PartialEq)]
pub enum Next {
    Wait,
    /// The stream on `from` has ended, and all of it has been written to `to`.
    Done,
}

pub struct Relay<'a> {
    epoll: &'a Epoll,
    from: &'a UnixStream,
    to: &'a UnixStream,
    /// Read, and not yet written.
    held: Vec<u8>,
}

impl<'a> Relay<'a> {
    /// Registers with `epoll`, under any tokens. Both sockets are non-blocking already.
    pub fn start(epoll: &'a Epoll, from: &'a UnixStream, to: &'a UnixStream) -> io::Result<Self> {
        todo!()
    }

    /// Called for each event on either socket, and now and then when neither is ready.
    ///
    /// - Every byte from `from` goes to `to`, in order. Bytes that come the other way are ignored.
    /// - While bytes could move, epoll must wake the loop. While none can, it must let it sleep.
    /// - Any error but `WouldBlock` is returned.
    pub fn on_event(&mut self) -> io::Result<Next> {
        todo!()
    }
}
