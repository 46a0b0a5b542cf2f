//! A safe interface to io_uring.
//!
//! The kernel uses an operation's memory until the operation completes, and closing the socket
//! does not stop it. So the ring, not the connection, owns that memory in the meantime.

use std::fs::File;
use std::mem::ManuallyDrop;
use std::net::TcpStream;
use std::os::fd::{AsFd, AsRawFd, FromRawFd};
use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use bytes::Bytes;
use io_uring::types::{Fd, SubmitArgs, Timespec};
use io_uring::{EnterFlags, IoUring, cqueue, opcode, squeue};
use nix::libc::{self, MSG_DONTWAIT, MSG_MORE, MSG_NOSIGNAL, POLLIN, POLLOUT};
use slab::Slab;

use super::buffers::{self, Buffers};
use super::message::Message;
use crate::http::limits::UNBUDGETED;
use crate::http::{Budget, FileRange, Share};
use crate::net::Token;
use crate::observe::trace::{self, Phase};

/// Small enough that dozens of rings fit in the 8 MiB that a user may lock.
const SUBMISSION_SLOTS: u32 = 512;
const COMPLETION_SLOTS: u32 = 2048;
const FILE_CHUNK: usize = 64 * 1024;
/// Marks the `user_data` of a receive. That owns no memory, so its token is all there is to keep,
/// and an idle connection takes no room in the slab.
const RECEIVE: u64 = 1 << 63;

// ANCHOR: operation
/// An operation that the kernel has been given, with everything that it may touch.
enum Operation {
    Accept,
    Cancel,
    Watch(u64),
    AwaitRoom(Token),
    Receive(Token),
    Send { token: Token, _bytes: Bytes },
    SendBoth { token: Token, _message: Box<Message> },
    ReadFile { token: Token, chunk: FileChunk, _file: Arc<File> },
}

/// What the kernel has done. With epoll, each of these would be only permission to try.
pub enum Completion<'ring> {
    /// Accepting goes on by itself until one of these is the last.
    Accepted {
        client: io::Result<TcpStream>,
        is_last: bool,
    },
    Cancelled,
    Readable(u64),
    Writable(Token),
    /// The operation has ended with the socket still full.
    NoRoom(Token),
    Received(Token, io::Result<&'ring [u8]>),
    Sent(Token, io::Result<usize>),
    FileRead(Token, io::Result<Bytes>),
}
// ANCHOR_END: operation

/// A piece of a file. It stays in memory until the client takes it, so it counts against a budget.
struct FileChunk {
    bytes: Vec<u8>,
    _share: Share,
}

impl AsRef<[u8]> for FileChunk {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

pub struct Ring {
    uring: IoUring,
    wait_flags: EnterFlags,
    buffers: Buffers,
    file_chunks: Arc<Budget>,
    /// The buffer behind the latest `Received`. It is lent again once that borrow has ended.
    borrowed_buffer: Option<u16>,
    /// An operation's key is its `user_data`. Those still here when the ring is dropped are
    /// leaked, because the kernel may not have let go of them.
    operations: ManuallyDrop<Slab<Operation>>,
}

impl Ring {
    // ANCHOR: new
    /// Only the thread that calls this may use the ring.
    pub fn new(file_chunks: Arc<Budget>) -> io::Result<Self> {
        let uring = IoUring::builder()
            // The kernel finishes operations when we ask for completions, all in one go,
            // and does not interrupt this thread for each.
            .setup_single_issuer()
            .setup_defer_taskrun()
            .setup_submit_all()
            .setup_cqsize(COMPLETION_SLOTS)
            .build(SUBMISSION_SLOTS)?;
        // Without this, which came with Linux 6.15, `top` counts an idle ring as I/O wait.
        let mut wait_flags = EnterFlags::empty();
        wait_flags.set(EnterFlags::NO_IOWAIT, uring.params().is_feature_no_iowait());
        Ok(Self {
            buffers: Buffers::register(&uring)?,
            wait_flags,
            file_chunks,
            uring,
            borrowed_buffer: None,
            operations: ManuallyDrop::default(),
        })
    }
    // ANCHOR_END: new

