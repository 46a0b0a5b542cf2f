//! The race's result: each of our servers over the best peer, round by round.

use super::{BARE, SLOW_JOBS, UNLOADED};
use crate::bench::is_peer;
use crate::report::{Group, Report, Row, Table, number};

pub const LEGEND: &str = "Each ratio is the median over paired rounds, with the lowest and the highest in brackets. \
    1× is a tie. For a rate more is better, and for CPU, memory and p99 less is. \
    † marks a rate that the client limited. Errors, ours or a peer's, void a ratio.";

/// Shown even when another peer did best: the one that step 8 imitates, the ceiling, and the peer
/// that does not block its loop.
const ALWAYS_SHOWN: [&str; 3] = ["hyper", BARE, "axum"];

/// The peer that did best beside the first row, round by round. The best median could belong to a
/// slower peer that met the machine's fast spells. Where none ran, the last of several stands in.
fn rival(group: &Group) -> Option<&Row> {
    let is_rival = |row: &&Row| is_peer(&row.server) && row.server != BARE;
    let sign = if group.headline.more_is_better() { 1.0 } else { -1.0 };
    let merit = |row: &Row| {
        row.ratio_to(&group.rows[0], group.headline)
            .map_or(f64::MIN, |[_, median, _]| sign * median)
    };
    let stand_in = group.rows.last().filter(|_| group.rows.len() > 1);
    group.rows.iter().filter(is_rival).max_by(|a, b| merit(a).total_cmp(&merit(b))).or(stand_in)
}

fn has_slow_jobs(group: &Group) -> bool {
    SLOW_JOBS.iter().any(|(work, _)| *work == group.work)
}

fn ours(group: &Group) -> impl Iterator<Item = &Row> {
    group.rows.iter().filter(|row| !is_peer(&row.server))
}

/// `row` over `other`, or why there is no such figure. A peer that failed might have been the
/// best, so its errors count even when it is not `other`.
fn ratio(group: &Group, row: &Row, other: &Row) -> Result<[f64; 3], String> {
    let peers = group.rows.iter().filter(|row| is_peer(&row.server));
    if let Some(failed) = [row, other].into_iter().chain(peers).find(|row| !row.errors.is_empty()) {
        return Err(format!("void: {} had errors", failed.server));
    }
    row.ratio_to(other, group.headline).ok_or_else(|| "void: a round had no replies".to_owned())
}

fn cell(group: &Group, row: &Row, other: &Row) -> String {
    if std::ptr::eq(row, other) {
        return "-".to_owned();
    }
    let is_limited =
        group.headline.more_is_better() && (row.is_client_limited() || other.is_client_limited());
    match ratio(group, row, other).map(|spread| spread.map(number)) {
        Ok([low, median, high]) => {
            format!("{median}× ({low}–{high}){}", if is_limited { " †" } else { "" })
        }
        Err(reason) => reason,
    }
}

/// A column for each of our servers that ran in every group. Any other gets a line of its own.
pub fn scoreboard(groups: &[&Group]) -> Table {
    let columns: Vec<&str> = (groups.first().into_iter().flat_map(|group| ours(group)))
        .map(|row| row.server.as_str())
        .filter(|server| groups.iter().all(|group| group.row(server).is_some()))
        .collect();
    let alone = groups.iter().find(|group| group.work == UNLOADED);
    let mut rows = Vec::new();
    for group in groups.iter().filter(|group| group.work != UNLOADED) {
        let metric = group.headline;
        let mut line = |against: String, cells: Vec<String>| {
            let mut line =
                [vec![format!("{}: {}", group.work, metric.heading()), against], cells].concat();
            line.resize(line.len().max(2 + columns.len()), "-".to_owned());
            rows.push(line);
        };
        let in_columns = || columns.iter().filter_map(|server| group.row(server));
        if has_slow_jobs(group) {
            let to_itself = |row: &Row| Some(cell(group, row, alone?.row(&row.server)?));
            line("itself, alone".to_owned(), in_columns().filter_map(to_itself).collect());
            continue;
        }
        let Some(best) = rival(group) else { continue };
        let named = |other: &Row| {
            let figure = other.median(metric).map_or("-".to_owned(), |value| metric.format(value));
            format!("{}: {figure}", other.server)
        };
        let others = ALWAYS_SHOWN.iter().filter(|&&name| name != best.server);
        for other in [best].into_iter().chain(others.filter_map(|name| group.row(name))) {
            line(named(other), in_columns().map(|row| cell(group, row, other)).collect());
        }
        for row in ours(group).filter(|row| !columns.contains(&row.server.as_str())) {
            line(named(best), vec![format!("{}: {}", row.server, cell(group, row, best))]);
        }
    }
    let heading = ["work", "against"].into_iter().chain(columns).map(String::from).collect();
    Table { heading, rows }
}

