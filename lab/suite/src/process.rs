//! What the kernel says about a process, through /proc.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

#[derive(Clone, Copy, Debug)]
pub struct Process(pub u32);

#[derive(Clone, Debug)]
pub struct ThreadUsage {
    pub id: u32,
    pub name: String,
    pub cpu: Duration,
}

impl Process {
    pub(crate) fn path(self, entry: &str) -> PathBuf {
        format!("/proc/{}/{entry}", self.0).into()
    }

    pub fn descriptors(self) -> io::Result<usize> {
        Ok(fs::read_dir(self.path("fd"))?.count())
    }

    /// What its descriptors lead to. A deleted file's name ends in " (deleted)".
    pub fn open_files(self) -> io::Result<Vec<PathBuf>> {
        let descriptors = fs::read_dir(self.path("fd"))?.flatten();
        Ok(descriptors.flat_map(|entry| fs::read_link(entry.path())).collect())
    }

    /// The threads that are alive now.
    pub fn threads(self) -> io::Result<Vec<ThreadUsage>> {
        let usage = |task: &Path| {
            let nanoseconds = fs::read_to_string(task.join("schedstat")).ok()?;
            Some(ThreadUsage {
                id: task.file_name()?.to_str()?.parse().ok()?,
                name: fs::read_to_string(task.join("comm")).ok()?.trim_end().to_owned(),
                cpu: Duration::from_nanos(nanoseconds.split(' ').next()?.parse().ok()?),
            })
        };
        Ok(fs::read_dir(self.path("task"))?.filter_map(|task| usage(&task.ok()?.path())).collect())
    }

    /// The most memory that has been resident at once, in bytes.
    pub fn peak_memory(self) -> io::Result<u64> {
        self.kibibytes("status", "VmHWM:")
    }

    /// Resident memory in bytes, shared pages and all.
    pub fn resident_memory(self) -> io::Result<u64> {
        self.kibibytes("status", "VmRSS:")
    }

    /// Resident memory in bytes, with each shared page split among those who share it (PSS).
    pub fn memory(self) -> io::Result<u64> {
        self.kibibytes("smaps_rollup", "Pss:")
    }

    fn kibibytes(self, file: &str, label: &str) -> io::Result<u64> {
        let text = fs::read_to_string(self.path(file))?;
        let value =
            text.lines().find_map(|line| line.strip_prefix(label)?.split_whitespace().next());
        let value: Option<u64> = value.and_then(|number| number.parse().ok());
        Ok(1024 * value.ok_or_else(|| io::Error::other(format!("no {label} in {file}")))?)
    }

    pub fn pid(self) -> Pid {
        Pid::from_raw(self.0 as i32)
    }

    /// Signals this process and all its descendants.
    pub fn signal_all(self, signal: Signal) {
        self.family().into_iter().for_each(|member| _ = kill(member.pid(), signal));
    }

    /// This process and all its descendants.
    pub fn family(self) -> Vec<Self> {
        let tasks = fs::read_dir(self.path("task")).into_iter().flatten().flatten();
        let children: String =
            tasks.flat_map(|task| fs::read_to_string(task.path().join("children"))).collect();
        let descendants =
            children.split_whitespace().flat_map(str::parse).flat_map(|id| Self(id).family());
        std::iter::once(self).chain(descendants).collect()
    }
}
