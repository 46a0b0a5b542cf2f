//! The state machine of one connection. It is told what happened and when, and it says what
//! should happen next.

use std::mem::MaybeUninit;
use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;

use super::handler::or_server_error;
use super::head::{Head, Persistence};
use super::inbox::{Inbox, Next};
use super::limits::{
    IDLE_TIMEOUT_WHEN_STOPPING, LINGER, MAX_FIELDS, SEND_TIMEOUT_FACTOR, UNBUDGETED,
};
use super::outbox::{self, Outbox};
use super::progress::Progress;
use super::{
    Handler, LogEntry, OVER_BUDGET, Output, Rejection, Reply, Request, Response, Rules, Work,
};

/// The most of a request's first line that is kept for the log.
const MAX_LOGGED_LINE: usize = 2048;

// ANCHOR: need
/// What a conversation needs next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// More bytes: read, and pass them to [`Conversation::receive`].
    Read,
    /// Bytes have arrived that may hold requests: call [`Conversation::answer`].
    Answer,
    /// The result of some [`Work`]: pass it to [`Conversation::resume`].
    Resume,
    /// Write [`Conversation::output`], and report how much with [`Conversation::sent`].
    Write,
    /// The last reply is out. Shut the write side, and keep reading until the client closes.
    Linger,
    /// Nothing more: close the socket.
    Close,
}
// ANCHOR_END: need

/// All the HTTP of one connection: the bytes that have come in, the replies that are still to
/// go out, and the deadline. It has no socket, so it cannot read, write or wait.
pub struct Conversation {
    rules: Arc<Rules>,
    client: IpAddr,
    inbox: Inbox,
    outbox: Outbox,
    stage: Stage,
    /// The inbox may hold a request that `answer` has not seen.
    unexamined: bool,
    input_ended: bool,
    /// What the budget for buffers has been told that the inbox and the outbox hold.
    charged: u32,
    last_received: Instant,
    progress: Progress,
}

enum Stage {
    Open,
    /// Work is out. Later requests wait behind it, which keeps the replies in order.
    Working(Box<ReplyContext>),
    /// The last reply is in the outbox, or has left it.
    Closing,
    Broken,
}

/// What must be remembered of a request in order to send its reply.
struct ReplyContext {
    with_body: bool,
    persistence: Persistence,
    /// Kept only for the access log.
    request_line: Option<Box<[u8]>>,
}

impl Conversation {
    /// The conversation of a client that has just connected.
    pub fn new(rules: &Arc<Rules>, client: IpAddr, now: Instant) -> Self {
        Self {
            rules: Arc::clone(rules),
            client,
            inbox: Inbox::default(),
            outbox: Outbox::default(),
            stage: Stage::Open,
            unexamined: false,
            input_ended: false,
            charged: 0,
            last_received: now,
            progress: Progress::new(now),
        }
    }

    // ANCHOR: next_need
    /// Writing comes before reading, so a client that does not read is not read from either.
    pub fn need(&self) -> Need {
        match self.stage {
            Stage::Broken => Need::Close,
            _ if !self.outbox.is_empty() => Need::Write,
            Stage::Working(_) => Need::Resume,
            Stage::Open if self.unexamined => Need::Answer,
            _ if self.input_ended => Need::Close,
            Stage::Open => Need::Read,
            Stage::Closing => Need::Linger,
        }
    }
    // ANCHOR_END: next_need

    // ANCHOR: deadline
    /// When to give up on the client. There is none while the client is waiting for us.
    pub fn deadline(&self) -> Option<Instant> {
        let (last, idle_timeout) = (self.progress.last, self.rules.idle_timeout);
        Some(match (self.need(), self.rules.stopping_since()) {
            (Need::Resume, _) => return None,
            _ if self.is_sending() => last + idle_timeout * SEND_TIMEOUT_FACTOR,
            (Need::Linger, _) => last + LINGER,
            (Need::Read, Some(stop)) if self.inbox.pending().is_empty() => {
                (last + idle_timeout).min(stop.max(last) + IDLE_TIMEOUT_WHEN_STOPPING)
            }
            _ => last + idle_timeout,
        })
    }
    // ANCHOR_END: deadline