    /// Accepts clients until it fails or is cancelled. Returns the key for cancelling it.
    pub fn accept(&mut self, listener: impl AsFd) -> io::Result<u64> {
        self.push(
            opcode::AcceptMulti::new(fd(listener))
                .flags(libc::SOCK_CLOEXEC | libc::SOCK_NONBLOCK)
                .build(),
            Operation::Accept,
        )
    }

    pub fn cancel(&mut self, key: u64) -> io::Result<()> {
        self.push(opcode::AsyncCancel::new(key).build(), Operation::Cancel).map(drop)
    }

    /// Reports `data` once, when `source` is readable.
    pub fn watch(&mut self, source: impl AsFd, data: u64) -> io::Result<()> {
        self.push(opcode::PollAdd::new(fd(source), POLLIN as u32).build(), Operation::Watch(data))
            .map(drop)
    }

    /// Reports once that the socket has room.
    pub fn await_room(&mut self, token: Token, socket: impl AsFd) -> io::Result<()> {
        let entry = opcode::PollAdd::new(fd(socket), POLLOUT as u32).build();
        self.push(entry, Operation::AwaitRoom(token)).map(drop)
    }

    // ANCHOR: submit
    /// Receives once, into a buffer of the kernel's choosing.
    pub fn receive(&mut self, token: Token, socket: impl AsFd) -> io::Result<()> {
        let receive = opcode::Recv::new(fd(socket), std::ptr::null_mut(), 0);
        let entry = receive.buf_group(buffers::GROUP).build().flags(squeue::Flags::BUFFER_SELECT);
        self.push(entry, Operation::Receive(token)).map(drop)
    }

    /// Sends `bytes`, or only their start.
    pub fn send(
        &mut self,
        token: Token,
        socket: impl AsFd,
        bytes: Bytes,
        more_follows: bool,
    ) -> io::Result<()> {
        let flags = MSG_NOSIGNAL | if more_follows { MSG_MORE } else { 0 };
        let entry =
            opcode::Send::new(fd(socket), bytes.as_ptr(), bytes.len() as u32).flags(flags).build();
        self.push(entry, Operation::Send { token, _bytes: bytes }).map(drop)
    }

    /// Reads the start of `part`. If that takes the disk, no thread of ours waits for it.
    pub fn read_file(&mut self, token: Token, part: &FileRange) -> io::Result<()> {
        let mut length = (part.range.end - part.range.start).min(FILE_CHUNK as u64) as usize;
        let mut share = Share::empty(&self.file_chunks);
        if !share.grow_to(length) {
            length = length.min(UNBUDGETED);
        }
        let mut chunk = FileChunk { bytes: Vec::with_capacity(length), _share: share };
        let entry = opcode::Read::new(fd(&part.file), chunk.bytes.as_mut_ptr(), length as u32)
            .offset(part.range.start);
        self.push(
            entry.build(),
            Operation::ReadFile { token, chunk, _file: Arc::clone(&part.file) },
        )
        .map(drop)
    }

    /// Queues an entry in memory that the kernel shares. That takes no system call.
    fn push(&mut self, entry: squeue::Entry, operation: Operation) -> io::Result<u64> {
        if self.uring.submission().is_full() {
            self.submit()?;
        }
        let key = match operation {
            Operation::Receive(token) => RECEIVE | u64::from(token),
            other => self.operations.insert(other) as u64,
        };
        // SAFETY: whatever the entry points to is on the heap and owned by `operation`, which
        // stays in the slab until its last completion.
        unsafe { self.uring.submission().push(&entry.user_data(key)) }.expect("there is room");
        Ok(key)
    }
    // ANCHOR_END: submit

    /// Sends a head and its body, or as much of them as there is room for now.
    pub fn send_both(
        &mut self,
        token: Token,
        socket: impl AsFd,
        parts: [Bytes; 2],
    ) -> io::Result<()> {
        let message = Message::of(parts);
        let entry = opcode::SendMsg::new(fd(socket), message.header())
            .flags((MSG_NOSIGNAL | MSG_DONTWAIT) as u32);
        self.push(entry.build(), Operation::SendBoth { token, _message: message }).map(drop)
    }

