//! Messages for the operator, on standard error.

use std::backtrace::{Backtrace, BacktraceStatus};
use std::fmt::Display;
use std::sync::{Arc, Mutex};
use std::{io, panic, thread};

use super::COUNTERS;
use super::log_queue::LogQueue;

const CAPACITY: usize = 1024;

/// Started by the first message, since a process that forks must have no other thread.
static QUEUE: Mutex<Option<Arc<LogQueue<String>>>> = Mutex::new(None);

/// Tells the operator. Unlike `eprintln!`, it neither waits for a full pipe nor panics once the
/// terminal is gone.
pub fn report(message: impl Display) {
    let (message, dropped) = (message.to_string(), &COUNTERS.messages_dropped);
    let mut queue = QUEUE.lock().unwrap();
    if queue.is_none() {
        *queue = LogQueue::start("messages", CAPACITY, dropped, io::stderr()).ok().map(Arc::new);
    }
    match &*queue {
        Some(queue) => queue.push(message),
        None => _ = dropped.add(1),
    }
}

/// Has panics counted and [reported](report). Left alone, the thread that panics writes to
/// standard error itself, and may wait there for ever.
pub fn report_panics() {
    panic::set_hook(Box::new(|panic| {
        COUNTERS.panics.add(1);
        report(format_args!("thread '{}' {panic}", thread::current().name().unwrap_or("unnamed")));
        let backtrace = Backtrace::capture();
        if backtrace.status() == BacktraceStatus::Captured {
            report(backtrace);
        }
    }));
}

pub(super) fn flush() {
    let queue = QUEUE.lock().unwrap().clone();
    if let Some(queue) = queue {
        queue.flush();
    }
}
