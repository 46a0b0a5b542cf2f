//! Runs rustfmt and Clippy over the solutions and checks, which belong to no Cargo package.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use crate::catalogue::{Exercise, Kind, Runtime, root};
use crate::compile::{Attempt, Libraries, checks_main};
use crate::serve::cargo_on_server;

pub fn lint(exercises: &[&Exercise]) -> Result<()> {
    let scratch = TempDir::new()?;
    let mut rustfmt = Command::new("rustfmt");
    rustfmt.args(["--check", "--edition=2024", "--config-path"]).arg(root());
    let mut solutions = Vec::new();
    for &exercise in exercises {
        let path = scratch.path().join(format!("{}.rs", exercise.name));
        fs::write(&path, exercise.key()?.solution)?;
        rustfmt.args([&path, &exercise.path("starter.rs"), &exercise.path("check.rs")]);
        if exercise.kind == Kind::Work {
            rustfmt.arg(exercise.path("server.rs"));
            let (mut clippy, _lock) = cargo_on_server("clippy", exercise, &path)?;
            let status = clippy.args(["--", "-Dwarnings"]).status()?;
            ensure!(status.success(), "Clippy objects to the server of {}", exercise.name);
        }
        solutions.push(Attempt { exercise, path });
    }
    ensure!(rustfmt.status().context("run rustfmt")?.success(), "rustfmt would change these");

    for runtime in Runtime::ALL {
        let solutions = solutions.iter().filter(|solution| solution.exercise.runtime == runtime);
        clippy(&Libraries::for_checks(runtime)?, &checks_main(solutions))?;
    }
    Ok(())
}

fn clippy(libraries: &Libraries, main: &str) -> Result<()> {
    match libraries.lint(main)? {
        Some(diagnostics) => bail!("Clippy objects:\n{diagnostics}"),
        None => Ok(()),
    }
}
