//! A server's process: talking to it, and making sure that it ends.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::net::SocketAddr;
use std::path::Path;
use std::process::{Child, ChildStdout, ExitStatus};
use std::sync::mpsc;
use std::thread;

use nix::sys::signal::{Signal, kill};
use tempfile::TempDir;

use crate::{Client, Failure, PATIENCE, Process, Reply, Verdict, eventually};

pub(crate) const ERRORS: &str = "errors";

/// A server process. Dropping it kills the process.
pub struct Running {
    pub address: SocketAddr,
    child: Child,
    /// Kept open and unread for a server that was told to log to it, which so finds a slow reader.
    output: Option<BufReader<ChildStdout>>,
    folder: TempDir,
}

impl Running {
    /// `folder` is its working folder, and has its standard error in the file [`ERRORS`].
    pub(crate) fn new(mut child: Child, address: SocketAddr, folder: TempDir) -> Self {
        Self { address, output: child.stdout.take().map(BufReader::new), child, folder }
    }

    /// Reads and drops whatever more it prints.
    pub(crate) fn discard_output(&mut self) {
        if let Some(mut output) = self.output.take() {
            thread::spawn(move || io::copy(&mut output, &mut io::sink()));
        }
    }

    /// Empty if the process ends first, or says nothing for too long.
    pub(crate) fn first_line(&mut self) -> String {
        let Some(mut output) = self.output.take() else { return String::new() };
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            let mut line = String::new();
            let _ = output.by_ref().take(4096).read_line(&mut line);
            sender.send((line, Some(output)))
        });
        let line;
        (line, self.output) = receiver.recv_timeout(PATIENCE).unwrap_or_default();
        line
    }

    pub fn process(&self) -> Process {
        Process(self.child.id())
    }

    /// Its working folder.
    pub fn folder(&self) -> &Path {
        self.folder.path()
    }

    /// What it has written to standard error, or the last mebibyte of that.
    pub fn errors(&self) -> String {
        let read = || -> io::Result<_> {
            let (mut file, mut bytes) = (File::open(self.folder().join(ERRORS))?, Vec::new());
            file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(1 << 20)))?;
            file.take(1 << 20).read_to_end(&mut bytes)?;
            Ok(String::from_utf8_lossy(&bytes).into_owned())
        };
        read().unwrap_or_default()
    }

    /// Its end and its first panic, if it has had either.
    pub fn troubles(&mut self) -> Vec<String> {
        // A process closes its sockets and pipes a moment before it can be waited for.
        self.process().settle();
        let end = match self.child.try_wait() {
            Ok(status) => status.map(|status| format!("the server ended ({status})")),
            // A tracer has taken its status.
            Err(_) => Some("the server ended".to_owned()),
        };
        let errors = self.errors();
        let lines: Vec<&str> = errors.lines().filter(|line| !line.trim().is_empty()).collect();
        let panic = lines.iter().position(|line| line.contains("panicked at"));
        let said = match panic {
            Some(at) => &lines[at..lines.len().min(at + 2)],
            None if end.is_some() => &lines[lines.len().saturating_sub(4)..],
            None => &[],
        };
        let said = said.iter().map(|line| {
            let shown: String =
                line.chars().filter(|letter| !letter.is_control()).take(300).collect();
            format!("on standard error: {shown}")
        });
        end.into_iter().chain(said).collect()
    }

    pub fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    pub fn connect(&self) -> Result<Client, Failure> {
        Client::connect(self.address)
    }

    pub fn get(&self, path: &str) -> Result<Reply, Failure> {
        self.connect()?.get(path)
    }

    /// The number at a JSON pointer, such as `/queue/depth`, in `/demo/stats`.
    pub fn counter(&self, pointer: &str) -> Result<u64, Failure> {
        let reply = self.get("/demo/stats")?;
        let stats: serde_json::Value = serde_json::from_slice(&reply.body).unwrap_or_default();
        let number = stats.pointer(pointer).and_then(serde_json::Value::as_u64);
        number.ok_or_else(|| reply.failure(format_args!("JSON with a number at {pointer}")))
    }

    /// Waits until a counter has a value.
    pub fn await_counter(&self, pointer: &str, value: u64) -> Verdict {
        eventually(|| {
            let now = self.counter(pointer)?;
            Failure::unless(
                now == value,
                "GET /demo/stats",
                format_args!("{pointer} is {now}"),
                value,
            )
        })
    }

    pub fn signal(&self, signal: Signal) -> io::Result<()> {
        Ok(kill(self.process().pid(), signal)?)
    }

    pub fn expect_alive(&mut self) -> Verdict {
        match self.child.try_wait()? {
            None => Ok(()),
            Some(status) => Err(Failure::new(
                "no signal",
                format_args!("{status}: {}", self.errors()),
                "it to run on",
            )),
        }
    }

    pub fn wait(&mut self) -> Result<ExitStatus, Failure> {
        eventually(|| {
            self.child
                .try_wait()?
                .ok_or_else(|| Failure::new("a reason to stop", "it ran on", "it to end"))
        })
    }

    /// Waits for an exit with status 0.
    pub fn expect_success(&mut self) -> Verdict {
        let status = self.wait()?;
        Failure::unless(
            status.success(),
            "a signal",
            format_args!("{status}: {}", self.errors()),
            "exit status 0",
        )
    }

    /// Asks the server to stop, and waits until it has.
    pub fn stop(&mut self) -> Verdict {
        self.signal(Signal::SIGTERM)?;
        self.expect_success()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        // Once a child has been waited for, its number may belong to a stranger.
        if let Ok(None) = self.child.try_wait() {
            self.process().signal_all(Signal::SIGKILL);
            let _ = self.child.wait();
        }
    }
}
