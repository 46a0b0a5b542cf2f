//! Stop accepting when the server is full
//!
//! Each connection costs a descriptor, so a server admits only so many. The others can wait in the
//! kernel's queue, where they cost it nothing. But a listener with a queue is a ready listener.
//! This is a real listener and a real epoll, and how you watch it is up to you.
//!
//! `epoll.add(socket, EpollEvent::new(flags, token))` and `epoll.delete(socket)` are `epoll_ctl`.
//! So is `epoll.modify(socket, &mut event)`.

use std::io::{self, ErrorKind};
use std::os::unix::net::{UnixListener, UnixStream};

use nix::sys::epoll::{Epoll, EpollEvent, EpollFlags};

/// - At most `limit` clients are open at once. The rest stay in the kernel's queue.
/// - While a client waits and there is room for it, epoll must wake the loop.
/// - Otherwise it must let the loop sleep.
pub struct Acceptor<'a> {
    epoll: &'a Epoll,
    listener: &'a UnixListener,
    /// How many more clients may be admitted.
    room: usize,
}

impl<'a> Acceptor<'a> {
    /// Registers with `epoll`, under any token. The listener is non-blocking already, and `limit`
    /// is at least 1.
    pub fn start(epoll: &'a Epoll, listener: &'a UnixListener, limit: usize) -> io::Result<Self> {
        todo!()
    }

    /// Called when epoll reports the listener, and now and then when it has not.
    /// Each client that goes to `admit` must be fit for an event loop: non-blocking, and unread.
    /// Any error but `WouldBlock` is returned.
    pub fn on_ready(&mut self, mut admit: impl FnMut(UnixStream)) -> io::Result<()> {
        todo!()
    }

    /// Called when a client that was admitted has been closed.
    pub fn on_close(&mut self) -> io::Result<()> {
        todo!()
    }
}
