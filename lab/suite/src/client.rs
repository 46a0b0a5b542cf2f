//! A client that sends exactly the bytes it is given, and remembers them for when a check fails.

use std::fmt::Display;
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::os::fd::AsFd;
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::libc::linger;
use nix::poll::{PollFd, PollFlags, ppoll};
use nix::sys::socket::{setsockopt, sockopt::Linger};
use nix::sys::time::TimeSpec;

use crate::failure::{Failure, Verdict, excerpt};
use crate::inside::{Socket, Wait};
use crate::{PATIENCE, Process, Reply, request};

pub struct Client {
    stream: TcpStream,
    /// Since the last reply was taken.
    sent: Vec<u8>,
    has_reply: bool,
    /// Received and not yet taken as a reply.
    unread: Vec<u8>,
    /// The server's process, if it can be watched, and how long it may sleep on a request.
    watch: Option<(Option<Process>, Duration)>,
}

impl Client {
    pub fn connect(address: SocketAddr) -> Result<Self, Failure> {
        let open = || -> io::Result<_> {
            let stream = TcpStream::connect_timeout(&address, PATIENCE)?;
            stream.set_nodelay(true)?;
            stream.set_read_timeout(Some(PATIENCE))?;
            stream.set_write_timeout(Some(PATIENCE))?;
            Ok(Self { stream, sent: Vec::new(), has_reply: false, unread: Vec::new(), watch: None })
        };
        open().map_err(|error| {
            Failure::new(format_args!("a connection to {address}"), error, "it to be accepted")
        })
    }

    /// Gives up on a reply once `server` has slept for `limit` without sending a byte.
    pub(crate) fn watching(self, server: Option<Process>, limit: Duration) -> Self {
        Self { watch: Some((server, limit)), ..self }
    }

    /// Hangs up with a reset.
    pub fn reset(self) -> Verdict {
        let at_once = linger { l_onoff: 1, l_linger: 0 };
        Ok(setsockopt(&self.stream, Linger, &at_once).map_err(io::Error::from)?)
    }

    pub fn stream(&self) -> &TcpStream {
        &self.stream
    }

    pub fn failure(&self, then: impl Display, expected: impl Display) -> Failure {
        Failure::new(
            excerpt(&self.sent),
            format_args!("{}, then {then}", excerpt(&self.unread)),
            expected,
        )
    }

    pub fn send(&mut self, bytes: impl AsRef<[u8]>) -> Verdict {
        if std::mem::take(&mut self.has_reply) {
            self.sent.clear();
        }
        self.sent.extend_from_slice(bytes.as_ref());
        self.stream
            .write_all(bytes.as_ref())
            .map_err(|error| self.failure(error, "the server to take it all"))
    }

    pub fn half_close(&self) -> Verdict {
        self.stream
            .shutdown(Shutdown::Write)
            .map_err(|error| self.failure(error, "an open connection"))
    }

    pub fn ask(&mut self, request: impl AsRef<[u8]>) -> Result<Reply, Failure> {
        self.send(request)?;
        self.reply()
    }

    pub fn get(&mut self, path: &str) -> Result<Reply, Failure> {
        self.ask(request(&format!("GET {path}"), &[]))
    }

    /// Reads once. `Ok(false)` is the end of the stream.
    pub fn receive(&mut self, expected: &str) -> Result<bool, Failure> {
        if let Some((server, limit)) = self.watch {
            let mut wait = Wait::new(server, limit);
            while self.socket_is_silent_for(Wait::STEP)? {
                if wait.is_over() {
                    let socket = server.and_then(|server| Socket::behind(self, server));
                    let facts =
                        wait.observation().into_iter().chain(socket.map(|it| it.to_string()));
                    return Err(self.failure("silence", expected).seeing(facts));
                }
            }
        }
        let mut chunk = [0; 64 * 1024];
        let outcome = loop {
            match self.stream.read(&mut chunk) {
                // A read with a timeout is not restarted, even after Ctrl-Z and `fg`, or after
                // a child of ours has ended. That can happen any number of times.
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                outcome => break outcome,
            }
        };
        match outcome {
            Ok(count) => {
                self.unread.extend_from_slice(&chunk[..count]);
                Ok(count > 0)
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                Err(self.failure("silence", expected))
            }
            Err(error) => Err(self.failure(error, expected)),
        }
    }

    fn receive_more(&mut self, expected: &str) -> Verdict {
        if self.receive(expected)? {
            Ok(())
        } else {
            Err(self.failure("the connection closed", expected))
        }
    }

    pub fn reply(&mut self) -> Result<Reply, Failure> {
        let mut reply = self.head()?;
        if !matches!(reply.status, 100..200 | 204 | 304) {
            let length = reply.required_field("Content-Length")?.parse();
            let length: usize = length.map_err(|_| reply.failure("a number in Content-Length"))?;
            let expected = format!("a body of {length} bytes");
            while self.unread.len() < length {
                self.receive_more(&expected)?;
            }
            let rest = self.unread.split_off(length);
            reply.body = std::mem::replace(&mut self.unread, rest);
        }
        Ok(reply)
    }

    /// Reads a reply up to its body, which is all of a reply to HEAD.
    pub fn head(&mut self) -> Result<Reply, Failure> {
        loop {
            let mut fields = [httparse::EMPTY_HEADER; 64];
            let mut head = httparse::Response::new(&mut fields);
            match head.parse(&self.unread) {
                Ok(httparse::Status::Partial) => self.receive_more("a reply")?,
                Err(error) => return Err(self.failure(error, "a well-formed reply")),
                Ok(httparse::Status::Complete(length)) => {
                    let text = |field: &httparse::Header| {
                        (field.name.into(), String::from_utf8_lossy(field.value).into())
                    };
                    let (status, fields) =
                        (head.code.unwrap_or(0), head.headers.iter().map(text).collect());
                    let head = self.unread.drain(..length).collect();
                    self.has_reply = true;
                    return Ok(Reply {
                        status,
                        fields,
                        head,
                        body: Vec::new(),
                        sent: excerpt(&self.sent),
                    });
                }
            }
        }
    }

    /// Whether the server sends nothing, and does not close, for `time`.
    pub fn is_silent_for(&self, time: Duration) -> Result<bool, Failure> {
        Ok(self.socket_is_silent_for(time)? && self.unread.is_empty())
    }

    /// It polls, because even a peek would take a reset away from the read that follows.
    fn socket_is_silent_for(&self, time: Duration) -> io::Result<bool> {
        let deadline = Instant::now() + time;
        loop {
            let left = TimeSpec::from(deadline.saturating_duration_since(Instant::now()));
            match ppoll(
                &mut [PollFd::new(self.stream.as_fd(), PollFlags::POLLIN)],
                Some(left),
                None,
            ) {
                Err(Errno::EINTR) => {}
                ready => return Ok(ready? == 0),
            }
        }
    }

    /// Expects an orderly end: no more bytes, and no reset.
    pub fn expect_end(&mut self) -> Verdict {
        let expected = "the server to close, with nothing more and no reset";
        match self.receive(expected)? || !self.unread.is_empty() {
            true => Err(self.failure("the connection went on", expected)),
            false => Ok(()),
        }
    }

    /// Reads until the server closes in any way, and returns what came.
    pub fn drain(&mut self) -> Result<Vec<u8>, Failure> {
        match self.stream.read_to_end(&mut self.unread) {
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                Err(self.failure("silence", "the server to close"))
            }
            _ => Ok(std::mem::take(&mut self.unread)),
        }
    }
}
