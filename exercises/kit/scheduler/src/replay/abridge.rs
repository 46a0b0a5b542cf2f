//! Makes a long replay fit on a screen.

use std::collections::BTreeMap;
use std::ops::Range;

use super::rows::{Row, columns};
use crate::runtime::{CHECK, Run, State, What};

/// With the heading and the legend, 25.
pub const MOST_ROWS: usize = 23;
const MOST_COLUMNS: usize = 4;
/// The rows that are kept from the start of a replay that has to be cut.
const OPENING: usize = 6;
const LONGEST_LOOP: usize = 16;

/// Leaves out the rounds in which a poller finds nothing, and says whether there were any.
pub fn skip_idle_rounds(run: &Run, rows: &mut [Row]) -> bool {
    let mut any = false;
    // If an audit objects, what an idle worker last saw may be the reason.
    let mut wants_last_look = run.current == CHECK;
    for thread in (0..run.threads.len()).filter(|&id| run.threads[id].polls) {
        if run.has_spun && thread == run.current {
            continue;
        }
        let own = Vec::from_iter((0..rows.len()).filter(|&at| rows[at].thread == thread));
        let mut idle = idle_rounds(rows, &own, thread == run.current);
        // An audit begins by making idle threads ready, and no others are.
        let has_ended_idle = run.threads[thread].state == State::Ready;
        if has_ended_idle && std::mem::take(&mut wants_last_look) {
            let longest = idle.iter().rev().take(2).map(Range::len).max();
            let last = idle.iter().rposition(|round| Some(round.len()) == longest);
            let looks = idle.len();
            if let Some(round) = last.map(|index| idle.remove(index)).filter(|_| looks > 100) {
                rows[own[round.end - 1]].gap = Some(format!("{looks} such looks in all"));
            }
        }
        for at in idle.into_iter().flatten() {
            (rows[own[at]].is_shown, any) = (false, true);
        }
    }
    // A brief wait for the lock means nothing without the round that held it.
    for at in 1..rows.len() {
        let ends = || rows[at + 1..].iter().any(|row| row.thread == rows[at].thread);
        if !rows[at - 1].is_shown && rows[at].line.is_none() && rows[at].waits_for_lock() && ends()
        {
            rows[at].is_shown = false;
        }
    }
    any
}

/// A round is idle if the thread goes through the same lines time after time, to no effect.
fn idle_rounds(rows: &[Row], own: &[usize], has_failed: bool) -> Vec<Range<usize>> {
    let row = |at: usize| &rows[own[at]];
    let visits = |line| (0..own.len()).filter(move |&at| row(at).line == line && line.is_some());
    let Some(head) = (0..own.len()).map(|at| row(at).line).find(|&line| visits(line).count() > 1)
    else {
        return Vec::new();
    };
    let starts =
        Vec::from_iter(visits(head).filter(|&at| at == 0 || !row(at - 1).waits_for_lock()));
    let ends = starts.iter().skip(1).copied().chain([own.len()]);
    let mut by_lines: BTreeMap<Vec<usize>, Vec<Range<usize>>> = BTreeMap::new();
    for round in starts.iter().zip(ends).map(|(&start, end)| start..end) {
        let mut happenings = round.clone().flat_map(|at| row(at).happenings());
        let is_failing = has_failed && round.end == own.len();
        if !is_failing && !happenings.any(|what| matches!(what, What::Does(_))) {
            let mut lines = Vec::from_iter(round.clone().filter_map(|at| row(at).line));
            lines.dedup();
            by_lines.entry(lines).or_default().push(round);
        }
    }
    // Only the last round can be unfinished, and then it is the start of a usual one.
    let usual = Vec::from_iter(by_lines.iter().filter(|(_, all)| all.len() > 1).map(|it| it.0));
    let is_idle = |lines: &Vec<usize>, round: &Range<usize>| {
        usual.iter().any(|it| *it == lines || round.end == own.len() && it.starts_with(lines))
    };
    let rounds =
        by_lines.iter().flat_map(|(lines, all)| all.iter().filter(|it| is_idle(lines, it)));
    let mut idle = Vec::from_iter(rounds.cloned());
    idle.sort_by_key(|round| round.start);
    idle
}

pub fn height<'a, 'run: 'a>(rows: impl IntoIterator<Item = &'a Row<'run>>) -> usize {
    rows.into_iter().map(|row| usize::from(row.is_shown) + usize::from(row.gap.is_some())).sum()
}

