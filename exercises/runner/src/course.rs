//! What a learner can do with the exercises. The commands and the watcher both come here.

use std::time::Duration;

use anyhow::{Context, Result};
use serde_json::json;

use crate::answers::Answers;
use crate::catalogue::{self, Exercise};
use crate::judge::{self, Verdict};
use crate::progress::{Event, Status};
use crate::show;

pub struct Course {
    pub catalogue: Vec<Exercise>,
    pub answers: Answers,
    pub core_only: bool,
    pub time_limit: Duration,
}

impl Course {
    /// The exercises on the learner's path, in order.
    pub fn exercises(&self) -> Vec<&Exercise> {
        let on_path = |exercise: &&Exercise| exercise.core || !self.core_only;
        self.catalogue.iter().filter(on_path).collect()
    }

    /// The first exercise that is neither passed nor skipped, looking on from `start` and then
    /// from the beginning.
    pub fn next_open(&self, start: Option<&Exercise>) -> Result<Option<&Exercise>> {
        let progress = self.answers.progress()?;
        let before_start = |other: &&Exercise| start.is_some_and(|start| start.name != other.name);
        let onwards = self.catalogue.iter().skip_while(before_start);
        Ok(onwards
            .chain(&self.catalogue)
            .filter(|exercise| exercise.core || !self.core_only)
            .find(|exercise| progress.of(&exercise.name).status == Status::Open))
    }

    pub fn named_or_current(&self, name: Option<&str>) -> Result<&Exercise> {
        match name {
            Some(name) => catalogue::find(&self.catalogue, name),
            None => self.next_open(None)?.context("no exercise is open; name one"),
        }
    }

    pub fn check(&self, exercise: &Exercise) -> Result<Verdict> {
        let answer = self.answers.begin(exercise)?;
        let verdict = judge::check(exercise, &answer, self.time_limit)?;
        let passed = verdict.outcome.is_pass();
        let event = if passed { Event::Passed } else { Event::Failed };
        self.answers.record(event, exercise)?;
        Ok(verdict)
    }

    /// Checks those of `exercises` that have been begun, and says whether all of them pass.
    pub fn mark(&self, exercises: &[&Exercise], as_json: bool) -> Result<bool> {
        let (mut rows, mut passed) = (Vec::new(), 0);
        for exercise in exercises {
            let begun = self.answers.path(exercise).exists();
            let verdict = begun.then(|| self.check(exercise)).transpose()?;
            let (outcome, scene) = verdict.map(|verdict| (verdict.outcome, verdict.rows)).unzip();
            let result = outcome.as_ref().map_or("not-begun", |outcome| outcome.word());
            passed += usize::from(outcome.as_ref().is_some_and(|outcome| outcome.is_pass()));
            if !as_json {
                println!("{:7} {:20} {result}", exercise.step, exercise.name);
            }
            rows.push(json!({
                "name": exercise.name,
                "step": exercise.step,
                "core": exercise.core,
                "result": result,
                "explanation": outcome.map(|outcome| outcome.explanation()),
                "scene": scene,
                "hints_seen": self.answers.progress()?.of(&exercise.name).hints_seen,
            }));
        }
        let total = exercises.len();
        if as_json {
            let report = json!({"version": 1, "passed": passed, "total": total, "exercises": rows});
            println!("{report:#}");
        } else {
            println!("\n{passed} of {total} passed");
        }
        Ok(passed == total)
    }

    /// Shows the hints seen so far, and one more.
    pub fn hint(&self, exercise: &Exercise) -> Result<()> {
        let hints = exercise.hints()?;
        let seen = self.answers.progress()?.of(&exercise.name).hints_seen;
        for (number, hint) in (1..).zip(&hints).take(seen + 1) {
            println!("Hint {number} of {}\n{}\n", hints.len(), show::prose(hint));
        }
        if seen < hints.len() {
            return self.answers.record(Event::Hinted, exercise);
        }
        match exercise.has_key() {
            true => {
                println!("That is all. `cargo exercise solution {}` shows ours.", exercise.name)
            }
            false => println!("That is all."),
        }
        Ok(())
    }

    pub fn reset(&self, exercise: &Exercise) -> Result<()> {
        if let Some(kept) = self.answers.reset(exercise)? {
            println!("Your answer is kept as {}", show::path(&kept));
        }
        println!("{} is the starter again.", show::path(&self.answers.path(exercise)));
        Ok(())
    }
}
