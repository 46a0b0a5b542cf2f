//! Real folders to serve: which files to ask for, and in what order.
//!
//! The servers get a private copy of those files. So nothing changes in mid-race, nothing else in
//! the folder is exposed, and no server pays for the depth at which the original lies.

use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fmt, io};

use anyhow::{Context, ensure};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tempfile::TempDir;
use walkdir::{DirEntry, WalkDir};

use crate::experiments::Folder;
use crate::report::{grouped, number};
use crate::{interrupt, repository};

const MAX_FILES: usize = 4000;
const MAX_BYTES: u64 = 512 << 20;
const SMALL_PAGE: u64 = 64 << 10;
const SEED: u64 = 1;
const ESCAPED: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');

pub struct Listing {
    source: PathBuf,
    /// How the report names the source.
    name: String,
    /// Shuffled, the same way every time.
    pub files: Vec<Entry>,
    /// How many files `files` was chosen from.
    found: usize,
}

pub struct Entry {
    /// Relative to the folder.
    pub path: String,
    pub length: u64,
}

impl Entry {
    pub fn target(&self) -> String {
        format!("/{}", utf8_percent_encode(&self.path, ESCAPED))
    }
}

impl Listing {
    /// `None` if this machine has no such folder to offer.
    pub fn of(folder: &Folder) -> anyhow::Result<Option<Self>> {
        let (part, largest) = match folder {
            Folder::MixedSizes => ("book", MAX_BYTES),
            Folder::SmallPages => ("core", SMALL_PAGE),
            Folder::Own(path) => {
                return Self::read(path, path.display().to_string(), MAX_BYTES).map(Some);
            }
        };
        let docs = rust_docs().map(|docs| (docs.join(part), format!("`{part}` in Rust's docs")));
        let book = (repository().join("target/book"), "this book".to_owned());
        let found =
            docs.into_iter().chain([book]).find(|(path, _)| path.join("index.html").exists());
        found.map(|(path, name)| Self::read(&path, name, largest)).transpose()
    }

    fn read(source: &Path, name: String, largest: u64) -> anyhow::Result<Self> {
        fs::read_dir(source).with_context(|| format!("cannot read the folder {name}"))?;
        let is_visible = |entry: &DirEntry| {
            entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
        };
        let mut paths = Vec::new();
        for entry in WalkDir::new(source).into_iter().filter_entry(is_visible).flatten() {
            interrupt::check()?;
            let path = entry.path().strip_prefix(source)?.to_str();
            let path = path.filter(|path| entry.file_type().is_file() && every_server_sends(path));
            paths.extend(path.map(str::to_owned));
        }
        // The order of a folder's entries differs from disk to disk.
        paths.sort();
        fastrand::Rng::with_seed(SEED).shuffle(&mut paths);

        let (found, mut room) = (paths.len(), MAX_BYTES);
        let admit = |path: String| {
            let length =
                File::open(source.join(&path)).and_then(|file| file.metadata()).ok()?.len();
            room = room.checked_sub(length).filter(|_| length <= largest)?;
            Some(Entry { path, length })
        };
        let files: Vec<Entry> = paths.into_iter().filter_map(admit).take(MAX_FILES).collect();
        ensure!(
            !files.is_empty(),
            "{name} has no file to serve. Hidden files, links and files over {} MiB do not count",
            MAX_BYTES >> 20
        );
        Ok(Self { source: source.to_owned(), name, files, found })
    }

    /// Copies the files, and takes their lengths from the copies.
    pub fn copy(&mut self) -> anyhow::Result<TempDir> {
        let copy = tempfile::Builder::new().permissions(Permissions::from_mode(0o700)).tempdir()?;
        for file in &mut self.files {
            interrupt::check()?;
            let (from, to) = (self.source.join(&file.path), copy.path().join(&file.path));
            fs::create_dir_all(to.parent().unwrap_or(copy.path()))?;
            file.length = File::open(&from)
                .and_then(|mut from| io::copy(&mut from, &mut File::create(to)?))
                .with_context(|| format!("cannot copy {}", from.display()))?;
        }
        Ok(copy)
    }

    pub fn mean_size(&self) -> u64 {
        self.files.iter().map(|file| file.length).sum::<u64>() / self.files.len() as u64
    }
}

/// The steps' own routes hide these folders, and some servers refuse these characters.
fn every_server_sends(path: &str) -> bool {
    !matches!(path.split('/').next(), Some("demo" | "account"))
        && !path.contains(|letter: char| letter.is_control() || letter == '\\')
}

fn rust_docs() -> Option<PathBuf> {
    let output = Command::new("rustc").args(["--print", "sysroot"]).output().ok()?;
    let sysroot = String::from_utf8(output.stdout).ok().filter(|_| output.status.success())?;
    Some(Path::new(sysroot.trim_end()).join("share/doc/rust/html"))
}

impl fmt::Display for Listing {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut lengths: Vec<u64> = self.files.iter().map(|file| file.length).collect();
        lengths.sort_unstable();
        let kib = |bytes: u64| number(bytes as f64 / 1024.0);
        write!(
            formatter,
            "{} of the {} files of {}, with a median of {} KiB and a mean of {} KiB",
            grouped(lengths.len() as u64),
            grouped(self.found as u64),
            self.name,
            kib(lengths[lengths.len() / 2]),
            kib(self.mean_size())
        )
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    #[test]
    fn only_plain_visible_files_are_asked_for_and_copied() {
        // The name of a temporary folder begins with a dot, which must not hide what is in it.
        let site = TempDir::new().unwrap();
        for path in ["a b/é?#%.html", "empty", ".env", ".git/config", "demo/hello", "new\nline"] {
            fs::create_dir_all(site.path().join(path).parent().unwrap()).unwrap();
            fs::write(site.path().join(path), if path == "empty" { "" } else { "text" }).unwrap();
        }
        fs::create_dir(site.path().join("nothing")).unwrap();
        symlink("empty", site.path().join("link")).unwrap();
        symlink(".", site.path().join("loop")).unwrap();
        File::create(site.path().join("huge")).unwrap().set_len(MAX_BYTES + 1).unwrap();

        let mut listing = Listing::of(&Folder::Own(site.path().to_owned())).unwrap().unwrap();
        let copy = listing.copy().unwrap();
        let mut asked: Vec<_> =
            listing.files.iter().map(|file| (file.target(), file.length)).collect();
        asked.sort();
        assert_eq!(
            asked,
            [("/a%20b/%C3%A9%3F%23%25.html".to_owned(), 4), ("/empty".to_owned(), 0)]
        );
        assert_eq!(fs::read_dir(&copy).unwrap().count(), 2);
    }
}
