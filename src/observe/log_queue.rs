//! An asynchronous log: a bounded queue of lines, and a thread that writes them in order.

use std::fmt::Display;
use std::io::{self, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::sync::mpsc::{self, SyncSender};
use std::time::{Duration, Instant};
use std::{iter, thread};

use super::{Counter, background};

const LINES_PER_WRITE: usize = 256;
const FLUSH_TIMEOUT: Duration = Duration::from_millis(500);

pub struct LogQueue<Line> {
    sender: SyncSender<Line>,
    /// Lines accepted and not yet written.
    unwritten: Arc<AtomicU64>,
    dropped: &'static Counter,
}

impl<Line: Display + Send + 'static> LogQueue<Line> {
    /// At most `capacity` lines wait. Those that cannot be written are counted in `dropped`.
    pub fn start(
        name: &str,
        capacity: usize,
        dropped: &'static Counter,
        mut destination: impl Write + Send + 'static,
    ) -> io::Result<Self> {
        let (sender, lines) = mpsc::sync_channel::<Line>(capacity);
        let queue = Self { sender, unwritten: Arc::default(), dropped };
        let unwritten = Arc::clone(&queue.unwritten);
        background(name, move || {
            for first in &lines {
                let batch = iter::once(first).chain(lines.try_iter()).take(LINES_PER_WRITE);
                let batch: Vec<String> = batch.map(|line| format!("{line}\n")).collect();
                let written = destination.write_all(batch.concat().as_bytes());
                if written.and_then(|()| destination.flush()).is_err() {
                    dropped.add(batch.len() as u64);
                }
                unwritten.fetch_sub(batch.len() as u64, SeqCst);
            }
        })?;
        Ok(queue)
    }

    // ANCHOR: push
    /// Never waits: when the writer has fallen too far behind, the line is dropped and counted.
    pub fn push(&self, line: Line) {
        self.unwritten.fetch_add(1, SeqCst);
        if self.sender.try_send(line).is_err() {
            self.unwritten.fetch_sub(1, SeqCst);
            self.dropped.add(1);
        }
    }
    // ANCHOR_END: push

    /// Waits for the writer to catch up, though not for one that is stuck. Says how many lines
    /// have been lost in all.
    pub fn flush(&self) -> u64 {
        let deadline = Instant::now() + FLUSH_TIMEOUT;
        while self.unwritten.load(SeqCst) > 0 && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(1));
        }
        self.dropped.get() + self.unwritten.load(SeqCst)
    }
}
