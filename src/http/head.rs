//! What a request's head means. httparse only splits it; the rules of RFC 9112 are here.
//!
//! The parts are inlined because each returns a large value, which would otherwise be copied
//! again on the way out of every one of them.

use std::mem::MaybeUninit;

use httparse::Header;

use super::limits::{MAX_FIELDS, MAX_HEAD, MAX_TARGET};
use super::request::members;
use super::{Method, Rejection, Status};

/// Room on the caller's stack for the fields of one head.
pub type FieldSlots<'a> = [MaybeUninit<Header<'a>>; MAX_FIELDS];

pub struct Head<'a> {
    pub length: usize,
    pub method: Method,
    pub path: &'a str,
    pub query: &'a str,
    pub fields: &'a [Header<'a>],
    pub framing: Framing,
    pub persistence: Persistence,
    pub expects_continue: bool,
}

/// How to tell where the body ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    Length(u64),
    Chunked,
}

/// What becomes of the connection after the reply.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Persistence {
    Persist,
    /// HTTP/1.0 assumes a close unless the reply says otherwise.
    PersistAndSaySo,
    Close,
}

impl<'a> Head<'a> {
    /// `None` unless `input` starts with a whole, well-formed head that is within the limits.
    #[inline(always)]
    pub fn parse(
        input: &'a [u8],
        slots: &'a mut FieldSlots<'a>,
    ) -> Option<Result<Self, Rejection>> {
        let mut parts = httparse::Request::new(&mut []);
        let Ok(httparse::Status::Complete(length)) = parts.parse_with_uninit_headers(input, slots)
        else {
            return None;
        };
        let (method, target, is_1_1) = (parts.method?, parts.path?, parts.version? == 1);
        let within_limits = length <= MAX_HEAD && target.len() <= MAX_TARGET && method.len() < 32;
        within_limits.then(|| Self::interpret(length, method, target, is_1_1, parts.headers))
    }

    #[inline(always)]
    fn interpret(
        length: usize,
        method: &str,
        target: &'a str,
        is_1_1: bool,
        fields: &'a mut [Header<'a>],
    ) -> Result<Self, Rejection> {
        let mut said = Declarations::default();
        for field in &*fields {
            said.note(field)?;
        }
        if said.hosts > 1 || (said.hosts == 0 && is_1_1) {
            return Err(Rejection::malformed("A request needs exactly one Host field."));
        }
        let framing = said.framing(is_1_1)?;
        let method = parse_method(method)?;
        let (host, path, query) = split_target(method, target)?;
        // A host in the target is the one that was meant, whatever the field says.
        if let Some(host) = host
            && let Some(field) = fields.iter_mut().find(|it| it.name.eq_ignore_ascii_case("host"))
        {
            field.value = host.as_bytes();
        }
        let persistence = match (said.close, is_1_1, said.keep_alive) {
            (false, true, _) => Persistence::Persist,
            (false, false, true) => Persistence::PersistAndSaySo,
            _ => Persistence::Close,
        };
        let expects_continue = said.expects_continue && is_1_1;
        Ok(Self { length, method, path, query, fields, framing, persistence, expects_continue })
    }
}

/// What the fields say about the message itself, gathered in one pass.
#[derive(Default)]
struct Declarations {
    hosts: usize,
    content_length: Option<u64>,
    transfer_encoding: bool,
    ends_in_chunked: bool,
    other_codings: bool,
    close: bool,
    keep_alive: bool,
    expects_continue: bool,
}

impl Declarations {
    #[inline(always)]
    fn note(&mut self, &Header { name, value }: &Header) -> Result<(), Rejection> {
        let is = |wanted: &str| name.eq_ignore_ascii_case(wanted);
        if is("host") {
            self.hosts += 1;
            check_host(value)?;
        } else if is("connection") {
            for option in members(value) {
                self.close |= option.eq_ignore_ascii_case(b"close");
                self.keep_alive |= option.eq_ignore_ascii_case(b"keep-alive");
            }
        } else if is("content-length") {
            let length = parse_length(value)?;
            if self.content_length.replace(length).is_some_and(|earlier| earlier != length) {
                return Err(Rejection::malformed("Two Content-Length fields differ."));
            }
        } else if is("transfer-encoding") {
            self.transfer_encoding = true;
            for coding in members(value) {
                if self.ends_in_chunked {
                    return Err(Rejection::malformed("No coding may follow chunked."));
                }
                self.ends_in_chunked = coding.eq_ignore_ascii_case(b"chunked");
                self.other_codings |= !self.ends_in_chunked;
            }
        } else if is("expect") {
            if !value.eq_ignore_ascii_case(b"100-continue") {
                return Err(Rejection(Status::ExpectationFailed, "Only 100-continue is known."));
            }
            self.expects_continue = true;
        }
        Ok(())
    }

