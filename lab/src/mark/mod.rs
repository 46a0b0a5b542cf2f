//! `cargo lab mark`: a folder of submissions in, a spreadsheet out.
//!
//! Submissions are marked one at a time, each from a copy, and all their code runs in child
//! processes. Whatever goes wrong with one becomes a note in its row.

mod exercises;
mod layout;
mod server;
mod sheet;
mod supervise;

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, ensure};
use stepwise_suite::MILESTONES;
use tempfile::TempDir;

use crate::interrupt;
use exercises::Exercises;
use sheet::{Marks, Sheet};
use supervise::Supervisor;

#[derive(clap::Args)]
pub struct Flags {
    /// Holds a folder, a .zip or a .tar.gz for each student
    submissions: PathBuf,
    /// A new folder, for marks.csv and a report on each submission
    #[arg(long, value_name = "DIR")]
    into: PathBuf,
    /// The last milestone to check
    #[arg(long, value_name = "N", default_value_t = MILESTONES as u8)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..=MILESTONES as i64))]
    stage: u8,
    /// Mark only the starred exercises
    #[arg(long)]
    core: bool,
    /// Cut off any one build, exercise or run of the checks after this long
    #[arg(long, value_name = "SECS", default_value_t = 300, value_parser = clap::value_parser!(u32).range(1..))]
    time_limit: u32,
}

pub fn run(flags: &Flags) -> anyhow::Result<()> {
    let submissions = list(&flags.submissions)
        .with_context(|| format!("cannot read {}", flags.submissions.display()))?;
    ensure!(!submissions.is_empty(), "{} holds no submissions", flags.submissions.display());
    let (csv, reports) = (flags.into.join("marks.csv"), flags.into.join("reports"));
    ensure!(
        !csv.exists() && !reports.exists(),
        "{} holds marks already. Give --into a new folder",
        flags.into.display()
    );
    let exercises = Exercises::load(flags.core)?;
    fs::create_dir_all(&reports).with_context(|| format!("cannot create {}", reports.display()))?;
    let mut sheet = Sheet::create(&csv, &exercises.names, flags.stage.into())?;
    let supervisor = Supervisor::new(Duration::from_secs(flags.time_limit.into()))?;

    for (number, submission) in (1..).zip(&submissions) {
        let mut marks = Marks::new(layout::student(submission), number);
        if let Err(error) = mark(submission, flags, &exercises, &supervisor, &mut marks) {
            marks.note(format!("{error:#}"));
        }
        interrupt::check()?;
        fs::write(reports.join(&marks.report_name), &marks.report)?;
        sheet.add(&marks)?;
        println!("{number}/{} {}", submissions.len(), marks.summary());
    }
    println!("Wrote {}", csv.display());
    Ok(())
}

fn list(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let mut paths = fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect::<std::io::Result<Vec<_>>>()?;
    let is_our_output =
        |path: &Path| path.join("marks.csv").exists() && path.join("reports").is_dir();
    paths.retain(|path| !layout::is_litter(path) && !is_our_output(path));
    paths.sort();
    Ok(paths)
}

fn mark(
    submission: &Path,
    flags: &Flags,
    exercises: &Exercises,
    supervisor: &Supervisor,
    marks: &mut Marks,
) -> anyhow::Result<()> {
    let copy = TempDir::new()?;
    let files = layout::copy(submission, copy.path(), supervisor, marks)?;
    exercises.mark(&files, supervisor, marks)?;
    let projects = layout::projects(&files);
    let shown = |project: &Path| {
        project
            .strip_prefix(copy.path())
            .unwrap_or(project)
            .join("Cargo.toml")
            .display()
            .to_string()
    };
    match projects[..] {
        [] => marks.note("no server was found"),
        [project, ..] => {
            if projects.len() > 1 {
                marks.note(format!(
                    "of {} projects, {} was marked",
                    projects.len(),
                    shown(project)
                ));
            }
            server::mark(project, flags.stage.into(), supervisor, marks)?;
        }
    }
    Ok(())
}
