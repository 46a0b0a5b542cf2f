//! Cutting the stream of received bytes into requests.

use bytes::Bytes;

use super::head::{FieldSlots, Framing, Head};
use super::scan::{HEAD_TOO_LARGE, HeadScan};
use super::upload::Upload;
use super::{OVER_BUDGET, Rejection, Rules};

#[derive(Default)]
pub struct Inbox {
    bytes: Vec<u8>,
    /// Where the current request starts. Moving this, and not the bytes, keeps a long run of
    /// pipelined requests linear.
    start: usize,
    /// Bytes of blank lines skipped since the last request.
    blanks: u16,
    /// Bytes have been thrown away for want of memory, so nothing after them can be read.
    has_overflowed: bool,
    scan: HeadScan,
    /// Present once a head has announced a body.
    reading: Option<Box<Reading>>,
}

/// The head stays in the inbox while the body moves out into the upload.
struct Reading {
    head_length: usize,
    upload: Upload,
}

pub enum Next<'a> {
    /// A whole request, and the bytes that it starts with.
    Request(Head<'a>, Bytes, &'a [u8]),
    /// A head has announced a body. Ask again.
    BodyFollows {
        expects_continue: bool,
    },
    Incomplete,
}

impl Inbox {
    pub fn push(&mut self, bytes: &[u8]) {
        if !self.has_overflowed {
            self.bytes.extend_from_slice(bytes);
        }
    }

    pub fn memory(&self) -> usize {
        self.bytes.capacity() + self.reading.as_ref().map_or(0, |it| it.upload.memory_for_framing())
    }

    /// Frees what has arrived, but for the method, which decides whether the refusal has a body.
    pub fn overflow(&mut self) {
        let bytes = self.pending().iter().take("HEAD ".len()).copied().collect();
        *self = Self { bytes, has_overflowed: true, ..Self::default() };
    }

    /// The current request, as far as it has arrived, and whatever follows it.
    pub fn pending(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    /// Whether `more` bytes renew the deadline. Only its first byte does so for a head, so a
    /// head that trickles in runs out of time.
    pub fn advances_by(&self, more: usize) -> bool {
        match &self.reading {
            Some(reading) => reading.upload.advances_by(more),
            None => self.pending().is_empty() && self.blanks == 0,
        }
    }

    pub fn next<'a>(
        &'a mut self,
        slots: &'a mut FieldSlots<'a>,
        rules: &Rules,
    ) -> Result<Next<'a>, Rejection> {
        match self.reading.take() {
            None if self.has_overflowed => Err(OVER_BUDGET),
            None => self.read_head(slots),
            Some(reading) => self.read_body(reading, slots, rules),
        }
    }

    fn read_head<'a>(&'a mut self, slots: &'a mut FieldSlots<'a>) -> Result<Next<'a>, Rejection> {
        self.skip_blank_lines()?;
        let input = &self.bytes[self.start..];
        // Most heads arrive whole, so parse first. Once that has failed, scan until the end of
        // the head is in sight before parsing again.
        if input.is_empty() || (self.scan.has_begun() && !self.scan.resume(input)?) {
            return Ok(Next::Incomplete);
        }
        self.scan = HeadScan::default();
        let Some(head) = Head::parse(input, slots).transpose()? else {
            return match self.scan.resume(input)? {
                true => Err(Rejection::malformed("The head is malformed.")),
                false => Ok(Next::Incomplete),
            };
        };
        self.blanks = 0;
        if head.framing == Framing::Length(0) {
            self.start += head.length;
            return Ok(Next::Request(head, Bytes::new(), input));
        }
        let upload = Upload::begin(head.framing)?;
        self.reading = Some(Box::new(Reading { head_length: head.length, upload }));
        Ok(Next::BodyFollows { expects_continue: head.expects_continue })
    }

    fn read_body<'a>(
        &'a mut self,
        mut reading: Box<Reading>,
        slots: &'a mut FieldSlots<'a>,
        rules: &Rules,
    ) -> Result<Next<'a>, Rejection> {
        let (head_start, head_end) = (self.start, self.start + reading.head_length);
        let mut rest = &self.bytes[head_end..];
        if !reading.upload.feed(&mut rest, rules)? {
            self.bytes.truncate(head_end);
            self.reading = Some(reading);
            return Ok(Next::Incomplete);
        }
        self.start = self.bytes.len() - rest.len();
        let input = &self.bytes[head_start..];
        let head = Head::parse(input, slots).expect("this head has been parsed before")?;
        Ok(Next::Request(head, reading.upload.into_body(), input))
    }

    /// Old clients send a stray line break after a body.
    fn skip_blank_lines(&mut self) -> Result<(), Rejection> {
        while let [b'\r' | b'\n', ..] = self.pending() {
            self.blanks = self.blanks.checked_add(1).ok_or(HEAD_TOO_LARGE)?;
            self.start += 1;
        }
        Ok(())
    }

    /// Forgets what has been dealt with. A buffer that is mostly empty is freed, so a client
    /// that falls silent holds little more than its unfinished request, and an idle one nothing.
    pub fn compact(&mut self) {
        if self.pending().len() * 2 < self.bytes.capacity() {
            self.bytes = self.pending().to_vec();
        } else {
            self.bytes.drain(..self.start);
        }
        self.start = 0;
    }
}
