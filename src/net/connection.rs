//! One client: a socket, and the conversation that is carried on it.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Shutdown, TcpStream};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd};
use std::sync::Arc;
use std::time::Instant;

use nix::libc::{MSG_MORE, MSG_NOSIGNAL};
use nix::sys::epoll::EpollFlags;
use nix::sys::sendfile::sendfile64;
use nix::sys::socket::{MsgFlags, SockFlag, recv};
use socket2::SockRef;

use super::Listener;
use crate::http::{Conversation, FileRange, Need, Output, Rules};
use crate::observe::COUNTERS;
use crate::observe::trace::{self, Phase};

/// A good size for the buffer that reads go through.
pub const READ_SIZE: usize = 16 * 1024;
/// The most that one connection may read before the others have their turn.
const READS_PER_TURN: usize = 4;
/// And the most that it may write.
pub const BYTES_WRITTEN_PER_TURN: usize = 1024 * 1024;

// ANCHOR: connection
/// Neither `Clone` nor shared: only the thread that owns a connection can read or write it.
pub struct Connection {
    /// Where the bytes come from and go to.
    pub socket: Socket,
    /// The bytes that have come, those still to go, and what they mean. It has no socket.
    pub conversation: Conversation,
}

/// A client's socket. Dropping it calls `close`, which also removes it from epoll.
pub struct Socket {
    pub(crate) stream: TcpStream,
    /// Its place in the order of arrival, from 1. The trace knows it by this.
    pub number: u64,
    write_side_shut: bool,
}
// ANCHOR_END: connection

/// When epoll reports a socket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Trigger {
    /// Report a socket for as long as it is ready
    Level,
    /// Report a socket when it becomes ready
    Edge,
}

impl Trigger {
    /// What to add to a socket's flags. A level trigger is epoll's default.
    pub fn flag(self) -> EpollFlags {
        match self {
            Self::Level => EpollFlags::empty(),
            Self::Edge => EpollFlags::EPOLLET,
        }
    }
}

impl Connection {
    /// Takes one client from the backlog. `accept4` is `accept` with flags for the new socket:
    /// SOCK_NONBLOCK saves a call to `fcntl` to set O_NONBLOCK.
    pub fn accept(listener: &Listener, flags: SockFlag) -> io::Result<Self> {
        let _span = trace::span(Phase::Accept, 0);
        let (socket, client) = SockRef::from(listener).accept4(flags.bits())?;
        let client = client.as_socket().expect("a TCP socket has an IP address");
        Ok(Self::new(socket.into(), client.ip(), listener.rules()))
    }

    /// Begins the conversation on a socket that has just been accepted.
    pub fn new(stream: TcpStream, client: IpAddr, rules: &Arc<Rules>) -> Self {
        COUNTERS.connections_open.add(1);
        let number = COUNTERS.connections_accepted.add(1);
        Self {
            socket: Socket { stream, number, write_side_shut: false },
            conversation: Conversation::new(rules, client, Instant::now()),
        }
    }

    /// What has to happen next.
    pub fn need(&self) -> Need {
        self.conversation.need()
    }

    // ANCHOR: interest
    /// Whether it is waiting for the client's bytes.
    pub fn wants_to_read(&self) -> bool {
        matches!(self.need(), Need::Read | Need::Linger)
    }

    /// Which readiness to wait for. Never both: a socket nearly always has room to write, so
    /// EPOLLOUT is reported at once. So it also serves for one that has only to be parsed or closed.
    pub fn interest(&self) -> EpollFlags {
        if self.wants_to_read() { EpollFlags::EPOLLIN } else { EpollFlags::EPOLLOUT }
    }
    // ANCHOR_END: interest

    // ANCHOR: read
    /// Moves what has arrived into the conversation, by way of `buffer`. Says whether that was
    /// all of it. If not, the rest is reported when the socket is armed again, with either trigger.
    pub fn read(&mut self, buffer: &mut [u8], trigger: Trigger) -> bool {
        for _ in 0..READS_PER_TURN {
            match self.read_once(buffer) {
                // The client has finished sending, or there is nothing more for now.
                Ok(0) | Err(_) => return true,
                // A level trigger reports whatever we leave behind, so a short read is a good
                // place to stop. An edge would not, so then we go on until WouldBlock.
                Ok(count) if count < buffer.len() && trigger == Trigger::Level => return true,
                Ok(_) => {}
            }
        }
        false
    }

    /// One `recv`, which is `read` for sockets. Linux makes it as `recvfrom`.
    pub fn read_once(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let phase = if self.socket.write_side_shut { Phase::Linger } else { Phase::Read };
        let _span = trace::span(phase, self.socket.number);
        let count = recv(self.socket.stream.as_raw_fd(), buffer, MsgFlags::empty())
            .map_err(|errno| self.abort_if_fatal(errno.into()))?;
        self.conversation.receive(&buffer[..count], Instant::now());
        Ok(count)
    }
    // ANCHOR_END: read

    // ANCHOR: write
    /// Sends what the conversation has to say, until the socket is full. Says whether it is.
    pub fn write(&mut self) -> bool {
        let mut allowance = BYTES_WRITTEN_PER_TURN;
        while self.need() == Need::Write && allowance > 0 {
            let Ok(count) = self.write_once(allowance) else { return true };
            allowance -= count;
        }
        false
    }

    /// One `send`, which Linux makes as `sendto`, or one `sendfile`. Either may take only a part
    /// of what it is given; the conversation remembers the rest.
    pub fn write_once(&mut self, most: usize) -> io::Result<usize> {
        let span = trace::span(Phase::Write, self.socket.number);
        // Without MSG_NOSIGNAL, writing to a client that has gone raises SIGPIPE.
        let flags = MSG_NOSIGNAL | if self.conversation.more_follows() { MSG_MORE } else { 0 };
        let written = match self.conversation.output().expect("the conversation needs a write") {
            Output::Bytes(bytes) => {
                let bytes = &bytes[..bytes.len().min(most)];
                SockRef::from(&self.socket).send_with_flags(bytes, flags)
            }
            Output::File(FileRange { file, range }) => {
                let count = (range.end - range.start).min(most as u64) as usize;
                match sendfile64(&self.socket, file, Some(&mut (range.start as i64)), count) {
                    // The file has shrunk, and the length that we promised cannot be kept.
                    Ok(0) => Err(ErrorKind::UnexpectedEof.into()),
                    other => other.map_err(io::Error::from),
                }
            }
        };
        drop(span);
        let count = written.map_err(|error| self.abort_if_fatal(error))?;
        self.conversation.sent(count, Instant::now());
        self.shut_down_if_finished();
        Ok(count)
    }
    // ANCHOR_END: write

    // ANCHOR: linger
    /// If that was the connection's last reply, tells the client that no more is coming. Closing
    /// outright while its bytes are unread would send a reset, which can destroy that reply.
    pub fn shut_down_if_finished(&mut self) {
        if self.need() == Need::Linger && !self.socket.write_side_shut {
            self.socket.write_side_shut = true;
            if self.socket.stream.shutdown(Shutdown::Write).is_err() {
                self.conversation.abort();
            }
        }
    }
    // ANCHOR_END: linger

    /// WouldBlock (EAGAIN) and Interrupted (EINTR) mean only "not now".
    fn abort_if_fatal(&mut self, error: io::Error) -> io::Error {
        if !matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) {
            self.conversation.abort();
        }
        error
    }
}

impl AsFd for Socket {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.stream.as_fd()
    }
}

impl Drop for Socket {
    fn drop(&mut self) {
        COUNTERS.connections_open.subtract(1);
    }
}
