//! Whether a server is working or asleep.
//!
//! A busy machine makes a thread wait for a core, and such a thread is runnable, not asleep. So
//! "it slept on the request" can be told from "it was slow", which a clock alone cannot do.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};
use std::{fs, thread};

use nix::libc;
use nix::sys::signal::Signal;
use nix::time::clock_getcpuclockid;

use crate::{PATIENCE, Process};

/// Longer than any timer that a check waits for.
pub const ASLEEP_FOR_GOOD: Duration = Duration::from_secs(4);

/// A server and its descendants at one moment.
pub struct Activity {
    pub threads: BTreeMap<u32, Thread>,
    /// Includes the threads that have ended.
    pub cpu: Duration,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Thread {
    /// The letter that `ps` shows.
    state: char,
    /// How many times it has gone to sleep.
    pub sleeps: u64,
}

impl Thread {
    fn read(id: u32) -> Option<Self> {
        let status = fs::read_to_string(format!("/proc/{id}/task/{id}/status")).ok()?;
        let field = |name| status.lines().find_map(|line| line.strip_prefix(name)).map(str::trim);
        Some(Self {
            state: field("State:")?.chars().next()?,
            sleeps: field("voluntary_ctxt_switches:")?.parse().ok()?,
        })
    }

    pub fn is_asleep(self) -> bool {
        matches!(self.state, 'S' | 'Z')
    }
}

impl Activity {
    pub fn is_asleep(&self) -> bool {
        self.threads.values().all(|thread| thread.is_asleep())
    }
}

impl Process {
    pub(crate) fn activity(self) -> Activity {
        let family = self.family();
        let tasks = family.iter().flat_map(|member| fs::read_dir(member.path("task"))).flatten();
        let ids = tasks.filter_map(|task| task.ok()?.file_name().to_str()?.parse().ok());
        let clocks = family.iter().flat_map(|member| clock_getcpuclockid(member.pid())?.now());
        Activity {
            threads: ids.filter_map(|id| Some((id, Thread::read(id)?))).collect(),
            cpu: clocks.map(Duration::from).sum(),
        }
    }

    /// Threads are read one by one, and one may wake another that was read already. Two equal
    /// readings rule that out.
    pub(crate) fn is_settled_but_for(self, held: &[u32]) -> bool {
        let threads = self.activity().threads;
        threads.iter().all(|(id, thread)| thread.is_asleep() || held.contains(id))
            && threads == self.activity().threads
    }

    /// Waits until the server has done all that it can with the little that it was sent. One that
    /// spins never has, so a ration of CPU time ends the wait too.
    pub(crate) fn settle(self) {
        let (ration, deadline) =
            (self.activity().cpu + Duration::from_millis(60), Instant::now() + PATIENCE);
        while !self.is_settled_but_for(&[])
            && self.activity().cpu < ration
            && Instant::now() < deadline
        {
            thread::sleep(Duration::from_millis(2));
        }
    }

    /// Runs `meanwhile` with the server stopped, as Ctrl-Z and `fg` would.
    ///
    /// Each sleeping thread then makes its system call again. `epoll_wait` fails with EINTR, and a
    /// wait on a `Condvar` returns if anyone was notified since it began: a spurious wake-up.
    pub(crate) fn while_stopped<T>(self, meanwhile: impl FnOnce() -> T) -> T {
        self.signal_all(Signal::SIGSTOP);
        let deadline = Instant::now() + PATIENCE;
        let is_stopped = |thread: &Thread| matches!(thread.state, 'T' | 'Z');
        while !self.activity().threads.values().all(is_stopped) && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(2));
        }
        let result = meanwhile();
        self.signal_all(Signal::SIGCONT);
        result
    }

    /// How many threads are in `thread::sleep`, if the kernel will say.
    pub(crate) fn threads_in_nanosleep(self) -> Option<usize> {
        let calls = self.activity().threads.into_keys().map(|id| {
            let text = fs::read_to_string(format!("/proc/{id}/task/{id}/syscall")).ok()?;
            let number = text.split(' ').next()?.parse();
            Some(usize::from(matches!(number, Ok(libc::SYS_clock_nanosleep | libc::SYS_nanosleep))))
        });
        calls.sum()
    }
}

/// A wait that ends when the server has slept for a time, or has spun for longer than any check
/// makes it work. Time that it spends waiting for a core is hardly held against it.
pub struct Wait {
    server: Option<Process>,
    sleep_left: Duration,
    cpu_at_first: Option<Duration>,
    began: Instant,
    last_look: Instant,
}

impl Wait {
    /// How often to ask [`Self::is_over`].
    pub const STEP: Duration = Duration::from_millis(50);

    /// A server that cannot be watched is taken to be asleep, and gets three times as long.
    pub fn new(server: Option<Process>, sleep: Duration) -> Self {
        let sleep_left = if server.is_some() { sleep } else { 3 * sleep };
        Self {
            server,
            sleep_left,
            cpu_at_first: None,
            began: Instant::now(),
            last_look: Instant::now(),
        }
    }

    /// What the server did during a wait that is over, if it was watched.
    pub fn observation(&self) -> Option<String> {
        let used = self.server?.activity().cpu.saturating_sub(self.cpu_at_first?);
        Some(match self.sleep_left.is_zero() {
            true => "every thread of the server was asleep".to_owned(),
            false => format!(
                "the server used {used:.1?} of CPU time meanwhile, in {:.1?}",
                self.began.elapsed()
            ),
        })
    }

    pub fn is_over(&mut self) -> bool {
        // A longer gap means that this thread was kept waiting, and saw nothing of the server.
        let gap =
            std::mem::replace(&mut self.last_look, Instant::now()).elapsed().min(2 * Self::STEP);
        let activity = self.server.map(Process::activity);
        let cpu = activity.as_ref().map_or(Duration::ZERO, |activity| activity.cpu);
        let has_spun = cpu > *self.cpu_at_first.get_or_insert(cpu) + Duration::from_secs(6);
        if activity.is_none_or(|activity| activity.is_asleep()) {
            self.sleep_left = self.sleep_left.saturating_sub(gap);
        }
        self.sleep_left.is_zero() || has_spun || self.began.elapsed() > 3 * PATIENCE
    }
}
