//! One milestone of "Build your own".

use std::sync::{Mutex, mpsc};
use std::thread;

use anyhow::{Context, ensure};
use stepwise_suite::{Fixture, Outcome, Program, StageCheck, stage};
use tempfile::TempDir;

use super::{Findings, Flags, Server};
use crate::interrupt;

/// The checks mostly wait, so many more run at once than there are cores.
const AT_ONCE: usize = 16;
const FIRST_WITH_FILES: usize = 7;

pub fn run(
    number: usize,
    server: &Server,
    flags: &Flags,
    findings: &mut Findings,
) -> anyhow::Result<()> {
    let mut checks = stage(number).expect("the flag's range");
    checks.retain(|check| flags.selects(check.name));
    let folder = TempDir::new()?;
    let fixture = &match number {
        ..FIRST_WITH_FILES => Fixture { root: folder.path().to_owned() },
        _ => Fixture::create(folder.path()).context("cannot write the files to serve")?,
    };
    let url = match server {
        Server::Program(program) => {
            return run_program(&checks, program, fixture, number, findings);
        }
        Server::Url(url) => url,
    };
    ensure!(
        number < FIRST_WITH_FILES,
        "from milestone {FIRST_WITH_FILES} the checks choose the files to serve: give the program's path in place of a URL"
    );
    let target = flags.target(url, fixture);
    checks.iter().try_for_each(|check| {
        let outcome = match findings.failed {
            0 => check.run_at(&target, flags.idle_timeout.is_some()),
            _ => Outcome::Skipped("the failure may have left this server's workers busy".into()),
        };
        findings.add(check.name, check.chapter, outcome)
    })
}

fn run_program(
    checks: &[StageCheck],
    program: &Program,
    fixture: &Fixture,
    number: usize,
    findings: &mut Findings,
) -> anyhow::Result<()> {
    let run = &|check: &StageCheck| check.run_program(program, fixture, number);
    // The first goes alone. If it is the hello and fails, the rest would only say the same.
    let Some((first, rest)) = checks.split_first() else { return Ok(()) };
    findings.add(first.name, first.chapter, run(first))?;
    if findings.failed > 0 && first.name == "hello_is_answered" {
        let skip = || Outcome::Skipped("they need a server that starts and says hello".into());
        return rest.iter().try_for_each(|check| findings.add(check.name, check.chapter, skip()));
    }

    let (senders, receivers): (Vec<_>, Vec<_>) = rest.iter().map(|_| mpsc::channel()).unzip();
    // Taken from the end, since the longest waits come with the later milestones.
    let queue = &Mutex::new(rest.iter().zip(senders).rev());
    let next = move || queue.lock().expect("nothing panics with it locked").next();
    thread::scope(|scope| {
        for _ in 0..AT_ONCE {
            scope.spawn(move || {
                while let Some((check, outcome)) = next() {
                    if !interrupt::has_happened() {
                        let _ = outcome.send(run(check));
                    }
                }
            });
        }
        rest.iter().zip(receivers).try_for_each(|(check, outcome)| {
            findings.add(check.name, check.chapter, outcome.recv()?)
        })
    })
}
