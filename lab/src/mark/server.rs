//! Building a student's server, and checking it as far as it goes.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, bail};
use stepwise_suite::{MILESTONES, stage};
use stepwise_workspace::{cargo, parse_artifacts, scratch};

use super::sheet::Marks;
use super::supervise::Supervisor;
use crate::check::{CheckResult, Findings};

pub fn mark(
    project: &Path,
    last_stage: usize,
    supervisor: &Supervisor,
    marks: &mut Marks,
) -> anyhow::Result<()> {
    marks.milestone = Some(0);
    let program = build(project, supervisor, marks).context("the build")?;
    let check = |stage: usize, only: &[&str]| -> anyhow::Result<Findings> {
        let mut lab = Command::new(env::current_exe()?);
        lab.arg("check").arg(&program).args(["--json", "--stage", &stage.to_string()]).args(only);
        let output = supervisor.run(&mut lab).context("the checks")?;
        serde_json::from_slice(&output.stdout)
            .with_context(|| format!("the checks gave no result: {}", output.stderr))
    };
    // A stage keeps the earlier checks, so one run will do: of the last whose flags the server has.
    // That may be past `last_stage`, since the last milestone drops what an earlier one asked for.
    let mut number = MILESTONES;
    while number > 1 && check(number, &["--only", "help lists the flags"])?.failed > 0 {
        number -= 1;
    }
    let findings = check(number, &[])?;

    let mut failed = vec![0; number.min(last_stage)];
    let checks = stage(number).into_iter().flatten().zip(&findings.checks);
    for (check, finding) in checks.filter(|(check, _)| check.milestone <= last_stage) {
        match &finding.result {
            CheckResult::Passed => {}
            CheckResult::Failed { sent, got, expected, seen } => {
                failed[check.milestone - 1] += 1;
                let details =
                    format!("sent: {sent}\ngot: {got}\nexpected: {expected}\n{}", seen.join("\n"));
                marks.write(
                    &format!("Milestone {}: FAILED {}", check.milestone, finding.name),
                    &details,
                );
            }
            CheckResult::Skipped { reason } => {
                marks.note(format!("checks were skipped, because {reason}"))
            }
        }
    }
    // If the first check failed, the others were not run.
    if findings.passed > 0 {
        marks.milestone = Some(failed.iter().take_while(|&&count| count == 0).count());
        marks.failed_checks = failed;
    }
    Ok(())
}

/// All the students share one target folder, so that the crates they share are compiled once.
fn build(project: &Path, supervisor: &Supervisor, marks: &mut Marks) -> anyhow::Result<PathBuf> {
    let mut command = cargo("build", project);
    command.args([
        "--quiet",
        "--bins",
        "--color=never",
        "--message-format=json-render-diagnostics",
    ]);
    command.arg("--target-dir").arg(scratch("marking")?);
    command.envs([("CARGO_PROFILE_DEV_DEBUG", "false"), ("CARGO_INCREMENTAL", "0")]);
    // Unoptimised, one password hash takes most of a second.
    command.args(["--config", "profile.dev.package.argon2.opt-level=3"]);
    let output = supervisor.run(&mut command)?;
    if !output.succeeded {
        let errors = output.stderr.find("error").map_or(&*output.stderr, |at| &output.stderr[at..]);
        marks.write("The server does not build", errors);
        bail!("failed");
    }
    let mut programs = parse_artifacts(&output.stdout)?;
    programs.sort_by_key(|artifact| {
        (!artifact.target.src_path.ends_with("src/main.rs"), artifact.target.name.clone())
    });
    Ok(programs
        .into_iter()
        .find_map(|artifact| artifact.executable)
        .context("made no program")?
        .into())
}