/// How often each of our servers led or trailed in every round of a case.
pub fn summary(report: &Report) -> String {
    const OUTCOMES: [&str; 4] = ["ahead in", "behind in", "level in", "void in"];
    let mut counts = std::collections::BTreeMap::<&str, [usize; 4]>::new();
    for group in &report.groups {
        let Some(best) = rival(group).filter(|best| is_peer(&best.server)) else { continue };
        for row in ours(group) {
            let more_is_better = group.headline.more_is_better();
            let outcome = match ratio(group, row, best) {
                Ok([low, ..]) if low > 1.0 => usize::from(!more_is_better),
                Ok([.., high]) if high < 1.0 => usize::from(more_is_better),
                Ok(_) => 2,
                Err(_) => 3,
            };
            counts.entry(&row.server).or_default()[outcome] += 1;
        }
    }
    if counts.is_empty() {
        return "no peer ran, so see the ratios.".to_owned();
    }
    let describe = |(server, counts): (&&str, &[usize; 4])| {
        let seen = OUTCOMES.iter().zip(counts).filter(|(_, count)| **count > 0);
        let seen: Vec<String> = seen.map(|(outcome, count)| format!("{outcome} {count}")).collect();
        format!("{server} was {}", seen.join(", "))
    };
    format!(
        "Counting cases against the best peer, {}. Level means that the rounds disagreed.",
        counts.iter().map(describe).collect::<Vec<_>>().join("; ")
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::report::Metric;

    fn group(work: &str, headline: Metric, rows: &[(&str, [f64; 3])]) -> Group {
        let row = |(server, values): &(&str, [f64; 3])| Row {
            server: server.to_string(),
            rounds: [(headline, values.to_vec())].into(),
            ..Row::default()
        };
        Group { work: work.to_owned(), headline, rows: rows.iter().map(row).collect() }
    }

    fn lines(groups: &[&Group]) -> Vec<String> {
        scoreboard(groups).rows.iter().map(|row| row[1..].join(" | ")).collect()
    }

    #[test]
    fn ratios_are_paired_and_any_peer_s_errors_void_them() {
        let mut hello = group(
            "Hello",
            Metric::Rate,
            &[
                ("step6", [90.0, 400.0, 330.0]),
                ("nginx", [10.0, 10.0, 10.0]),
                ("hyper", [100.0, 200.0, 300.0]),
                (BARE, [900.0, 800.0, 660.0]),
            ],
        );
        assert_eq!(lines(&[&hello]), ["hyper: 200 | 1.1× (0.9–2)", "bare: 800 | 0.5× (0.1–0.5)"]);
        hello.rows[1].errors.insert("timeout".to_owned(), 1);
        assert_eq!(lines(&[&hello])[0], "hyper: 200 | void: nginx had errors");
    }

    /// The machine has two speeds, and changed from one to the other in the second round.
    #[test]
    fn the_best_peer_is_the_one_that_wins_most_rounds() {
        let rows =
            [("step6", [4.0, 8.0, 8.0]), ("nginx", [2.0, 4.0, 4.0]), ("h2o", [3.0, 3.0, 6.0])];
        assert_eq!(lines(&[&group("Files", Metric::Rate, &rows)]), ["h2o: 3 | 1.33× (1.33–2.67)"]);
        assert!(lines(&[&group("Files", Metric::P99, &rows)])[0].starts_with("nginx"));
    }

    #[test]
    fn slow_jobs_are_judged_against_the_same_server_alone() {
        let alone = group(UNLOADED, Metric::P99, &[("step6", [1.0, 1.0, 2.0])]);
        let beside = group(SLOW_JOBS[0].0, Metric::P99, &[("step6", [2.0, 3.0, 8.0])]);
        assert_eq!(lines(&[&alone, &beside]), ["itself, alone | 3× (2–4)"]);
    }
}
