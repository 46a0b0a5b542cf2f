//! What has happened in the current check or scene, to be shown if it fails.

use std::sync::Mutex;

const FIRST_ROWS: usize = 6;
const LAST_ROWS: usize = 15;

static NOTES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Adds a row. [`note!`](crate::note!) is the usual way.
pub fn note(row: String) {
    NOTES.lock().unwrap().push(row);
}

/// Adds to the last row: for the result of a call that was noted before it was made.
pub fn note_result(result: String) {
    if let Some(row) = NOTES.lock().unwrap().last_mut() {
        *row += " -> ";
        *row += &result;
    }
}

pub(crate) fn clear() {
    NOTES.lock().unwrap().clear();
}

pub(crate) fn length() -> usize {
    NOTES.lock().unwrap().len()
}

/// The notes, with repeats counted and the middle of a long story left out.
pub(crate) fn rows() -> Vec<String> {
    let notes = NOTES.lock().unwrap();
    let row = |repeats: &[String]| match repeats {
        [note] => note.clone(),
        _ => format!("{}   ({} times)", repeats[0], repeats.len()),
    };
    let mut rows: Vec<String> = notes.chunk_by(|a, b| a == b).map(row).collect();
    if rows.len() > FIRST_ROWS + 1 + LAST_ROWS {
        let middle = FIRST_ROWS..rows.len() - LAST_ROWS;
        let gap = format!("… {} more rows …", middle.len());
        rows.splice(middle, [gap]);
    }
    rows
}
