//! What is served: files, the demo routes, accounts, and any routes of your own.

mod accounts;
mod activity;
mod built_in;
mod closing;
mod demo;
mod files;
mod form;
mod media_type;
mod resource;
mod stats;

use std::path::Path;
use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use crate::db::{DbError, DbPool};
use crate::http::{Handler, Method, Reply, Request, Response, Status};
use crate::page_cache::DiskWait;
use accounts::Accounts;
pub use accounts::{Member, html_page};
use built_in::BuiltIn;
use demo::Demo;
use files::Files;
pub use form::Form;

/// How a server describes itself, on its front page and in its stats.
#[derive(Clone, Copy, Debug)]
pub struct About {
    /// The program's name.
    pub name: &'static str,
    /// What is new in it, in a few words.
    pub idea: &'static str,
    /// An SVG element.
    pub diagram: &'static str,
}

impl About {
    /// Differs between any two that would make different front pages.
    fn fingerprint(self) -> String {
        format!("{:x}", xxh3_64([self.name, self.idea, self.diagram].join("\n").as_bytes()))
    }
}

/// The handler that every step runs. It tries the routes first, and then the files.
pub struct Site {
    own_routes: Vec<Route>,
    content: Content,
    demo: Option<Demo>,
    accounts: Option<Arc<Accounts>>,
}

type Route = Box<dyn Fn(&Request) -> Option<Reply> + Send + Sync>;

enum Content {
    BuiltIn(BuiltIn),
    Folder(Arc<Files>),
}

impl Site {
    /// Serves the files under `root`, or the built-in site if there is none.
    pub fn new(about: About, root: Option<&Path>, with_demo: bool) -> anyhow::Result<Self> {
        let content = match root {
            Some(root) => Content::Folder(Arc::new(Files::under(root)?)),
            None => Content::BuiltIn(BuiltIn::new(about)),
        };
        let demo = with_demo.then(|| Demo::new(about));
        Ok(Self { own_routes: Vec::new(), content, demo, accounts: None })
    }

    fn files(&mut self) -> Option<&mut Files> {
        let Content::Folder(files) = &mut self.content else { return None };
        Some(Arc::get_mut(files).expect("nothing shares the files before the server starts"))
    }

    /// Serves files faster, with the help of inotify and a thread. Not for a process that forks.
    pub fn watching_files(mut self) -> anyhow::Result<Self> {
        self.files().map(Files::watch).transpose()?;
        Ok(self)
    }

    /// Makes opening and reading a file slow work, whenever that would have to wait for the disk.
    pub fn never_waiting_for_disk(mut self) -> Self {
        self.files().into_iter().for_each(|files| files.disk_wait = DiskWait::Never);
        self
    }

    /// Adds `/account` and `/demo/query`. The database's own files are never served.
    pub fn with_database(mut self, pool: impl Into<Arc<DbPool>>) -> anyhow::Result<Self> {
        let pool: Arc<DbPool> = pool.into();
        if let (Some(files), Some(database)) = (self.files(), pool.file()) {
            files.keep_private(database)?;
        }
        if let Some(demo) = &mut self.demo {
            demo.pool = Some(Arc::clone(&pool));
        }
        Ok(Self { accounts: Some(Arc::new(Accounts::new(pool))), ..self })
    }

    /// Adds a route, which is tried before the site's own and returns `None` to pass a request on.
    /// It must be quick: whatever blocks or computes belongs in a [`Reply::later`].
    pub fn with_route(
        mut self,
        route: impl Fn(&Request) -> Option<Reply> + Send + Sync + 'static,
    ) -> Self {
        self.own_routes.push(Box::new(route));
        self
    }
}

impl Handler for Site {
    fn handle(&self, request: &Request) -> Reply {
        if request.path == "*" {
            return Response::new(Status::NoContent)
                .with_field("Allow", "GET, HEAD, POST, OPTIONS")
                .into();
        }
        if let Some(reply) = self.own_routes.iter().find_map(|route| route(request)) {
            return reply;
        }
        if let Some(demo) = &self.demo
            && let Some(reply) = demo.route(request)
        {
            return reply;
        }
        if let Some(accounts) = &self.accounts
            && let Some(reply) = accounts.route(request)
        {
            return reply;
        }
        match &self.content {
            Content::BuiltIn(site) => site.respond(request).into(),
            Content::Folder(files) => files.respond(request),
        }
    }
}

/// The methods that a route takes.
#[derive(Clone, Copy)]
pub enum Allow {
    /// GET, and so HEAD.
    Get,
    /// POST alone.
    Post,
    /// All three.
    GetAndPost,
}

impl Allow {
    /// Calls `answer` if the request's method is one of these. Any other gets 405.
    #[inline(always)]
    pub fn only<T: From<Response>>(self, request: &Request, answer: impl FnOnce() -> T) -> T {
        match (self, request.method) {
            (Self::Get | Self::GetAndPost, Method::Get | Method::Head)
            | (Self::Post | Self::GetAndPost, Method::Post) => answer(),
            (_, method) => self.explain(method).into(),
        }
    }

    #[cold]
    fn explain(self, method: Method) -> Response {
        let list = match self {
            Self::Get => "GET, HEAD, OPTIONS",
            Self::Post => "POST, OPTIONS",
            Self::GetAndPost => "GET, HEAD, POST, OPTIONS",
        };
        let response = match method {
            Method::Options => Response::new(Status::NoContent),
            _ => Response::error(Status::MethodNotAllowed, format_args!("Use one of {list}.")),
        };
        response.with_field("Allow", list)
    }
}

fn not_found() -> Response {
    Response::error(Status::NotFound, "Nothing is here.")
}

impl From<DbError> for Response {
    fn from(error: DbError) -> Self {
        let (status, reason) = explain(&error);
        Self::error(status, reason)
    }
}

/// The cause goes to the operator. A client is told only what kind of trouble it is.
fn explain(error: &DbError) -> (Status, &'static str) {
    use DbError::*;
    // These are not news: the pool reports an outage once, and counts its timeouts.
    if !matches!(error, Refused(_) | Unreachable(_) | Exhausted) {
        crate::observe::report(format_args!("database error: {error}"));
    }
    let reason = match error {
        Duplicate | Failed(_) => {
            let reason = "A database statement failed. The server's log says why.";
            return (Status::InternalServerError, reason);
        }
        Transient(_) => "The database is locked or full.",
        FileLost(_) => "The database's file has been deleted or moved, so nothing can be stored.",
        Disconnected(_) | Refused(_) | Unreachable(_) => "The database is not answering.",
        Exhausted => "Every database connection is busy.",
    };
    (Status::ServiceUnavailable, reason)
}
