//! Following a server's system calls with ptrace, as strace does.
//!
//! A race needs one thread to lose its core at the worst moment. A tracer can hold the thread at
//! that moment, so the race goes the wrong way every time. A right server only runs slower.

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Mutex, OnceLock, mpsc};
use std::time::Duration;
use std::{fs, io, thread};

use nix::libc::{self, c_long};
use nix::sys::ptrace::{self, Options};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::Pid;

use super::Wait;
use crate::{Failure, Process};

/// A thread that is stopped on its way into a system call, or out of it.
pub struct Call {
    pub thread: u32,
    pub number: c_long,
    pub arguments: Vec<u64>,
}

/// What becomes of that thread.
pub enum Then {
    Go,
    /// It waits until the others have done all that they can without it.
    GoLast,
    /// It waits until the tracing ends.
    Stay,
}

impl Call {
    fn read(thread: u32) -> Option<Self> {
        let text = fs::read_to_string(format!("/proc/{thread}/task/{thread}/syscall")).ok()?;
        let mut words = text.split_whitespace();
        let number = words.next()?.parse().ok()?;
        let arguments: Vec<u64> =
            words.flat_map(|word| u64::from_str_radix(word.trim_start_matches("0x"), 16)).collect();
        (arguments.len() >= 6).then_some(Self { thread, number, arguments })
    }

    /// Whether it wakes a thread that waits on a lock, a condition variable or a channel.
    pub fn is_futex_wake(&self) -> bool {
        let operation = self.arguments[1] as i32 & libc::FUTEX_CMD_MASK;
        self.number == libc::SYS_futex
            && matches!(operation, libc::FUTEX_WAKE | libc::FUTEX_WAKE_BITSET)
    }

    /// What its first argument names, taken as a descriptor.
    pub fn file(&self) -> Option<PathBuf> {
        fs::read_link(format!("/proc/{}/fd/{}", self.thread, self.arguments[0] as i32)).ok()
    }
}

/// Some containers and hardened kernels forbid it, even for a process's own children.
pub fn is_allowed() -> bool {
    static IS_ALLOWED: OnceLock<bool> = OnceLock::new();
    *IS_ALLOWED.get_or_init(|| {
        let Ok(mut child) = Command::new("cat").stdin(Stdio::piped()).spawn() else { return false };
        let is_allowed = ptrace::seize(Process(child.id()).pid(), Options::empty()).is_ok();
        let _ = child.kill();
        let _ = child.wait();
        is_allowed
    })
}

/// Runs `scene`, and meanwhile asks `decide` about every system call of `server`.
///
/// Nothing else may wait for the server's process meanwhile, or it would take the tracer's events.
pub fn trace<T>(
    server: Process,
    decide: impl FnMut(&Call) -> Then + Send,
    scene: impl FnOnce() -> Result<T, Failure>,
) -> Result<T, Failure> {
    let (is_over, (attached, await_attached)) = (&AtomicBool::new(false), mpsc::channel());
    thread::scope(|scope| {
        // A tracer is a thread, and the kernel lets its tracees go when it ends.
        scope.spawn(move || {
            let _ = attached.send(attach(server));
            follow(server, decide, is_over);
        });
        let attached = await_attached.recv().expect("the tracer does not panic");
        let result = attached.map_err(Failure::from).and_then(|()| {
            server.settle();
            scene()
        });
        is_over.store(true, SeqCst);
        result
    })
}

/// Runs `moves`, and holds each thread that then makes a chosen call until the others have done all
/// that they can. After that the server runs at its full speed again.
pub fn holding<T>(
    server: Process,
    is_chosen: impl Fn(&Call) -> bool + Sync,
    moves: impl FnOnce() -> Result<T, Failure>,
) -> Result<T, Failure> {
    let held: Mutex<Option<Vec<u32>>> = Mutex::default();
    let held = || held.lock().expect("nothing panics with it locked");
    let decide = |call: &Call| match &mut *held() {
        Some(threads) if is_chosen(call) => {
            threads.push(call.thread);
            Then::Stay
        }
        _ => Then::Go,
    };
    trace(server, decide, || {
        *held() = Some(Vec::new());
        let result = moves()?;
        let mut wait = Wait::new(Some(server), Duration::from_secs(1));
        let threads = || held().clone().unwrap_or_default();
        while !server.is_settled_but_for(&threads()) && !wait.is_over() {
            thread::sleep(Duration::from_millis(2));
        }
        Ok(result)
    })
}

fn attach(server: Process) -> io::Result<()> {
    let options = Options::PTRACE_O_TRACESYSGOOD | Options::PTRACE_O_TRACECLONE;
    for id in server.activity().threads.into_keys() {
        match ptrace::seize(Process(id).pid(), options) {
            // That thread has ended since it was listed.
            Err(_) if !Process(id).path("").exists() => {}
            seized => seized.and_then(|()| ptrace::interrupt(Process(id).pid()))?,
        }
    }
    Ok(())
}

fn follow(server: Process, mut decide: impl FnMut(&Call) -> Then, is_over: &AtomicBool) {
    // The others may never rest, if they spin, so a hold has a ration of their CPU time.
    let ration = || server.activity().cpu + Duration::from_millis(20);
    let flags = WaitPidFlag::__WALL | WaitPidFlag::__WNOTHREAD | WaitPidFlag::WNOHANG;
    let (mut held, mut limit) = (Vec::new(), Duration::ZERO);
    while !is_over.load(SeqCst) {
        // Resuming fails only for a thread that has been killed.
        match waitpid(None::<Pid>, Some(flags)) {
            Ok(WaitStatus::PtraceSyscall(pid)) => {
                let thread = pid.as_raw() as u32;
                match Call::read(thread).map_or(Then::Go, |call| decide(&call)) {
                    Then::Go => _ = ptrace::syscall(pid, None),
                    Then::GoLast => {
                        held.push(thread);
                        limit = ration();
                    }
                    Then::Stay => {}
                }
            }
            Ok(WaitStatus::PtraceEvent(pid, ..)) => _ = ptrace::syscall(pid, None),
            Ok(WaitStatus::Stopped(pid, signal)) => _ = ptrace::syscall(pid, signal),
            Ok(WaitStatus::StillAlive) | Err(_) => match held.last() {
                // The thread that was held first is held longest.
                Some(&thread)
                    if server.is_settled_but_for(&held) || server.activity().cpu > limit =>
                {
                    held.pop();
                    limit = ration();
                    let _ = ptrace::syscall(Process(thread).pid(), None);
                }
                _ => thread::sleep(Duration::from_micros(300)),
            },
            Ok(_) => {}
        }
    }
}
