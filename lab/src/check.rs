//! The behaviour suite, aimed at a reader's server.

use std::thread;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use stepwise_suite::{
    Check, Client, Feature, Fixture, Run, Target, Verdict, checks, raise_descriptor_limit, stage,
};

use crate::bench::{Catalogue, parse_seconds};
use crate::interrupt;
use crate::url::LoopbackUrl;

#[derive(clap::Args)]
pub struct Flags {
    /// A running server's URL; or a step or an executable, which the checks then start themselves
    server: String,
    /// Run only the checks whose name contains this
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// Check a running server against this milestone of "Build your own", from 1 to 5
    #[arg(long, value_name = "N", conflicts_with = "only")]
    stage: Option<usize>,
    /// The running server's idle timeout, which some checks wait out
    #[arg(long, value_name = "SECS", default_value = "15", value_parser = parse_seconds)]
    idle_timeout: Duration,
}

pub fn run(flags: &Flags) -> anyhow::Result<()> {
    raise_descriptor_limit()?;
    let mut chosen = checks();
    chosen.retain(|check| {
        flags.only.as_ref().is_none_or(|text| check.name.contains(&text.replace(' ', "_")))
    });
    ensure!(!chosen.is_empty(), "no check has such a name");
    let folder = stepwise_workspace::scratch("check")?;
    // A stage asks for no file, so none is written for it.
    let fixture = &match flags.stage {
        Some(_) => Fixture { root: folder },
        None => Fixture::create(&folder).context("cannot write the files to serve")?,
    };

    if !flags.server.contains("://") {
        ensure!(flags.stage.is_none(), "--stage needs the URL of a running server");
        let program = Catalogue::new(false).program(&flags.server)?;
        let obstacle = |check: &Check| {
            check.needs.iter().find(|&&need| !program.has(need)).map(|&need| lack(need, fixture))
        };
        return run_all(chosen, obstacle, |check| check.run_program(&program, fixture));
    }
    let url: LoopbackUrl = flags.server.parse().map_err(anyhow::Error::msg)?;
    ensure!(
        Client::connect(url.address).is_ok(),
        "nothing is listening on {}; start the server first",
        url.address
    );
    let target = Target { address: url.address, fixture, idle_timeout: flags.idle_timeout };
    if let Some(number) = flags.stage {
        return run_stage(number, &target);
    }
    let missing: Vec<Feature> = [Feature::Demo, Feature::Files, Feature::Accounts]
        .into_iter()
        .filter(|&need| !target.has(need))
        .collect();
    let obstacle = |check: &Check| match check.run {
        Run::WithProgram(_) => {
            Some("they start the server themselves: give its path in place of a URL".to_owned())
        }
        Run::AtAddress(_) => {
            check.needs.iter().find(|need| missing.contains(need)).map(|&need| lack(need, fixture))
        }
    };
    run_all(chosen, obstacle, |check| match check.run {
        Run::AtAddress(run) => run(&target),
        Run::WithProgram(_) => unreachable!("skipped above"),
    })
}

/// Skips nothing, and stops at the first failure: that may have left the server's workers busy,
/// which would fail later checks for no fault of their own.
fn run_stage(number: usize, target: &Target) -> anyhow::Result<()> {
    for check in stage(number).context("the stages are 1 to 5")? {
        let Run::AtAddress(run) = check.run else { unreachable!("a stage needs only a URL") };
        let verdict = run(target);
        interrupt::check()?;
        let name = check.name.replace('_', " ");
        if let Err(failure) = verdict {
            println!("FAILED {name}\n{}", textwrap::indent(&failure.to_string(), "    "));
            bail!("milestone {number} is not reached yet; see chapters/{}", check.chapter);
        }
        println!("ok     {name}");
    }
    println!("\nMilestone {number} is reached.");
    Ok(())
}

fn lack(feature: Feature, fixture: &Fixture) -> String {
    match feature {
        Feature::Demo => "the server has no /demo routes (--demo)".to_owned(),
        Feature::Files => format!(
            "the server is not serving the suite's files (--root {})",
            fixture.root.display()
        ),
        Feature::Accounts => "the server has no /account routes".to_owned(),
        Feature::Deadlines => "the server takes no --idle-timeout".to_owned(),
        Feature::Flag(flag) => format!("the server takes no {flag}"),
    }
}

/// Runs each check that has no obstacle, and reports on them all.
fn run_all(
    checks: Vec<Check>,
    obstacle: impl Fn(&Check) -> Option<String>,
    run: impl Fn(&Check) -> Verdict + Sync,
) -> anyhow::Result<()> {
    let (mut skipped, mut runnable) = (Vec::new(), Vec::new());
    for check in &checks {
        match obstacle(check) {
            Some(reason) => skipped.push((reason, check.name.replace('_', " "))),
            None => runnable.push(check),
        }
    }
    let mut failed = 0;
    let mut report = |check: &Check, verdict: Verdict| {
        interrupt::check()?;
        println!(
            "{} {}",
            if verdict.is_ok() { "ok    " } else { "FAILED" },
            check.name.replace('_', " ")
        );
        if let Err(failure) = verdict {
            failed += 1;
            println!(
                "{}",
                textwrap::indent(
                    &format!("{failure}\n     see: chapters/{}", check.chapter),
                    "    "
                )
            );
        }
        anyhow::Ok(())
    };
    // Those that wait out a deadline wait together.
    let (slow, quick): (Vec<&Check>, Vec<&Check>) =
        runnable.iter().partition(|check| check.needs.contains(&Feature::Deadlines));
    quick.into_iter().try_for_each(|check| report(check, run(check)))?;
    if !slow.is_empty() {
        println!("       (waiting out the idle timeout)");
    }
    thread::scope(|scope| {
        let threads: Vec<_> =
            slow.into_iter().map(|check| (check, scope.spawn(|| run(check)))).collect();
        threads.into_iter().try_for_each(|(check, thread)| {
            report(check, thread.join().expect("checks do not panic"))
        })
    })?;

    skipped.sort();
    for alike in skipped.chunk_by(|a, b| a.0 == b.0) {
        println!("\nSkipped, because {}:", alike[0].0);
        alike.iter().for_each(|(_, name)| println!("    {name}"));
    }
    println!("\n{} passed, {failed} failed, {} skipped", runnable.len() - failed, skipped.len());
    ensure!(failed == 0, "the server failed {failed} of the checks");
    ensure!(!runnable.is_empty(), "no check could be run");
    Ok(())
}
