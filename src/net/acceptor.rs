//! Accepting for an event loop: pausing when the descriptors have run out, and ending at a stop.

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant};

use nix::poll::PollTimeout;
use nix::sys::epoll::{Epoll, EpollEvent};
use nix::sys::socket::SockFlag;

use super::{Connection, Listener, TICK};

/// A non-blocking listener, which is open, paused or closed.
pub struct Acceptor {
    /// Gone once the server is stopping.
    listener: Option<Listener>,
    paused_until: Option<Instant>,
    /// Whether `update` has taken the listener out of epoll.
    is_unwatched: bool,
}

impl Acceptor {
    /// An acceptor that is open.
    pub fn new(listener: Listener) -> Self {
        Self { listener: Some(listener), paused_until: None, is_unwatched: false }
    }

    /// `None` once the port is closed.
    pub fn listener(&self) -> Option<&Listener> {
        self.listener.as_ref()
    }

    /// False once the port is closed.
    pub fn is_open(&self) -> bool {
        self.listener.is_some()
    }

    // ANCHOR: accept
    /// Calls `accept4` until it says WouldBlock: an edge trigger reports a whole burst only once.
    pub fn accept_all(&mut self) -> Vec<Connection> {
        let mut accepted = Vec::new();
        let Some(listener) = &self.listener else { return accepted };
        // No more than this can have been waiting. Anyone later brings an event of their own.
        for _ in 0..=Listener::BACKLOG {
            match Connection::accept(listener, SockFlag::SOCK_NONBLOCK) {
                Ok(connection) => accepted.push(connection),
                Err(error) if error.kind() == ErrorKind::WouldBlock => break,
                // That client gave up while it was in the backlog.
                Err(error) if error.kind() == ErrorKind::ConnectionAborted => {}
                Err(_) => {
                    self.pause();
                    break;
                }
            }
        }
        accepted
    }

    /// For when the process is out of descriptors or memory. The client stays in the backlog,
    /// so trying again at once would only spin.
    pub fn pause(&mut self) {
        self.paused_until = Some(Instant::now() + TICK);
    }

    /// Takes the listener out of epoll when a pause begins, and puts it back when that is over.
    pub fn update(&mut self, epoll: &Epoll, event: EpollEvent) -> io::Result<()> {
        let is_paused = self.is_paused();
        match (&self.listener, is_paused, self.is_unwatched) {
            (Some(listener), true, false) => epoll.delete(listener)?,
            (Some(listener), false, true) => epoll.add(listener, event)?,
            _ => {}
        }
        self.is_unwatched = is_paused;
        Ok(())
    }
    // ANCHOR_END: accept

    /// The listener, if it should be accepting now.
    pub fn listener_unless_paused(&mut self) -> Option<&Listener> {
        if self.is_paused() { None } else { self.listener() }
    }

    /// Ends a pause whose time is up, and says whether one is still on.
    fn is_paused(&mut self) -> bool {
        self.paused_until.take_if(|end| *end <= Instant::now());
        self.paused_until.is_some()
    }

    /// How long the loop may sleep. With no deadline to keep, that is until something happens.
    pub fn time_limit(&self, is_idle: bool) -> Option<Duration> {
        // Once the port is closed, nothing would wake the loop to see the last client go.
        (!is_idle || self.paused_until.is_some() || !self.is_open()).then_some(TICK)
    }

    /// The [`time_limit`](Self::time_limit), as epoll and `poll` take it.
    pub fn timeout(&self, is_idle: bool) -> PollTimeout {
        self.time_limit(is_idle).map(|time| time.as_millis() as u16).into()
    }

    // ANCHOR: close
    /// Closes the port. Those in the backlog believe that they are connected, so they are served.
    pub fn close(&mut self) -> Vec<Connection> {
        let last = self.accept_all();
        self.listener = None;
        last
    }
    // ANCHOR_END: close
}
