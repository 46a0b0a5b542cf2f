//! For checks that run an answer on real sockets and a real epoll.
//!
//! The sockets are in the Unix domain. Epoll treats them as it treats TCP's, but every call has
//! had its whole effect by the time it returns. So a check never waits, and its verdict does not
//! depend on the machine's load.

use std::fs;
use std::os::fd::{AsRawFd, RawFd};

use kit::{ensure, note, note_result};
use nix::sys::epoll::{Epoll, EpollCreateFlags, EpollEvent, EpollFlags, EpollTimeout};

/// So many turns in a row that achieve nothing are a spin.
const FRUITLESS_TURNS: usize = 20;
/// Half of the usual limit.
const MOST_DESCRIPTORS: usize = 512;

/// Like [`kit::scenes`]. A failed scene never closes its descriptors, so the search for a smaller
/// one stops before they run out.
pub fn scenes(title: &str, count: usize, scene: fn()) {
    kit::scenes(title, count, move || {
        if !kit::scene::is_replay() || open_descriptors() < MOST_DESCRIPTORS {
            scene();
        }
    });
}

pub fn open_descriptors() -> usize {
    fs::read_dir("/proc/self/fd").expect("list the descriptors").count()
}

/// An epoll for the answer to register with, and the loop around it.
pub struct EventLoop {
    pub epoll: Epoll,
    /// What the exercise calls each socket.
    names: Vec<(String, RawFd)>,
}

impl EventLoop {
    pub fn new(names: Vec<(String, RawFd)>) -> Self {
        Self { epoll: Epoll::new(EpollCreateFlags::EPOLL_CLOEXEC).expect("make an epoll"), names }
    }

    /// Calls `turn` for each event, until epoll has none or `turn` returns false.
    /// `progress` is anything that changes when a turn achieves something.
    pub fn run<P: PartialEq>(&self, mut turn: impl FnMut() -> bool, progress: impl Fn() -> P) {
        let mut events = [EpollEvent::empty(); 8];
        loop {
            let before = progress();
            for _ in 0..FRUITLESS_TURNS {
                let ready = self.epoll.wait(&mut events, EpollTimeout::ZERO).expect("epoll_wait");
                if ready == 0 {
                    return note!("epoll_wait sleeps, watching {}", self.registrations());
                }
                for event in &events[..ready] {
                    note!("epoll_wait");
                    note_result!("{}", named(event.events()));
                    if !turn() {
                        return;
                    }
                }
            }
            ensure!(
                progress() != before,
                "Epoll has woken the loop {FRUITLESS_TURNS} times in a row, and nothing came of \
                 it. The loop spins. It is watching {}.",
                self.registrations()
            );
        }
    }

    /// What the kernel says is registered.
    fn registrations(&self) -> String {
        let path = format!("/proc/self/fdinfo/{}", self.epoll.0.as_raw_fd());
        let table = fs::read_to_string(path).expect("read the epoll's table");
        // The kernel adds these two to every registration, so they are shown only if they are all.
        let implied = EpollFlags::EPOLLERR | EpollFlags::EPOLLHUP;
        let describe = |line| {
            let (descriptor, flags) = registration(line)?;
            let (name, _) = self.names.iter().find(|(_, named)| *named == descriptor)?;
            let shown = if flags == implied { flags } else { flags - implied };
            Some(format!("`{name}` for {}", named(shown)))
        };
        let mut watched: Vec<String> = table.lines().filter_map(describe).collect();
        // The kernel lists them in the order of their addresses in its memory.
        watched.sort();
        match watched.len() {
            0 => "nothing".to_owned(),
            1..=4 => watched.join(", "),
            all => format!("{}, and {} more", watched[0], all - 1),
        }
    }
}

/// Reads a line such as `tfd: 5 events: 19 data: 0`.
fn registration(line: &str) -> Option<(RawFd, EpollFlags)> {
    let ["tfd:", number, "events:", flags, ..] = Vec::from_iter(line.split_whitespace())[..] else {
        return None;
    };
    let flags = EpollFlags::from_bits_truncate(u32::from_str_radix(flags, 16).ok()? as i32);
    Some((number.parse().ok()?, flags))
}

fn named(flags: EpollFlags) -> String {
    Vec::from_iter(flags.iter_names().map(|(name, _)| name)).join("|")
}
