//! Letting the kernel say when files have changed, so that a request needs no `stat`.
//!
//! It does not matter which file an event is about. Any event begins a new *generation*, in which
//! each cached file has to pass one `stat` again. So a queue that overflows is just one more event.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::time::Instant;

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::sys::inotify::{
    AddWatchFlags as Flags, InitFlags, Inotify, InotifyEvent, WatchDescriptor,
};
use nix::sys::statfs::{self, FsType, statfs};

/// File systems that only this kernel changes. It hears nothing of what another machine does to
/// NFS, 9p or virtiofs.
const LOCAL_FILE_SYSTEMS: [FsType; 6] = [
    statfs::EXT4_SUPER_MAGIC,
    statfs::BTRFS_SUPER_MAGIC,
    statfs::F2FS_SUPER_MAGIC,
    statfs::TMPFS_MAGIC,
    FsType(0x5846_5342), // XFS
    FsType(0x2fc1_2fc1), // ZFS
];
/// Each pins an inode in the kernel's memory.
const MAX_WATCHES: usize = 32 * 1024;
/// As many as the kernel follows in one path.
const MAX_LINKS: u32 = 40;
const READS_PER_CHECK: usize = 16;
/// Add to what an inode is already watched for. Otherwise a second watch would replace the first.
const IN_MASK_ADD: Flags = Flags::from_bits_retain(nix::libc::IN_MASK_ADD);

/// An inotify instance, and a count of the times that it has had news.
pub struct Watcher {
    inotify: Inotify,
    /// Mounting over a folder raises no inotify event, but `poll` reports it on this file.
    mounts: File,
    generation: AtomicU64,
    started: Instant,
    /// The generation counts every change made until this many nanoseconds after `started`.
    checked: AtomicU64,
    watches: Mutex<Watches>,
}

#[derive(Default)]
struct Watches {
    all: HashSet<WatchDescriptor>,
    limit: usize,
    /// The folders and links that have been watched in this generation.
    folders: HashSet<PathBuf>,
    /// The last part of each of those paths.
    names: HashSet<OsString>,
}

impl Watches {
    /// An event with a name is about something in a folder. If that matters, it has its own watch.
    /// The exception is the removal of a watched folder, whose own watch stays silent for as long
    /// as any process has it in use.
    fn is_news(&self, event: &InotifyEvent) -> bool {
        event.name.as_ref().is_none_or(|name| {
            event.mask.contains(Flags::IN_DELETE | Flags::IN_ISDIR) && self.names.contains(name)
        })
    }
}

impl Watcher {
    /// Fails if the user has no inotify instance left.
    pub fn new() -> io::Result<Self> {
        let allowed = fs::read_to_string("/proc/sys/fs/inotify/max_user_watches")?;
        let allowed: usize = allowed.trim().parse().map_err(io::Error::other)?;
        // The user's editor needs watches too.
        let limit = MAX_WATCHES.min(allowed / 4);
        Ok(Self {
            inotify: Inotify::init(InitFlags::IN_NONBLOCK | InitFlags::IN_CLOEXEC)?,
            mounts: File::open("/proc/self/mountinfo")?,
            generation: AtomicU64::new(1),
            started: Instant::now(),
            checked: AtomicU64::new(0),
            watches: Mutex::new(Watches { limit, ..Watches::default() }),
        })
    }

    // ANCHOR: generation
    /// A counter, from 1, that has already gone up for any change made before `received`.
    pub fn generation(&self, received: Instant) -> u64 {
        let since_start = |moment: Instant| (moment - self.started).as_nanos() as u64;
        if self.checked.load(SeqCst) <= since_start(received) {
            // Locked, or one thread could find no events while another has yet to count them.
            let mut watches = self.watches.lock().unwrap();
            // The clock first, then the kernel: the check is at least as recent as it claims.
            let now = Instant::now();
            if self.has_news(&mut watches) {
                self.forget(&mut watches);
                self.generation.fetch_add(1, SeqCst);
            }
            self.checked.store(since_start(now), SeqCst);
        }
        self.generation.load(SeqCst)
    }
    // ANCHOR_END: generation

