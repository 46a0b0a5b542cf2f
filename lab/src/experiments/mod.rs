//! The experiments: what each asks, what it runs, and what we expect of it.

mod case;
mod designs;
mod pressure;
pub mod race;
mod sizing;

use std::time::Duration;

use crate::machine::Pinning;
use crate::report::{Group, Metric, Report, number};
pub use case::{Case, Folder, Subject, Traffic};

const KIB: usize = 1024;
const MIB: usize = 1024 * KIB;

#[derive(Clone)]
pub struct Experiment {
    pub name: &'static str,
    pub question: &'static str,
    pub cases: Vec<Case>,
    pub pinning: Pinning,
    pub rounds: u32,
    pub round: Duration,
    pub needs_mysql: bool,
    /// The columns that explain the headline figure. The book shows only these.
    pub causes: &'static [Metric],
    pub expected: &'static str,
    /// For an experiment that has more to say than who did best and worst.
    pub verdict: Option<fn(&Report) -> String>,
    pub caveat: &'static str,
}

pub fn all() -> Vec<Experiment> {
    [designs::all(), pressure::all(), sizing::all(), vec![race::experiment()]].concat()
}

pub fn find(name: &str) -> anyhow::Result<Experiment> {
    let found = all().into_iter().find(|experiment| experiment.name == name);
    found.ok_or_else(|| {
        anyhow::anyhow!("there is no experiment called {name:?}; `cargo lab list` names them all")
    })
}

impl Experiment {
    /// What most experiments have in common.
    pub fn usual() -> Self {
        Self {
            name: "",
            question: "",
            cases: Vec::new(),
            pinning: Pinning::Apart(2),
            rounds: 3,
            round: Duration::from_millis(700),
            needs_mysql: false,
            causes: &[Metric::P99, Metric::CpuPerRequest, Metric::SwitchesPerRequest],
            expected: "",
            verdict: None,
            caveat: "",
        }
    }

    pub fn command(&self) -> String {
        if self.name == "race" {
            "cargo lab race".to_owned()
        } else {
            format!("cargo lab run {}", self.name)
        }
    }

    /// The columns for the terminal.
    pub fn columns(&self) -> Vec<Metric> {
        use Metric::*;
        let mut columns = [
            &[Rate, P50, P99, P999, CpuPerRequest, SwitchesPerRequest, Threads, Memory, QueueWait],
            self.causes,
        ]
        .concat();
        columns.sort();
        columns.dedup();
        columns
    }

    /// The expectation is about the experiment's own servers, and says so if others ran.
    pub fn conclude(&self, report: &Report, ran_its_own: bool) -> String {
        let whose = if ran_its_own { "" } else { " of the usual servers" };
        format!(
            "Expected{whose}: {}\nSeen: {}\nWhy they may differ: {}",
            self.expected,
            self.verdict.unwrap_or(best_and_worst)(report),
            self.caveat
        )
    }
}

fn best_and_worst(report: &Report) -> String {
    let describe = |group: &Group| {
        let (ranking, metric) = (group.ranking(), group.headline);
        let figure = |value| format!("{} {}", metric.format(value), metric.heading());
        let outcome = match ranking[..] {
            [] => "nothing succeeded".to_owned(),
            [(only, value)] => format!("{} had {}", only.server, figure(value)),
            [(best, _), .., (worst, _)] if best.overlaps(worst, metric) => {
                "a tie, within the spread of the rounds".to_owned()
            }
            [(best, top), .., (worst, bottom)] => {
                let gap = Some(top.max(bottom) / top.min(bottom)).filter(|gap| *gap < 10_000.0);
                let gap = gap.map_or(String::new(), |gap| format!(", a factor of {}", number(gap)));
                format!(
                    "{} did best ({}) and {} worst ({}){gap}",
                    best.server,
                    figure(top),
                    worst.server,
                    metric.format(bottom)
                )
            }
        };
        format!("{}: {outcome}.", group.work)
    };
    report.groups.iter().map(describe).collect::<Vec<_>>().join(" ")
}
