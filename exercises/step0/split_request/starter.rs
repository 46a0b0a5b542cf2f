//! Find where a request ends
//!
//! An event loop gets a client's bytes in whatever pieces the network made. It has to keep them
//! until a request is whole, and keep what follows for the next one. A request without a body
//! ends at its first blank line: the four bytes `\r\n\r\n`.

const BLANK_LINE: &[u8] = b"\r\n\r\n";

/// The longest request allowed, blank line included.
pub const LIMIT: usize = 64;

#[derive(Debug, PartialEq)]
pub enum Framed {
    /// The oldest whole request, with its blank line.
    Request(Vec<u8>),
    /// More bytes are needed.
    Incomplete,
    /// `LIMIT` bytes of this request have arrived, and it does not end within them.
    /// Nothing is removed, so every later call says the same.
    TooLong,
}

#[derive(Default)]
pub struct Framer {
    buffer: Vec<u8>,
}

impl Framer {
    /// Takes the bytes of one `read`.
    pub fn feed(&mut self, bytes: &[u8]) {
        self.buffer.extend_from_slice(bytes);
    }

    /// Removes and returns the oldest request, if it is whole. Later bytes stay for the next call.
    pub fn next_request(&mut self) -> Framed {
        todo!()
    }
}
