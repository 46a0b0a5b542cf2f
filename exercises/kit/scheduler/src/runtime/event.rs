//! What a run records, so that a failure can be replayed.

use std::borrow::Cow;
use std::panic::Location;
use std::time::Duration;

use super::ThreadId;

/// A place in the source: the answer's, or the check's.
pub type Place = &'static Location<'static>;

pub struct Event {
    pub thread: ThreadId,
    pub place: Option<Place>,
    pub what: What,
    /// Whether the thread holds a lock once this has happened.
    pub holds_lock: bool,
}

#[derive(Clone, PartialEq)]
pub enum What {
    /// Something that no thread does, such as time passing.
    Outside(String),
    /// The check's account of what a thread does, on a row of its own.
    Does(Cow<'static, str>),
    /// A remark on the line that the thread has reached.
    Remark(Cow<'static, str>),
    Reaches,
    Reads(Value),
    Writes(Value),
    Locks,
    Unlocks,
    /// Takes a lock or gives it up as part of a wait, which needs no remark.
    Relocks,
    WaitsForLock(Option<ThreadId>),
    FindsLocked(Option<ThreadId>),
    Sleeps(Option<Duration>),
    /// Has been woken, and has yet to run.
    Readied,
    Wakes(Wake),
    /// The first thread that was woken, and how many were.
    Notifies(Option<ThreadId>, usize),
    Spawns(ThreadId),
    Joins(ThreadId),
    /// Has nothing more to do, for now or for good.
    Leaves,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Value {
    Number(i128),
    Bool(bool),
}

/// Why a sleep ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Wake {
    Notified,
    Spurious,
    TimedOut,
}
