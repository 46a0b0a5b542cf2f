//! The parts of `std` that threads or time show through, with the real ones' signatures.
//!
//! Each operation takes its caller's place, which is how a replay can quote the learner's lines.

pub mod atomic;
pub mod barrier;
pub mod condvar;
pub mod local;
pub mod lock;
pub mod mpsc;
pub mod once;
pub mod panic;
#[cfg(test)]
mod tests;
pub mod thread;
pub mod time;
