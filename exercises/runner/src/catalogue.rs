//! Which exercises there are, and where their files live.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
pub use stepwise_workspace::repository as root;

use crate::key::Key;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Build,
    Hunt,
    Work,
}

impl Kind {
    pub fn label(self) -> &'static str {
        match self {
            Kind::Build => "Build it",
            Kind::Hunt => "Hunt the bug",
            Kind::Work => "Put it to work",
        }
    }
}

/// What an answer runs on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Runtime {
    /// The real `std`, and whatever its check scripts.
    Plain,
    /// The scheduler's stand-in for `std`.
    Scheduled,
    /// Real sockets and a real epoll, through `nix`.
    Epoll,
}

impl Runtime {
    pub const ALL: [Self; 3] = [Self::Plain, Self::Scheduled, Self::Epoll];

    /// The package in `exercises/kit` that its checks are written with.
    pub fn package(self) -> &'static str {
        match self {
            Self::Plain => "kit",
            Self::Scheduled => "scheduler",
            Self::Epoll => "kernel",
        }
    }
}

pub struct Exercise {
    pub step: String,
    pub name: String,
    pub kind: Kind,
    pub core: bool,
    pub runtime: Runtime,
}

impl Exercise {
    pub fn path(&self, file: &str) -> PathBuf {
        let directory = root().join("exercises").join(&self.step).join(&self.name);
        directory.join(file)
    }

    pub fn starter(&self) -> Result<String> {
        read(&self.path("starter.rs"))
    }

    /// A copy of the book that was made for students has `hints.md` in place of each key.
    pub fn has_key(&self) -> bool {
        !self.path("hints.md").exists()
    }

    pub fn hints(&self) -> Result<Vec<String>> {
        if self.has_key() {
            return Ok(self.key()?.hints);
        }
        let text = read(&self.path("hints.md"))?;
        let sections = text.split("\n## ").skip(1).filter_map(|section| section.split_once('\n'));
        Ok(sections.map(|(_, hint)| hint.trim().to_owned()).collect())
    }

    pub fn key(&self) -> Result<Key> {
        ensure!(self.has_key(), "this copy of the book comes without solutions");
        Key::parse(&read(&self.path("key.md"))?, &self.starter()?)
            .with_context(|| format!("in the key to {}", self.name))
    }

    /// The first line of the starter.
    pub fn title(&self) -> Result<String> {
        let starter = self.starter()?;
        let title = starter.lines().next().and_then(|line| line.strip_prefix("//! "));
        Ok(title.with_context(|| format!("{} has no title", self.name))?.to_owned())
    }

    fn parse(line: &str) -> Result<Self> {
        let [step, name, kind, path, runtime] = line.split_whitespace().collect::<Vec<_>>()[..]
        else {
            bail!("expected five columns");
        };
        Ok(Self {
            step: step.to_owned(),
            name: name.to_owned(),
            kind: match kind {
                "build" => Kind::Build,
                "hunt" => Kind::Hunt,
                "work" => Kind::Work,
                _ => bail!("unknown kind"),
            },
            core: path == "core",
            runtime: match runtime {
                "none" => Runtime::Plain,
                "scheduled" => Runtime::Scheduled,
                "epoll" => Runtime::Epoll,
                _ => bail!("unknown runtime"),
            },
        })
    }
}

pub fn load() -> Result<Vec<Exercise>> {
    read(&root().join("exercises/catalogue.txt"))?
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .map(|line| Exercise::parse(line).with_context(|| format!("in the catalogue: {line}")))
        .collect()
}

pub fn find<'a>(exercises: &'a [Exercise], name: &str) -> Result<&'a Exercise> {
    let found = exercises.iter().find(|exercise| exercise.name == name);
    found.with_context(|| format!("no exercise is called `{name}`; see `cargo exercise list`"))
}

/// Reads a tracked file, whichever line endings Git gave it.
fn read(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).with_context(|| format!("read {}", path.display()))?;
    Ok(text.replace("\r\n", "\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_book_lists_the_catalogue() {
        let page = read(&root().join("chapters/exercises.md")).unwrap();
        for exercise in load().unwrap() {
            let (name, kind, title) = (&exercise.name, exercise.kind.label(), exercise.title());
            let core = if exercise.core { "★ " } else { "" };
            let row = format!("\n| {core}| `{name}` | {kind} | {} |\n", title.unwrap());
            assert!(page.contains(&row), "the page lacks {row}");
        }
    }
}
