//! Opening the root once for many files, and still seeing at once that it has been replaced.

use std::fs::File;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use super::kept_open::KeptOpen;
use super::root::Root;
use super::watcher::Watcher;
use crate::page_cache::DiskWait;

/// Short, because a file system cannot be unmounted while one of its folders is open.
const KEPT_FOR: Duration = Duration::from_millis(100);

/// The root's descriptor, which is good for one of the watcher's generations.
#[derive(Default)]
pub struct KeptRoot {
    generation: u64,
    is_watched: bool,
    folder: Weak<File>,
}

impl KeptRoot {
    /// The folder that `root` has led to since `generation` began, if that can be known.
    /// It never waits for the disk, since a worker would then hold a lock that the loops need.
    pub fn get(
        &mut self,
        root: &Root,
        generation: u64,
        watcher: &Watcher,
        kept_open: &KeptOpen,
    ) -> Option<Arc<File>> {
        let open = || root.folder(DiskWait::Never).ok();
        if self.generation < generation {
            // Watching walks the path, so find out first that this needs no disk. Only a descriptor
            // from after the watch can be kept.
            open()?;
            let is_watched = watcher.watch_way_to(root.path());
            self.folder.upgrade().inspect(|earlier| kept_open.close_later(earlier));
            *self = Self { generation, is_watched, folder: Weak::new() };
        }
        if !self.is_watched {
            return None;
        }
        self.folder.upgrade().or_else(|| {
            let folder = Arc::new(open()?);
            kept_open.offer(&folder, false, Instant::now() + KEPT_FOR);
            self.folder = Arc::downgrade(&folder);
            Some(folder)
        })
    }
}
