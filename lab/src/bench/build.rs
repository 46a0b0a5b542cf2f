//! Building what is to be measured, in release mode.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

pub use stepwise_workspace::scratch;
use stepwise_workspace::{artifacts, cargo, executable, keep};

/// Builds these steps, side by side where they can be. Returns each with its executable.
pub fn steps<'a>(names: &BTreeSet<&'a str>) -> anyhow::Result<Vec<(&'a str, PathBuf)>> {
    // The steps before step 5 have no database, and SQLite is the longest part of a build.
    let (early, late): (Vec<_>, Vec<_>) = names.iter().partition(|name| **name < "step5");
    let mut executables = Vec::new();
    for (names, features) in [(early, Some("--no-default-features")), (late, None)] {
        let Some((first, others)) = names.split_first() else { continue };
        let others = others.iter().flat_map(|name: &&str| ["--bin", name]);
        let built = artifacts(release(".", first).args(others).args(features))?;
        for name in names {
            executables.push((name, executable(&built, name)?));
        }
    }
    Ok(executables)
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
