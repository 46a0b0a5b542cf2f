//! Lists the small mechanical changes that can be made to a solution.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use stepwise_workspace::scratch;
use tempfile::TempDir;

/// cargo-mutants changes operators, match arms and whole functions. It leaves calls and keywords
/// alone, and those are where a server's mistakes are.
const SWAPS: [(&str, &str); 16] = [
    ("while ", "if "),
    ("continue", "break"),
    ("break", "continue"),
    ("true", "false"),
    ("false", "true"),
    (".notify_all(", ".notify_one("),
    (".pop_front(", ".pop_back("),
    (".push_back(", ".push_front("),
    (".min(", ".max("),
    (".max(", ".min("),
    (".saturating_sub(", ".wrapping_sub("),
    (".write_all(", ".write("),
    (".read_exact(", ".read("),
    ("..=", ".."),
    (".rev()", ""),
    ("?;", ".ok();"),
];

pub struct Mutant {
    /// It quotes the line and does not number it, so that it outlasts edits elsewhere.
    pub name: String,
    pub source: String,
}

/// Some of these will not compile.
pub fn mutants_of(solution: &str) -> Result<Vec<Mutant>> {
    let mut mutants = from_cargo_mutants(solution)?;
    let mut start = 0;
    for line in solution.split_inclusive('\n') {
        let (before, after) = (&solution[..start], &solution[start + line.len()..]);
        mutants.extend(changes_to(line).into_iter().map(|(change, changed)| Mutant {
            name: format!("{change} at `{}`", line.trim()),
            source: format!("{before}{changed}{after}"),
        }));
        start += line.len();
    }
    Ok(mutants)
}

/// What each change is called, and the line after it. Solutions are formatted by rustfmt.
fn changes_to(line: &str) -> Vec<(String, String)> {
    let code = line.trim();
    if code.starts_with("//") || !line.starts_with(' ') {
        return Vec::new();
    }
    let mut changes = Vec::new();
    if code.ends_with(';')
        && !["let ", "fn ", "type ", "}", ")"].iter().any(|s| code.starts_with(s))
    {
        changes.push(("delete the statement".to_owned(), "\n".to_owned()));
    }
    for (old, new) in SWAPS {
        for (start, _) in line.match_indices(old) {
            let changed = format!("{}{new}{}", &line[..start], &line[start + old.len()..]);
            changes.push((format!("replace {} with {}", old.trim(), new.trim()), changed));
        }
    }
    changes
}

fn from_cargo_mutants(solution: &str) -> Result<Vec<Mutant>> {
    let folder = TempDir::new_in(scratch("exercise")?)?;
    let path = folder.path().join("solution.rs");
    fs::write(&path, solution)?;
    let mut list = Command::new("cargo");
    list.args(["mutants", "--list", "--json", "--Zmutate-file"]).arg(&path);
    let output = list.output().context("run cargo")?;
    ensure!(
        output.status.success(),
        "cargo-mutants failed; `cargo install --locked cargo-mutants@27.1.0` installs it\n{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let listed: Vec<Value> = serde_json::from_slice(&output.stdout)?;
    let mutants = listed.iter().map(|listed| apply(listed, solution));
    mutants.collect::<Option<_>>().context("cargo-mutants listed a mutant in an unknown form")
}

fn apply(listed: &Value, solution: &str) -> Option<Mutant> {
    // Lines and columns count from 1, and columns count characters.
    let locate = |end: &str| {
        let index = |part: &str| Some(listed["span"][end][part].as_u64()? as usize - 1);
        let mut lines = solution.split_inclusive('\n');
        let start: usize = lines.by_ref().take(index("line")?).map(str::len).sum();
        let line = lines.next()?;
        Some((start + line.char_indices().nth(index("column")?)?.0, line.trim()))
    };
    let ((start, line), (end, _)) = (locate("start")?, locate("end")?);
    let (_, change) = listed["name"].as_str()?.split_once(": ")?;
    let replacement = listed["replacement"].as_str()?;
    Some(Mutant {
        name: if listed["genre"] == "FnValue" {
            change.to_owned()
        } else {
            format!("{change} at `{line}`")
        },
        source: format!("{}{replacement}{}", &solution[..start], &solution[end..]),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_listed_mutant_replaces_just_its_span() {
        let listed = json!({
            "name": "a.rs:2:9: replace < with > in f",
            "replacement": ">",
            "span": {"start": {"line": 2, "column": 9}, "end": {"line": 2, "column": 10}},
        });
        let mutant = apply(&listed, "fn f() {\n    'é' < x\n}\n").unwrap();
        assert_eq!(mutant.source, "fn f() {\n    'é' > x\n}\n");
        assert_eq!(mutant.name, "replace < with > in f at `'é' < x`");
    }

    #[test]
    fn a_call_is_deleted_and_swapped_but_a_comment_is_not() {
        let changed = Vec::from_iter(changes_to("  a.notify_all();\n").into_iter().map(|c| c.1));
        assert_eq!(changed, ["\n", "  a.notify_one();\n"]);
        assert!(changes_to("  // a.notify_all();\n").is_empty());
    }
}
