//! From a name on the command line to something that can be started.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, bail};
use stepwise_suite::{Client, Program, Running, eventually};

use super::build;
use super::levers::LEVERS;
use super::supplies::Supplies;
use crate::experiments::Case;
use crate::machine::{installed, try_io_uring};

/// Servers from the system's packages: the name, its configuration, and the flags before that.
const PACKAGED: [(&str, &str, &[&str]); 3] = [
    ("nginx", include_str!("../../peers/nginx.conf"), &["-p", ".", "-e", "stderr", "-c"]),
    ("h2o", include_str!("../../peers/h2o.conf"), &["-c"]),
    ("lighttpd", include_str!("../../peers/lighttpd.conf"), &["-D", "-f"]),
];
/// The programs in `lab/peers`.
const RUST_PEERS: [&str; 5] = ["hyper", "may_minihttp", "axum", "bare", "borrow"];

pub enum Contender {
    /// A step, or any program that takes `--port 0` and prints its URL.
    Announcing(Program),
    Configured {
        program: Program,
        configuration: &'static str,
    },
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
        } else if let [b's', b't', b'e', b'p', b'0'..=b'7'] = name.as_bytes() {
            let build = if self.with_mysql { build::step_with_mysql } else { build::step };
            self.build_once(name, build)?
        } else {
            bail!(
                "there is no server called {name:?}. Give step0 to step7, in quotes if it has flags, or a path"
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
        if let Some(&(name, configuration, flags)) =
            PACKAGED.iter().find(|(name, ..)| *name == command)
        {
            let Some(path) = installed(name) else {
                note(format!("Skipped {name}, which is not installed."));
                return Ok(None);
            };
            let output = Command::new(&path).arg("-v").output()?;
            let banner =
                String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
            let version = banner
                .split([' ', '/', '\n'])
                .find(|word| word.contains('.'))
                .unwrap_or("of unknown version");
            note(format!("{name} {version}."));
            return Ok(Some(Contender::Configured {
                program: Program::new(path).with(flags),
                configuration,
            }));
        }
        if command.starts_with("step7")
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
                    program = program.with_demo().with_value("--root", supplies.files());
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
            Self::Configured { program, configuration } => {
                let address = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
                let text = configuration.replace("@PORT@", &address.port().to_string());
                let path = supplies.files().with_file_name("peer.conf");
                fs::write(&path, text.replace("@ROOT@", &supplies.files().to_string_lossy()))?;
                let mut server = program.with([path]).spawn_as_given(address)?;
                eventually(|| {
                    Client::connect(address)
                        .map(drop)
                        .or_else(|refusal| server.expect_alive().map_or(Ok(()), |()| Err(refusal)))
                })?;
                server.expect_alive()?;
                Ok(server)
            }
        }
    }
}
