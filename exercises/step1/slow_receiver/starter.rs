//! Relay one stream to receivers fast and slow
//!
//! A relay copies what one client sends to several others. When one of those is slow, the relay
//! must not hoard what the sender goes on sending, nor spin while it waits. These are real sockets
//! and a real epoll, and what each socket is watched for, and when, is up to you.
//!
//! `epoll.add(socket, EpollEvent::new(flags, token))` and `epoll.delete(socket)` are `epoll_ctl`.
//! So is `epoll.modify(socket, &mut event)`. A `&UnixStream` is `Read` and `Write`.
//! Epoll reports `EPOLLHUP` and `EPOLLERR` whether or not you ask for them.

use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;

use nix::sys::epoll::{Epoll, EpollEvent, EpollFlags};

/// The most bytes that the relay may have read and not yet written to some receiver.
pub const LIMIT: usize = 16 * 1024;

#[derive(Debug, PartialEq)]
pub enum Next {
    Wait,
    /// The stream on `from` has ended, and all of it has been written to every receiver.
    Done,
}

pub struct Relay<'a> {
    epoll: &'a Epoll,
    from: &'a UnixStream,
    /// Each receiver, with what has been read and not yet written to it.
    to: Vec<(&'a UnixStream, Vec<u8>)>,
}

impl<'a> Relay<'a> {
    /// Registers with `epoll`, under any tokens. There is at least one receiver, and every socket
    /// is non-blocking already.
    pub fn start(epoll: &'a Epoll, from: &'a UnixStream, to: &'a [UnixStream]) -> io::Result<Self> {
        todo!()
    }

    /// Called for each event on any of the sockets, and now and then when none is ready.
    ///
    /// - Every byte from `from` goes to each receiver, in order. What receivers send is ignored.
    /// - Reading may wait for the slowest receiver. Bytes that have been read wait for no other.
    /// - While there is work to do, epoll must wake the loop. Otherwise it must let it sleep,
    ///   whichever peers have closed their sockets or ended their streams.
    /// - Any error but `WouldBlock` is returned.
    pub fn on_event(&mut self) -> io::Result<Next> {
        todo!()
    }
}
