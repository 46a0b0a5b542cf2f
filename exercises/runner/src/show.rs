//! How things look in the terminal.

use std::env;
use std::io::{self, IsTerminal};
use std::path::Path;

use anstream::ColorChoice;
use anyhow::Result;
use cargo_config2::{Color, Config};
pub use stepwise_workspace::as_typed as path;

use crate::catalogue::Exercise;
use crate::judge::{Outcome, Verdict};
use crate::progress::{Progress, Status};

const WIDTH: usize = 80;
const BAR_WIDTH: usize = 40;
const OUTPUT_LINES: usize = 12;

const BOLD: &str = "1";
const RED: &str = "31";
const GREEN: &str = "32";

/// Follows Cargo's `term.color`. Where that leaves it open, `println!` goes by the terminal,
/// `NO_COLOR` and `CLICOLOR_FORCE`.
pub fn choose_colours() -> Result<()> {
    match Config::load()?.term.color {
        Some(Color::Always) => ColorChoice::Always.write_global(),
        Some(Color::Never) => ColorChoice::Never.write_global(),
        _ => {}
    }
    Ok(())
}

fn styled(style: &str, text: &str) -> String {
    format!("\x1b[{style}m{text}\x1b[0m")
}

pub fn clear_screen() {
    if io::stdout().is_terminal() && env::var_os("TERM").is_none_or(|name| name != "dumb") {
        // Not through our `print!`: this is wanted even where colours are not.
        std::print!("\x1b[2J\x1b[H");
    }
}

/// Indents prose and fills its paragraphs to the width.
pub fn prose(text: &str) -> String {
    let layout = textwrap::Options::new(WIDTH)
        .initial_indent("    ")
        .subsequent_indent("    ")
        .break_words(false)
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    let fill = |paragraph: &str| textwrap::fill(&paragraph.replace('\n', " "), &layout);
    let paragraphs: Vec<_> = text.split("\n\n").map(fill).collect();
    paragraphs.join("\n\n")
}

pub fn progress_bar(exercises: &[&Exercise], progress: &Progress) {
    let is_passed = |exercise: &&&Exercise| progress.of(&exercise.name).status == Status::Passed;
    let (passed, all) = (exercises.iter().filter(is_passed).count(), exercises.len());
    let filled = BAR_WIDTH * passed / all;
    let (done, rest) = (styled(GREEN, &"#".repeat(filled)), "-".repeat(BAR_WIDTH - filled));
    println!("[{done}{rest}] {passed} of {all} passed");
}

pub fn list(exercises: &[&Exercise], progress: &Progress) -> Result<()> {
    for step in exercises.chunk_by(|a, b| a.step == b.step) {
        println!("{}", styled(BOLD, &step[0].step));
        for exercise in step {
            let status = match progress.of(&exercise.name).status {
                Status::Open => " ".repeat(7),
                Status::Skipped => "skipped".to_owned(),
                Status::Passed => styled(GREEN, "passed "),
            };
            let (name, core) = (&exercise.name, if exercise.core { '*' } else { ' ' });
            println!("  {status} {core} {name:20} {}", exercise.title()?);
        }
    }
    println!("\n* is the core path, which `cargo exercise --core` follows.");
    progress_bar(exercises, progress);
    Ok(())
}

pub fn heading(exercise: &Exercise, answer: &Path) -> Result<()> {
    let (name, kind) = (styled(BOLD, &exercise.name), exercise.kind.label());
    println!("{name} ({}, {kind})\n{}\n", exercise.step, exercise.title()?);
    println!("The task is in {}\n", path(answer));
    Ok(())
}

pub fn verdict(verdict: &Verdict) {
    for (index, title) in verdict.checks.iter().enumerate() {
        let failed = index + 1 == verdict.checks.len() && !verdict.outcome.is_pass();
        let (style, mark) = if failed { (RED, "✗") } else { (GREEN, "✓") };
        println!("  {} {title}", styled(style, mark));
    }
    match &verdict.outcome {
        Outcome::DoesNotCompile(diagnostics) => {
            println!("{}", diagnostics.trim_end());
            if diagnostics.contains("check.rs") {
                println!("\nAn error in check.rs means that something `pub` in your file changed.");
            }
        }
        _ => println!("\n{}", explanation(verdict)),
    }
    let lines = &verdict.output;
    if !lines.is_empty() {
        println!("\nThe last of what your code printed:");
        for line in &lines[lines.len().saturating_sub(OUTPUT_LINES)..] {
            println!("  | {line:.200}");
        }
    }
}

/// The outcome in words, and under it the rows that led there.
pub fn explanation(verdict: &Verdict) -> String {
    let mut text = prose(&verdict.outcome.explanation());
    if !verdict.rows.is_empty() {
        text.push('\n');
    }
    let layout = textwrap::Options::new(WIDTH).initial_indent("    ").subsequent_indent("        ");
    for row in &verdict.rows {
        text += "\n";
        text += textwrap::fill(row, &layout).trim_end();
    }
    text
}

pub fn passed(exercise: &Exercise) -> Result<()> {
    println!("{}\n", styled(GREEN, &format!("✓ {} passed.", exercise.name)));
    if exercise.has_key() {
        println!("{}\n", prose(&exercise.key()?.lesson));
    }
    Ok(())
}
