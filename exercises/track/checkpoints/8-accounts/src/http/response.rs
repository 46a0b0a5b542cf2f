//! What a handler answers with, and how that is written.

use std::fmt::{Display, Write};
use std::fs::File;
use std::ops::Range;
use std::time::SystemTime;

use bytes::{Bytes, BytesMut};
use httpdate::HttpDate;

#[derive(Clone, Copy, Debug)]
pub enum Status {
    Ok = 200,
    MovedPermanently = 301,
    SeeOther = 303,
    BadRequest = 400,
    Forbidden = 403,
    NotFound = 404,
    MethodNotAllowed = 405,
    Conflict = 409,
    ContentTooLarge = 413,
    UriTooLong = 414,
    FieldsTooLarge = 431,
    InternalServerError = 500,
    NotImplemented = 501,
    ServiceUnavailable = 503,
    VersionNotSupported = 505,
}

pub struct Response {
    pub status: Status,
    /// Whole lines, each with its CRLF.
    fields: String,
    pub body: Body,
}

pub enum Body {
    Bytes(Bytes),
    File(FileRange),
}

/// The part of an open file that is still to be sent.
pub struct FileRange {
    pub file: File,
    pub range: Range<u64>,
}

impl Body {
    pub fn length(&self) -> u64 {
        match self {
            Self::Bytes(bytes) => bytes.len() as u64,
            Self::File(FileRange { range, .. }) => range.end - range.start,
        }
    }
}

impl Response {
    pub fn new(status: Status) -> Self {
        Self { status, fields: String::new(), body: Body::Bytes(Bytes::new()) }
    }

    pub fn text(status: Status, text: impl Into<Bytes>) -> Self {
        let response = Self::new(status).with_body(Body::Bytes(text.into()));
        response.with_field("Content-Type", "text/plain; charset=utf-8")
    }

    pub fn error(status: Status, reason: impl Display) -> Self {
        let response = Self::text(status, format!("{reason}\n"));
        match status {
            Status::ServiceUnavailable => response.with_field("Retry-After", "1"),
            _ => response,
        }
    }

    pub fn with_field(mut self, name: &str, value: &str) -> Self {
        assert!(!value.contains(['\r', '\n']), "a line break would forge another field");
        self.fields.reserve(name.len() + value.len() + 4);
        self.fields.extend([name, ": ", value, "\r\n"]);
        self
    }

    pub fn with_body(self, body: Body) -> Self {
        Self { body, ..self }
    }

    /// Writes all that comes before the body.
    pub fn write_head(&self, keep_alive: bool, output: &mut BytesMut) {
        let (status, fields, length) = (self.status, &self.fields, self.body.length());
        let date = HttpDate::from(SystemTime::now());
        let connection = if keep_alive { "keep-alive" } else { "close" };
        // Clients ignore the words after the code. Writing to memory cannot fail.
        _ = write!(output, "HTTP/1.1 {} {status:?}\r\nDate: {date}\r\n", status as u16);
        _ = write!(output, "Content-Length: {length}\r\nConnection: {connection}\r\n{fields}\r\n");
    }
}
