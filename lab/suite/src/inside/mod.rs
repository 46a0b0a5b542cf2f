//! Looking inside a server that a check has started: its threads, its sockets and its system calls.

mod activity;
mod sockets;
pub mod tracer;

pub use activity::{ASLEEP_FOR_GOOD, Wait};
pub use sockets::Socket;
