//! A server's descriptors, and its end of one connection.

use std::path::PathBuf;
use std::{fmt, fs};

use nix::libc::{EPOLLET, EPOLLIN, EPOLLONESHOT, EPOLLOUT, EPOLLRDHUP, O_NONBLOCK};

use crate::{Client, Process};

pub struct Descriptor {
    /// A file's path, or a name such as `socket:[INODE]`.
    pub target: PathBuf,
    info: PathBuf,
}

impl Descriptor {
    fn info(&self) -> String {
        fs::read_to_string(&self.info).unwrap_or_default()
    }
}

fn socket_name(inode: u64) -> PathBuf {
    format!("socket:[{inode}]").into()
}

/// The word after `label`, as a number.
fn number_after(text: &str, label: &str, radix: u32) -> Option<u64> {
    u64::from_str_radix(text.split_once(label)?.1.split_whitespace().next()?, radix).ok()
}

impl Process {
    /// Those of its descendants too.
    pub(crate) fn open_descriptors(self) -> Vec<Descriptor> {
        let of = |member: Process| {
            let entries = fs::read_dir(member.path("fd")).into_iter().flatten().flatten();
            entries.filter_map(move |entry| {
                let info = member.path("fdinfo").join(entry.file_name());
                Some(Descriptor { target: fs::read_link(entry.path()).ok()?, info })
            })
        };
        self.family().into_iter().flat_map(of).collect()
    }

    /// Whether it listens on `port` of every address, and so to the whole network.
    pub(crate) fn listens_everywhere(self, port: u16) -> bool {
        let (tables, local) = (self.tcp_tables(), format!("00000000:{port:04X}"));
        let mut addresses = tables.lines().filter_map(|line| line.split_whitespace().nth(1));
        addresses.any(|address| {
            address.strip_suffix(&local).is_some_and(|rest| rest.bytes().all(|digit| digit == b'0'))
        })
    }

    fn tcp_tables(self) -> String {
        ["net/tcp", "net/tcp6"]
            .map(|table| fs::read_to_string(self.path(table)).unwrap_or_default())
            .concat()
    }

    /// What each of its epolls is watching.
    pub(crate) fn epolls(self) -> Vec<Vec<Registration>> {
        let registration = |line: &str| {
            let events = number_after(line, "events:", 16)? as i32;
            Some(Registration { inode: number_after(line, "ino:", 16)?, events })
        };
        let descriptors = self.open_descriptors();
        let epolls =
            descriptors.iter().filter(|it| it.target.as_os_str() == "anon_inode:[eventpoll]");
        epolls.map(|epoll| epoll.info().lines().filter_map(registration).collect()).collect()
    }
}

#[derive(Clone, Copy)]
pub struct Registration {
    pub inode: u64,
    events: i32,
}

impl Registration {
    pub fn is_socket_of(self, server: Process) -> bool {
        server.open_descriptors().iter().any(|it| it.target == socket_name(self.inode))
    }

    /// A one-shot event clears these as it fires.
    pub fn is_armed(self) -> bool {
        self.events & (EPOLLIN | EPOLLOUT | EPOLLRDHUP) != 0
    }
}

impl fmt::Display for Registration {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names = [(EPOLLIN, "EPOLLIN"), (EPOLLOUT, "EPOLLOUT"), (EPOLLRDHUP, "EPOLLRDHUP")];
        let armed: Vec<&str> = names
            .iter()
            .filter(|(flag, _)| self.events & flag != 0)
            .map(|(_, name)| *name)
            .collect();
        let armed = if armed.is_empty() {
            "only errors and hang-ups".to_owned()
        } else {
            armed.join(" and ")
        };
        match (self.events & EPOLLONESHOT != 0, self.events & EPOLLET != 0) {
            (true, _) if !self.is_armed() => write!(formatter, "in epoll, one-shot, and not armed"),
            (true, _) => write!(formatter, "armed for {armed}, one-shot"),
            (false, true) => write!(formatter, "armed for {armed}, edge-triggered"),
            (false, false) => {
                write!(formatter, "armed for {armed}, level-triggered and without EPOLLONESHOT")
            }
        }
    }
}

/// The server's end of a connection.
pub struct Socket {
    /// Zero until it is accepted, and again once it is closed.
    pub inode: u64,
    pub unread: u64,
    server: Process,
}

impl Socket {
    pub fn behind(client: &Client, server: Process) -> Option<Self> {
        Self::behind_each(std::slice::from_ref(client), server).pop()
    }

    /// Leaves out any connection that the kernel has forgotten.
    pub fn behind_each(clients: &[Client], server: Process) -> Vec<Self> {
        let tables = server.tcp_tables();
        let find = |client: &Client| {
            let ends = [client.stream().peer_addr().ok()?, client.stream().local_addr().ok()?];
            let [local, remote] = ends.map(|end| format!(":{:04X} ", end.port()));
            let is_ours = |line: &&str| {
                line.split_once(&local).is_some_and(|(_, rest)| rest.contains(&remote))
            };
            let columns: Vec<&str> = tables.lines().find(is_ours)?.split_whitespace().collect();
            let unread = number_after(columns.get(4)?, ":", 16)?;
            Some(Self { inode: columns.get(9)?.parse().ok()?, unread, server })
        };
        clients.iter().filter_map(find).collect()
    }

    /// What a descriptor for it links to in /proc.
    pub fn name(&self) -> PathBuf {
        socket_name(self.inode)
    }

    pub fn registration(&self) -> Option<Registration> {
        self.server.epolls().into_iter().flatten().find(|it| it.inode == self.inode)
    }

    fn blocks(&self) -> bool {
        let descriptors = self.server.open_descriptors();
        let ours = descriptors.iter().find(|it| it.target == self.name());
        let flags = ours.and_then(|it| number_after(&it.info(), "flags:", 8));
        flags.is_some_and(|flags| flags & O_NONBLOCK as u64 == 0)
    }
}

impl fmt::Display for Socket {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.inode == 0 {
            return write!(formatter, "the server has not accepted this connection");
        }
        write!(formatter, "the server's socket has {} bytes unread", self.unread)?;
        if self.server.epolls().is_empty() {
            return Ok(());
        }
        match self.registration() {
            Some(registration) => write!(formatter, "; it is {registration}")?,
            None => write!(formatter, "; it is in no epoll")?,
        }
        if self.blocks() { write!(formatter, "; it is a blocking socket") } else { Ok(()) }
    }
}
