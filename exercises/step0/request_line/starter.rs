//! Parse a request line as it arrives
//!
//! A request begins with a line such as `GET /index.html HTTP/1.1\r\n`. A parser sees as much of
//! it as has arrived, so it has three answers and not two. And a client that speaks something else
//! altogether, such as TLS, may never send a line's end: it is waiting for you.
//!
//! | Part    | Is                                                           | Then   |
//! |---------|--------------------------------------------------------------|--------|
//! | method  | one or more of `A` to `Z`                                    | ` `    |
//! | target  | `/`, then any number of bytes for which `is_ascii_graphic`   | ` `    |
//! | version | `HTTP/1.0` or `HTTP/1.1`                                     | `\r\n` |

#[derive(Debug, PartialEq)]
pub enum Parsed<'a> {
    Line {
        method: &'a [u8],
        target: &'a [u8],
        /// The version's last digit: 0 or 1.
        minor: u8,
        /// What follows the line's `\r\n`. It may be anything.
        rest: &'a [u8],
    },
    /// More bytes could still make this a request line.
    Incomplete,
    /// None could.
    Malformed,
}

/// `input` is all that has arrived so far. No part has a limit on its length.
pub fn parse(input: &[u8]) -> Parsed<'_> {
    todo!()
}
