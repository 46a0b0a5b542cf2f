//! Collecting a request's body.

use bytes::Bytes;

use super::budget::Share;
use super::chunked::{ChunkLines, Then};
use super::head::Framing;
use super::limits::{MAX_BODY, MIN_BODY_PROGRESS, SMALL_BODY, UNBUDGETED};
use super::{OVER_BUDGET, Rejection, Rules, Status};

pub struct Upload {
    body: Vec<u8>,
    /// Covers the capacity of `body`, once that needs a budget.
    share: Option<Share>,
    /// Bytes of the body that were announced and have not arrived.
    owed: usize,
    /// Bytes taken so far, the chunks' framing included.
    taken: usize,
    /// Present while a chunked body has more to announce.
    chunks: Option<ChunkLines>,
}

impl Upload {
    pub fn begin(framing: Framing) -> Result<Self, Rejection> {
        let mut upload = Self { body: Vec::new(), share: None, owed: 0, taken: 0, chunks: None };
        match framing {
            Framing::Length(length) => upload.announce(length)?,
            Framing::Chunked => upload.chunks = Some(ChunkLines::default()),
        }
        Ok(upload)
    }

    /// Refuses a body as soon as its size is known, before the client has spent time sending it.
    /// Announcing costs the client nothing, so it must cost us no memory.
    fn announce(&mut self, more: u64) -> Result<(), Rejection> {
        if more > (MAX_BODY - self.body.len()) as u64 {
            return Err(Rejection(Status::ContentTooLarge, "The body is over 8 MiB."));
        }
        self.owed = more as usize;
        Ok(())
    }

    /// Takes this body's bytes off the front of `input`. Says whether the body is whole.
    pub fn feed(&mut self, input: &mut &[u8], rules: &Rules) -> Result<bool, Rejection> {
        // A body that is not yet whole takes all that there is.
        self.taken += input.len();
        loop {
            let (data, rest) = input.split_at(self.owed.min(input.len()));
            self.reserve(data.len(), rules)?;
            self.body.extend_from_slice(data);
            self.owed -= data.len();
            *input = rest;
            let Some(chunks) = &mut self.chunks else { return Ok(self.owed == 0) };
            if input.is_empty() {
                return Ok(false);
            }
            match chunks.read(input)? {
                Then::MoreLines => {}
                Then::Data(size) => self.announce(size)?,
                Then::End => self.chunks = None,
            }
        }
    }

    /// Makes room for `more` bytes that have arrived, and charges a budget for that room.
    fn reserve(&mut self, more: usize, rules: &Rules) -> Result<(), Rejection> {
        let (length, needed) = (self.body.len(), self.body.len() + more);
        if needed <= self.body.capacity() {
            return Ok(());
        }
        let (budget, largest_in_budget) = match needed {
            ..=UNBUDGETED => (None, UNBUDGETED),
            _ if needed <= SMALL_BODY => (Some(&rules.buffers), SMALL_BODY),
            _ => (Some(&rules.large_bodies), MAX_BODY),
        };
        let whole = if self.chunks.is_some() { MAX_BODY } else { length + self.owed };
        // Growing by a quarter keeps the copying linear, and the charge close to what has come.
        let capacity = (needed + needed / 4).min(whole).min(largest_in_budget);
        if let Some(budget) = budget {
            if self.body.capacity() <= SMALL_BODY && capacity > SMALL_BODY {
                self.share = None;
            }
            if !self.share.get_or_insert_with(|| Share::empty(budget)).grow_to(capacity) {
                return Err(OVER_BUDGET);
            }
        }
        self.body.try_reserve_exact(capacity - length).map_err(|_| OVER_BUDGET)
    }

    /// The memory that it holds beside the body, which has a share of its own.
    pub fn memory_for_framing(&self) -> usize {
        self.chunks.as_ref().map_or(0, ChunkLines::memory)
    }

    /// Whether `more` bytes are progress enough to renew the deadline.
    pub fn advances_by(&self, more: usize) -> bool {
        let is_small = self.body.len() + self.owed <= SMALL_BODY;
        is_small || self.taken % MIN_BODY_PROGRESS + more >= MIN_BODY_PROGRESS
    }

    /// The bytes keep their share of the budget for as long as anyone holds them, such as a
    /// reply that echoes them.
    pub fn into_body(self) -> Bytes {
        Bytes::from_owner(self)
    }
}

impl AsRef<[u8]> for Upload {
    fn as_ref(&self) -> &[u8] {
        &self.body
    }
}
