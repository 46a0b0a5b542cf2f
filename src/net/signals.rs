//! Stopping: gracefully at the first signal, and at once at the second.

use std::os::fd::{AsFd, BorrowedFd};
use std::sync::Arc;
use std::time::Instant;
use std::{io, process};

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::eventfd::{EfdFlags, EventFd};
use nix::sys::signal::{SigSet, Signal};
use nix::sys::signalfd::{SfdFlags, SignalFd};

use crate::http::Rules;
use crate::observe::{self, COUNTERS};

/// Just under the ten seconds that Docker allows before it kills a process.
const GRACE_MILLIS: u16 = 9_000;

/// A descriptor that becomes readable, and stays so, once the server should stop.
#[derive(Clone)]
pub struct StopSignal(Arc<EventFd>);

impl StopSignal {
    // ANCHOR: install
    /// Turns SIGINT and SIGTERM into something that a loop can wait for.
    ///
    /// A new thread copies its parent's signal mask. One started before this call would still
    /// take the signal the default way, which ends the process.
    pub fn install(rules: Arc<Rules>) -> io::Result<Self> {
        let mask = SigSet::from_iter([Signal::SIGINT, Signal::SIGTERM]);
        mask.thread_block()?;
        let signals = SignalFd::with_flags(&mask, SfdFlags::SFD_CLOEXEC)?;
        let stop = Self(Arc::new(EventFd::from_flags(EfdFlags::EFD_CLOEXEC)?));
        let notifier = stop.clone();
        observe::background("signals", move || {
            signals.read_signal().expect("a signalfd can be read");
            rules.stop(Instant::now());
            notifier.0.write(1).expect("an eventfd can be written");
            // Normally `main` returns during this wait, which ends the process.
            let second = poll(&mut [PollFd::new(signals.as_fd(), PollFlags::POLLIN)], GRACE_MILLIS);
            let unfinished = COUNTERS.connections_open.get();
            observe::report(format_args!("stopped with {unfinished} unfinished connections"));
            observe::flush();
            process::exit(if second == Ok(1) { 1 } else { 0 });
        })?;
        Ok(stop)
    }
    // ANCHOR_END: install
}

impl AsFd for StopSignal {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}
