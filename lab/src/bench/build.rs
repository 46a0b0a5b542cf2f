//! Building what is to be measured, in release mode.

use std::path::{Path, PathBuf};
use std::process::Command;

pub use stepwise_workspace::scratch;
use stepwise_workspace::{artifacts, cargo, executable, keep};

pub fn step(name: &str) -> anyhow::Result<PathBuf> {
    // The steps before step 5 have no database, and SQLite is the longest part of a build.
    let without_sqlite = (name < "step5").then_some("--no-default-features");
    executable(&artifacts(release(".", name).args(without_sqlite))?, name)
}

pub fn step_with_mysql(name: &str) -> anyhow::Result<PathBuf> {
    let built = artifacts(release(".", name).args(["--features", "mysql"]))?;
    let place = scratch("mysql")?.join(name);
    keep(&executable(&built, name)?, &place)?;
    Ok(place)
}

pub fn peer(name: &str) -> anyhow::Result<PathBuf> {
    let built = artifacts(release("lab/peers", name).arg("--target-dir").arg(scratch("peers")?))?;
    executable(&built, name)
}

pub(super) fn release(package: impl AsRef<Path>, name: &str) -> Command {
    let mut build = cargo("build", package);
    build.args(["--release", "--bin", name]);
    build
}
