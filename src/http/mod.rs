//! HTTP/1.1 with no sockets and no threads: bytes to requests, and responses to bytes.
//!
//! Start at [`Conversation`], the state machine of one connection. Because it does no I/O,
//! blocking sockets, epoll and io_uring can all drive it. Nothing here imports from the rest of
//! the library.

mod budget;
mod chunked;
mod conversation;
mod date;
mod handler;
mod head;
mod inbox;
pub mod limits;
mod outbox;
mod progress;
mod request;
mod response;
mod rules;
mod scan;
mod status;
mod upload;

pub use budget::{Budget, Share};
pub use conversation::{Conversation, Need};
pub use handler::{Handler, Reply, Work};
pub use outbox::Output;
pub use request::{Method, OwnedRequest, Request};
pub use response::{Body, FileRange, Response};
pub use rules::{Hooks, LogEntry, Rules};
pub use status::Status;

/// Why a request cannot be read. Where the next one starts is then unknown, so the answer to
/// a rejection always closes the connection.
#[derive(Clone, Copy, Debug)]
struct Rejection(Status, &'static str);

const OVER_BUDGET: Rejection =
    Rejection(Status::ServiceUnavailable, "The server has no memory to spare now.");

impl Rejection {
    fn malformed(reason: &'static str) -> Self {
        Self(Status::BadRequest, reason)
    }
}
