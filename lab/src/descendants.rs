//! Making sure that nothing outlives a run of somebody else's program.

use std::time::Duration;
use std::{process, thread};

use nix::sys::prctl::set_child_subreaper;
use nix::sys::signal::{Signal, kill};
use nix::sys::wait::{WaitPidFlag, WaitStatus, waitpid};
use stepwise_suite::Process;

/// While this lives, an orphan of any descendant becomes this process's child, where it can be
/// found. Dropping it kills every descendant.
pub struct Descendants(());

impl Descendants {
    pub fn adopt() -> anyhow::Result<Self> {
        set_child_subreaper(true)?;
        Ok(Self(()))
    }

    pub fn list(&self) -> Vec<Process> {
        Process(process::id()).family().split_off(1)
    }
}

impl Drop for Descendants {
    fn drop(&mut self) {
        // One may fork between the listing and the signal, so go round until none is left. The
        // rounds are counted for the sake of a process that is stuck in the kernel.
        for _ in 0..1000 {
            self.list().into_iter().for_each(|it| _ = kill(it.pid(), Signal::SIGKILL));
            loop {
                match waitpid(None, Some(WaitPidFlag::WNOHANG)) {
                    Ok(WaitStatus::StillAlive) => break,
                    Ok(_) => {}
                    Err(_) => return,
                }
            }
            thread::sleep(Duration::from_millis(5));
        }
    }
}
