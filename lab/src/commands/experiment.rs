//! `cargo lab list`, `run` and `race`.

use anyhow::ensure;

use super::Output;
use crate::bench::{self, Effort};
use crate::experiments::{self, Experiment, race};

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
        println!("\n{}", race::scoreboard(&report));
    }
    Ok(())
}

/// Runs the cases whose name contains one of `parts`, or all of them.
pub fn race(parts: &[String], effort: Effort, output: &Output) -> anyhow::Result<()> {
    let mut race = race::experiment();
    let all: Vec<String> = race.cases.iter().map(|case| case.work.clone()).collect();
    race.cases.retain(|case| {
        let name = case.work.to_lowercase();
        parts.is_empty() || parts.iter().any(|part| name.contains(&part.to_lowercase()))
    });
    ensure!(!race.cases.is_empty(), "no case has such a name. They are: {}", all.join("; "));
    run(&race, &[], effort, output)
}