    // ANCHOR: framing
    /// Refuses whatever a proxy in front of us might frame differently: the bytes that we
    /// disagreed about would become a request that the proxy never saw.
    fn framing(&self, is_1_1: bool) -> Result<Framing, Rejection> {
        if !self.transfer_encoding {
            Ok(Framing::Length(self.content_length.unwrap_or(0)))
        } else if self.content_length.is_some() || !is_1_1 || !self.ends_in_chunked {
            Err(Rejection::malformed(
                "Transfer-Encoding needs HTTP/1.1, no Content-Length, and chunked last.",
            ))
        } else if self.other_codings {
            Err(Rejection(Status::NotImplemented, "The only coding known is chunked."))
        } else {
            Ok(Framing::Chunked)
        }
    }
    // ANCHOR_END: framing
}

fn parse_length(value: &[u8]) -> Result<u64, Rejection> {
    // `parse` alone would accept a plus sign.
    let digits = str::from_utf8(value).ok().filter(|text| !text.starts_with('+'));
    let length = digits.and_then(|digits| digits.parse().ok());
    length.ok_or(Rejection::malformed("Content-Length is not a number of bytes."))
}

#[inline(always)]
fn parse_method(method: &str) -> Result<Method, Rejection> {
    Ok(match method {
        "GET" => Method::Get,
        "HEAD" => Method::Head,
        "POST" => Method::Post,
        "PUT" => Method::Put,
        "PATCH" => Method::Patch,
        "DELETE" => Method::Delete,
        "OPTIONS" => Method::Options,
        "TRACE" => Method::Trace,
        _ => return Err(Rejection(Status::NotImplemented, "This method is not implemented.")),
    })
}

/// The host, the path and the query of `/a?q`, `http://host/a?q` or `*`.
#[inline(always)]
fn split_target(method: Method, target: &str) -> Result<(Option<&str>, &str, &str), Rejection> {
    let (path, query) = match target.bytes().position(|byte| byte == b'?') {
        Some(mark) => (&target[..mark], &target[mark + 1..]),
        None => (target, ""),
    };
    if path.starts_with('/') || (target == "*" && method == Method::Options) {
        return Ok((None, path, query));
    }
    let is_http = |scheme: &str| ["http", "https"].iter().any(|s| scheme.eq_ignore_ascii_case(s));
    let Some((_, rest)) = path.split_once("://").filter(|(scheme, _)| is_http(scheme)) else {
        return Err(Rejection::malformed("The target should start with a slash."));
    };
    let (host, path) = rest.find('/').map_or((rest, "/"), |slash| rest.split_at(slash));
    check_host(host.as_bytes())?;
    Ok((Some(host), path, query))
}

/// For each byte, whether a host's name may hold it.
const IS_IN_HOST_NAME: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0_u8);
    while byte.is_ascii() {
        table[byte as usize] =
            byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'_' | b'~' | b'%');
        byte += 1;
    }
    table
};

/// Accepts a name or a bracketed IPv6 address, then perhaps a port.
fn check_host(host: &[u8]) -> Result<(), Rejection> {
    let in_name = |byte: &&u8| IS_IN_HOST_NAME[usize::from(**byte)];
    let in_address = |byte: &&u8| byte.is_ascii_hexdigit() || matches!(byte, b':' | b'.');
    let name_length = match host {
        [b'[', inside @ ..] => {
            let length = inside.iter().take_while(in_address).count();
            if length > 0 && inside.get(length) == Some(&b']') { length + 2 } else { 0 }
        }
        _ => host.iter().take_while(in_name).count(),
    };
    match &host[name_length..] {
        [] if name_length > 0 => Ok(()),
        [b':', port @ ..] if name_length > 0 && port.iter().all(u8::is_ascii_digit) => Ok(()),
        _ => Err(Rejection::malformed("The host is not a name or an address.")),
    }
}
