//! Answering for one file: conditional requests and ranges (RFC 9110, sections 13 and 14).

use std::time::{Duration, SystemTime, UNIX_EPOCH};

use http_range_header::{RangeUnsatisfiableError, parse_range_header};

use super::Allow;
use crate::http::{Body, Method, Request, Response, Status};

/// What a file's tag is made from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Version {
    /// Changes whenever the content does.
    Exact(u64),
    /// Could miss a change. It will do for resuming a download, but never earns a 304: a client
    /// would keep its copy for good.
    Provisional(u64),
}

impl Version {
    /// The same for both kinds, so that a download can be resumed once its file has settled.
    pub fn number(self) -> u64 {
        let (Self::Exact(number) | Self::Provisional(number)) = self;
        number
    }

    fn tag(self) -> String {
        match self {
            Self::Exact(number) => format!("\"{number:x}\""),
            Self::Provisional(number) => format!("\"{number:x}-new\""),
        }
    }
}

/// When a file was last written, as HTTP can say it.
#[derive(Clone, Copy)]
pub struct Modified {
    /// In whole seconds.
    pub date: SystemTime,
    /// Other content has been seen under this date, so the date vouches for nothing.
    pub is_ambiguous: bool,
    /// That second was not over, so more content could still come under this date.
    is_recent: bool,
}

impl Modified {
    /// A file's time can be anything. An HTTP date cannot precede 1970 or lie in the future.
    pub fn at(time: SystemTime) -> Self {
        let now = SystemTime::now();
        let seconds = time.min(now).duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let date = UNIX_EPOCH + Duration::from_secs(seconds);
        Self { date, is_ambiguous: false, is_recent: now < date + Duration::from_secs(1) }
    }
}

/// What is known about a file, apart from its content.
pub struct Resource {
    /// The answer to a plain GET, all but its body, ready to clone.
    head: Response,
    version: Version,
    etag: String,
    modified: Option<Modified>,
}

impl Resource {
    /// Prepares the fields that every answer for this file shares.
    pub fn new(content_type: &str, version: Version, modified: Option<Modified>) -> Self {
        let etag = version.tag();
        let mut head = Response::new(Status::Ok).with_fields(&[
            ("Content-Type", content_type),
            ("Accept-Ranges", "bytes"),
            ("ETag", &etag),
            // A browser may keep a copy, but must ask whether it is current.
            ("Cache-Control", "no-cache"),
        ]);
        if let Some(modified) = modified {
            head = head.with_field("Last-Modified", httpdate::fmt_http_date(modified.date));
        }
        Self { head, version, etag, modified }
    }

    /// Whether no content but that of `version` has been seen under its date.
    pub fn has_seen_only(&self, version: Version) -> bool {
        self.version.number() == version.number()
            && !self.modified.is_some_and(|ours| ours.is_ambiguous)
    }

    /// Whether it will do for this version and date. Under a provisional version the content may
    /// have changed, and the type with it.
    pub fn stands_for(&self, version: Version, Modified { date, is_recent, .. }: Modified) -> bool {
        matches!(version, Version::Exact(_))
            && self.version == version
            && self.modified.is_some_and(|ours| (ours.date, ours.is_recent) == (date, is_recent))
    }

    /// Answers with all of `content`, a part of it or none, as the request's fields ask.
    pub fn respond(&self, request: &Request, content: Body) -> Response {
        let matters = |name: &str| {
            name.eq_ignore_ascii_case("range")
                || name.get(..3).is_some_and(|start| start.eq_ignore_ascii_case("if-"))
        };
        Allow::Get.only(request, || {
            if request.fields.iter().any(|field| matters(field.name))
                && let Some(response) =
                    self.precondition(request).or_else(|| self.part(request, &content))
            {
                return response;
            }
            self.head.clone().with_body(content)
        })
    }

    /// The 412 or 304 that the request's conditions call for. A tag outranks a date.
    fn precondition(&self, request: &Request) -> Option<Response> {
        let dates = |name| self.modified.zip(parse_date(request.field(name)?));

        let has_failed = match request.field("if-match") {
            Some(_) => !request.list("if-match").any(|tag| tag == b"*" || self.has_tag(tag)),
            None => dates("if-unmodified-since").is_some_and(|(ours, theirs)| {
                ours.date > theirs || (ours.date == theirs && ours.is_ambiguous)
            }),
        };
        if has_failed {
            return Some(Response::error(Status::PreconditionFailed, "The file has changed."));
        }
        let is_exact = matches!(self.version, Version::Exact(_));
        let is_current = match request.field("if-none-match") {
            Some(_) => request.list("if-none-match").any(|tag| {
                let tag = tag.strip_prefix(b"W/").unwrap_or(tag);
                tag == b"*" || (is_exact && tag == self.etag.as_bytes())
            }),
            None => dates("if-modified-since").is_some_and(|(ours, theirs)| {
                is_exact && !ours.is_ambiguous && ours.date <= theirs
            }),
        };
        is_current.then(|| {
            Response::new(Status::NotModified)
                .with_fields(&[("ETag", &self.etag), ("Cache-Control", "no-cache")])
        })
    }

    fn has_tag(&self, tag: &[u8]) -> bool {
        tag == self.etag.as_bytes()
            || tag == Version::Provisional(self.version.number()).tag().as_bytes()
    }

    /// The 206 or 416 for a Range. A server may always send the whole file instead, and does so
    /// here for several ranges or a malformed one.
    fn part(&self, request: &Request, content: &Body) -> Option<Response> {
        let range = request.field("range").filter(|_| request.method == Method::Get)?;
        // A wrong guess here would join the halves of two different files.
        let is_this_version = |validator: &[u8]| match self.modified.zip(parse_date(validator)) {
            Some((ours, theirs)) => ours.date == theirs && !ours.is_ambiguous && !ours.is_recent,
            None => self.has_tag(validator),
        };
        if !request.field("if-range").is_none_or(is_this_version) {
            return None;
        }
        let size = content.len();
        match parse_range_header(str::from_utf8(range).ok()?).ok()?.validate(size).as_deref() {
            Ok([range]) => {
                let (first, last) = (*range.start(), *range.end());
                let mut response = self.head.clone().with_body(content.slice(first..last + 1));
                response.status = Status::PartialContent;
                Some(
                    response
                        .with_field("Content-Range", format_args!("bytes {first}-{last}/{size}")),
                )
            }
            Err(RangeUnsatisfiableError::Unsatisfiable) => {
                let response = Response::error(Status::RangeNotSatisfiable, "The file is shorter.");
                Some(response.with_field("Content-Range", format_args!("bytes */{size}")))
            }
            _ => None,
        }
    }
}

fn parse_date(value: &[u8]) -> Option<SystemTime> {
    httpdate::parse_http_date(str::from_utf8(value).ok()?).ok()
}

/// The number for a [`Version`]. It is the same in every run of the server.
pub fn version_of(content: impl std::hash::Hash) -> u64 {
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
    BuildHasherDefault::<DefaultHasher>::default().hash_one(content)
}