    /// One system call, unless there is something to read.
    fn has_news(&self, watches: &mut Watches) -> bool {
        let mut sources = [
            PollFd::new(self.inotify.as_fd(), PollFlags::POLLIN),
            PollFd::new(self.mounts.as_fd(), PollFlags::POLLPRI),
        ];
        let mut has_news = match poll(&mut sources, PollTimeout::ZERO) {
            Ok(0) => return false,
            Ok(_) => sources[1].any() != Some(false),
            Err(_) => true,
        };
        for _ in 0..READS_PER_CHECK {
            let events = match self.inotify.read_events() {
                Ok(events) => events,
                Err(errno) => return has_news || errno != Errno::EAGAIN,
            };
            for event in events {
                has_news |= watches.is_news(&event);
                if event.mask.contains(Flags::IN_IGNORED) {
                    watches.all.remove(&event.wd);
                }
            }
        }
        true
    }

    /// Says whether, from now on, any change to what `path` leads to will end this generation.
    pub fn watch(&self, path: &Path) -> bool {
        let mut watches = self.watches.lock().unwrap();
        // One shot, so that a file which goes on changing, and so is not cached, falls silent.
        let writes = Flags::IN_MODIFY | Flags::IN_CLOSE_WRITE | Flags::IN_ONESHOT;
        path.parent().is_some_and(|folder| self.watch_folder(folder, MAX_LINKS, &mut watches))
            && self.add(path, writes, &mut watches)
    }

    /// Says whether, from now on, this generation will end if `folder` comes to lead elsewhere.
    pub fn watch_way_to(&self, folder: &Path) -> bool {
        self.watch_folder(folder, MAX_LINKS, &mut self.watches.lock().unwrap())
    }

    /// A path leads somewhere else only if something along it has been moved or removed. So every
    /// folder from `/` down is watched, and every link, and the way to where that leads.
    fn watch_folder(&self, folder: &Path, links_left: u32, watches: &mut Watches) -> bool {
        // With a slash at its end, the name of a link would stand for where it leads.
        let folder = folder.components().as_path();
        if watches.folders.contains(folder) {
            return true;
        }
        let parent = folder.parent();
        let is_watched = parent.is_none_or(|parent| self.watch_folder(parent, links_left, watches))
            && self.add(folder, Flags::IN_DELETE, watches)
            && parent.zip(fs::read_link(folder).ok()).is_none_or(|(parent, destination)| {
                links_left > 0
                    && self.watch_folder(&parent.join(destination), links_left - 1, watches)
            });
        if is_watched {
            watches.folders.insert(folder.to_owned());
            watches.names.extend(folder.file_name().map(OsString::from));
        }
        is_watched
    }

    /// A watch is on the inode, so it also hears of a change made through a hard link.
    fn add(&self, path: &Path, flags: Flags, watches: &mut Watches) -> bool {
        // IN_ATTRIB covers permissions, and the count of links, which removal changes.
        let moves = Flags::IN_MOVE_SELF | Flags::IN_DELETE_SELF | Flags::IN_ATTRIB;
        if watches.all.len() >= watches.limit || !can_be_watched(path) {
            return false;
        }
        let watch =
            self.inotify.add_watch(path, flags | moves | Flags::IN_DONT_FOLLOW | IN_MASK_ADD);
        watch.map(|watch| watches.all.insert(watch)).is_ok()
    }

    /// A new generation starts with room for the files that are asked for in it.
    fn forget(&self, watches: &mut Watches) {
        watches.folders.clear();
        watches.names.clear();
        if watches.all.len() >= watches.limit {
            watches.all.drain().for_each(|watch| _ = self.inotify.rm_watch(watch));
        }
    }
}

/// Whether inotify would hear of every change to it.
fn can_be_watched(path: &Path) -> bool {
    match statfs(path).map(|it| it.filesystem_type()) {
        // On overlayfs, a file with hard links can get a new inode, and leave its watch behind.
        Ok(statfs::OVERLAYFS_SUPER_MAGIC) => {
            fs::symlink_metadata(path).is_ok_and(|it| it.is_dir() || it.nlink() == 1)
        }
        other => other.is_ok_and(|it| LOCAL_FILE_SYSTEMS.contains(&it)),
    }
}
