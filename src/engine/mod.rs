//! Who does the I/O. An engine knows its handler and its pool only by their traits.

mod cork;
pub mod early;
mod loops;
mod offload;
pub mod per_core;
pub mod proactor;
pub mod reactor;
pub mod tasks;
pub mod uring;

use std::time::Instant;

pub use offload::OffloadJob;

use crate::http::{Conversation, Handler, Need, Reply, Request, Response, Status};
use crate::observe::COUNTERS;

/// The most events that one `epoll_wait` returns. Those that do not fit come first next time.
const MAX_EVENTS: usize = 256;

/// Parses the requests that have arrived and runs the handler, slow work included, on this
/// thread. The replies are left in the conversation. `has_hung_up` is asked only before a login
/// or other work that is too costly to do for nobody.
fn answer(conversation: &mut Conversation, handler: &dyn Handler, has_hung_up: impl Fn() -> bool) {
    if conversation.need() == Need::Answer
        && let Some(work) = conversation.answer(handler, Instant::now())
    {
        let response = work.run_unless(has_hung_up);
        conversation.resume(response, Instant::now());
    }
}

/// The handler that stands in when the pool has no room. It is quick enough for a loop to run.
fn busy(_: &Request) -> Reply {
    refusal().into()
}

fn refusal() -> Response {
    COUNTERS.refusals.add(1);
    Response::error(Status::ServiceUnavailable, "The queue is full.")
}
