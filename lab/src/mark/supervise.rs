//! Running a student's code within limits. They guard against accidents, not against an attack.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, ensure};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tempfile::TempDir;
use walkdir::WalkDir;

use crate::descendants::Descendants;
use crate::interrupt;

const MOST_PROCESSES: usize = 300;
const MOST_THREADS: u64 = 4000;
const MOST_MEMORY: u64 = 4 << 30;
const MOST_DISK: u64 = 1 << 30;
const MOST_OUTPUT: u64 = 16 << 20;

pub struct Supervisor {
    time_limit: Duration,
}

pub struct Output {
    pub succeeded: bool,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

impl Supervisor {
    /// Lowers this process's own limits, which its children inherit. The kernel so stops what
    /// grows too fast to be caught by looking.
    pub fn new(time_limit: Duration) -> anyhow::Result<Self> {
        // The limit on threads counts all of the user's, so it must leave room for those that exist.
        let load = fs::read_to_string("/proc/loadavg")?;
        let threads: u64 = load.split(['/', ' ']).nth(4).unwrap_or_default().parse()?;
        for (resource, most) in [
            (Resource::RLIMIT_NPROC, threads + MOST_THREADS),
            (Resource::RLIMIT_FSIZE, MOST_DISK),
            (Resource::RLIMIT_CORE, 0),
        ] {
            let (soft, hard) = getrlimit(resource)?;
            setrlimit(resource, soft.min(most), hard.min(most))?;
        }
        Ok(Self { time_limit })
    }

    /// Runs `command` to its end, and then kills all that it left. An error says which limit it broke.
    pub fn run(&self, command: &mut Command) -> anyhow::Result<Output> {
        self.run_in(command, TempDir::new()?.path())
    }

    /// `scratch` takes its temporary files, and is the folder whose size is limited.
    pub fn run_in(&self, command: &mut Command, scratch: &Path) -> anyhow::Result<Output> {
        let streams = TempDir::new()?;
        let [stdout, stderr] = ["stdout", "stderr"].map(|name| streams.path().join(name));
        let descendants = Descendants::adopt()?;
        command
            .env("TMPDIR", scratch)
            .stdin(Stdio::null())
            .stdout(File::create(&stdout)?)
            .stderr(File::create(&stderr)?);
        // A group of its own, so that a signal to its group does not reach us.
        let child = command.process_group(0).spawn();
        let mut child =
            child.with_context(|| format!("cannot run {}", command.get_program().display()))?;
        let began = Instant::now();
        let status = loop {
            let status = child.try_wait()?;
            ensure!(
                size(streams.path()) <= MOST_OUTPUT,
                "cut off for printing over {} MiB",
                MOST_OUTPUT >> 20
            );
            if let Some(status) = status {
                break status;
            }
            interrupt::check()?;
            let family = descendants.list();
            let memory: u64 = family.iter().flat_map(|process| process.resident_memory()).sum();
            ensure!(began.elapsed() <= self.time_limit, "cut off after {:?}", self.time_limit);
            ensure!(
                family.len() <= MOST_PROCESSES,
                "cut off for starting over {MOST_PROCESSES} processes"
            );
            ensure!(
                memory <= MOST_MEMORY,
                "cut off for using over {} GiB of memory",
                MOST_MEMORY >> 30
            );
            ensure!(size(scratch) <= MOST_DISK, "cut off for writing over {} GiB", MOST_DISK >> 30);
            thread::sleep(Duration::from_millis(50));
        };
        drop(descendants);
        let stderr = String::from_utf8_lossy(&fs::read(stderr)?).into_owned();
        Ok(Output { succeeded: status.success(), stdout: fs::read(stdout)?, stderr })
    }
}

fn size(folder: &Path) -> u64 {
    let files = WalkDir::new(folder).into_iter().flatten().flat_map(|entry| entry.metadata());
    files.map(|file| 512 * file.blocks()).sum()
}
