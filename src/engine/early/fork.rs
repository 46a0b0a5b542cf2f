//! A process for each client. Each child has its own copy of everything, so what one counts or
//! caches, no other sees.

use std::{fs, io, process};

use nix::sys::prctl::set_pdeathsig;
use nix::sys::signal::Signal;
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use nix::unistd::{ForkResult, fork};

use super::blocking::{next_client, refuse, serve};
use crate::http::Handler;
use crate::net::{Listener, announce};
use crate::observe;

// ANCHOR: run
/// Serves until the process is ended.
pub fn run(listener: Listener, handler: impl Handler) -> anyhow::Result<()> {
    let forker = SingleThreaded::check()?;
    listener.set_blocking()?;
    announce(listener.address());
    loop {
        let connection = next_client(&listener);
        // A child that has ended stays a zombie until its parent asks how it went.
        while waitpid(None, Some(WaitPidFlag::WNOHANG)).is_ok_and(|it| it != WaitStatus::StillAlive)
        {
        }
        match forker.fork() {
            // Both processes have both sockets now. Each closes the one that it does not need.
            Ok(ForkResult::Parent { .. }) => drop(connection),
            Ok(ForkResult::Child) => {
                drop(listener);
                set_pdeathsig(Signal::SIGTERM)?;
                serve(connection, &handler);
                observe::flush();
                process::exit(0);
            }
            Err(_) => refuse(connection),
        }
    }
}
// ANCHOR_END: run

/// Proof that this process had one thread. Nothing in this file starts another.
struct SingleThreaded(());

impl SingleThreaded {
    fn check() -> io::Result<Self> {
        match fs::read_dir("/proc/self/task")?.count() {
            1 => Ok(Self(())),
            _ => Err(io::Error::other("a process with several threads cannot fork safely")),
        }
    }

    #[allow(unsafe_code)]
    fn fork(&self) -> nix::Result<ForkResult> {
        // SAFETY: a child has only the thread that forked, so a lock that another thread held
        // would stay locked for ever. There is no other thread.
        unsafe { fork() }
    }
}
