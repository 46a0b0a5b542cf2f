//! What the checks found, as text while they run or as JSON at the end.

use anyhow::ensure;
use serde::{Deserialize, Serialize};
use stepwise_suite::Outcome;

use super::Flags;
use crate::interrupt;

#[derive(Serialize, Deserialize)]
pub struct Findings {
    version: u32,
    server: String,
    stage: Option<u8>,
    /// No check of the stage failed, and `--only` left none out.
    pub reached: bool,
    pub passed: usize,
    pub failed: usize,
    pub skipped: usize,
    pub checks: Vec<Finding>,
    #[serde(skip)]
    as_json: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Finding {
    pub name: String,
    /// The page that explains it.
    pub page: String,
    #[serde(flatten)]
    pub result: Result,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "result", rename_all = "snake_case")]
pub enum Result {
    Passed,
    Failed { sent: String, got: String, expected: String, seen: Vec<String> },
    Skipped { reason: String },
}

impl Findings {
    pub(super) fn new(flags: &Flags) -> Self {
        Self {
            version: 1,
            server: flags.server.clone(),
            stage: flags.stage,
            reached: flags.stage.is_some() && flags.only.is_none(),
            passed: 0,
            failed: 0,
            skipped: 0,
            checks: Vec::new(),
            as_json: flags.json,
        }
    }

    pub(super) fn say(&self, text: &str) {
        if !self.as_json {
            println!("{text}");
        }
    }

    pub(super) fn add(
        &mut self,
        name: &str,
        chapter: &str,
        outcome: Outcome,
    ) -> anyhow::Result<()> {
        // Ctrl-C reaches the servers too, and what then fails is no fault of theirs.
        interrupt::check()?;
        let (name, page) = (name.replace('_', " "), format!("chapters/{chapter}"));
        let result = match outcome {
            Outcome::Passed => {
                self.passed += 1;
                self.say(&format!("ok     {name}"));
                Result::Passed
            }
            Outcome::Failed(failure) => {
                (self.failed, self.reached) = (self.failed + 1, false);
                let details = textwrap::indent(&format!("{failure}\n    page: {page}"), "    ");
                self.say(&format!("FAILED {name}\n{details}"));
                Result::Failed {
                    sent: failure.sent,
                    got: failure.got,
                    expected: failure.expected,
                    seen: failure.seen,
                }
            }
            Outcome::Skipped(reason) => {
                self.skipped += 1;
                Result::Skipped { reason }
            }
        };
        self.checks.push(Finding { name, page, result });
        Ok(())
    }

    pub(super) fn conclude(&self) -> anyhow::Result<()> {
        let Self { passed, failed, skipped, .. } = *self;
        ensure!(!self.checks.is_empty(), "no check has such a name");
        if self.as_json {
            println!("{}", serde_json::to_string_pretty(self)?);
        }
        self.list_skipped();
        self.say(&format!("\n{passed} passed, {failed} failed, {skipped} skipped"));
        match self.stage {
            Some(number) if self.reached && skipped == 0 => self.say(&format!("Milestone {number} is reached.")),
            Some(number) if self.reached => {
                self.say(&format!("Milestone {number} is reached.\nThat is as far as could be seen: the skipped checks may yet find a fault."))
            }
            Some(number) => ensure!(failed == 0, "milestone {number} is not reached yet"),
            None => ensure!(failed == 0, "the server failed {failed} of the checks"),
        }
        ensure!(passed > 0, "no check could be run");
        Ok(())
    }

    fn list_skipped(&self) {
        let reasons = self.checks.iter().filter_map(|check| match &check.result {
            Result::Skipped { reason } => Some((reason, &check.name)),
            _ => None,
        });
        let mut reasons: Vec<_> = reasons.collect();
        reasons.sort_by_key(|&(reason, _)| reason);
        for alike in reasons.chunk_by(|a, b| a.0 == b.0) {
            self.say(&format!("\nSkipped, because {}:", alike[0].0));
            alike.iter().for_each(|(_, name)| self.say(&format!("    {name}")));
        }
    }
}
