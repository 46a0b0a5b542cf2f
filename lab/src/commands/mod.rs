//! What the commands that measure take, and what they print.

pub mod experiment;
pub mod load;
mod output;
pub mod trace;

pub use output::Output;
