//! The milestones of "Build your own". Their contract fixes the sizes of the pools, so these
//! checks can count. Each file holds what one milestone adds.

mod accounts;
mod blocking;
mod database;
mod files;
mod parser;
mod per_core;
mod pool;
mod proactor;
mod reactor;
mod scene;
mod staying_up;
mod subject;

use crate::inside::tracer;
use crate::{Fixture, Outcome, Process, Program, Run, Target, Verdict};
pub use scene::expect_no_spin;
use subject::Subject;

pub const MILESTONES: usize = 10;

type Milestone = (&'static str, fn() -> Vec<StageCheck>);

const PAGES: [Milestone; MILESTONES] = [
    ("track/1-blocking.md", blocking::checks),
    ("track/2-pool.md", pool::checks),
    ("track/3-reactor.md", reactor::checks),
    ("track/4-proactor.md", proactor::checks),
    ("track/5-database.md", database::checks),
    ("track/6-parser.md", parser::checks),
    ("track/7-files.md", files::checks),
    ("track/8-accounts.md", accounts::checks),
    ("track/9-staying-up.md", staying_up::checks),
    ("track/10-per-core.md", per_core::checks),
];

#[derive(Clone, Copy)]
pub struct StageCheck {
    pub name: &'static str,
    /// The milestone that brings it in, and that milestone's page.
    pub milestone: usize,
    pub chapter: &'static str,
    /// The last milestone whose contract still asks for it.
    last: usize,
    /// It has a limit in seconds that a stalled machine could break, so it gets three tries.
    is_timed: bool,
    how: How,
}

/// What a check needs of the server, from the least to the most.
#[derive(Clone, Copy)]
enum How {
    Socket(fn(&Target) -> Verdict),
    /// A known idle timeout, which it waits out.
    Deadline(fn(&Target) -> Verdict),
    Inside(fn(&Target, Process) -> Verdict),
    Traced(fn(&Target, Process) -> Verdict),
    /// It chooses the flags itself.
    Launch(fn(&Subject) -> Verdict),
    TracedLaunch(fn(&Subject) -> Verdict),
    SuiteLaunch(fn(&Program, &Fixture) -> Verdict),
}

/// A check that is named for its function.
macro_rules! own {
    ($how:ident, $function:ident) => {
        super::StageCheck::new(stringify!($function), super::How::$how($function))
    };
}
use own;

/// A check of the full suite.
fn shared(name: &'static str) -> StageCheck {
    let check = super::all().into_iter().find(|check| check.name == name);
    let check = check.unwrap_or_else(|| panic!("the suite has no check called {name}"));
    let how = match check.run {
        Run::AtAddress(run) if check.needs.contains(&crate::Feature::Deadlines) => {
            How::Deadline(run)
        }
        Run::AtAddress(run) => How::Socket(run),
        Run::WithProgram(run) => How::SuiteLaunch(run),
    };
    StageCheck::new(name, how)
}

/// The checks of a milestone, counted from 1: the earlier ones that still apply, then its own.
pub fn stage(number: usize) -> Option<Vec<StageCheck>> {
    let pages = PAGES.get(..number).filter(|pages| !pages.is_empty())?;
    let all = (1..).zip(pages).flat_map(|(milestone, &(chapter, checks))| {
        checks().into_iter().map(move |check| StageCheck { milestone, chapter, ..check })
    });
    Some(all.filter(|check| number <= check.last).collect())
}

impl StageCheck {
    fn new(name: &'static str, how: How) -> Self {
        let is_timed = matches!(how, How::Deadline(_));
        Self { name, milestone: 0, chapter: "", last: MILESTONES, is_timed, how }
    }

    fn until(self, last: usize) -> Self {
        Self { last, ..self }
    }

    fn timed(self) -> Self {
        Self { is_timed: true, ..self }
    }

    /// Runs against fresh processes of `program`, so any number of checks can run at once.
    pub fn run_program(&self, program: &Program, fixture: &Fixture, stage: usize) -> Outcome {
        if matches!(self.how, How::Traced(_) | How::TracedLaunch(_)) && !tracer::is_allowed() {
            return Outcome::Skipped(
                "this machine does not allow ptrace, which follows system calls".into(),
            );
        }
        let subject = Subject { program, fixture, stage };
        self.judge(|| match self.how {
            How::Socket(run) => subject.serve(&[], |target, _| run(target)),
            How::Deadline(run) => subject.serve(&["--idle-timeout", "1"], |target, _| run(target)),
            How::Inside(run) | How::Traced(run) => {
                subject.serve(&[], |target, server| run(target, server.process()))
            }
            How::Launch(run) | How::TracedLaunch(run) => run(&subject),
            How::SuiteLaunch(run) => run(program, fixture),
        })
    }

    /// Runs against a server that is shared with the other checks, and leaves it idle if it passes.
    pub fn run_at(&self, target: &Target, knows_idle_timeout: bool) -> Outcome {
        match self.how {
            How::Deadline(_) if !knows_idle_timeout => Outcome::Skipped(
                "they wait out the server's idle timeout: give it with --idle-timeout".into(),
            ),
            How::Socket(run) | How::Deadline(run) => {
                Self { is_timed: false, ..*self }.judge(|| run(target))
            }
            _ => Outcome::Skipped(
                "they start the server or look inside it: give its path in place of a URL".into(),
            ),
        }
    }

    fn judge(&self, attempt: impl Fn() -> Verdict) -> Outcome {
        let retries = if self.is_timed { 2 } else { 0 };
        let verdict = (0..retries).fold(attempt(), |verdict, _| verdict.or_else(|_| attempt()));
        verdict.into()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn each_stage_adds_checks_and_only_the_last_drops_any() {
        let mut before = BTreeSet::new();
        for number in 1..=MILESTONES {
            let checks = stage(number).unwrap();
            let names: BTreeSet<_> = checks.iter().map(|check| check.name).collect();
            assert_eq!(names.len(), checks.len(), "a name is used twice");
            assert!(!names.is_subset(&before));
            assert_eq!(names.is_superset(&before), number < MILESTONES);
            before = names;
        }
        assert!(stage(0).is_none() && stage(MILESTONES + 1).is_none());
    }
}
