//! Gathers a run's events into rows: one for each time that a thread comes to a line.

use std::mem::discriminant;

use super::source::answers_line;
use crate::runtime::{CHECK, Event, Name, Run, ThreadId, What};

/// How a thread's column is drawn.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Lane {
    pub is_present: bool,
    pub holds_lock: bool,
    pub is_asleep: bool,
}

pub struct Row<'run> {
    pub thread: ThreadId,
    /// `None` for what no thread does.
    pub name: Option<Name>,
    pub line: Option<usize>,
    events: Vec<&'run Event>,
    /// How columns look from the next row on.
    pub changes: Vec<(Name, Lane)>,
    /// Whether it is part of the spin that ended the run.
    pub is_in_spin: bool,
    pub is_shown: bool,
    /// Says what has been left out after this row.
    pub gap: Option<String>,
}

impl<'run> Row<'run> {
    pub fn happenings(&self) -> impl DoubleEndedIterator<Item = &'run What> {
        self.events.iter().map(|event| &event.what)
    }

    pub fn holds_lock(&self) -> bool {
        self.events.iter().any(|event| event.holds_lock)
    }

    pub fn waits_for_lock(&self) -> bool {
        matches!(self.happenings().next_back(), Some(What::WaitsForLock(_)))
    }

    pub fn repeats(&self, other: &Self) -> bool {
        (self.name, self.line) == (other.name, other.line)
            && self.happenings().eq(other.happenings())
    }

    /// Whether `event` is another round of something that is on this row already.
    fn has_had(&self, event: &Event) -> bool {
        let kind = discriminant(&event.what);
        self.events.iter().any(|it| it.place == event.place && discriminant(&it.what) == kind)
    }

    /// Whether `event` belongs on this row, given that it is the same thread's.
    fn continues_with(&self, line: Option<usize>, event: &Event) -> bool {
        let belongs = match event.what {
            What::Does(_) | What::Wakes(_) => false,
            What::Reaches | What::Spawns(_) | What::Unlocks => true,
            _ => !self.has_had(event),
        };
        let has_stopped = self.happenings().next_back().is_some_and(stops);
        belongs && !has_stopped && (line.is_none() || line == self.line)
    }
}

fn stops(what: &What) -> bool {
    matches!(what, What::Sleeps(_) | What::WaitsForLock(_) | What::Joins(_))
}

pub fn of(run: &Run) -> Vec<Row<'_>> {
    let mut rows: Vec<Row> = Vec::new();
    let mut was_shown_locked = vec![false; run.threads.len()];
    for (index, event) in run.events.iter().enumerate() {
        let Event { thread, place, ref what, holds_lock } = *event;
        let name = (thread != CHECK).then_some(run.threads[thread].name);
        if name.is_none() && !matches!(what, What::Outside(_)) {
            continue;
        }
        let line = place.and_then(answers_line);
        let last = rows.last_mut().filter(|last| name.is_some() && last.thread == thread);
        // The check's own use of locks shows only in the thickness of a column.
        let is_silent = match what {
            What::Relocks | What::Readied | What::Leaves => true,
            What::Reaches if last.as_ref().is_some_and(|last| last.has_had(event)) => {
                last.as_ref().is_some_and(|last| last.continues_with(line, event))
            }
            What::Reaches | What::Reads(_) | What::Writes(_) | What::Locks => line.is_none(),
            What::Unlocks => line.is_none() && (last.is_some() || !was_shown_locked[thread]),
            _ => false,
        };
        match last {
            _ if is_silent => {}
            Some(last) if last.continues_with(line, event) => last.events.push(event),
            _ => {
                let (events, changes) = (vec![event], Vec::new());
                let is_in_spin = run.has_spun && index >= run.events_before_lull;
                rows.push(Row {
                    thread,
                    name,
                    line,
                    events,
                    changes,
                    is_in_spin,
                    is_shown: true,
                    gap: None,
                });
            }
        }
        was_shown_locked[thread] = holds_lock && (was_shown_locked[thread] || !is_silent);
        if let (Some(name), Some(last)) = (name, rows.last_mut()) {
            let is_present = *what != What::Leaves;
            last.changes.push((name, Lane { is_present, holds_lock, is_asleep: stops(what) }));
        }
    }
    rows
}

/// The threads that have a row to show: roles in order of appearance, each in order of number.
pub fn columns<'a, 'run: 'a>(rows: impl IntoIterator<Item = &'a Row<'run>>) -> Vec<Name> {
    let mut names = Vec::new();
    for name in rows.into_iter().filter(|row| row.is_shown).filter_map(|row| row.name) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    let appearance = names.clone();
    names.sort_by_key(|name| (appearance.iter().position(|it| it.role == name.role), name.number));
    names
}
