//! The part of the book's library that milestones 1 to 5 use. Milestone 6 deletes it.

pub mod http;
