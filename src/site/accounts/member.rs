//! Finding out who sent a request.

use std::sync::Arc;

use super::logouts;
use super::lookup::Lookup;
use super::pages::{self, FormPage};
use super::token::SessionToken;
use crate::db::{DbError, DbPool};
use crate::http::{Method, Reply, Request, Response};

/// Somebody who is logged in.
pub struct Member {
    /// Identifies the member for good, in at most 512 bytes. Store this in your own tables.
    pub key: String,
    /// As the member wrote it. Escape it before it goes into a page.
    pub name: String,
}

impl Member {
    /// Has a worker look up the member who sent `request`, and then call `answer`.
    ///
    /// Anybody else is sent to the login form, and a form from another site is refused.
    /// No connection is held while `answer` runs, so it is free to borrow one. The login was good
    /// at some moment after the request arrived, and may have ended while the job was queued.
    pub fn only(
        request: &Request,
        pool: &Arc<DbPool>,
        answer: impl FnOnce(&Self, &DbPool) -> Result<Response, DbError> + Send + 'static,
    ) -> Reply {
        Self::only_or(request, pool, answer, Response::from)
    }

    /// Like [`only`](Self::only), with `explain` to answer when the database fails.
    pub(super) fn only_or(
        request: &Request,
        pool: &Arc<DbPool>,
        answer: impl FnOnce(&Self, &DbPool) -> Result<Response, DbError> + Send + 'static,
        explain: fn(DbError) -> Response,
    ) -> Reply {
        if is_from_another_site(request) {
            return pages::foreign_form().into();
        }
        let to_login = || pages::redirect(FormPage::Login.path());
        let tokens: Vec<_> =
            SessionToken::all_in(request).filter(|token| !logouts::is_pending(token)).collect();
        if tokens.is_empty() {
            return to_login().into();
        }
        let lookup = Lookup::queue(pool, tokens);
        let work = move || match lookup.member()? {
            Some(member) => answer(&member, &lookup.pool),
            None => Ok(to_login()),
        };
        Reply::later(move || work().unwrap_or_else(explain))
    }
}

/// Any page can make a browser post a form here, but the browser says where the page came from.
/// A client that says nothing is no browser, and carries nobody else's cookies.
pub fn is_from_another_site(request: &Request) -> bool {
    if matches!(request.method, Method::Get | Method::Head) {
        return false;
    }
    match (request.field("sec-fetch-site"), request.field("origin")) {
        (Some(relation), _) => !matches!(relation, b"same-origin" | b"none"),
        (None, Some(origin)) => {
            let host = origin.strip_prefix(b"http://").or(origin.strip_prefix(b"https://"));
            !host
                .zip(request.field("host"))
                .is_some_and(|(theirs, ours)| theirs.eq_ignore_ascii_case(ours))
        }
        (None, None) => false,
    }
}
