//! What this machine is, and how to divide its cores between a server and its clients.

use std::path::PathBuf;
use std::{env, fmt, fs, io};

use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::sys::utsname::uname;
use nix::unistd::Pid;
use serde::{Deserialize, Serialize};

const THIS_THREAD: Pid = Pid::from_raw(0);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Machine {
    pub processor: String,
    pub is_virtual: bool,
    /// The cores that this process may use.
    pub cores: Vec<usize>,
    /// The major and minor version.
    pub kernel: (u32, u32),
    pub descriptors: u64,
}

/// How many cores the server gets at most. Keeping it to a few is what lets a lesson about
/// eight workers show on a machine with sixteen cores.
#[derive(Clone, Copy, Debug)]
pub enum Pinning {
    /// The clients have other cores, so that neither side slows the other.
    Apart(usize),
    /// The clients may use the same cores. For light loads on a server that needs several.
    Together(usize),
}

#[derive(Clone, Debug)]
pub struct Cores {
    pub server: Vec<usize>,
    pub clients: Vec<usize>,
}

impl Machine {
    pub fn inspect() -> anyhow::Result<Self> {
        let cpuinfo = fs::read_to_string("/proc/cpuinfo")?;
        let model =
            cpuinfo.lines().find_map(|line| line.strip_prefix("model name")?.split_once(':'));
        let allowed = sched_getaffinity(THIS_THREAD)?;
        let system = uname()?;
        let release = system.release().to_string_lossy();
        let mut numbers = release.split(['.', '-']).map(|number| number.parse().unwrap_or(0));
        Ok(Self {
            processor: model.map_or(std::env::consts::ARCH, |(_, name)| name.trim()).to_owned(),
            is_virtual: cpuinfo.contains("hypervisor"),
            cores: (0..CpuSet::count()).filter(|&core| allowed.is_set(core) == Ok(true)).collect(),
            kernel: (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)),
            descriptors: stepwise_suite::raise_descriptor_limit()?,
        })
    }

    pub fn divide(&self, pinning: Pinning) -> Cores {
        let count = self.cores.len();
        let (server, clients) = match pinning {
            Pinning::Apart(most) => {
                let server = most.min(count / 2).max(1);
                (server, server)
            }
            Pinning::Together(most) => (most.min(count), count),
        };
        // Clients take the far end, where the server's hyper-threads are least likely to be.
        Cores {
            server: self.cores[..server].to_vec(),
            clients: self.cores[count - clients..].to_vec(),
        }
    }

    /// The most connections that an experiment can hold open.
    pub fn connection_limit(&self) -> usize {
        self.descriptors.saturating_sub(200).max(1) as usize
    }
}

impl Cores {
    pub fn are_apart(&self) -> bool {
        self.clients.iter().all(|core| !self.server.contains(core))
    }
}

/// Runs `task` on `cores`. Threads and processes that it starts stay there.
pub fn pinned<T>(cores: &[usize], task: impl FnOnce() -> T) -> nix::Result<T> {
    let (before, mut set) = (sched_getaffinity(THIS_THREAD)?, CpuSet::new());
    cores.iter().try_for_each(|&core| set.set(core))?;
    sched_setaffinity(THIS_THREAD, &set)?;
    let result = task();
    sched_setaffinity(THIS_THREAD, &before)?;
    Ok(result)
}

/// Asks for a ring like step 7's. It does so on a thread of its own, because taking a ring down
/// interrupts a later system call of the thread that made it.
pub fn try_io_uring() -> io::Result<()> {
    let attempt = || {
        <io_uring::IoUring>::builder()
            .setup_single_issuer()
            .setup_defer_taskrun()
            .build(8)
            .map(drop)
    };
    std::thread::spawn(attempt).join().expect("the attempt does not panic")
}

/// Debian keeps servers in /usr/sbin, which is not on an ordinary user's PATH.
pub fn installed(name: &str) -> Option<PathBuf> {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path)
        .chain(["/usr/sbin".into()])
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
}

impl fmt::Display for Machine {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = if self.is_virtual { "virtual cores" } else { "cores" };
        let (major, minor) = self.kernel;
        write!(formatter, "{}, {} {kind}, Linux {major}.{minor}", self.processor, self.cores.len())
    }
}

impl fmt::Display for Cores {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |cores: &[usize]| {
            if cores.len() == 1 { "1 core".to_owned() } else { format!("{} cores", cores.len()) }
        };
        match self.are_apart() {
            true => write!(
                formatter,
                "server on {}, clients on {} apart",
                count(&self.server),
                count(&self.clients)
            ),
            false => {
                write!(formatter, "server on {}, shared with the clients", count(&self.server))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cores_are_divided_on_small_and_large_machines() {
        let divide = |count, pinning| {
            let machine = Machine { cores: (0..count).collect(), ..Machine::inspect().unwrap() };
            let Cores { server, clients } = machine.divide(pinning);
            (server, clients)
        };
        assert_eq!(divide(1, Pinning::Apart(2)), (vec![0], vec![0]));
        assert_eq!(divide(2, Pinning::Apart(2)), (vec![0], vec![1]));
        assert_eq!(divide(16, Pinning::Apart(2)), (vec![0, 1], vec![14, 15]));
        assert_eq!(divide(2, Pinning::Together(4)), (vec![0, 1], vec![0, 1]));
    }
}
