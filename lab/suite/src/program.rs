//! Starting a server as a real process, with the flags that it takes.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;
use std::{io, thread};

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tempfile::TempDir;

use crate::failure::excerpt;
use crate::inside::Wait;
use crate::running::ERRORS;
use crate::{Failure, Feature, Fixture, Running};

/// A server's executable and its flags. It must take `--port 0`, and print its URL first.
#[derive(Clone, Debug)]
pub struct Program {
    path: PathBuf,
    flags: Vec<OsString>,
    /// Shell commands, such as `ulimit`, that run in the process before the server does.
    prelude: String,
    known: Arc<Known>,
}

/// What a program has told us. Every copy of it shares this, so each question is asked once.
#[derive(Debug, Default)]
struct Known {
    help: OnceLock<String>,
    routes: Mutex<BTreeMap<&'static str, bool>>,
}

impl Program {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), flags: Vec::new(), prelude: String::new(), known: Arc::default() }
    }

    pub fn with(&self, flags: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        let mut program = self.clone();
        program.flags.extend(flags.into_iter().map(|flag| flag.as_ref().to_owned()));
        program
    }

    /// Adds `flag` unless the program has it already or does not take it.
    pub fn with_default(&self, flag: &'static str, value: impl AsRef<OsStr>) -> Self {
        if self.is_given(flag) || !self.has(Feature::Flag(flag)) {
            return self.clone();
        }
        self.with([flag.as_ref(), value.as_ref()])
    }

    /// Adds `flag`, in place of any value that it was given before.
    pub fn with_value(&self, flag: &str, value: impl AsRef<OsStr>) -> Self {
        let mut program = self.clone();
        if let Some(at) = program.flags.iter().position(|given| given == flag) {
            program.flags.drain(at..program.flags.len().min(at + 2));
        }
        program.with([flag.as_ref(), value.as_ref()])
    }

    pub fn is_given(&self, flag: &str) -> bool {
        self.flags.iter().any(|given| given.to_string_lossy().split('=').next() == Some(flag))
    }

    pub fn after(&self, shell_commands: &str) -> Self {
        Self { prelude: format!("{}{shell_commands}\n", self.prelude), ..self.clone() }
    }

    /// Serves the demo routes, and the fixture's files if it can serve files.
    pub fn serving(&self, fixture: &Fixture) -> Self {
        self.with_demo().with_default("--root", &fixture.root)
    }

    /// A program that does not take `--demo` always serves those routes.
    pub fn with_demo(&self) -> Self {
        let is_needed = self.has(Feature::Flag("--demo")) && !self.is_given("--demo");
        self.with(is_needed.then_some("--demo"))
    }

    /// Judges a flag by what `--help` lists, and a route by asking a server for it.
    pub fn has(&self, feature: Feature) -> bool {
        match feature {
            Feature::Flag(flag) => self.lists(flag),
            Feature::Files => self.lists("--root"),
            Feature::Deadlines => self.lists("--idle-timeout"),
            Feature::Demo => self.lists("--demo") || self.routes("/demo/hello"),
            Feature::Accounts => self.lists("--db") && self.routes("/account/login"),
            Feature::Route(path) => self.routes(path),
        }
    }

    fn lists(&self, flag: &str) -> bool {
        let help = self.known.help.get_or_init(|| self.help().unwrap_or_default());
        // Elsewhere in a line, a flag may be part of another's description.
        let lists_flags = |line: &&str| line.to_lowercase().starts_with("usage");
        let in_usage =
            help.lines().filter(lists_flags).flat_map(|line| line.split([' ', '[', ']']));
        let leading = help.lines().flat_map(|line| {
            line.split([' ', '\t', ','])
                .filter(|word| !word.is_empty())
                .take_while(|word| word.starts_with('-'))
        });
        in_usage.chain(leading).any(|word| word.split('=').next() == Some(flag))
    }

    /// A program that has no `--help` may well start serving instead, so the wait has an end.
    fn help(&self) -> io::Result<String> {
        let asked = Self::new(&self.path).after("exec >&2").with(["--help"]);
        let mut run = asked.spawn_as_given(([127, 0, 0, 1], 0).into())?;
        let mut wait = Wait::new(Some(run.process()), Duration::from_secs(1));
        while !run.has_ended() && !wait.is_over() {
            thread::sleep(Duration::from_millis(2));
        }
        Ok(run.errors())
    }

    /// A program that cannot be asked gets the benefit of the doubt, so that its checks fail and say why.
    fn routes(&self, path: &'static str) -> bool {
        let ask = || {
            Self { flags: Vec::new(), prelude: String::new(), ..self.clone() }.start()?.get(path)
        };
        let mut routes = self.known.routes.lock().expect("nothing panics with it locked");
        *routes.entry(path).or_insert_with(|| !ask().is_ok_and(|reply| reply.status == 404))
    }

    /// Starts the server in a new, empty folder, and waits until it is listening.
    pub fn start(&self) -> Result<Running, Failure> {
        let mut server = self.spawn()?;
        let line = server.first_line();
        server.address = announced_address(&line).ok_or_else(|| {
            let expected =
                "a first line with the URL that it listens on, such as http://127.0.0.1:40123";
            Failure::new(self, excerpt(line.as_bytes()), expected).seeing(server.troubles())
        })?;
        // A server that prints as it works must not stall, unless that is what is being tried.
        if !self.flags.iter().any(|flag| flag == "-") {
            server.discard_output();
        }
        Ok(server)
    }

    /// Runs a program that ends by itself, and returns what it printed.
    pub fn output(&self) -> Result<String, Failure> {
        let output = Command::new(&self.path).args(&self.flags).output()?;
        Failure::unless(
            output.status.success(),
            self,
            String::from_utf8_lossy(&output.stderr),
            "success",
        )?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Runs a server that should refuse to start, and returns what it said.
    pub fn refusal(&self) -> Result<String, Failure> {
        let mut server = self.spawn()?;
        let line = server.first_line();
        Failure::unless(line.is_empty(), self, line, "it to refuse to start")?;
        let status = server.wait()?;
        Failure::unless(matches!(status.code(), Some(1 | 2)), self, status, "exit status 1 or 2")?;
        Ok(server.errors())
    }

    /// Starts the process and waits for nothing. The caller must fill in the address.
    fn spawn(&self) -> io::Result<Running> {
        let port: &[&str] = if self.is_given("--port") { &[] } else { &["--port", "0"] };
        self.with(port).spawn_as_given(([127, 0, 0, 1], 0).into())
    }

    /// Starts a program that is no step, and that is configured to listen on `address`.
    pub fn spawn_as_given(&self, address: SocketAddr) -> io::Result<Running> {
        let folder = TempDir::new()?;
        let child = Command::new("sh")
            .args(["-ec", &format!("{}exec \"$0\" \"$@\"", self.prelude)])
            .arg(&self.path)
            .args(&self.flags)
            .current_dir(&folder)
            // A test must never reach the reader's own database.
            .env_remove("STEPWISE_DB")
            .env_remove("RUST_BACKTRACE")
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(File::create(folder.path().join(ERRORS))?)
            .spawn()?;
        Ok(Running::new(child, address, folder))
    }
}

