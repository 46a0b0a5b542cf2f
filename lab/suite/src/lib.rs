//! What a server must do, checked from outside.
//!
//! This crate does not depend on the servers, so it can be aimed at any. Most checks need only
//! an address. The rest start the program themselves, to give it flags, limits and signals.

mod checks;
mod client;
mod failure;
mod fixture;
mod inside;
mod process;
mod program;
mod reply;
mod running;

use std::net::SocketAddr;
use std::time::Duration;

pub use checks::accounts::{log_in, member_page, register};
pub use checks::all as checks;
pub use checks::stages::{MILESTONES, StageCheck, expect_no_spin, stage};
pub use client::Client;
pub use failure::{Failure, Outcome, Verdict, eventually};
pub use fixture::Fixture;
pub use process::{Process, ThreadUsage};
pub use program::{Program, raise_descriptor_limit};
pub use reply::Reply;
pub use running::Running;

/// How long a check waits for anything that should happen at once. It is generous because a
/// busy machine must not fail a right server; only a wrong one waits this long.
pub const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Copy)]
pub struct Check {
    pub name: &'static str,
    /// The page of the book that explains it.
    pub chapter: &'static str,
    pub needs: &'static [Feature],
    pub run: Run,
}

#[derive(Clone, Copy)]
pub enum Run {
    AtAddress(fn(&Target) -> Verdict),
    WithProgram(fn(&Program, &Fixture) -> Verdict),
}

/// Something that a check relies on and a server may lack.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Feature {
    /// The routes under `/demo`.
    Demo,
    /// The fixture's root is being served.
    Files,
    /// The routes under `/account`.
    Accounts,
    /// An idle timeout, which the check waits out.
    Deadlines,
    /// A demo route that not every server with the others has.
    Route(&'static str),
    /// The program takes this flag.
    Flag(&'static str),
}

/// A server that is running.
pub struct Target<'a> {
    pub address: SocketAddr,
    pub fixture: &'a Fixture,
    pub idle_timeout: Duration,
    /// Its process, for a check that may watch it, stop it and leave it busy.
    pub process: Option<Process>,
}

impl Check {
    /// Runs this check against a fresh process of `program`.
    pub fn run_program(&self, program: &Program, fixture: &Fixture) -> Verdict {
        match self.run {
            Run::WithProgram(run) => run(program, fixture),
            Run::AtAddress(run) => {
                let seconds = if self.needs.contains(&Feature::Deadlines) { 1 } else { 60 };
                let program =
                    program.serving(fixture).with_default("--idle-timeout", seconds.to_string());
                let mut server = program.start()?;
                run(&Target {
                    address: server.address,
                    fixture,
                    idle_timeout: Duration::from_secs(seconds),
                    process: None,
                })?;
                server.expect_alive()
            }
        }
    }
}

impl Target<'_> {
    pub fn connect(&self) -> Result<Client, Failure> {
        let client = Client::connect(self.address)?;
        Ok(match self.process {
            Some(process) => client.watching(Some(process), inside::ASLEEP_FOR_GOOD),
            None => client,
        })
    }

    /// Sends `request` on a new connection, and reads one reply.
    pub fn ask(&self, request: impl AsRef<[u8]>) -> Result<Reply, Failure> {
        self.connect()?.ask(request)
    }

    pub fn get(&self, path: &str) -> Result<Reply, Failure> {
        self.connect()?.get(path)
    }

    /// Asks the server whether it has `feature`.
    pub fn has(&self, feature: Feature) -> bool {
        let serves = |path| self.get(path).is_ok_and(|reply| reply.status == 200);
        match feature {
            Feature::Demo => serves("/demo/hello"),
            Feature::Files => serves("/hundred.txt"),
            Feature::Accounts => serves("/account/login"),
            Feature::Route(path) => self.get(path).is_ok_and(|reply| reply.status != 404),
            Feature::Deadlines => true,
            Feature::Flag(_) => false,
        }
    }
}

/// An HTTP/1.1 request with no body. `start` is the method and the target.
pub fn request(start: &str, fields: &[&str]) -> String {
    let fields: String = fields.iter().map(|field| format!("{field}\r\n")).collect();
    format!("{start} HTTP/1.1\r\nHost: localhost\r\n{fields}\r\n")
}

/// A POST with its Content-Length.
pub fn post(path: &str, fields: &[&str], body: &[u8]) -> Vec<u8> {
    let length = format!("Content-Length: {}", body.len());
    let head = request(&format!("POST {path}"), &[fields, &[&length]].concat());
    [head.as_bytes(), body].concat()
}
