//! Marking answers to the exercises, with the same runner that students use.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Context;
use serde::Deserialize;
use stepwise_workspace::{artifacts, cargo, executable};
use tempfile::TempDir;

use super::layout::is_own;
use super::sheet::Marks;
use super::supervise::Supervisor;
use crate::{interrupt, repository};

pub struct Exercises {
    runner: PathBuf,
    pub names: Vec<String>,
}

/// What `cargo exercise check --json` prints.
#[derive(Deserialize)]
struct Report {
    exercises: Vec<Verdict>,
}

#[derive(Deserialize)]
struct Verdict {
    name: String,
    result: String,
    explanation: Option<String>,
}

impl Exercises {
    pub fn load(core_only: bool) -> anyhow::Result<Self> {
        let built = artifacts(cargo("build", "exercises/runner").arg("--quiet"))?;
        let mut exercises =
            Self { runner: executable(&built, "stepwise-exercise")?, names: Vec::new() };
        let empty = TempDir::new()?;
        let listing = exercises
            .check(empty.path())
            .arg("--all")
            .args(core_only.then_some("--core"))
            .output()?;
        let report: Report =
            serde_json::from_slice(&listing.stdout).context("cannot list the exercises")?;
        exercises.names = report.exercises.into_iter().map(|verdict| verdict.name).collect();
        Ok(exercises)
    }

    fn check(&self, answers: &Path) -> Command {
        let mut command = Command::new(&self.runner);
        command.args(["check", "--json", "--answers"]).arg(answers);
        command.env("CARGO_MANIFEST_DIR", repository());
        command
    }

    /// Each answer has a run of its own, so one that hangs the compiler costs no other.
    pub fn mark(
        &self,
        files: &[PathBuf],
        supervisor: &Supervisor,
        marks: &mut Marks,
    ) -> anyhow::Result<()> {
        for name in &self.names {
            let mut candidates: Vec<&PathBuf> =
                files.iter().filter(|file| is_answer(file, name)).collect();
            candidates.sort_by_key(|file| !file.ends_with(format!("{name}.rs")));
            let Some(answer) = candidates.first() else { continue };
            if candidates.len() > 1 {
                marks.note(format!(
                    "{name} has {} answers, and the first was marked",
                    candidates.len()
                ));
            }
            let verdict = self.judge(name, answer, supervisor).unwrap_or_else(|error| Verdict {
                name: name.clone(),
                result: "cut-off".to_owned(),
                explanation: Some(format!("{error:#}")),
            });
            interrupt::check()?;
            let explanation = verdict.explanation.filter(|_| verdict.result != "passed");
            marks.write(&format!("{name}: {}", verdict.result), &explanation.unwrap_or_default());
            marks.exercises.insert(verdict.name, verdict.result);
        }
        Ok(())
    }

    fn judge(&self, name: &str, answer: &Path, supervisor: &Supervisor) -> anyhow::Result<Verdict> {
        let folder = TempDir::new()?;
        fs::write(folder.path().join(format!("{name}.rs")), fs::read(answer)?)?;
        let output = supervisor.run(self.check(folder.path()).arg(name))?;
        let report = serde_json::from_slice::<Report>(&output.stdout).ok();
        report
            .and_then(|mut report| report.exercises.pop())
            .with_context(|| format!("the runner gave no verdict: {}", output.stderr))
    }
}

/// Takes `Semaphore.rs`, `semaphore (1).rs` and `semaphore.rs.txt` too, but no module of a server.
fn is_answer(file: &Path, name: &str) -> bool {
    let given =
        file.file_name().unwrap_or_default().to_string_lossy().to_lowercase().replace('-', "_");
    let Some(stem) = given.trim_end_matches(".txt").strip_suffix(".rs") else { return false };
    let is_source_folder =
        |folder: &Path| folder.ends_with("src") && folder.with_file_name("Cargo.toml").exists();
    stem.trim_end_matches(|letter: char| letter.is_ascii_digit() || " ()_".contains(letter)) == name
        && is_own(file)
        && !file.ancestors().any(is_source_folder)
}
