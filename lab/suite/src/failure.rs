//! How a check says what went wrong.

use std::time::{Duration, Instant};
use std::{fmt, io, thread};

use crate::PATIENCE;

pub type Verdict = Result<(), Failure>;

pub enum Outcome {
    Passed,
    Failed(Failure),
    /// The check was not run, for this reason.
    Skipped(String),
}

impl From<Verdict> for Outcome {
    fn from(verdict: Verdict) -> Self {
        verdict.map_or_else(Self::Failed, |()| Self::Passed)
    }
}

#[derive(Clone)]
pub struct Failure {
    pub sent: String,
    pub got: String,
    pub expected: String,
    /// What the kernel showed of the server meanwhile. Only observations go here, never guesses.
    pub seen: Vec<String>,
}

impl Failure {
    pub fn new(
        sent: impl fmt::Display,
        got: impl fmt::Display,
        expected: impl fmt::Display,
    ) -> Self {
        let (sent, got, expected) = (sent.to_string(), got.to_string(), expected.to_string());
        Self { sent, got, expected, seen: Vec::new() }
    }

    pub fn seeing(mut self, facts: impl IntoIterator<Item = String>) -> Self {
        self.seen.extend(facts);
        self
    }

    pub fn unless(
        holds: bool,
        sent: impl fmt::Display,
        got: impl fmt::Display,
        expected: impl fmt::Display,
    ) -> Verdict {
        if holds { Ok(()) } else { Err(Self::new(sent, got, expected)) }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            formatter,
            "    sent: {}\n     got: {}\nexpected: {}",
            self.sent, self.got, self.expected
        )?;
        self.seen.iter().try_for_each(|fact| write!(formatter, "\n    seen: {fact}"))
    }
}

/// The same as `Display`, so that a test which returns a failure prints it readably.
impl fmt::Debug for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "\n{self}")
    }
}

impl std::error::Error for Failure {}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::new("nothing: the check could not be set up", error, "no error")
    }
}

/// Repeats `attempt` until it succeeds, or returns its last failure.
pub fn eventually<T>(mut attempt: impl FnMut() -> Result<T, Failure>) -> Result<T, Failure> {
    let deadline = Instant::now() + PATIENCE;
    loop {
        match attempt() {
            Err(_) if Instant::now() < deadline => thread::sleep(Duration::from_millis(20)),
            outcome => return outcome,
        }
    }
}

/// The start of `bytes`, made safe to print.
pub fn excerpt(bytes: &[u8]) -> String {
    // A little of what is not text is enough.
    let is_text = bytes.iter().take(300).filter(|byte| **byte < b'\t').count() < 4;
    match bytes.split_at_checked(if is_text { 300 } else { 60 }) {
        Some((start, [_, ..])) => format!("{}… ({} bytes)", start.escape_ascii(), bytes.len()),
        _ if bytes.is_empty() => "nothing".to_owned(),
        _ => bytes.escape_ascii().to_string(),
    }
}
