//! Judges files that lie anywhere, and records nothing.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};

use crate::batch::{Candidate, judge_all};
use crate::catalogue::{self, Exercise};
use crate::show;

/// Each file is named `NAME.rs` or `NAME--anything.rs`. Returns whether all of them pass.
pub fn judge(catalogue: &[Exercise], files: &[PathBuf], time_limit: Duration) -> Result<bool> {
    let mut candidates = Vec::new();
    for file in files {
        let stem = file.file_stem().unwrap_or_default().to_string_lossy();
        let name = stem.split_once("--").map_or(&*stem, |(name, _)| name);
        let source =
            fs::read_to_string(file).with_context(|| format!("read {}", file.display()))?;
        candidates.push(Candidate { exercise: catalogue::find(catalogue, name)?, source });
    }
    let mut passed = 0;
    for (file, verdicts) in files.iter().zip(judge_all(&candidates, 1, time_limit)?) {
        let verdict = &verdicts[0];
        println!("{:16} {}", verdict.outcome.word(), file.display());
        if verdict.outcome.is_pass() {
            passed += 1;
        } else {
            println!("{}\n", show::explanation(verdict));
        }
    }
    println!("{passed} of {} passed", files.len());
    Ok(passed == files.len())
}
