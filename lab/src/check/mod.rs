//! `cargo lab check`: the behaviour suite, or one milestone, aimed at a reader's server.

mod findings;
mod stage;
mod suite;

use std::path::Path;
use std::time::Duration;

use anyhow::ensure;
use stepwise_suite::{Client, Fixture, MILESTONES, Program, Target, raise_descriptor_limit};

use crate::bench::{Catalogue, parse_seconds};
use crate::descendants::Descendants;
use crate::url::LoopbackUrl;
pub use findings::{Finding, Findings, Result as CheckResult};

const USUAL_IDLE_TIMEOUT: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
pub struct Flags {
    /// An executable or a step, which the checks start themselves; or a running server's URL
    server: String,
    /// Run only the checks whose name contains this
    #[arg(long, value_name = "TEXT")]
    only: Option<String>,
    /// Check this milestone of "Build your own", from 1 to 10
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u8).range(1..=MILESTONES as i64))]
    stage: Option<u8>,
    /// Print every check's result as JSON
    #[arg(long)]
    json: bool,
    /// The idle timeout of the server at a URL, which some checks wait out [default: 15]
    #[arg(long, value_name = "SECS", value_parser = parse_seconds)]
    idle_timeout: Option<Duration>,
}

enum Server {
    Program(Program),
    Url(LoopbackUrl),
}

pub fn run(flags: &Flags) -> anyhow::Result<()> {
    raise_descriptor_limit()?;
    let server = if flags.server.contains("://") {
        let url: LoopbackUrl = flags.server.parse().map_err(anyhow::Error::msg)?;
        let is_listening = Client::connect(url.address).is_ok();
        ensure!(is_listening, "nothing is listening on {}; start the server first", url.address);
        Server::Url(url)
    } else {
        Server::Program(program(&flags.server)?)
    };
    let _descendants = Descendants::adopt()?;
    let mut findings = Findings::new(flags);
    match flags.stage {
        Some(number) => stage::run(number.into(), &server, flags, &mut findings)?,
        None => suite::run(&server, flags, &mut findings)?,
    }
    findings.conclude()
}

/// A step, or a reader's executable however its path is written.
pub fn program(name: &str) -> anyhow::Result<Program> {
    let is_step = name.len() == 5 && name.starts_with("step");
    ensure!(
        is_step || !Path::new(name).is_dir(),
        "{name} is a folder. Build the project, and give its executable, such as {}",
        Path::new(name).join("target/debug/my-server").display()
    );
    if !is_step && Path::new(name).is_file() {
        return Ok(Program::new(Path::new(name).canonicalize()?));
    }
    Catalogue::new(false).program(name)
}

impl Flags {
    fn selects(&self, name: &str) -> bool {
        self.only.as_ref().is_none_or(|text| name.contains(&text.replace(' ', "_")))
    }

    fn target<'a>(&self, url: &LoopbackUrl, fixture: &'a Fixture) -> Target<'a> {
        let idle_timeout = self.idle_timeout.unwrap_or(USUAL_IDLE_TIMEOUT);
        Target { address: url.address, fixture, idle_timeout, process: None }
    }
}
