//! Files that can be made cold. They lie in the target folder, since /tmp is often memory.

use std::fs::{self, File};
use std::io;
use std::sync::Arc;

use nix::sys::resource::{UsageWho, getrusage};
use stepwise_suite::Fixture;
use tempfile::TempDir;

use super::build::scratch;
use crate::load::evict;

/// A page that a socket still holds cannot be evicted, so a file must not come round again at once.
const COUNT: usize = 32;

pub struct Downloads {
    pub folder: TempDir,
    /// What to ask for, and the file that is then sent.
    pub files: Vec<(String, Arc<File>)>,
}

impl Downloads {
    pub const SIZE: usize = 512 * 1024;

    pub fn create(notes: &mut Vec<String>) -> anyhow::Result<Self> {
        let (folder, content) = (TempDir::new_in(scratch("lab")?)?, Fixture::pattern(Self::SIZE));
        let create = |number| {
            let path = folder.path().join(format!("{number}.bin"));
            fs::write(&path, &content)?;
            let file = File::open(path)?;
            // Only pages that have been written out can be evicted.
            file.sync_all()?;
            Ok((format!("/{number}.bin"), Arc::new(file)))
        };
        let files = (0..COUNT).map(create).collect::<io::Result<Vec<_>>>()?;
        notes.push(
            if can_be_evicted(&files[0].1)? {
                "One client downloads about 300 files of 512 KiB a second, and evicts a cold one from the page cache before each request."
            } else {
                "Evicting a file caused no disk read here, as on tmpfs, so the cold downloads are warm. Set CARGO_TARGET_DIR to a folder on a disk."
            }
            .to_owned(),
        );
        Ok(Self { folder, files })
    }
}

fn can_be_evicted(mut file: &File) -> io::Result<bool> {
    let disk_reads = || getrusage(UsageWho::RUSAGE_THREAD).map(|usage| usage.block_reads());
    evict(file);
    let before = disk_reads()?;
    io::copy(&mut file, &mut io::sink())?;
    Ok(disk_reads()? > before)
}

#[cfg(test)]
mod tests {
    use std::io::{Seek, Write};

    use nix::sys::memfd::{MFdFlags, memfd_create};

    use super::*;

    #[test]
    fn a_file_that_lives_in_memory_is_never_cold() {
        let mut file = File::from(memfd_create("warm", MFdFlags::empty()).unwrap());
        file.write_all(&Fixture::pattern(Downloads::SIZE)).and_then(|()| file.rewind()).unwrap();
        // The first call may have to read this program's own code from the disk.
        can_be_evicted(&file).and_then(|_| file.rewind()).unwrap();
        assert!(!can_be_evicted(&file).unwrap());
    }
}