    /// Hands over all that is queued. An entry names its socket by number, so do this before
    /// closing a socket that may have one queued.
    pub fn submit(&mut self) -> io::Result<()> {
        let _span = trace::span(Phase::Wait, 0);
        while !self.uring.submission().is_empty() {
            ignore_passing_errors(self.uring.submit())?;
        }
        Ok(())
    }

    // ANCHOR: wait
    /// The one system call of a turn: submits all that is queued, and sleeps until something has
    /// completed or `timeout` has passed.
    pub fn wait(&mut self, timeout: Option<Duration>) -> io::Result<()> {
        let _span = trace::span(Phase::Wait, 0);
        let timeout = timeout.map(Timespec::from);
        let arguments = timeout
            .as_ref()
            .map_or(SubmitArgs::new(), |timeout| SubmitArgs::new().timespec(timeout));
        let submitter = self.uring.submitter();
        ignore_passing_errors(submitter.submit_with_args_and_flags(1, &arguments, self.wait_flags))
    }
    // ANCHOR_END: wait

    pub fn next_completion(&mut self) -> Option<Completion<'_>> {
        if let Some(id) = self.borrowed_buffer.take() {
            // SAFETY: a completion returned it to us, and `take` makes this happen once.
            unsafe { self.buffers.lend(id) };
        }
        let entry = self.uring.completion().next()?;
        let result = usize::try_from(entry.result())
            .map_err(|_| io::Error::from_raw_os_error(-entry.result()));
        let is_last = !cqueue::more(entry.flags());
        let operation = match entry.user_data() {
            key if key & RECEIVE != 0 => Operation::Receive((key & !RECEIVE).into()),
            key if is_last => self.operations.remove(key as usize),
            // Only an accept completes more than once.
            _ => Operation::Accept,
        };
        Some(match operation {
            Operation::Accept => {
                // SAFETY: the kernel has just made this descriptor, and nothing else knows it.
                let client =
                    result.map(|descriptor| unsafe { TcpStream::from_raw_fd(descriptor as i32) });
                Completion::Accepted { client, is_last }
            }
            Operation::Cancel => Completion::Cancelled,
            Operation::Watch(data) => Completion::Readable(data),
            Operation::AwaitRoom(token) => match result {
                Ok(events) if events & POLLOUT as usize == 0 => Completion::NoRoom(token),
                _ => Completion::Writable(token),
            },
            Operation::SendBoth { token, .. } if entry.result() == -libc::EAGAIN => {
                Completion::NoRoom(token)
            }
            Operation::Receive(token) => {
                if entry.result() == -libc::ENOBUFS {
                    self.buffers.lend_one_more();
                }
                self.borrowed_buffer = cqueue::buffer_select(entry.flags());
                let filled = |length| match self.borrowed_buffer {
                    // SAFETY: this very completion names the buffer and the length.
                    Some(id) => unsafe { self.buffers.filled(id, length) },
                    None => &[],
                };
                Completion::Received(token, result.map(filled))
            }
            Operation::Send { token, .. } | Operation::SendBoth { token, .. } => {
                Completion::Sent(token, result)
            }
            Operation::ReadFile { token, mut chunk, .. } => Completion::FileRead(
                token,
                result.map(|length| {
                    // SAFETY: the kernel wrote this many bytes, at most the capacity.
                    unsafe { chunk.bytes.set_len(length) };
                    Bytes::from_owner(chunk)
                }),
            ),
        })
    }
}

fn fd(source: impl AsFd) -> Fd {
    Fd(source.as_fd().as_raw_fd())
}

fn ignore_passing_errors(result: io::Result<usize>) -> io::Result<()> {
    let Err(error) = result else { return Ok(()) };
    match error.raw_os_error() {
        // A timeout, a signal or a full completion queue: look at what has completed.
        Some(libc::ETIME | libc::EINTR | libc::EBUSY) => {}
        // The kernel is short of memory. What it did not take is still queued, for the next call.
        Some(libc::EAGAIN | libc::ENOMEM) => thread::sleep(Duration::from_millis(1)),
        _ => return Err(error),
    }
    Ok(())
}
