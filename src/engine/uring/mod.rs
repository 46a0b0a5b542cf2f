//! A true Proactor. Step 6 asks which sockets are ready, and then makes a system call for each.
//! Here a loop says what it wants done, and one system call both hands over a whole turn's
//! orders and brings back what has been finished.
//!
//! A connection has at most one operation with the kernel. That keeps its replies in order, and
//! keeps us from reading a client that does not read us.

mod accept;
#[allow(unsafe_code)]
mod buffers;
#[allow(unsafe_code)]
mod message;
#[allow(unsafe_code)]
mod ring;
mod sendfile;

use std::collections::VecDeque;
use std::io;
use std::net::Shutdown;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::anyhow;
use bytes::Bytes;
use nix::libc::{EACCES, EINVAL, ENOBUFS, ENOMEM, ENOSYS, EPERM};

use super::offload::Offload;
use super::{OffloadJob, loops};
use crate::http::{Budget, Handler, Need, Output};
use crate::memory;
use crate::net::{Acceptor, Connection, STOP, Server, Table, Token, WORK_DONE};
use crate::observe::activity::{self, Kind};
use crate::pool::BatchPool;
use accept::MultishotAccept;
use ring::{Completion, Ring};

/// What the pieces of files on their way to clients may add up to, over all the loops.
const FILE_CHUNK_BUDGET: usize = 64 * 1024 * 1024;

/// Serves on `count` loops until a signal has arrived and the last client has gone.
pub fn run(
    Server { listener, stop }: Server,
    handler: impl Handler,
    pool: impl BatchPool<OffloadJob>,
    count: usize,
) -> anyhow::Result<()> {
    let (handler, pool) = (Arc::new(handler), Arc::new(pool));
    let file_chunks = Budget::new(FILE_CHUNK_BUDGET, memory::release_freed);
    let open = move |listener| {
        let mut ring = Ring::new(Arc::clone(&file_chunks)).map_err(explain)?;
        let offload = Offload::new(pool.clone())?;
        ring.watch(&stop, STOP)?;
        ring.watch(&offload, WORK_DONE)?;
        Ok(EventLoop {
            ring,
            accept: MultishotAccept::new(Acceptor::new(listener)),
            table: Table::default(),
            offload,
            handler: handler.clone(),
            due: VecDeque::new(),
            starved: VecDeque::new(),
        })
    };
    loops::run(listener, count, open, EventLoop::serve)
}

fn explain(error: io::Error) -> anyhow::Error {
    let remedy = match error.raw_os_error() {
        Some(EPERM) => {
            "It is forbidden here: in Docker add --security-opt seccomp=unconfined, \
             elsewhere set the sysctl kernel.io_uring_disabled to 0"
        }
        Some(EACCES) => "A security module such as SELinux or AppArmor forbids it: see its log",
        Some(ENOSYS | EINVAL) => "It needs Linux 6.1 or newer, built with io_uring",
        Some(ENOMEM) => "Raise the limit on locked memory (ulimit -l), or ask for fewer --loops",
        _ => "Ask for fewer --loops",
    };
    anyhow!("cannot use io_uring: {error}. {remedy}. step6 serves the same without it.")
}

struct EventLoop {
    ring: Ring,
    accept: MultishotAccept,
    /// With each connection, whether the kernel has an operation of its.
    table: Table<bool>,
    offload: Offload,
    handler: Arc<dyn Handler>,
    /// The connections to advance in this turn. First in, first out, so that none waits long.
    due: VecDeque<Token>,
    /// Connections whose receive found every buffer taken.
    starved: VecDeque<Token>,
}

impl EventLoop {
    // ANCHOR: serve
    fn serve(mut self) -> io::Result<()> {
        loop {
            let now = Instant::now();
            self.accept.update(&mut self.ring)?.into_iter().for_each(|last| self.add(last));
            // The starved go first. Any more than there are buffers would only starve again.
            let count = self.starved.len().min(buffers::COUNT);
            self.starved.drain(..count).rev().for_each(|token| self.due.push_front(token));
            while let Some(token) = self.due.pop_front() {
                self.advance(token, now)?;
            }
            self.offload.submit();
            self.offload.flag_hang_ups(&mut self.table, now);
            self.close_expired(now)?;
            if !self.accept.acceptor.is_open() && self.table.is_empty() {
                return Ok(());
            }
            let time_limit = self.accept.acceptor.time_limit(self.table.is_empty());
            // Those still starved have no order out, so nothing would wake us for them.
            self.ring.wait(if self.starved.is_empty() {
                time_limit
            } else {
                Some(Duration::ZERO)
            })?;
            while self.complete_one()? {}
        }
    }
    // ANCHOR_END: serve

    fn add(&mut self, connection: Connection) {
        self.due.push_back(self.table.insert(connection));
    }

