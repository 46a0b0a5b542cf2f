//! Stopping: gracefully at the first signal, and at once at the second.

use std::os::fd::AsFd;
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Instant;
use std::{process, thread};

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::SignalFd;

use crate::connection;
use crate::http::Rules;

/// Just under the ten seconds that Docker allows before it kills a process.
const GRACE_MILLIS: u16 = 9_000;

/// From now on, SIGINT and SIGTERM do not end the process. They wait to be read from the result.
pub fn block_signals() -> nix::Result<SignalFd> {
    let signals = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM]);
    signals.thread_block()?;
    SignalFd::new(&signals)
}

/// Starts the thread that waits for the signals.
pub fn watch(signals: SignalFd, rules: &Arc<Rules>) {
    let rules = Arc::clone(rules);
    thread::spawn(move || {
        signals.read_signal().expect("a signalfd can be read");
        rules.stopping_since.get_or_init(Instant::now);
        // Usually the last connection closes during this wait, and `main` ends the process.
        let second = poll(&mut [PollFd::new(signals.as_fd(), PollFlags::POLLIN)], GRACE_MILLIS);
        eprintln!("stopped with {} unfinished connections", connection::OPEN.load(SeqCst));
        exit(&rules, if second == Ok(1) { 1 } else { 0 })
    });
}

/// Ends the process, once the log has been written.
pub fn exit(rules: &Rules, status: i32) -> ! {
    if let Some(dropped @ 1..) = rules.log.as_ref().map(|log| log.flush()) {
        eprintln!("the access log dropped {dropped} lines");
    }
    process::exit(status)
}