/// Only ever an address on this machine, since load will be sent to it.
fn announced_address(line: &str) -> Option<SocketAddr> {
    let rest = line.split_once("http://")?.1.replacen("localhost", "127.0.0.1", 1);
    let rest = rest.replacen("0.0.0.0", "127.0.0.1", 1);
    let word =
        rest.split(|letter: char| !letter.is_ascii_digit() && !".:[]".contains(letter)).next()?;
    let address: SocketAddr = word.trim_end_matches(['.', ':', ']']).parse().ok()?;
    (address.ip().is_loopback() && address.port() != 0).then_some(address)
}

impl std::fmt::Display for Program {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} {}", self.path.display(), self.flags.join(" ".as_ref()).display())
    }
}

/// Lets this process open as many descriptors as it may, and returns that number.
pub fn raise_descriptor_limit() -> io::Result<u64> {
    let (_, ceiling) = getrlimit(Resource::RLIMIT_NOFILE)?;
    setrlimit(Resource::RLIMIT_NOFILE, ceiling, ceiling)?;
    Ok(ceiling)
}

#[cfg(test)]
mod tests {
    use super::announced_address;

    #[test]
    fn a_url_is_found_among_words_and_only_on_this_machine() {
        for line in
            ["http://127.0.0.1:81\r\n", "Up (http://localhost:81/).", "at http://0.0.0.0:81."]
        {
            assert_eq!(announced_address(line), Some(([127, 0, 0, 1], 81).into()), "{line}");
        }
        for line in ["", "127.0.0.1:81", "http://127.0.0.1:0", "http://192.0.2.1:81"] {
            assert_eq!(announced_address(line), None, "{line}");
        }
    }
}
