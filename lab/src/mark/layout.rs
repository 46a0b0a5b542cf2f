//! Finding the work in a submission, however it was packed.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, ensure};
use tempfile::TempDir;
use walkdir::{DirEntry, WalkDir};

use super::sheet::Marks;
use super::supervise::Supervisor;

const MOST_FILES: usize = 20_000;
const MOST_BYTES: u64 = 500 << 20;
const ARCHIVES: [&str; 6] = [".zip", ".tar", ".tar.gz", ".tgz", ".tar.xz", ".tar.bz2"];
/// A course site may wrap a student's own archive in another.
const MOST_NESTED_ARCHIVES: usize = 2;

fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

/// What tools and operating systems leave about.
pub fn is_litter(path: &Path) -> bool {
    let name = name(path);
    let is_hidden_tool = [".git", ".DS_Store", ".Trash", ".idea", ".vscode"].contains(&&*name)
        || name.starts_with("._");
    is_hidden_tool || ["__MACOSX", "node_modules", "Thumbs.db", "desktop.ini"].contains(&&*name)
}

fn archive_ending(path: &Path) -> Option<&'static str> {
    let name = name(path).to_ascii_lowercase();
    ARCHIVES.into_iter().find(|ending| name.ends_with(ending) && path.is_file())
}

/// The submission's name, less the ending of an archive.
pub fn student(submission: &Path) -> String {
    let name = name(submission);
    name[..name.len() - archive_ending(submission).map_or(0, str::len)].to_owned()
}

/// Copies the sources in `submission`, and those in its archives. Returns them, the least deep first.
///
/// A link is not followed, since it may lead to another student's work. The copies are all new,
/// so Cargo cannot take an earlier student's build for this one's.
pub fn copy(
    submission: &Path,
    into: &Path,
    supervisor: &Supervisor,
    marks: &mut Marks,
) -> anyhow::Result<Vec<PathBuf>> {
    ensure!(
        submission.is_dir() || archive_ending(submission).is_some(),
        "it is neither a folder nor a .zip or .tar.gz"
    );
    let mut copier = Copier { supervisor, marks, files: Vec::new(), bytes: 0 };
    copier.copy(submission, into, 0)?;
    copier.files.sort_by_key(|file| (file.components().count(), file.clone()));
    Ok(copier.files)
}

struct Copier<'a> {
    supervisor: &'a Supervisor,
    marks: &'a mut Marks,
    files: Vec<PathBuf>,
    bytes: u64,
}

impl Copier<'_> {
    fn copy(&mut self, from: &Path, into: &Path, nesting: usize) -> anyhow::Result<()> {
        let is_wanted = |entry: &DirEntry| {
            entry.depth() == 0 || !(is_litter(entry.path()) || entry.file_name() == "target")
        };
        for entry in WalkDir::new(from).into_iter().filter_entry(is_wanted) {
            let entry = match entry {
                Ok(entry) if entry.file_type().is_file() => entry,
                Ok(_) => continue,
                Err(error) => {
                    self.marks.note(format!("a part could not be read: {error}"));
                    continue;
                }
            };
            // Cargo takes only paths that are UTF-8.
            let place = into.join(&*entry.path().strip_prefix(from)?.to_string_lossy());
            let copied = match archive_ending(entry.path()) {
                Some(ending) if nesting < MOST_NESTED_ARCHIVES => {
                    self.unpack(entry.path(), ending, &place, nesting)
                }
                _ => self.copy_file(entry.path(), place),
            };
            ensure!(
                self.files.len() <= MOST_FILES && self.bytes <= MOST_BYTES,
                "it holds over {MOST_FILES} files or {} MiB",
                MOST_BYTES >> 20
            );
            if let Err(error) = copied {
                self.marks.note(format!("{} could not be read: {error:#}", name(entry.path())));
            }
        }
        Ok(())
    }

    fn copy_file(&mut self, file: &Path, place: PathBuf) -> anyhow::Result<()> {
        self.bytes += file.metadata()?.len();
        if self.bytes <= MOST_BYTES {
            fs::create_dir_all(place.parent().context("it has no folder")?)?;
            // Not `fs::copy`, which would keep a read-only Cargo.lock so.
            fs::write(&place, fs::read(file)?)?;
            self.files.push(place);
        }
        Ok(())
    }

    fn unpack(
        &mut self,
        archive: &Path,
        ending: &str,
        into: &Path,
        nesting: usize,
    ) -> anyhow::Result<()> {
        let (archive, folder) = (archive.canonicalize()?, TempDir::new()?);
        let mut command = Command::new(if ending == ".zip" { "unzip" } else { "tar" });
        if ending == ".zip" {
            // By way of a link, since unzip takes brackets in a name for a pattern.
            std::os::unix::fs::symlink(archive, folder.path().join(".zip"))?;
            command.args(["-q", "-o", "./.zip", "-x", "*/target/debug/*", "*/target/release/*"]);
        } else {
            command.args(["--exclude=target", "-xf"]).arg(archive);
        }
        let output = self.supervisor.run_in(command.current_dir(&folder), folder.path())?;
        // Both tools also fail for mere warnings, so take whatever came out.
        let before = self.files.len();
        self.copy(folder.path(), into, nesting + 1)?;
        ensure!(output.succeeded || self.files.len() > before, "it is not a sound archive");
        Ok(())
    }
}

/// Whether `file` is the student's present work: not one that came with a copy of the book, nor
/// an old one that `start` or `reset` kept.
pub fn is_own(file: &Path) -> bool {
    let book = file.ancestors().find(|top| top.join("exercises/catalogue.txt").is_file());
    let in_book = book.and_then(|book| file.strip_prefix(book).ok());
    let is_ours = |path: &Path| {
        let is_under = |places: &[&str]| places.iter().any(|place| path.starts_with(place));
        is_under(&["Cargo.toml", "examples", "exercises", "lab", "src", "tests"])
            && !is_under(&["exercises/answers", "exercises/track/mine"])
    };
    !in_book.is_some_and(is_ours) && !file.ancestors().any(|folder| folder.ends_with("kept"))
}

/// The folders of the student's Cargo projects that build a program, the likeliest first.
pub fn projects(files: &[PathBuf]) -> Vec<&Path> {
    let manifests = files.iter().filter(|file| file.ends_with("Cargo.toml") && is_own(file));
    let builds_a_program = |folder: &&Path| {
        let names_one = fs::read_to_string(folder.join("Cargo.toml"))
            .is_ok_and(|text| text.contains("[[bin]]"));
        names_one || folder.join("src/main.rs").exists() || folder.join("src/bin").exists()
    };
    manifests.filter_map(|manifest| manifest.parent()).filter(builds_a_program).collect()
}
