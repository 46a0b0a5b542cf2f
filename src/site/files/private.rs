//! Recognising the database's own files, by whatever name they are asked for.

use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use crate::db::PinnedFile;

/// A SQLite file, and the companions that come and go beside it.
pub struct PrivateFiles {
    database: PinnedFile,
    folder: PinnedFile,
    names: [OsString; 4],
}

impl PrivateFiles {
    /// `database` must be a canonical path.
    pub fn around(database: &Path) -> io::Result<Self> {
        let (folder, name) =
            database.parent().zip(database.file_name()).ok_or(ErrorKind::InvalidInput)?;
        let with_suffix = |suffix: &str| [name, suffix.as_ref()].into_iter().collect();
        Ok(Self {
            database: PinnedFile::at(database)?,
            folder: PinnedFile::at(folder)?,
            names: ["", "-wal", "-shm", "-journal"].map(with_suffix),
        })
    }

    /// Whether `file`, which was found at `name`, is one of them. An error means "perhaps".
    pub fn contains(
        &self,
        name: &Path,
        file: &Metadata,
        locate: impl Fn(&Path) -> io::Result<File>,
    ) -> io::Result<bool> {
        let Some((parent, name)) = name.parent().zip(name.file_name()) else { return Ok(true) };
        if self.database.is(file) {
            return Ok(true);
        }
        // A companion is known by its name and its folder. Comparing files would not do: by now
        // SQLite may have deleted the one that was found, and made another.
        if self.names.iter().any(|private| private.eq_ignore_ascii_case(name)) {
            let parent = locate(parent)?.metadata()?;
            if self.folder.is(&parent) || is_at(self.folder.path(), &parent)? {
                return Ok(true);
            }
        }
        // Only a hard link, or a file system that folds letters, can give it another name.
        if file.nlink() != 1 || !name.as_bytes().is_ascii() {
            for private in &self.names {
                if is_at(&self.beside(private), file)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// A path to `name` that holds even if the folder has been moved.
    fn beside(&self, name: &OsString) -> PathBuf {
        super::root::path_through_proc(&self.folder).join(name)
    }
}

fn is_at(path: &Path, file: &Metadata) -> io::Result<bool> {
    match fs::metadata(path) {
        Ok(found) => Ok((found.dev(), found.ino()) == (file.dev(), file.ino())),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
        Err(error) => Err(error),
    }
}
