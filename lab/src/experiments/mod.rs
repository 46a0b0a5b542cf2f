//! The experiments: what each asks, what it runs, and what we expect of it.

mod case;
mod designs;
mod expectation;
mod levers;
mod pressure;
pub mod race;
mod savings;
mod sizing;
mod tasks;

use std::time::Duration;

use crate::machine::Pinning;
use crate::report::{Group, Metric, Report, number};
pub use case::{Case, Folder, Subject, Traffic};
pub use expectation::Expectation;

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
    /// A limit of the method, whichever servers run.
    pub note: Option<&'static str>,
    /// The book's recording must bear these out, for its chapter says the same.
    pub expected: Vec<Expectation>,
    /// For an experiment that has more to say than who did best and worst.
    pub verdict: Option<fn(&Report) -> String>,
}

pub fn all() -> Vec<Experiment> {
    [
        designs::all(),
        savings::all(),
        pressure::all(),
        sizing::all(),
        tasks::all(),
        vec![race::experiment()],
    ]
    .concat()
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
            note: None,
            expected: Vec::new(),
            verdict: None,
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

    /// What was seen, and how it bears on each expectation whose servers ran.
    pub fn conclude(&self, report: &Report) -> String {
        let seen = format!("Seen: {}", self.verdict.unwrap_or(best_and_worst)(report));
        let judged = self.expected.iter().filter_map(|expectation| expectation.judge(report));
        [seen].into_iter().chain(judged).collect::<Vec<_>>().join("\n")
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
