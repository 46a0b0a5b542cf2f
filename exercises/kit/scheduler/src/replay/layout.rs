//! Draws rows. Only one thread acts in a row, so its text may run across the columns to its right.

use super::abridge::{MOST_ROWS, height};
use super::rows::{Lane, Row, columns};
use super::text::{Text, width};
use crate::runtime::{Name, Run};

/// The runner indents by four.
const WIDTH: usize = 76;
const NARROWEST_COLUMN: usize = 12;
const WIDEST_COLUMN: usize = 36;

pub fn draw(run: &Run, rows: &[Row], omission: Option<&str>) -> Vec<String> {
    let names = columns(rows);
    if names.is_empty() {
        return Vec::new();
    }
    let column = |name: Option<Name>| names.iter().position(|&other| Some(other) == name);
    let texts = Vec::from_iter((0..rows.len()).map(|index| Text::of(run, rows, index)));
    // Columns are as far apart as the longest rows allow.
    let room = |(row, text): (&Row, &Text)| {
        WIDTH.saturating_sub(2 + text.width()).checked_div(column(row.name)?)
    };
    let widest = WIDEST_COLUMN.min((WIDTH - NARROWEST_COLUMN) / (names.len() - 1).max(1));
    let pitch = rows.iter().zip(&texts).filter_map(room).fold(widest, usize::min);
    let pitch = pitch.max(NARROWEST_COLUMN);

    // Rows near the end matter most, so they are the first to get any spare height.
    let mut spare = MOST_ROWS.saturating_sub(height(rows));
    let fit = |(row, text): (&Row, &Text)| {
        let words = text.fitted(WIDTH - 2 - column(row.name).unwrap_or(0) * pitch, spare > 0);
        spare -= words.len() - 1;
        words
    };
    let fitted = Vec::from_iter(rows.iter().zip(&texts).rev().map(fit));

    let mut lanes = vec![Lane::default(); names.len()];
    let mut drawn = vec![names.iter().map(|name| format!("{name:pitch$}")).collect::<String>()];
    for (row, words) in rows.iter().zip(fitted.iter().rev()) {
        match column(row.name) {
            _ if !row.is_shown => {}
            Some(at) => {
                lanes[at] =
                    Lane { is_present: true, holds_lock: row.holds_lock(), is_asleep: false };
                drawn.extend(words.iter().map(|words| across(&lanes, pitch, at, words)));
            }
            None => drawn.push(rule('─', &words[0])),
        }
        for &(name, lane) in &row.changes {
            column(Some(name)).into_iter().for_each(|at| lanes[at] = lane);
        }
        // Between its rows, a shared column has no one state to show.
        if let Some(at) = column(row.name).filter(|&at| names[at].number == 0) {
            lanes[at] = Lane::default();
        }
        drawn.extend(row.gap.iter().map(|gap| rule('╌', gap)));
    }
    drawn.extend(legend(&drawn, omission));
    drawn.iter().map(|row| row.trim_end().to_owned()).collect()
}

fn stroke(lane: Lane) -> char {
    match (lane.is_present, lane.holds_lock, lane.is_asleep) {
        (false, ..) => ' ',
        (_, false, false) => '│',
        (_, true, false) => '┃',
        (_, false, true) => '┊',
        (_, true, true) => '┋',
    }
}

fn legend(drawn: &[String], omission: Option<&str>) -> Option<String> {
    let strokes = [('┃', "holds a lock"), ('┊', "asleep"), ('┋', "asleep with a lock")];
    let used = strokes.iter().filter(|(stroke, _)| drawn.iter().any(|row| row.contains(*stroke)));
    let mut entries = Vec::from_iter(used.map(|(stroke, meaning)| format!("{stroke} {meaning}")));
    entries.extend(omission.map(str::to_owned));
    (!entries.is_empty()).then(|| format!("{:>WIDTH$}", format!("({})", entries.join("   "))))
}

/// One row: each column's stroke, except where `words` are in the way.
fn across(lanes: &[Lane], pitch: usize, at: usize, words: &str) -> String {
    let mut row = String::new();
    for (column, &lane) in lanes.iter().enumerate() {
        let start = column * pitch;
        if column <= at || width(&row) + 2 <= start {
            row = format!("{row:start$}{}", stroke(lane));
        }
        if column == at {
            row = format!("{row} {words}");
        }
    }
    row
}

fn rule(stroke: char, words: &str) -> String {
    let strokes = |count| stroke.to_string().repeat(count);
    format!("{} {words} {}", strokes(3), strokes(WIDTH.saturating_sub(5 + width(words))))
}
