//! Where a report goes.

use std::fs;
use std::path::PathBuf;

use anyhow::Context;
use clap::Args;

use crate::report::Report;

#[derive(Args)]
pub struct Output {
    /// Print JSON, with every round, in place of the table
    #[arg(long)]
    pub json: bool,
    /// Also write a plot
    #[arg(long, value_name = "FILE.svg")]
    plot: Option<PathBuf>,
}

impl Output {
    pub fn show(&self, report: &Report) -> anyhow::Result<()> {
        println!(
            "{}",
            if self.json { serde_json::to_string_pretty(report)? } else { report.to_string() }
        );
        let Some(path) = &self.plot else { return Ok(()) };
        fs::write(path, report.plot()?).with_context(|| format!("cannot write {}", path.display()))
    }
}
