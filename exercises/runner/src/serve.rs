//! Puts a learner's pool to work inside the real server.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail, ensure};
use stepwise_workspace::{artifacts, cargo, executable, keep, scratch};

use crate::catalogue::{Exercise, Kind};
use crate::compile::module;
use crate::course::Course;
use crate::show;

pub fn serve(course: &Course, exercise: &Exercise, flags: &[String]) -> Result<()> {
    hand_over(Command::new(build(course, exercise)?).args(flags))
}

/// Has the lab compare the server with the step that it is modelled on.
pub fn measure(course: &Course, exercise: &Exercise, flags: &[String]) -> Result<()> {
    let server = build(course, exercise)?;
    let experiment = match exercise.step.as_str() {
        "step3" => "hello",
        "step5" => "database",
        step => bail!("the lab has no experiment for {step}"),
    };
    let mut lab = cargo("run", "lab");
    lab.args(["--quiet", "--release", "--", "run", experiment, &exercise.step]);
    lab.arg(&server);
    if experiment == "database" {
        // A learner's pool runs behind a helper thread, so its fair rival does too.
        lab.arg(format!("{} --book-pool", server.display()));
    }
    hand_over(lab.args(flags))
}

/// Replaces this process, so that signals reach the command and its exit status is ours.
#[cfg(unix)]
fn hand_over(command: &mut Command) -> Result<()> {
    let error = std::os::unix::process::CommandExt::exec(command);
    bail!("cannot run {}: {error}", command.get_program().display())
}

#[cfg(not(unix))]
fn hand_over(_: &mut Command) -> Result<()> {
    bail!("the servers need Linux")
}

/// Has Cargo's `subcommand` take on the program made of an answer and its exercise's `server.rs`.
/// No other such program is made until the file that is returned has been closed.
pub fn cargo_on_server(
    subcommand: &str,
    exercise: &Exercise,
    answer: &Path,
) -> Result<(Command, File)> {
    let folder = scratch("exercise")?;
    let lock = File::create(folder.join("server.lock"))?;
    lock.lock()?;
    let (answer, server) =
        (module("answer", answer), module("server", &exercise.path("server.rs")));
    // A learner's unused import is no reason to refuse, but our own solution is linted.
    let lenience = if subcommand == "clippy" { "" } else { "#[allow(warnings, unsafe_code)]" };
    let main = folder.join("server.rs");
    fs::write(&main, format!("{lenience} {answer}\n{server}\npub use server::main;\n"))?;
    let mut cargo = cargo(subcommand, "exercises/server");
    cargo.args(["--quiet", "--features", "answer"]).env("STEPWISE_SERVER_MAIN", main);
    Ok((cargo, lock))
}

fn build(course: &Course, exercise: &Exercise) -> Result<PathBuf> {
    let name = &exercise.name;
    ensure!(
        exercise.kind == Kind::Work,
        "{name} is not part of a server; own_thread_pool and own_connection_pool are"
    );
    // A faulty pool would only hang or drop requests in the server, where nothing says why.
    let verdict = course.check(exercise)?;
    if !verdict.outcome.is_pass() {
        show::verdict(&verdict);
        bail!("{name} has to pass its checks first");
    }
    eprintln!("Building a server around your pool. The first build takes a few minutes.");
    let answer = course.answers.path(exercise);
    let (mut cargo, _lock) = cargo_on_server("build", exercise, &answer)?;
    let built = artifacts(cargo.arg("--release"))?;
    let place = scratch("exercise")?.join(name);
    keep(&executable(&built, "own-server")?, &place)?;
    Ok(place)
}
