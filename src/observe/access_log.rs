//! One line for each reply, written by a thread of its own so that a slow disk delays no request.

use std::fmt;
use std::io::{self, Write};
use std::sync::OnceLock;
use std::time::SystemTime;

use super::log_queue::LogQueue;
use super::{COUNTERS, report};
use crate::http::LogEntry;

/// Lines that may wait for the writer. An entry's size is limited too, so this bounds the memory.
const CAPACITY: usize = 16_384;

static LOG: OnceLock<LogQueue<Line>> = OnceLock::new();

struct Line(LogEntry, SystemTime);

/// Turns the log on.
pub fn start(destination: impl Write + Send + 'static) -> io::Result<()> {
    let queue = LogQueue::start("access-log", CAPACITY, &COUNTERS.log_lines_dropped, destination)?;
    LOG.get_or_init(|| queue);
    Ok(())
}

/// Whether [`start`] has been called.
pub fn is_on() -> bool {
    LOG.get().is_some()
}

/// Queues a line, if the log is on. It never waits.
pub fn record(entry: LogEntry) {
    if let Some(log) = LOG.get() {
        log.push(Line(entry, SystemTime::now()));
    }
}

impl fmt::Display for Line {
    /// The client's bytes are escaped, so they can neither forge a line nor drive a terminal.
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self(LogEntry { client, request_line, status, body_length }, time) = self;
        let (time, request) = (httpdate::fmt_http_date(*time), request_line.escape_ascii());
        write!(formatter, "{client} [{time}] \"{request}\" {} {body_length}", status.code())
    }
}

pub(super) fn flush() {
    if let Some(lost @ 1..) = LOG.get().map(LogQueue::flush) {
        report(format_args!("the access log dropped {lost} lines"));
    }
}
