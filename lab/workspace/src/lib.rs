//! How the lab and the exercise runner find the repository and call Cargo.
//!
//! Cargo always runs in the folder where the reader typed the command, so that it finds the same
//! configuration and gives a relative path the same meaning.

use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::sync::{LazyLock, OnceLock};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
pub use cargo_metadata::Artifact;
use cargo_metadata::{Message, MetadataCommand};

/// The top folder of the repository. Outside one, this ends the program with a message.
///
/// It is found at run time, because Cargo does not rebuild a program whose folder was moved or
/// copied: a path that was compiled in would still name the original.
pub fn repository() -> &'static Path {
    static TOP: LazyLock<PathBuf> = LazyLock::new(|| {
        // `cargo run` and `cargo test` set the variable afresh each time.
        let package = env::var_os("CARGO_MANIFEST_DIR").map(PathBuf::from);
        let starts = [package, env::current_dir().ok(), env::current_exe().ok()];
        let mut folders = starts.iter().flatten().flat_map(|start| start.ancestors());
        let Some(top) = folders.find(|top| top.join("exercises/catalogue.txt").is_file()) else {
            eprintln!("error: run this command inside Stepwise's folder");
            process::exit(1)
        };
        top.to_owned()
    });
    &TOP
}

/// Creates the folder `name` in Cargo's target directory, wherever the reader keeps that.
pub fn scratch(name: &str) -> Result<PathBuf> {
    static TARGET: OnceLock<PathBuf> = OnceLock::new();
    let target = match TARGET.get() {
        Some(target) => target,
        None => {
            let manifest = repository().join("Cargo.toml");
            let metadata = MetadataCommand::new().manifest_path(manifest).no_deps().exec()?;
            TARGET.get_or_init(|| metadata.target_directory.into())
        }
    };
    let folder = target.join(name);
    fs::create_dir_all(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
    Ok(folder)
}

/// A path as the reader would type it.
pub fn as_typed(path: &Path) -> String {
    let here = env::current_dir().unwrap_or_default();
    path.strip_prefix(here).unwrap_or(path).display().to_string()
}

/// A Cargo command on the package in `folder`, which may be relative to the repository.
pub fn cargo(subcommand: &str, folder: impl AsRef<Path>) -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    cargo.arg(subcommand).arg("--manifest-path").arg(repository().join(folder).join("Cargo.toml"));
    // A worker that survives a panic is one of the lessons, whatever the reader's profiles say.
    cargo.envs([("CARGO_PROFILE_DEV_PANIC", "unwind"), ("CARGO_PROFILE_RELEASE_PANIC", "unwind")]);
    // `cargo run` describes this program in these. A build script that saw them change would run again.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            cargo.env_remove(&name);
        }
    }
    cargo
}

/// Runs a Cargo command that compiles, and returns all that it built or found fresh.
pub fn artifacts(cargo: &mut Command) -> Result<Vec<Artifact>> {
    cargo.arg("--message-format=json-render-diagnostics").stderr(Stdio::inherit());
    let output = cargo.output().context("cannot run cargo")?;
    ensure!(output.status.success(), "the build failed");
    parse_artifacts(&output.stdout)
}

/// Reads what Cargo printed when it was asked for JSON.
pub fn parse_artifacts(messages: &[u8]) -> Result<Vec<Artifact>> {
    let mut artifacts = Vec::new();
    for message in Message::parse_stream(messages) {
        if let Message::CompilerArtifact(artifact) = message? {
            artifacts.push(artifact);
        }
    }
    Ok(artifacts)
}

/// Where Cargo put the executable called `name`.
pub fn executable(artifacts: &[Artifact], name: &str) -> Result<PathBuf> {
    let mut named = artifacts.iter().filter(|artifact| artifact.target.name == name);
    let path = named.find_map(|artifact| artifact.executable.clone());
    Ok(path.with_context(|| format!("{name} was not built"))?.into())
}

/// Gives an executable a lasting place, since the next build may put another where Cargo left it.
pub fn keep(executable: &Path, place: &Path) -> Result<()> {
    // A file that is being run cannot be written to, but it can be replaced.
    let draft = place.with_added_extension(process::id().to_string());
    fs::copy(executable, &draft)?;
    Ok(fs::rename(draft, place)?)
}
