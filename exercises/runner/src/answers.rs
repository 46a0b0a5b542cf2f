//! The learner's directory: one `NAME.rs` for each exercise begun, and their progress.

use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result};

use crate::catalogue::{Exercise, Runtime, root};
use crate::progress::{Event, Progress};

/// Only editors read this manifest; checks never do.
const MANIFEST: &str = "\
# For rust-analyzer. `cargo exercise` adds each answer as a crate of its own.
[workspace]

[package]
name = \"answers\"
edition = \"2024\"
";

/// Added with the first answer that needs it, since `nix` does not build everywhere.
const NIX: &str = "
[dependencies.nix]
version = \"0.32\"
features = [\"event\", \"fs\", \"socket\"]
";

pub struct Answers {
    directory: PathBuf,
}

impl Answers {
    pub fn at(directory: &Path) -> Result<Self> {
        let directory = path::absolute(directory)?;
        Ok(Self { directory })
    }

    pub fn path(&self, exercise: &Exercise) -> PathBuf {
        self.directory.join(format!("{}.rs", exercise.name))
    }

    pub fn progress(&self) -> Result<Progress> {
        Progress::read(&self.directory)
    }

    pub fn record(&self, event: Event, exercise: &Exercise) -> Result<()> {
        fs::create_dir_all(&self.directory)?;
        self.progress()?.record(event, &exercise.name)
    }

    /// The path of the answer, which begins as a copy of the starter. Copying as late as this
    /// lets improved starters reach a learner who has not begun them.
    pub fn begin(&self, exercise: &Exercise) -> Result<PathBuf> {
        let path = self.path(exercise);
        fs::create_dir_all(&self.directory)
            .with_context(|| format!("create {}", self.directory.display()))?;
        create_if_absent(&path, exercise.starter()?.as_bytes())?;
        self.introduce_to_editors(exercise)?;
        introduce_to_cargo(&self.directory)?;
        Ok(path)
    }

    /// Starts again from the starter. Returns where the old answer is kept, if there was one.
    pub fn reset(&self, exercise: &Exercise) -> Result<Option<PathBuf>> {
        self.record(Event::Reset, exercise)?;
        let path = self.path(exercise);
        let mut kept = None;
        if path.exists() {
            let attic = self.directory.join("kept");
            fs::create_dir_all(&attic)?;
            introduce_to_cargo(&attic)?;
            let copy = (1..)
                .map(|number| attic.join(format!("{}.{number}.rs", exercise.name)))
                .find(|copy| !copy.exists())
                .expect("some number is unused");
            fs::rename(&path, &copy)?;
            kept = Some(copy);
        }
        self.begin(exercise)?;
        Ok(kept)
    }

    fn introduce_to_editors(&self, exercise: &Exercise) -> Result<()> {
        let (path, name) = (self.directory.join("Cargo.toml"), &exercise.name);
        create_if_absent(&path, MANIFEST.as_bytes())?;
        let (manifest, file) = (fs::read_to_string(&path)?, format!("\"{name}.rs\""));
        let mut missing = String::new();
        if !manifest.contains(&file) {
            missing += &format!(
                "\n[[example]]\nname = \"{name}\"\npath = {file}\ncrate-type = [\"lib\"]\n"
            );
        }
        if exercise.runtime == Runtime::Epoll && !manifest.contains("nix") {
            missing += NIX;
        }
        if !missing.is_empty() {
            File::options().append(true).open(&path)?.write_all(missing.as_bytes())?;
        }
        Ok(())
    }
}

/// Lets `cargo exercise` and `cargo lab` be typed in `directory`. The editors' manifest makes it a
/// workspace of its own, where Cargo would not find their packages.
fn introduce_to_cargo(directory: &Path) -> Result<()> {
    let (directory, top) = (directory.canonicalize()?, root().canonicalize()?);
    // Outside the repository there are no such commands to mend.
    let Ok(inside) = directory.strip_prefix(top) else { return Ok(()) };
    // A relative path stays right when the repository is moved or copied.
    let manifest = "../".repeat(inside.components().count()) + "Cargo.toml";
    let aliases = format!(
        "[alias]\n\
         lab = \"run --quiet --release --manifest-path {manifest} --package stepwise-lab --\"\n\
         exercise = \"run --quiet --manifest-path {manifest} --package stepwise-exercise --\"\n"
    );
    fs::create_dir_all(directory.join(".cargo"))?;
    create_if_absent(&directory.join(".cargo/config.toml"), aliases.as_bytes())
}

fn create_if_absent(path: &Path, contents: &[u8]) -> Result<()> {
    match File::create_new(path).and_then(|mut file| file.write_all(contents)) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        result => result.with_context(|| format!("create {}", path.display())),
    }
}
