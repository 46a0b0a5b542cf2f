//! A whole request, as a handler sees it.

use std::time::Instant;

use bytes::Bytes;
use httparse::Header;

/// What a request asks to be done with its target.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    /// Send it.
    Get,
    /// Answer as for `Get`, without the body.
    Head,
    /// Let it act on the request's body.
    Post,
    /// Replace it with the request's body.
    Put,
    /// Change a part of it.
    Patch,
    /// Remove it.
    Delete,
    /// Say which methods it takes.
    Options,
    /// Send the request back.
    Trace,
}

/// Borrows from the connection's buffer, so reading a request copies nothing but its body.
#[derive(Debug)]
pub struct Request<'a> {
    /// The first word of the request.
    pub method: Method,
    /// Still percent-encoded. It starts with `/`, or is the `*` of `OPTIONS *`.
    pub path: &'a str,
    /// What follows the `?`, if anything does.
    pub query: &'a str,
    /// The lines of the head after the first, in the order in which they came.
    pub fields: &'a [Header<'a>],
    /// Whole, and without the framing of its chunks if it came in chunks.
    pub body: Bytes,
    /// A moment by which the whole request had arrived.
    pub received: Instant,
}

impl<'a> Request<'a> {
    /// The first field with this name, in any letter case.
    pub fn field(&self, name: &str) -> Option<&'a [u8]> {
        self.fields_named(name).next()
    }

    /// Every field with this name, in any letter case.
    pub fn fields_named(&self, name: &str) -> impl Iterator<Item = &'a [u8]> {
        let named = move |field: &&Header| field.name.eq_ignore_ascii_case(name);
        self.fields.iter().filter(named).map(|field| field.value)
    }

    /// The members of a comma-separated field, however many lines it is spread over.
    pub fn list(&self, name: &str) -> impl Iterator<Item = &'a [u8]> {
        self.fields_named(name).flat_map(members)
    }
}

pub(super) fn members(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|&byte| byte == b',').map(<[u8]>::trim_ascii).filter(|member| !member.is_empty())
}
