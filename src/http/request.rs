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

/// A copy of a request, which slow work can take to another thread.
pub struct OwnedRequest {
    method: Method,
    path: String,
    query: String,
    fields: Vec<(String, Vec<u8>)>,
    body: Bytes,
    received: Instant,
}

impl From<&Request<'_>> for OwnedRequest {
    fn from(request: &Request) -> Self {
        let Request { method, path, query, fields, ref body, received } = *request;
        let fields = fields.iter().map(|field| (field.name.into(), field.value.into())).collect();
        Self {
            method,
            path: path.into(),
            query: query.into(),
            fields,
            body: body.clone(),
            received,
        }
    }
}

impl OwnedRequest {
    /// Lends it out in the form that handlers take.
    pub fn with<T>(self, task: impl FnOnce(&Request) -> T) -> T {
        let Self { method, ref path, ref query, ref fields, body, received } = self;
        let fields: Vec<_> = fields.iter().map(|(name, value)| Header { name, value }).collect();
        task(&Request { method, path, query, fields: &fields, body, received })
    }
}

pub(super) fn members(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|&byte| byte == b',').map(<[u8]>::trim_ascii).filter(|member| !member.is_empty())
}
