//! One connection of the load, and the requests that it is owed replies to.

use std::net::SocketAddr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::Instant;

use nix::errno::Errno;
use nix::sys::epoll::{Epoll, EpollEvent, EpollFlags};
use nix::sys::socket::{self, AddressFamily, MsgFlags, SockFlag, SockType, SockaddrStorage};

use super::replies::{HeadReader, Replies};
use super::{Fault, Request, Tally};

pub struct Line {
    socket: OwnedFd,
    has_written: bool,
    unwritten: Vec<u8>,
    replies: Replies,
    /// Replies still to come.
    pub owed: u64,
    /// Which of the load's requests the next reply answers.
    answering: usize,
    /// The server has said that it will close. Letting it close first leaves TIME_WAIT on its
    /// side, so we do not run out of ports.
    pub is_closing: bool,
    /// Latency counts from here.
    due: Instant,
    /// The timeout counts from here.
    pub sent: Instant,
}

impl Line {
    /// Begins to connect. Edge triggering means that epoll never has to be told anything more.
    pub fn open(address: SocketAddr, epoll: &Epoll, key: usize, now: Instant) -> nix::Result<Self> {
        let family = if address.is_ipv4() { AddressFamily::Inet } else { AddressFamily::Inet6 };
        let socket = socket::socket(
            family,
            SockType::Stream,
            SockFlag::SOCK_NONBLOCK | SockFlag::SOCK_CLOEXEC,
            None,
        )?;
        match socket::connect(socket.as_raw_fd(), &SockaddrStorage::from(address)) {
            Ok(()) | Err(Errno::EINPROGRESS) => {}
            Err(error) => return Err(error),
        }
        let flags = EpollFlags::EPOLLIN
            | EpollFlags::EPOLLOUT
            | EpollFlags::EPOLLRDHUP
            | EpollFlags::EPOLLET;
        epoll.add(&socket, EpollEvent::new(flags, key as u64))?;
        let (unwritten, replies) = Default::default();
        Ok(Self {
            socket,
            has_written: false,
            unwritten,
            replies,
            owed: 0,
            answering: 0,
            is_closing: false,
            due: now,
            sent: now,
        })
    }

    /// Sends `bytes`, which are `count` of the load's requests, from number `first` on.
    pub fn send(
        &mut self,
        bytes: &[u8],
        first: usize,
        count: u64,
        due: Instant,
        now: Instant,
    ) -> Result<(), Fault> {
        (self.answering, self.owed, self.due, self.sent) = (first, count, due, now);
        self.unwritten.extend_from_slice(bytes);
        self.flush()
    }

    pub fn flush(&mut self) -> Result<(), Fault> {
        while !self.unwritten.is_empty() {
            match socket::send(self.socket.as_raw_fd(), &self.unwritten, MsgFlags::MSG_NOSIGNAL) {
                Ok(count) => drop(self.unwritten.drain(..count)),
                Err(Errno::EAGAIN) => break,
                Err(_) => return Err(self.loss()),
            }
            self.has_written = true;
        }
        Ok(())
    }

    /// Reads and tallies what has arrived. An error ends the line, and is what became of the
    /// requests that it was still owed.
    pub fn receive(
        &mut self,
        has_ended: bool,
        buffer: &mut [u8],
        requests: &[Request],
        reader: &mut HeadReader,
        tally: &mut Tally,
    ) -> Result<(), Fault> {
        loop {
            // With MSG_TRUNC the kernel counts the bytes and drops them, without copying.
            let (room, flags) = match self.replies.body_left().min(buffer.len() as u64) as usize {
                0 => (buffer.len().min(32 * 1024), MsgFlags::empty()),
                body => (body, MsgFlags::MSG_TRUNC),
            };
            let count = match socket::recv(self.socket.as_raw_fd(), &mut buffer[..room], flags) {
                Err(Errno::EAGAIN) => return Ok(()),
                Ok(0) | Err(_) => return Err(self.loss()),
                Ok(count) => count,
            };
            self.tally(&buffer[..count], requests, reader, tally)?;
            // A short read has emptied the socket, and more bytes will bring a new edge.
            if count < room && !has_ended {
                return Ok(());
            }
        }
    }

    fn tally(
        &mut self,
        mut input: &[u8],
        requests: &[Request],
        reader: &mut HeadReader,
        tally: &mut Tally,
    ) -> Result<(), Fault> {
        let now = Instant::now();
        let mut successes = 0;
        let outcome = loop {
            match self.replies.next(&mut input, reader) {
                Ok(None) => break Ok(()),
                Err(fault) => break Err(fault),
                // More than was asked for: the last reply was longer than it said.
                Ok(Some(_)) if self.owed == 0 || (self.owed == 1 && !input.is_empty()) => {
                    self.owed = 1;
                    break Err(Fault::Malformed);
                }
                Ok(Some(head)) => {
                    self.owed -= 1;
                    self.is_closing |= head.closes;
                    let request = &requests[self.answering];
                    self.answering += 1;
                    if self.answering == requests.len() {
                        self.answering = 0;
                    }
                    match head.verdict.and(request.check_length(head.body_length)) {
                        Ok(()) => successes += 1,
                        failure => tally.reply(failure, 1, self.due, now),
                    }
                }
            }
        };
        if successes > 0 {
            tally.reply(Ok(()), successes, self.due, now);
        }
        outcome
    }

    fn loss(&self) -> Fault {
        match (self.has_written, self.replies.is_in_mid_reply()) {
            (false, _) => Fault::Connect,
            (true, false) => Fault::Closed,
            (true, true) => Fault::Truncated,
        }
    }
}
