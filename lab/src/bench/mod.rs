//! Running an experiment: every server on every case, in interleaved rounds.

pub mod build;
mod contender;
mod downloads;
mod folder;
mod levers;
mod measure;
mod packaged;
mod supplies;

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::experiments::{Case, Experiment, Folder, Subject};
use crate::machine::Machine;
use crate::report::{Group, Metric, Report, Row, grouped, number};
pub use contender::{Catalogue, is_peer};
use folder::Listing;
use supplies::Supplies;

/// Changes to how long an experiment takes.
#[derive(Clone, Copy, Default, clap::Args)]
pub struct Effort {
    /// How many times to measure each row
    #[arg(long, value_name = "N", env = "LAB_ROUNDS", value_parser = clap::value_parser!(u32).range(1..=100))]
    pub rounds: Option<u32>,
    /// How long each measurement lasts
    #[arg(long, value_name = "SECS", env = "LAB_SECONDS", value_parser = parse_seconds)]
    pub seconds: Option<Duration>,
}

pub fn parse_seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (0.05..=600.0).contains(seconds));
    seconds.map(Duration::from_secs_f64).ok_or("give a number of seconds from 0.05 to 600")
}

/// `servers`, unless it is empty, replaces the experiment's own.
pub fn run(experiment: &Experiment, servers: &[String], effort: Effort) -> anyhow::Result<Report> {
    let machine = Machine::inspect()?;
    let cores = machine.divide(experiment.pinning);
    let (rounds, length) =
        (effort.rounds.unwrap_or(experiment.rounds), effort.seconds.unwrap_or(experiment.round));
    let mut notes = Vec::from_iter(experiment.note.map(String::from));
    let mut cases = experiment.cases.clone();
    cases.iter_mut().for_each(|case| notes.extend(fit(case, &machine)));

    let listings = list_folders(&mut cases, &mut notes)?;
    anyhow::ensure!(!cases.is_empty(), "nothing is left to measure. {}", notes.join(" "));
    let rounds_of = |case: &Case| effort.rounds.or(case.rounds).unwrap_or(rounds);
    if cases.iter().any(|case| case.stretch > 1 || rounds_of(case) != rounds) {
        let longest = cases.iter().map(|case| case.stretch).max().unwrap_or(1);
        let fewest = cases.iter().map(rounds_of).min().unwrap_or(rounds);
        notes.push(format!(
            "Slow cases and those with many files get rounds of up to {} s, and at least {fewest} of them.",
            number((length * longest).as_secs_f64())
        ));
    }

    let mut groups: Vec<Group> = Vec::new();
    let mut runs = Vec::new();
    let mut catalogue = Catalogue::new(experiment.needs_mysql);
    let own_servers = cases.iter().flat_map(|case| &case.servers).filter(|_| servers.is_empty());
    catalogue.build_steps(own_servers.chain(servers).map(String::as_str))?;
    for case in &cases {
        if groups.last().is_none_or(|group| group.work != case.work) {
            groups.push(Group {
                work: case.work.clone(),
                headline: case.headline,
                rows: Vec::new(),
            });
        }
        let group = groups.len() - 1;
        let names = if servers.is_empty() { &case.servers } else { servers };
        for name in names {
            if let Some(contender) = catalogue.find(name, &mut notes)? {
                runs.push((case, contender, group, groups[group].rows.len()));
                groups[group].rows.push(Row {
                    server: format!("{} {}", label(name, names), case.varied).trim().to_owned(),
                    ..Row::default()
                });
            }
        }
    }
    let supplies =
        Supplies::gather(&cases, listings, experiment.needs_mysql, &mut catalogue, &mut notes)?;

    let progress = ProgressBar::new(runs.iter().map(|(case, ..)| u64::from(rounds_of(case))).sum())
        .with_finish(ProgressFinish::AndClear);
    progress.set_style(ProgressStyle::with_template("{bar:30} {eta:>3} left  {wide_msg}")?);
    // ANCHOR: rounds
    // A machine's speed drifts. Taking turns spreads the drift over all the servers alike.
    for round in 0..rounds {
        for (case, contender, group, row) in runs.iter().filter(|run| round < rounds_of(run.0)) {
            let row = &mut groups[*group].rows[*row];
            let what = format!("{}: {}", row.server, case.work);
            progress.set_message(what.clone());
            measure::once(contender, case, &supplies, &cores, length * case.stretch, row)
                .context(what)?;
            progress.inc(1);
        }
    }
    // ANCHOR_END: rounds
    groups.retain(|group| !group.rows.is_empty());
    if experiment.causes.contains(&Metric::OverFirst) {
        groups.iter_mut().for_each(Group::pair_with_first);
    }

    let flag = if experiment.name == "race" { " --server" } else { "" };
    let quoted = servers.iter().map(|server| {
        if server.contains(' ') {
            format!("{flag} \"{server}\"")
        } else {
            format!("{flag} {server}")
        }
    });
    let mut report = Report {
        command: experiment.command() + &quoted.collect::<String>(),
        machine,
        method: format!(
            "{cores}; median of {rounds} interleaved rounds of {} s, ± half their range",
            number(length.as_secs_f64())
        ),
        notes,
        columns: experiment.columns(),
        groups,
        conclusion: String::new(),
    };
    report.conclusion = experiment.conclude(&report);
    Ok(report)
}

/// Finds the files of each real folder, and drops the cases whose folder this machine lacks.
fn list_folders(
    cases: &mut Vec<Case>,
    notes: &mut Vec<String>,
) -> anyhow::Result<BTreeMap<Folder, Listing>> {
    let mut listings = BTreeMap::new();
    for case in std::mem::take(cases) {
        if let Some(Subject::Folder(folder)) = case.subjects().next() {
            let Some(listing) = Listing::of(folder)? else {
                notes.push(format!(
                    "Skipped \"{}\", for want of a folder: run `rustup component add rust-docs` or `mdbook build`.",
                    case.work
                ));
                continue;
            };
            notes.push(format!("{}: {listing}.", case.work));
            listings.insert(folder.clone(), listing);
        }
        cases.push(case);
    }
    Ok(listings)
}

/// A whole path would make the table too wide. One folder stays if it tells namesakes apart.
fn label<'a>(server: &'a str, all: &[String]) -> &'a str {
    fn keeping(folders: usize, server: &str) -> &str {
        let program = server.split(" --").next().unwrap_or(server);
        &server[program.rmatch_indices('/').nth(folders).map_or(0, |(slash, _)| slash + 1)..]
    }
    let has_namesake =
        all.iter().any(|other| other != server && keeping(0, other) == keeping(0, server));
    keeping(has_namesake.into(), server)
}

/// Scales a case down to the descriptors that there are, and says by how much.
fn fit(case: &mut Case, machine: &Machine) -> Option<String> {
    let wanted = case.idle + case.traffic.as_ref().map_or(0, |traffic| traffic.connections);
    let limit = machine.connection_limit();
    if wanted <= limit {
        return None;
    }
    case.idle = case.idle * limit / wanted;
    if let Some(traffic) = &mut case.traffic {
        traffic.connections = (traffic.connections * limit / wanted).max(1);
    }
    let (limit, wanted) = (grouped(limit as u64), grouped(wanted as u64));
    let note = format!(
        "\"{}\" ran with {limit} connections in place of {wanted}; `cargo lab doctor` says how to allow more.",
        case.work
    );
    case.work += " (scaled down)";
    Some(note)
}
