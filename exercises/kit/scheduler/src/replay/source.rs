//! The text of the learner's file.

use std::cell::{OnceCell, RefCell};
use std::panic::Location;
use std::{fs, ptr};

thread_local! {
    /// A process checks one answer, and an answer is one file.
    static LINES: OnceCell<Vec<String>> = const { OnceCell::new() };
    /// Whether each file that has come up is that one.
    static FILES: RefCell<Vec<(*const str, bool)>> = const { RefCell::new(Vec::new()) };
}

/// Code runs in the answer, in its check, in this crate and in the real `std`.
fn is_answer(file: &str) -> bool {
    let has = |folders: [&str; 2]| {
        let parts = Vec::from_iter(file.split(['/', '\\']));
        parts.windows(3).any(|parts| parts[..2] == folders)
    };
    let is_std = ["core", "alloc", "std"].iter().any(|name| has([name, "src"]));
    !is_std && !has(["scheduler", "src"]) && !file.ends_with("check.rs")
}

/// The line on which the statement at `place` begins, if that is in the learner's file.
pub fn answers_line(place: &Location) -> Option<usize> {
    let file = place.file();
    let known = FILES.with_borrow(|files| files.iter().find(|it| ptr::eq(it.0, file)).copied());
    let (_, is_answer) = known.unwrap_or_else(|| {
        FILES.with_borrow_mut(|files| *files.push_mut((ptr::from_ref(file), is_answer(file))))
    });
    if !is_answer {
        return None;
    }
    LINES.with(|lines| {
        let read = || fs::read_to_string(file).unwrap_or_default();
        let lines = lines.get_or_init(|| read().lines().map(|line| line.trim().into()).collect());
        let line = place.line() as usize;
        let continues = |&line: &usize| lines.get(line - 1).is_some_and(|it| it.starts_with('.'));
        (1..=line).rev().find(|line| !continues(line))
    })
}

/// The statement that begins on `line`, with a chain of calls on one row.
pub fn quote(line: usize) -> String {
    LINES.with(|lines| {
        let mut rest = lines.get().into_iter().flatten().skip(line - 1);
        let statement = rest.next().into_iter().chain(rest.take_while(|it| it.starts_with('.')));
        let text = String::from_iter(statement.filter_map(|line| line.split(" //").next()));
        text.trim_end_matches([';', ',', ' ']).trim_end_matches(" {").to_owned()
    })
}

/// A statement without its handling of poisoned locks and the like.
pub fn without_unwraps(statement: &str) -> String {
    let mut text = statement.replace(".unwrap()", "…");
    while let Some(start) = text.find(".expect(\"")
        && let Some(length) = text[start..].find("\")")
    {
        text.replace_range(start..start + length + 2, "…");
    }
    text
}

/// A statement without the name that its value is given.
pub fn without_binding(statement: &str) -> String {
    let is_plain =
        |it: &str| !it.contains(['.', '*']) && !it.contains("if ") && !it.contains("while ");
    match statement.split_once(" = ") {
        Some((binding, value)) if is_plain(binding) => format!("… = {value}"),
        _ => statement.to_owned(),
    }
}

/// What is being locked on `line`, if that can be told from the text.
pub fn lock_on(line: usize) -> Option<String> {
    let text = quote(line);
    let calls = [".lock()", ".try_lock()", ".read()", ".write()"];
    let ends = Vec::from_iter(calls.iter().flat_map(|call| text.match_indices(call)));
    let [(end, _)] = ends[..] else { return None };
    let name = text[..end].rsplit(|it: char| !it.is_alphanumeric() && !"_.".contains(it)).next()?;
    name.starts_with(char::is_alphabetic).then(|| name.to_owned())
}