    // ANCHOR: advance
    /// Answers what can be answered, and orders the connection's next operation.
    fn advance(&mut self, token: Token, now: Instant) -> io::Result<()> {
        let Some((connection, in_flight @ false)) = self.table.get_with_state(token) else {
            return Ok(());
        };
        self.offload.answer(token, connection, &*self.handler, now);
        let is_cold = sendfile::send_until_cold(connection);
        connection.shut_down_if_finished();
        let Connection { socket, conversation } = connection;
        match conversation.need() {
            Need::Read | Need::Linger => {
                self.ring.receive(token, socket)?;
                *in_flight = true;
            }
            Need::Write => {
                let more_follows = conversation.more_follows();
                match conversation.output().expect("the conversation needs a write") {
                    Output::File(part) if is_cold => self.ring.read_file(token, part)?,
                    Output::File(_) => self.ring.await_room(token, socket)?,
                    Output::Bytes(bytes) => {
                        let bytes = bytes.clone();
                        match conversation.body_after_output().cloned() {
                            Some(body) => self.ring.send_both(token, socket, [bytes, body])?,
                            None => self.ring.send(token, socket, bytes, more_follows)?,
                        }
                    }
                }
                *in_flight = true;
            }
            // More requests were waiting behind a file.
            Need::Answer => self.due.push_back(token),
            Need::Resume => {}
            Need::Close => self.table.release(token),
        }
        self.table.schedule_alarm(token);
        Ok(())
    }
    // ANCHOR_END: advance

    // ANCHOR: complete
    /// Tells a connection what the kernel has done for it. False when there is no more news.
    fn complete_one(&mut self) -> io::Result<bool> {
        let Some(completion) = self.ring.next_completion() else { return Ok(false) };
        if activity::is_on() {
            show_on_front_page(&completion, &mut self.table);
        }
        let now = Instant::now();
        // The connection may have expired since. Then its token finds nothing.
        let mut finish = |token, update: &dyn Fn(&mut Connection)| {
            if let Some((connection, in_flight)) = self.table.get_with_state(token) {
                *in_flight = false;
                update(connection);
            }
            token
        };
        match completion {
            Completion::Received(token, Ok(bytes)) => {
                self.due.push_back(finish(token, &|it| it.conversation.receive(bytes, now)))
            }
            Completion::Sent(token, Ok(count)) => {
                self.due.push_back(finish(token, &|it| it.conversation.sent(count, now)))
            }
            Completion::Writable(token) => self.due.push_back(finish(token, &|_| {})),
            Completion::NoRoom(token) => self.send_plainly(token)?,
            Completion::Received(token, Err(error)) if error.raw_os_error() == Some(ENOBUFS) => {
                self.starved.push_back(finish(token, &|_| {}));
            }
            Completion::FileRead(token, Ok(chunk)) if !chunk.is_empty() => {
                self.send_chunk(token, chunk)?
            }
            // An empty chunk is a failure too: the file has shrunk.
            Completion::Received(token, _)
            | Completion::Sent(token, _)
            | Completion::FileRead(token, _) => {
                self.due.push_back(finish(token, &|it| it.conversation.abort()));
            }
            Completion::Accepted { client, is_last } => {
                self.accept.completed(client, is_last).into_iter().for_each(|new| self.add(new));
            }
            Completion::Readable(WORK_DONE) => self.collect_results()?,
            // The signal to stop, which shortens the deadlines. `accept` sees to the rest.
            Completion::Readable(_) => self.table.schedule_all_alarms(),
            Completion::Cancelled => {}
        }
        Ok(true)
    }
    // ANCHOR_END: complete

    /// Only a plain send can wait for room once a client has closed its own sending side. The
    /// ring's polls all take that close for an event, and would report it over and over.
    fn send_plainly(&mut self, token: Token) -> io::Result<()> {
        let Some(Connection { socket, conversation }) = self.table.get(token) else {
            return Ok(());
        };
        match conversation.output().expect("nothing has been written since the last order") {
            Output::Bytes(bytes) => self.ring.send(token, socket, bytes.clone(), false),
            Output::File(part) => self.ring.read_file(token, part),
        }
    }

    fn send_chunk(&mut self, token: Token, chunk: Bytes) -> io::Result<()> {
        self.table
            .get(token)
            .map_or(Ok(()), |connection| self.ring.send(token, &connection.socket, chunk, false))
    }

    fn collect_results(&mut self) -> io::Result<()> {
        self.offload.deliver(&mut self.table, |token| self.due.push_back(token));
        self.ring.watch(&self.offload, WORK_DONE)
    }

    // ANCHOR: expire
    fn close_expired(&mut self, now: Instant) -> io::Result<()> {
        let expired = self.table.remove_expired(now);
        if !expired.is_empty() {
            self.ring.submit()?;
        }
        // Closing cancels nothing, and the operation would keep the socket open. Shutting the
        // socket makes the operation complete.
        for connection in expired {
            let _ = connection.socket.stream.shutdown(Shutdown::Both);
        }
        Ok(())
    }
    // ANCHOR_END: expire
}

/// No thread of ours makes these reads and writes, so there is no call to put a span around.
fn show_on_front_page(completion: &Completion, table: &mut Table<bool>) {
    let (kind, token) = match completion {
        Completion::Received(token, Ok(_)) => (Kind::KernelRead, token),
        Completion::Sent(token, Ok(_)) => (Kind::KernelWrite, token),
        _ => return,
    };
    if let Some(connection) = table.get(*token) {
        activity::note(kind, connection.socket.number, Duration::ZERO);
    }
}
