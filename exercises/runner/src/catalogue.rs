//! Which exercises there are, and where their files live.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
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

pub struct Exercise {
    pub step: String,
    pub name: String,
    pub kind: Kind,
    pub core: bool,
    /// Whether it is compiled against the scheduler's stand-in for `std`.
    pub scheduled: bool,
}

impl Exercise {
    pub fn path(&self, file: &str) -> PathBuf {
        let directory = root().join("exercises").join(&self.step).join(&self.name);
        directory.join(file)
    }

    pub fn starter(&self) -> Result<String> {
        read(&self.path("starter.rs"))
    }

    pub fn key(&self) -> Result<Key> {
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
        let [step, name, kind, path, threads] = line.split_whitespace().collect::<Vec<_>>()[..]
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
            scheduled: threads == "scheduled",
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