    /// A server that is stopping does not wait for the kernel, which goes on sending without it.
    fn is_sending(&self) -> bool {
        !self.outbox.is_empty()
            || (self.progress.is_reply_in_kernel() && self.rules.stopping_since().is_none())
    }

    /// When to call [`kernel_holds`](Self::kernel_holds) and then look at the deadline.
    pub fn next_check(&self) -> Option<Instant> {
        let deadline = self.deadline()?;
        Some(if self.is_sending() {
            deadline.min(self.progress.next_time_to_ask())
        } else {
            deadline
        })
    }

    /// Reports how many of the bytes that were written have yet to reach the client. It lets a
    /// client make progress that is too slow to show as room for another write.
    pub fn kernel_holds(&mut self, bytes: u32, now: Instant) {
        self.progress.kernel_holds(bytes, now);
    }

    /// Takes what one read gave; no bytes mean the end of input, as they do for `read`.
    /// `now` must be a moment after that read.
    pub fn receive(&mut self, bytes: &[u8], now: Instant) {
        if bytes.is_empty() {
            self.input_ended = true;
        } else if matches!(self.stage, Stage::Open | Stage::Working(_)) {
            if self.inbox.advances_by(bytes.len()) {
                self.progress = Progress::new(now);
            }
            self.inbox.push(bytes);
            self.unexamined = true;
            self.last_received = now;
            self.update_charge();
            if self.cannot_afford(self.inbox.memory()) {
                self.inbox.overflow();
                self.update_charge();
            }
        }
    }

    // ANCHOR: answer
    /// Answers requests in order, until the input runs out, the output backs up, or one of them
    /// needs [`Work`], which is then the caller's to run.
    #[must_use = "the conversation waits until the result of this work is passed to `resume`"]
    pub fn answer(&mut self, handler: &dyn Handler, now: Instant) -> Option<Work> {
        let (mut work, mut requests) = (None, 0);
        while self.unexamined && matches!(self.stage, Stage::Open) && !self.is_backed_up() {
            if !self.answer_one(handler, now, &mut work) {
                continue;
            }
            requests += 1;
            self.unexamined = !self.inbox.pending().is_empty();
        }
        self.inbox.compact();
        self.update_charge();
        (self.rules.hooks.count_requests)(requests);
        work
    }
    // ANCHOR_END: answer

    /// Says whether a request was taken from the inbox.
    fn answer_one(&mut self, handler: &dyn Handler, now: Instant, work: &mut Option<Work>) -> bool {
        let mut slots = [const { MaybeUninit::uninit() }; MAX_FIELDS];
        match self.inbox.next(&mut slots, &self.rules) {
            Ok(Next::Request(head, body, raw)) => {
                let Head { method, path, query, fields, persistence, .. } = head;
                let request =
                    Request { method, path, query, fields, body, received: self.last_received };
                let context = ReplyContext::new(raw, persistence, &self.rules);
                match or_server_error(|| handler.handle(&request)) {
                    Reply::Now(ref response) => self.send(context, response, now),
                    Reply::Later(later) => {
                        self.stage = Stage::Working(Box::new(context));
                        *work = Some(later);
                    }
                }
                return true;
            }
            Err(Rejection(status, reason)) => {
                self.refuse(Response::error(status, reason), now);
                return true;
            }
            Ok(Next::BodyFollows { expects_continue }) => {
                self.progress = Progress::new(self.progress.last.max(self.last_received));
                if expects_continue {
                    self.outbox.push_continue();
                }
            }
            Ok(Next::Incomplete) => self.unexamined = false,
        }
        false
    }

