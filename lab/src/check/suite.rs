//! The full suite: every check that the server has the features for.

use std::thread;

use anyhow::Context;
use stepwise_suite::{Check, Feature, Fixture, Outcome, Run, checks};

use super::{Findings, Flags, Server};

pub fn run(server: &Server, flags: &Flags, findings: &mut Findings) -> anyhow::Result<()> {
    // A lasting place, so that a server at a URL can be started with it as its root.
    let folder = stepwise_workspace::scratch("check")?;
    let fixture = &Fixture::create(&folder).context("cannot write the files to serve")?;
    let run = |check: &Check| match (server, check.run) {
        (Server::Program(program), _) => match check.needs.iter().find(|&&need| !program.has(need))
        {
            Some(&need) => Outcome::Skipped(lack(need)),
            None => check.run_program(program, fixture).into(),
        },
        (Server::Url(_), Run::WithProgram(_)) => Outcome::Skipped(
            "they start the server themselves: give its path in place of a URL".into(),
        ),
        (Server::Url(url), Run::AtAddress(run)) => {
            let target = flags.target(url, fixture);
            match check.needs.iter().find(|&&need| !target.has(need)) {
                Some(Feature::Files) => Outcome::Skipped(format!(
                    "the server is not serving the suite's files (--root {})",
                    fixture.root.display()
                )),
                Some(&need) => Outcome::Skipped(lack(need)),
                None => run(&target).into(),
            }
        }
    };

    // Those that wait out a deadline wait together.
    let chosen = checks().into_iter().filter(|check| flags.selects(check.name));
    let (slow, quick): (Vec<Check>, Vec<Check>) =
        chosen.partition(|check| check.needs.contains(&Feature::Deadlines));
    quick.iter().try_for_each(|check| findings.add(check.name, check.chapter, run(check)))?;
    if !slow.is_empty() {
        findings.say("       (waiting out the idle timeout)");
    }
    thread::scope(|scope| {
        let threads: Vec<_> =
            slow.iter().map(|check| (check, scope.spawn(|| run(check)))).collect();
        threads.into_iter().try_for_each(|(check, thread)| {
            findings.add(check.name, check.chapter, thread.join().expect("checks do not panic"))
        })
    })
}

fn lack(feature: Feature) -> String {
    match feature {
        Feature::Demo => "the server does not serve /demo/hello".to_owned(),
        Feature::Accounts => "the server does not serve /account/login".to_owned(),
        Feature::Route(path) => format!("the server does not serve {path}"),
        Feature::Files => lack(Feature::Flag("--root")),
        Feature::Deadlines => lack(Feature::Flag("--idle-timeout")),
        Feature::Flag(flag) => format!("the server's --help lists no {flag}"),
    }
}
