//! Where connections wait for their sockets, without holding a thread.
//!
//! A connection is either parked here or owned by one thread, never both.

use std::collections::HashMap;
use std::io;
use std::net::TcpListener;
use std::os::fd::AsRawFd;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};

use crate::connection::Connection;
use crate::http::Need;

/// The number that epoll reports a socket by. A connection's is its descriptor.
type Token = u64;
const LISTENER: Token = Token::MAX;

pub struct Parking {
    epoll: Epoll,
    parked: Mutex<HashMap<Token, Connection>>,
}

pub enum Event {
    /// A client is waiting to be accepted.
    Arrival,
    /// This connection's socket is ready, and it is no longer parked.
    Ready(Box<Connection>),
}

impl Parking {
    pub fn new(listener: &TcpListener) -> io::Result<Self> {
        let epoll = Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC)?;
        epoll.add(listener, EpollEvent::new(EpollFlags::EPOLLIN, LISTENER))?;
        Ok(Self { epoll, parked: Mutex::default() })
    }

    /// Parks a connection for the first time.
    pub fn admit(&self, connection: Connection) -> io::Result<()> {
        let nothing_yet = EpollEvent::new(EpollFlags::EPOLLONESHOT, token(&connection));
        self.epoll.add(connection.stream(), nothing_yet)?;
        self.park(connection)
    }

    /// Keeps a connection until its socket can do what it needs. A finished one is closed.
    pub fn park(&self, connection: Connection) -> io::Result<()> {
        let interest = match connection.need() {
            Need::Read | Need::Linger => EpollFlags::EPOLLIN,
            Need::Write => EpollFlags::EPOLLOUT,
            Need::Close => return Ok(()),
            Need::Answer | Need::Resume => unreachable!("no socket can meet this need"),
        };
        let token = token(&connection);
        // One shot, or epoll would go on reporting a socket that a thread is already handling.
        let mut event = EpollEvent::new(interest | EpollFlags::EPOLLONESHOT, token);
        // Locked before arming, or the one event could come and find nothing parked.
        let mut parked = self.parked.lock().unwrap();
        self.epoll.modify(connection.stream(), &mut event)?;
        parked.insert(token, connection);
        Ok(())
    }

    /// Sleeps until something is ready, or for `timeout`.
    pub fn wait(&self, timeout: Duration) -> io::Result<Vec<Event>> {
        let mut events = [EpollEvent::empty(); 256];
        let timeout = EpollTimeout::try_from(timeout).map_err(io::Error::other)?;
        let count = match self.epoll.wait(&mut events, timeout) {
            // A signal cut the wait short.
            Err(Errno::EINTR) => 0,
            outcome => outcome?,
        };
        let mut parked = self.parked.lock().unwrap();
        let take = |event: &EpollEvent| match event.data() {
            LISTENER => Some(Event::Arrival),
            token => parked.remove(&token).map(Box::new).map(Event::Ready),
        };
        Ok(events[..count].iter().filter_map(take).collect())
    }

    /// Closing a socket also removes it from epoll.
    pub fn close_expired(&self) {
        let now = Instant::now();
        let mut parked = self.parked.lock().unwrap();
        parked.retain(|_, connection| connection.deadline().is_none_or(|deadline| now < deadline));
    }
}

fn token(connection: &Connection) -> Token {
    connection.stream().as_raw_fd() as Token
}