    /// Takes the result of the work that [`answer`](Self::answer) handed out.
    pub fn resume(&mut self, response: Response, now: Instant) {
        match std::mem::replace(&mut self.stage, Stage::Open) {
            Stage::Working(context) => self.send(*context, &response, now),
            other => self.stage = other,
        }
        // The outbox is charged only for a body that nobody else holds.
        drop(response);
        self.update_charge();
    }

    /// Sends `response` without waiting for a whole request, and then closes.
    pub fn refuse(&mut self, response: Response, now: Instant) {
        let context = ReplyContext::new(self.inbox.pending(), Persistence::Close, &self.rules);
        self.send(context, &response, now);
    }

    #[inline(always)]
    fn send(&mut self, context: ReplyContext, response: &Response, now: Instant) {
        let ReplyContext { with_body, mut persistence, request_line } = context;
        let is_pipelined = !self.inbox.pending().is_empty();
        if response.closes || (!is_pipelined && self.rules.stopping_since().is_some()) {
            persistence = Persistence::Close;
        }
        let refusal;
        let response = if with_body && self.cannot_afford(outbox::memory_for(&response.body)) {
            refusal = Response::error(OVER_BUDGET.0, OVER_BUDGET.1);
            &refusal
        } else {
            response
        };
        if let Some((log, request_line)) = self.rules.hooks.log.zip(request_line) {
            let body_length = if with_body { response.body.len() } else { 0 };
            log(LogEntry {
                client: self.client,
                request_line,
                status: response.status,
                body_length,
            });
        }
        self.outbox.push(response, with_body, persistence, is_pipelined, now);
        self.progress = Progress::new(now);
        if persistence == Persistence::Close {
            self.stage = Stage::Closing;
            self.inbox = Inbox::default();
        }
    }

    /// What to write next, if anything.
    pub fn output(&mut self) -> Option<Output<'_>> {
        self.outbox.prepare();
        self.outbox.next()
    }

    /// Whether more output, or the end of the stream, comes straight after the next
    /// [`output`](Self::output). If so, the kernel may wait to put both in one packet.
    pub fn more_follows(&mut self) -> bool {
        self.outbox.prepare();
        self.outbox.has_more() || matches!(self.stage, Stage::Closing)
    }

    /// A body in memory that follows the [`output`](Self::output). One write may take both.
    pub fn body_after_output(&self) -> Option<&Bytes> {
        self.outbox.body_after_next()
    }

    /// Reports that the first `count` bytes of the output have been written.
    pub fn sent(&mut self, count: usize, now: Instant) {
        self.progress = Progress::new(now);
        if self.outbox.advance(count) {
            self.update_charge();
        }
    }

    /// Reports that the connection has failed. All that it needs now is to be closed.
    pub fn abort(&mut self) {
        self.stage = Stage::Broken;
    }

    fn is_backed_up(&self) -> bool {
        self.outbox.is_backed_up() || self.cannot_afford(self.outbox.memory())
    }

    fn cannot_afford(&self, bytes: usize) -> bool {
        bytes > UNBUDGETED && self.rules.buffers.is_exceeded()
    }

    fn update_charge(&mut self) {
        let held = self.inbox.memory() + self.outbox.memory();
        let charge = if held > UNBUDGETED { u32::try_from(held).unwrap_or(u32::MAX) } else { 0 };
        if charge != self.charged {
            self.rules.buffers.adjust(self.charged as usize, charge as usize);
            self.charged = charge;
        }
    }
}

impl Drop for Conversation {
    fn drop(&mut self) {
        self.rules.buffers.adjust(self.charged as usize, 0);
    }
}

impl ReplyContext {
    /// `raw` starts with the request, which need not be well formed.
    fn new(raw: &[u8], persistence: Persistence, rules: &Rules) -> Self {
        let request_line = rules.hooks.log.map(|_| {
            let raw = &raw[..raw.len().min(MAX_LOGGED_LINE)];
            raw[..memchr::memchr2(b'\r', b'\n', raw).unwrap_or(raw.len())].into()
        });
        Self { with_body: !raw.starts_with(b"HEAD "), persistence, request_line }
    }
}
