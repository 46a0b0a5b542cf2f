//! An exercise's `key.md`: its hints, its solution, and other answers, right and wrong.
//!
//! Answers are written as `diff` blocks. The solution's apply to the starter, and all others to
//! the solution, so each shows only what it changes.

use anyhow::{Context, Result, bail, ensure};

#[derive(Default)]
pub struct Key {
    pub hints: Vec<String>,
    pub solution: String,
    /// What to take away once the exercise is solved.
    pub lesson: String,
    pub also_right: Vec<Answer>,
    pub wrong: Vec<Answer>,
    /// The names of the solution's mutants that are right answers too.
    pub harmless: Vec<String>,
}

pub struct Answer {
    pub description: String,
    pub source: String,
}

impl Key {
    pub fn parse(markdown: &str, starter: &str) -> Result<Self> {
        let mut key = Key::default();
        for section in markdown.split("\n## ").skip(1) {
            let (heading, body) = section.split_once('\n').context("an empty section")?;
            let prose = body.split("```diff").next().unwrap_or(body).trim();
            let (kind, description) = heading.split_once(": ").unwrap_or((heading, ""));
            let answer = |base: &str| -> Result<Answer> {
                Ok(Answer {
                    description: description.to_owned(),
                    source: patch(base, body).with_context(|| format!("under \"{heading}\""))?,
                })
            };
            match kind {
                _ if kind.starts_with("Hint") => key.hints.push(prose.to_owned()),
                "Solution" => {
                    key.solution = answer(starter)?.source;
                    key.lesson = prose.to_owned();
                }
                "Also right" => key.also_right.push(answer(&key.solution)?),
                "Wrong" => key.wrong.push(answer(&key.solution)?),
                "Harmless" if !description.is_empty() => {
                    let names = body.lines().filter_map(|line| line.strip_prefix("- "));
                    key.harmless.extend(names.map(str::to_owned));
                }
                _ => bail!("unknown section \"{heading}\""),
            }
        }
        ensure!(!key.solution.is_empty(), "no solution");
        ensure!(key.hints.len() >= 2, "fewer than two hints");
        ensure!(key.wrong.len() >= 2, "fewer than two wrong answers");
        Ok(key)
    }
}

/// Applies each `diff` block of `markdown` in turn. Its old lines must occur exactly once.
fn patch(source: &str, markdown: &str) -> Result<String> {
    // The leading newline lets a match be anchored at the start of any line.
    let mut patched = format!("\n{source}");
    for block in markdown.split("```diff\n").skip(1) {
        let (diff, _) = block.split_once("```").context("an unclosed block")?;
        let (old, new) = (side(diff, '+'), side(diff, '-'));
        let places = patched.matches(&old).count();
        ensure!(places == 1, "these lines occur {places} times:{old}");
        patched = patched.replace(&old, &new);
    }
    patched.remove(0);
    ensure!(patched != source, "nothing changes");
    Ok(patched)
}

/// One side of a diff: its lines without those marked `other`.
fn side(diff: &str, other: char) -> String {
    let kept = diff.lines().filter(|line| !line.starts_with(other));
    kept.fold("\n".to_owned(), |text, line| text + line.get(1..).unwrap_or_default() + "\n")
}

#[cfg(test)]
mod tests {
    use super::patch;

    #[test]
    fn a_block_replaces_whole_lines() {
        let patched = patch("a\nab\n\nb\n", "```diff\n\n-b\n+c\n```");
        assert_eq!(patched.unwrap(), "a\nab\n\nc\n");
    }

    #[test]
    fn a_block_must_match_in_exactly_one_place() {
        assert!(patch("a\nb\na\n", "```diff\n-a\n+c\n```").is_err());
        assert!(patch("b\n", "```diff\n-a\n+c\n```").is_err());
    }
}
