//! The lab: a load generator, and experiments that point it at the steps.

// Unlike std's, these do not panic when the reader of a pipe has gone, as `head` does.
#[macro_use(println, eprintln)]
extern crate anstream;

pub mod bench;
pub mod calls;
pub mod check;
pub mod commands;
pub mod compare;
mod descendants;
pub mod doctor;
pub mod experiments;
pub mod machine;
pub mod mark;
pub mod record;
pub mod report;
pub mod timeline;
pub mod url;

pub use stepwise_load::{self as load, interrupt};
pub use stepwise_workspace::repository;