/// If there are too many rows, leaves out lines on which there is nothing to remark: first those
/// that only lock, then those that have been shown already, and early ones before late ones.
pub fn skip_plain_lines(rows: &mut [Row]) -> bool {
    let excess = height(&*rows).saturating_sub(MOST_ROWS);
    // A loop's rows are counted in what follows them, and a long replay has to be cut anyway.
    if excess == 0 || excess > MOST_ROWS || rows.iter().any(|row| row.gap.is_some()) {
        return false;
    }
    let is_plain = |what: &What| matches!(what, What::Reaches | What::Locks | What::Reads(_));
    let mut spare = Vec::from_iter((0..rows.len() - 1).filter(|&at| {
        let row = &rows[at];
        row.is_shown && row.thread == rows[at + 1].thread && row.happenings().all(is_plain)
    }));
    spare.sort_by_cached_key(|&at| {
        let is_new = !rows[..at].iter().any(|row| row.is_shown && row.line == rows[at].line);
        (!rows[at].happenings().eq([&What::Locks]), is_new)
    });
    spare.iter().take(excess).for_each(|&at| rows[at].is_shown = false);
    !spare.is_empty()
}

/// Shows a loop's rows once.
pub fn fold(rows: &mut [Row]) {
    let mut start = 0;
    while start < rows.len() {
        // How many rows in a row repeat the one `period` before them.
        let repeated = |period: usize| {
            let later = rows.get(start + period..).unwrap_or_default();
            later
                .iter()
                .zip(&rows[start..])
                .take_while(|(a, b)| a.is_shown && b.is_shown && a.repeats(b))
                .count()
        };
        let mut loops = (1..=LONGEST_LOOP).map(|period| (period, repeated(period)));
        let Some((period, length)) = loops.find(|&(period, length)| length / period * period > 2)
        else {
            start += 1;
            continue;
        };
        let (first, times) = (start + period, length / period);
        let is_endless = rows[start].is_in_spin && times > 8;
        start = if is_endless { rows.len() } else { first + times * period };
        rows[first..start].iter_mut().for_each(|row| row.is_shown = false);
        let which = if period == 1 { "that row".into() } else { format!("those {period} rows") };
        let often = match times {
            _ if is_endless => "over and over".into(),
            1 => "once more".into(),
            _ => format!("{times} more times"),
        };
        rows[first - 1].gap = Some(format!("{which}, {often}"));
    }
}

/// If there are too many columns, has the threads of a role share one, the largest role first.
/// The thread that the failure is about keeps its own.
pub fn share_columns(run: &Run, rows: &mut [Row]) {
    loop {
        let mut names = columns(&*rows);
        let are_too_many = names.len() > MOST_COLUMNS;
        names.retain(|&name| !run.is_subject(name));
        let size = |role| names.iter().filter(|name| name.role == role).count();
        let largest = names.iter().map(|name| name.role).max_by_key(|&role| size(role));
        let Some(role) = largest.filter(|&role| are_too_many && size(role) > 1) else { return };
        let subject = columns(&*rows).into_iter().find(|&name| run.is_subject(name));
        for name in rows.iter_mut().filter_map(|row| row.name.as_mut()) {
            if name.role == role && Some(*name) != subject {
                name.number = 0;
            }
        }
    }
}

/// Leaves out the middle, if there are too many rows or columns. The end is where it goes wrong.
pub fn cut(run: &Run, rows: &mut [Row]) {
    let fits = |head: &[Row], tail: &[Row], most: usize| {
        let shown = || head.iter().chain(tail).filter(|row| row.is_shown);

        height(shown()) <= most && columns(shown()).len() <= MOST_COLUMNS
    };
    if fits(&[], rows, MOST_ROWS) {
        return;
    }
    let shown = Vec::from_iter((0..rows.len()).filter(|&index| rows[index].is_shown));
    let tails =
        shown.iter().rev().take_while(|&&at| fits(&[], &rows[at..], MOST_ROWS - OPENING - 3));
    let tail = *tails.last().expect("one row fits");
    let heads = shown
        .iter()
        .take_while(|&&at| at < tail && fits(&rows[..=at], &rows[tail..], MOST_ROWS - 3));
    let head = heads.last().map_or(0, |at| at + 1);
    // The thread that the failure is about may have gone to sleep long before the end.
    let is_subject = |row: &Row| row.is_shown && row.name.is_some_and(|name| run.is_subject(name));
    let kept = rows.iter().rposition(is_subject).filter(|&at| {
        let shown = rows[..head].iter().chain([&rows[at]]).chain(&rows[tail..]);
        (head..tail).contains(&at) && columns(shown).len() <= MOST_COLUMNS
    });
    let gaps = kept.map_or([head..tail, tail..tail], |at| [head..at, at + 1..tail]);
    for gap in gaps.into_iter().filter(|gap| !gap.is_empty()) {
        rows[gap.clone()].iter_mut().for_each(|row| (row.is_shown, row.gap) = (false, None));
        rows[gap.end - 1].gap = Some(format!("{} left out", kit::count(gap.len(), "row")));
    }
}
