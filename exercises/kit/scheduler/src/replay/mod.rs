//! Shows a failed run: a column for each thread, and a row for each of the learner's lines.
//!
//! Everything here is read off the run's record. Nothing guesses at a cause.

mod abridge;
mod layout;
mod rows;
mod source;
mod text;
mod waits;

use std::fmt;
use std::time::Duration;

pub use source::answers_line;

use crate::runtime::Run;

pub fn draw(run: &Run) -> Vec<String> {
    let mut rows = rows::of(run);
    let has_idled = abridge::skip_idle_rounds(run, &mut rows);
    abridge::fold(&mut rows);
    let is_thinned = abridge::skip_plain_lines(&mut rows);
    abridge::share_columns(run, &mut rows);
    abridge::cut(run, &mut rows);
    let omission = match (has_idled, is_thinned) {
        (_, true) => Some("some lines not shown"),
        (true, _) => Some("idle looks not shown"),
        _ => None,
    };
    layout::draw(run, &rows, omission)
}

/// How hard the replay is to read: its rows, its columns, and its changes of column.
pub fn cost(run: &Run) -> usize {
    let mut rows = rows::of(run);
    abridge::skip_idle_rounds(run, &mut rows);
    abridge::fold(&mut rows);
    rows.retain(|row| row.is_shown);
    let changes = rows.windows(2).filter(|pair| pair[0].name != pair[1].name).count();
    3 * rows.len() + 4 * rows::columns(&rows).len() + 2 * changes
}

/// What went wrong, and who is then waiting for whom.
pub fn explanation(run: &Run) -> String {
    let sentences = run.failure.iter().cloned().chain(waits::describe(run));
    let text = Vec::from_iter(sentences).join(" ");
    // Sentences often begin with a thread's name.
    let capitalised = |sentence: &str| {
        let (first, rest) = sentence.split_at(sentence.ceil_char_boundary(1));
        first.to_uppercase() + rest
    };
    text.split_inclusive(". ").map(capitalised).collect()
}

/// A length of time, to three figures.
pub struct Time(pub Duration);

impl fmt::Display for Time {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        const UNITS: [(f64, &str); 6] = [
            (86_400.0, "days"),
            (3600.0, "h"),
            (60.0, "min"),
            (1.0, "s"),
            (1e-3, "ms"),
            (1e-6, "µs"),
        ];
        let seconds = self.0.as_secs_f64();
        let fits =
            |&(size, _): &(f64, &str)| seconds >= size * if size > 1.0 { 1.999 } else { 0.999 };
        let plain = if self.0.is_zero() { (1.0, "s") } else { (1e-9, "ns") };
        let (size, unit) = UNITS.into_iter().find(fits).unwrap_or(plain);
        let count = seconds / size;
        let scale = if count < 10.0 {
            100.0
        } else if count < 100.0 {
            10.0
        } else {
            1.0
        };
        write!(out, "{} {unit}", (count * scale).round() / scale)
    }
}
