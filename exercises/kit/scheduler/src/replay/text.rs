//! The words of a row: a quoted line with a remark on it, or else what the thread does.

use super::rows::Row;
use super::{Time, source};
use crate::runtime::{Run, State, ThreadId, Value, Wake, What};

#[derive(Default)]
pub struct Text {
    /// What is quoted, at full length and then shorter and shorter.
    versions: Vec<String>,
    remark: String,
}

pub fn width(text: &str) -> usize {
    text.chars().count()
}

fn truncated(text: &str, room: usize) -> String {
    if width(text) <= room {
        return text.to_owned();
    }
    String::from_iter(text.chars().take(room.saturating_sub(1))).trim_end_matches('…').to_owned()
        + "…"
}

impl Text {
    pub fn of(run: &Run, rows: &[Row], index: usize) -> Self {
        let row = &rows[index];
        if !row.is_shown {
            return Self::default();
        }
        let remark = remarks(run, rows, index).join(", ");
        // In a shared column, each row says whose it is.
        let own = run.threads[row.thread].name;
        let tag = if row.name.is_some_and(|name| name != own) {
            format!("[{}] ", own.number)
        } else {
            String::new()
        };
        let Some(line) = row.line else {
            return Self { versions: vec![tag + &remark], remark: String::new() };
        };
        let full = source::quote(line);
        let plain = source::without_unwraps(&full);
        let versions = [&full, &plain, &source::without_binding(&plain)];
        Self { versions: versions.map(|code| format!("{tag}{line} {code}")).into(), remark }
    }

    fn remark_width(&self) -> usize {
        if self.remark.is_empty() { 0 } else { 4 + width(&self.remark) }
    }

    /// The room in which nothing that matters has to go.
    pub fn width(&self) -> usize {
        self.versions.iter().take(2).next_back().map_or(0, |it| width(it)) + self.remark_width()
    }

    fn version(&self, room: usize) -> Result<&String, String> {
        let fitting = self.versions.iter().find(|version| width(version) <= room);
        fitting.ok_or_else(|| truncated(self.versions.last().map_or("", |it| it), room))
    }

    /// One row, or two if that is allowed and saves cutting the line short.
    pub fn fitted(&self, room: usize, may_wrap: bool) -> Vec<String> {
        let remark = &self.remark;
        let alone = || self.version(room).map_or_else(|cut| cut, String::clone);
        match self.version(room.saturating_sub(self.remark_width()).max(room / 3)) {
            _ if remark.is_empty() => vec![alone()],
            Err(_) if may_wrap => vec![alone(), truncated(&format!("   ↑ {remark}"), room)],
            code => {
                let code = code.map_or_else(|cut| cut, String::clone);
                vec![truncated(&format!("{code}  ← {remark}"), room)]
            }
        }
    }
}

fn remarks(run: &Run, rows: &[Row], index: usize) -> Vec<String> {
    let row = &rows[index];
    let is_own = |other: &&Row| other.thread == row.thread;
    let has_waited = rows[..index].iter().rfind(is_own).is_some_and(Row::waits_for_lock);
    let is_last = !rows[index + 1..].iter().any(|other| is_own(&other))
        && matches!(run.threads[row.thread].state, State::Waiting(_));
    let last_write = row.happenings().rfind(|what| matches!(what, What::Writes(_)));

    let mut remarks = Vec::new();
    let mut started = Vec::new();
    for what in row.happenings() {
        remarks.extend(match *what {
            What::Locks if has_waited => Some("gets the lock".to_owned()),
            What::Unlocks if row.line.is_none() => Some("unlocks".to_owned()),
            What::Reads(_) | What::Writes(_) if last_write.is_some_and(|last| last != what) => None,
            What::Sleeps(None) if is_last => Some("sleeps from here on".to_owned()),
            What::Spawns(id) => {
                started.push(run.threads[id].name);
                None
            }
            _ => remark(run, row.thread, what),
        });
    }
    match started[..] {
        [] => {}
        [one] => remarks.insert(0, format!("starts {one}")),
        _ => remarks.insert(0, format!("starts {} workers", started.len())),
    }
    remarks.dedup();
    remarks
}

fn remark(run: &Run, own: ThreadId, what: &What) -> Option<String> {
    let name = |id: ThreadId| run.threads[id].name;
    let holder = |holder: Option<ThreadId>| match holder {
        None => "a writer is waiting".to_owned(),
        Some(holder) if holder == own => "it has the lock itself".to_owned(),
        Some(holder) => format!("{} has the lock", name(holder)),
    };
    let value = |value: Value| match value {
        Value::Number(number) => number.to_string(),
        Value::Bool(flag) => flag.to_string(),
    };
    Some(match *what {
        What::Outside(ref text) => text.clone(),
        What::Does(ref text) | What::Remark(ref text) => text.to_string(),
        What::Reaches | What::Locks | What::Unlocks | What::Relocks => return None,
        What::Readied | What::Leaves | What::Spawns(_) => return None,
        What::Reads(read) => format!("sees {}", value(read)),
        What::Writes(written) => format!("now {}", value(written)),
        What::WaitsForLock(id) => format!("waits: {}", holder(id)),
        What::FindsLocked(id) => format!("fails: {}", holder(id)),
        What::Sleeps(None) => "sleeps".to_owned(),
        What::Sleeps(Some(time)) => format!("sleeps, up to {}", Time(time)),
        What::Wakes(Wake::Notified) => "wakes".to_owned(),
        What::Wakes(Wake::Spurious) => "wakes for no reason".to_owned(),
        What::Wakes(Wake::TimedOut) => "wakes: its time is up".to_owned(),
        What::Notifies(None, _) => "wakes nobody".to_owned(),
        What::Notifies(Some(id), 1) => format!("wakes {}", name(id)),
        What::Notifies(_, count) => format!("wakes {count} threads"),
        What::Joins(id) => format!("waits for {}", name(id)),
    })
}
