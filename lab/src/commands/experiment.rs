//! `cargo lab list`, `run` and `race`.

use std::path::PathBuf;

use super::Output;
use crate::bench::{self, Effort};
use crate::experiments::{self, Experiment, race};
use crate::report::{Group, wrap};

#[derive(clap::Args)]
pub struct RaceFlags {
    /// Run only the cases whose name contains one of these
    cases: Vec<String>,
    /// Race on the files of this folder
    #[arg(long, value_name = "DIR")]
    folder: Option<PathBuf>,
    /// In place of each case's own: a step, a peer or an executable's path. Repeat it for each
    #[arg(long = "server", value_name = "SERVER")]
    servers: Vec<String>,
    #[command(flatten)]
    effort: Effort,
    #[command(flatten)]
    output: Output,
}

pub fn list() {
    experiments::all().iter().for_each(|it| println!("{:<16}{}", it.name, it.question))
}

pub fn run(
    experiment: &Experiment,
    steps: &[String],
    effort: Effort,
    output: &Output,
) -> anyhow::Result<()> {
    let report = bench::run(experiment, steps, effort)?;
    output.show(&report)?;
    if experiment.name == "race" && !output.json {
        let groups: Vec<&Group> = report.groups.iter().collect();
        println!("\n{}\n{}", race::scoreboard(&groups), wrap(race::LEGEND));
    }
    Ok(())
}

pub fn race(flags: &RaceFlags) -> anyhow::Result<()> {
    let race = race::narrowed(&flags.cases, flags.folder.as_deref())?;
    run(&race, &flags.servers, flags.effort, &flags.output)
}
