//! From a name on the command line to something that can be started.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use stepwise_suite::{Program, Running};

use super::build;
use super::levers::LEVERS;
use super::packaged::{Packaged, SETUPS};
use super::supplies::Supplies;
use crate::experiments::Case;
use crate::machine::try_io_uring;

/// The programs in `lab/peers`.
const RUST_PEERS: [&str; 5] = ["hyper", "may_minihttp", "axum", "bare", "borrow"];

/// Whether `server`, as a row names it, is somebody else's design.
pub fn is_peer(server: &str) -> bool {
    let program = server.split(' ').next().unwrap_or_default();
    RUST_PEERS.contains(&program) || SETUPS.iter().any(|setup| setup.name == program)
}

fn is_step(name: &str) -> bool {
    matches!(name.as_bytes(), [b's', b't', b'e', b'p', b'0'..=b'8'])
}

pub enum Contender {
    /// A step, or any program that takes `--port 0` and prints its URL.
    Announcing(Program),
    Packaged(Packaged),
}

/// Builds each program when it is first asked for.
pub struct Catalogue {
    with_mysql: bool,
    built: BTreeMap<String, PathBuf>,
}

impl Catalogue {
    pub fn new(with_mysql: bool) -> Self {
        Self { with_mysql, built: BTreeMap::new() }
    }

    /// `command` is a step, a Rust peer or the path of an executable, and then any flags.
    pub fn program(&mut self, command: &str) -> anyhow::Result<Program> {
        let (path, flags) = self.resolve(command)?;
        Ok(Program::new(path).with(flags))
    }

    /// The executable that `command` names, and its flags.
    pub fn resolve(&mut self, command: &str) -> anyhow::Result<(PathBuf, Vec<OsString>)> {
        if let Some(lever) = LEVERS.iter().find(|lever| lever.name == command) {
            return Ok((self.build_once(command, |_| lever.build())?, Vec::new()));
        }
        if Path::new(command).is_file() && command.contains('/') {
            return Ok((fs::canonicalize(command)?, Vec::new()));
        }
        // A path may have spaces in it, and then its flags begin at the first " --".
        let command = command.trim_start();
        let file =
            command.split(" --").next().filter(|it| it.contains('/') && Path::new(it).is_file());
        let name = file.or(command.split_whitespace().next()).unwrap_or_default();
        let mut words = command[name.len()..].split_whitespace();
        let path = if name.contains('/') {
            fs::canonicalize(name).with_context(|| format!("cannot find {name}"))?
        } else if RUST_PEERS.contains(&name) {
            self.build_once(name, build::peer)?
        } else if is_step(name) && self.with_mysql {
            self.build_once(name, build::step_with_mysql)?
        } else if is_step(name) {
            self.build_steps([name])?;
            self.built[name].clone()
        } else {
            bail!(
                "there is no server called {name:?}. Give step0 to step8, in quotes if it has flags, or a path"
            );
        };
        // The server will run in a folder of its own, but `--root` was typed in this one.
        let mut flags = Vec::new();
        while let Some(word) = words.next() {
            let next = || (word == "--root").then(|| words.next()).flatten();
            match word.strip_prefix("--root=").or_else(next) {
                Some(root) => flags.extend(["--root".into(), std::path::absolute(root)?.into()]),
                None => flags.push(word.into()),
            }
        }
        Ok((path, flags))
    }

    /// Builds the steps among `commands` together, which is quicker than one by one.
    pub fn build_steps<'a>(
        &mut self,
        commands: impl IntoIterator<Item = &'a str>,
    ) -> anyhow::Result<()> {
        let names = commands.into_iter().filter_map(|command| command.split_whitespace().next());
        let missing =
            |name: &&str| is_step(name) && !self.with_mysql && !self.built.contains_key(*name);
        let built = build::steps(&names.filter(missing).collect())?;
        self.built.extend(built.into_iter().map(|(name, path)| (name.to_owned(), path)));
        Ok(())
    }

    fn build_once(
        &mut self,
        name: &str,
        build: impl FnOnce(&str) -> anyhow::Result<PathBuf>,
    ) -> anyhow::Result<PathBuf> {
        if !self.built.contains_key(name) {
            self.built.insert(name.to_owned(), build(name)?);
        }
        Ok(self.built[name].clone())
    }

    /// `None`, and a note, if this machine cannot run it.
    pub fn find(
        &mut self,
        command: &str,
        notes: &mut Vec<String>,
    ) -> anyhow::Result<Option<Contender>> {
        let mut note = |text: String| notes.extend((!notes.contains(&text)).then_some(text));
        if let Some(setup) = SETUPS.iter().find(|setup| setup.name == command) {
            let (server, account) = Packaged::find(setup)?;
            note(account);
            return Ok(server.map(Contender::Packaged));
        }
        let lever = LEVERS.iter().find(|lever| lever.name == command);
        if lever.map_or(command, |lever| lever.step).starts_with("step7")
            && let Err(error) = try_io_uring()
        {
            note(format!("Skipped step7, as io_uring cannot be used here: {error}."));
            return Ok(None);
        }
        Ok(Some(Contender::Announcing(self.program(command)?)))
    }
}

impl Contender {
    pub(super) fn start(&self, case: &Case, supplies: &Supplies) -> anyhow::Result<Running> {
        match self {
            Self::Announcing(program) => {
                let mut program = program.clone();
                if program.has(stepwise_suite::Feature::Files) && !program.is_given("--root") {
                    program = program.with_demo().with_value("--root", supplies.root(case));
                }
                program = program
                    .with(case.varied.split_whitespace())
                    .with_default("--db", &supplies.database);
                let program = case
                    .flags
                    .iter()
                    .fold(program, |program, (flag, value)| program.with_default(flag, value));
                Ok(program.start()?)
            }
            Self::Packaged(server) => server.start(case, supplies),
        }
    }
}
