//! Replies on their way out, in order.

use std::mem;
use std::time::Instant;

use bytes::{Buf, Bytes};

use super::head::Persistence;
use super::limits::{MAX_CACHED_BODY, MAX_UNSENT};
use super::{Body, FileRange, Response, Status, date};

/// A body up to this size is copied in behind its head, so that a run of replies takes one write.
const MAX_COPIED_BODY: usize = 16 * 1024;
/// Enough for the status line and the fields that are added here.
const OWN_FIELDS: usize = 160;
/// For a client that pipelines, room is made for this many replies at once.
const EXPECTED_PIPELINE: usize = 16;

/// The next thing to write.
#[derive(Debug)]
pub enum Output<'a> {
    /// Bytes in memory.
    Bytes(&'a Bytes),
    /// A part of a file.
    File(&'a FileRange),
}

/// Sent in this order: `sending`, `filling`, `large_body`.
#[derive(Default)]
pub struct Outbox {
    /// Never changed once a write has seen it, so the kernel may hold on to it.
    sending: Bytes,
    filling: Vec<u8>,
    /// Nothing may be added while this is present.
    large_body: Option<Box<Body>>,
}

impl Outbox {
    pub fn is_empty(&self) -> bool {
        self.sending.is_empty() && !self.has_more()
    }

    /// Whether anything comes after the bytes that [`next`](Self::next) gave.
    pub fn has_more(&self) -> bool {
        !self.filling.is_empty() || self.large_body.is_some()
    }

    pub fn memory(&self) -> usize {
        self.sending.len()
            + self.filling.capacity()
            + self.large_body.as_deref().map_or(0, memory_for)
    }

    pub fn is_backed_up(&self) -> bool {
        self.large_body.is_some() || self.sending.len() + self.filling.len() >= MAX_UNSENT
    }

    pub fn push_continue(&mut self) {
        self.filling.extend_from_slice(b"HTTP/1.1 100 Continue\r\n\r\n");
    }

    /// `is_pipelined` says that more requests are waiting.
    pub fn push(
        &mut self,
        response: &Response,
        with_body: bool,
        after: Persistence,
        is_pipelined: bool,
        now: Instant,
    ) {
        let Response { status, fields, body, .. } = response;
        let with_body = with_body && status.allows_body() && !body.is_empty();
        let copied = match body {
            Body::Bytes(bytes) if with_body && bytes.len() <= MAX_COPIED_BODY => &bytes[..],
            _ => &[],
        };
        let out = &mut self.filling;
        let size = OWN_FIELDS + fields.len() + copied.len();
        let replies = if is_pipelined && out.is_empty() { EXPECTED_PIPELINE } else { 1 };
        out.reserve((size * replies).min(MAX_UNSENT).max(size));
        match status {
            // Its length is then a constant, which makes the copy a few instructions.
            Status::Ok => out.extend_from_slice(Status::Ok.line().as_bytes()),
            other => out.extend_from_slice(other.line().as_bytes()),
        }
        date::append_to(out, now);
        out.extend_from_slice(fields);
        if status.allows_body() {
            out.extend_from_slice(b"Content-Length: ");
            out.extend_from_slice(itoa::Buffer::new().format(body.len()).as_bytes());
            out.extend_from_slice(b"\r\n");
        }
        match after {
            Persistence::Persist => out.extend_from_slice(b"\r\n"),
            Persistence::PersistAndSaySo => {
                out.extend_from_slice(b"Connection: keep-alive\r\n\r\n")
            }
            Persistence::Close => out.extend_from_slice(b"Connection: close\r\n\r\n"),
        }
        out.extend_from_slice(copied);
        if with_body && copied.is_empty() {
            self.large_body = Some(Box::new(body.clone()));
        }
    }

    /// Moves the next bytes into `sending` if that is free.
    pub fn prepare(&mut self) {
        if !self.sending.is_empty() {
            return;
        }
        if !self.filling.is_empty() {
            self.sending = mem::take(&mut self.filling).into();
        } else if let Some(Body::Bytes(bytes)) = self.large_body.as_deref_mut() {
            self.sending = mem::take(bytes);
            self.large_body = None;
        }
    }

    /// Call [`prepare`](Self::prepare) first.
    pub fn next(&self) -> Option<Output<'_>> {
        match self.large_body.as_deref() {
            _ if !self.sending.is_empty() => Some(Output::Bytes(&self.sending)),
            Some(Body::File(part)) => Some(Output::File(part)),
            _ => None,
        }
    }

    /// A body in memory that comes straight after the bytes that [`next`](Self::next) gave.
    pub fn body_after_next(&self) -> Option<&Bytes> {
        match self.large_body.as_deref() {
            Some(Body::Bytes(body)) if self.filling.is_empty() => Some(body),
            _ => None,
        }
    }

    /// Drops the first `count` bytes of what [`next`](Self::next) gave, and of a body after it.
    /// Says whether that has freed a buffer.
    pub fn advance(&mut self, count: usize) -> bool {
        if self.sending.len() > count {
            self.sending.advance(count);
        } else if !self.sending.is_empty() {
            let rest = count - mem::take(&mut self.sending).len();
            if let Some(Body::Bytes(body)) = self.large_body.as_deref_mut() {
                body.advance(rest);
                if body.is_empty() {
                    self.large_body = None;
                }
            }
            return true;
        } else if let Some(Body::File(part)) = self.large_body.as_deref_mut() {
            part.range.start += count as u64;
            if part.range.is_empty() {
                self.large_body = None;
            }
        }
        false
    }
}

/// The memory that a body takes while it waits in an outbox. A file takes none, nor does a large
/// body that is shared with an upload. The cache may drop its own copy meanwhile, so that counts.
pub fn memory_for(body: &Body) -> usize {
    match body {
        Body::Bytes(bytes) if bytes.len() <= MAX_CACHED_BODY || bytes.is_unique() => bytes.len(),
        _ => 0,
    }
}
