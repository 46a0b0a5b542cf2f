//! The lines that frame a chunked body: sizes, the break after each chunk, and trailers.
//!
//! httparse's `parse_chunk_size` takes an empty line for the last chunk and lets a bare LF into
//! an extension. Either could hide a request from a proxy, so the lines are read here.

use std::mem;

use super::Rejection;
use super::limits::MAX_HEAD;
use super::scan::HEAD_TOO_LARGE;

const MAX_LINE: usize = 8 * 1024;
const MALFORMED: Rejection = Rejection(super::Status::BadRequest, "The chunks are malformed.");

#[derive(Default)]
pub struct ChunkLines {
    /// The part of the current line that has arrived.
    line: Vec<u8>,
    expecting: Expecting,
}

#[derive(Clone, Copy, Default)]
enum Expecting {
    #[default]
    Size,
    BreakAfterData,
    Trailer {
        bytes_so_far: usize,
    },
}

/// What follows the input that was just taken.
pub enum Then {
    MoreLines,
    Data(u64),
    End,
}

impl ChunkLines {
    pub fn memory(&self) -> usize {
        self.line.capacity()
    }

    /// Takes bytes off the front of `input`, up to the end of one line.
    pub fn read(&mut self, input: &mut &[u8]) -> Result<Then, Rejection> {
        let length = memchr::memchr(b'\n', input).map_or(input.len(), |at| at + 1);
        if self.line.len() + length > MAX_LINE {
            return Err(MALFORMED);
        }
        self.line.extend_from_slice(&input[..length]);
        *input = &input[length..];
        if !self.line.ends_with(b"\n") {
            return Ok(Then::MoreLines);
        }
        let mut line = mem::take(&mut self.line);
        let then = self.interpret(line.strip_suffix(b"\r\n").ok_or(MALFORMED)?);
        line.clear();
        self.line = line;
        then
    }

    fn interpret(&mut self, line: &[u8]) -> Result<Then, Rejection> {
        if line.iter().any(|&byte| byte.is_ascii_control() && byte != b'\t') {
            return Err(MALFORMED);
        }
        let (expecting, then) = match (self.expecting, line) {
            (Expecting::Size, _) => match parse_size(line).ok_or(MALFORMED)? {
                0 => (Expecting::Trailer { bytes_so_far: 0 }, Then::MoreLines),
                size => (Expecting::BreakAfterData, Then::Data(size)),
            },
            (Expecting::BreakAfterData, []) => (Expecting::Size, Then::MoreLines),
            (Expecting::Trailer { .. }, []) => return Ok(Then::End),
            (Expecting::Trailer { bytes_so_far }, _) if line.contains(&b':') => {
                let bytes_so_far = bytes_so_far + line.len();
                if bytes_so_far > MAX_HEAD {
                    return Err(HEAD_TOO_LARGE);
                }
                (Expecting::Trailer { bytes_so_far }, Then::MoreLines)
            }
            _ => return Err(MALFORMED),
        };
        self.expecting = expecting;
        Ok(then)
    }
}

/// Hexadecimal digits, then perhaps extensions, which mean nothing to us.
fn parse_size(line: &[u8]) -> Option<u64> {
    let (digits, rest) = line.split_at(line.iter().take_while(|b| b.is_ascii_hexdigit()).count());
    if !rest.is_empty() && !rest.trim_ascii_start().starts_with(b";") {
        return None;
    }
    u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}
