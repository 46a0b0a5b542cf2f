//! The result of an experiment: every round's figures, from which tables and plots are drawn.

mod metric;
pub mod plot;
mod table;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::load::Tally;
use crate::machine::Machine;
pub use metric::{Metric, grouped, number};
pub use table::{Table, wrap};

#[derive(Debug, Serialize, Deserialize)]
pub struct Report {
    pub command: String,
    pub machine: Machine,
    /// Rounds and pinning.
    pub method: String,
    /// What was skipped or scaled down, and the versions of peers.
    pub notes: Vec<String>,
    pub columns: Vec<Metric>,
    pub groups: Vec<Group>,
    /// What was seen, and whether it was expected.
    pub conclusion: String,
}

/// Servers that did the same work.
#[derive(Debug, Serialize, Deserialize)]
pub struct Group {
    pub work: String,
    /// The metric that this work is about.
    pub headline: Metric,
    pub rows: Vec<Row>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Row {
    pub server: String,
    /// One value for each round.
    pub rounds: BTreeMap<Metric, Vec<f64>>,
    /// By kind, over all the rounds.
    pub errors: BTreeMap<String, u64>,
}

impl Report {
    /// The median of `server` in the first group whose name contains `work`. `None` if it did not
    /// run there, and NaN, for which no comparison is true, if it ran and has no such figure.
    pub fn figure(&self, work: &str, server: &str, metric: Metric) -> Option<f64> {
        let row = self.groups.iter().find(|group| group.work.contains(work))?.row(server)?;
        Some(row.median(metric).unwrap_or(f64::NAN))
    }

    /// The [`figure`](Self::figure) of `server` over that of `other`.
    pub fn ratio(&self, work: &str, server: &str, other: &str, metric: Metric) -> Option<f64> {
        Some(self.figure(work, server, metric)? / self.figure(work, other, metric)?)
    }
}

impl Row {
    pub fn note(&mut self, metric: Metric, value: f64) {
        if value.is_finite() {
            let six_figures = format!("{value:.5e}").parse().unwrap_or(value);
            self.rounds.entry(metric).or_default().push(six_figures);
        }
    }

    pub fn note_tally(&mut self, tally: &Tally) {
        self.note(Metric::Rate, tally.rate());
        self.note(Metric::ClientLoad, tally.client_load());
        self.note(Metric::ClientBacklog, tally.client_backlog());
        for (metric, quantile) in [(Metric::P50, 0.5), (Metric::P99, 0.99), (Metric::P999, 0.999)] {
            self.note(
                metric,
                tally.latency(quantile).map_or(f64::NAN, |latency| latency.as_secs_f64()),
            );
        }
        self.note_faults("", tally);
    }

    pub fn note_faults(&mut self, prefix: &str, tally: &Tally) {
        for (fault, count) in &tally.faults {
            *self.errors.entry(format!("{prefix}{fault}")).or_default() += count;
        }
    }

    /// The lowest round, the median and the highest.
    pub fn spread(&self, metric: Metric) -> Option<[f64; 3]> {
        spread(self.rounds.get(&metric)?.clone())
    }

    /// The spread of this row's figure over `other`'s, taken round by round so that the machine's
    /// drift cancels. `None` unless both have a figure for every round.
    pub fn ratio_to(&self, other: &Self, metric: Metric) -> Option<[f64; 3]> {
        spread(self.paired_ratios(other, metric)?)
    }

    fn paired_ratios(&self, other: &Self, metric: Metric) -> Option<Vec<f64>> {
        let (ours, theirs) = (self.rounds.get(&metric)?, other.rounds.get(&metric)?);
        let ratios: Vec<f64> =
            ours.iter().zip(theirs).map(|(ours, theirs)| ours / theirs).collect();
        let are_paired = ours.len() == theirs.len() && ratios.iter().all(|ratio| ratio.is_finite());
        are_paired.then_some(ratios)
    }

    /// The lower and the upper quartile, between which half of the rounds lie.
    pub fn middle_half(&self, metric: Metric) -> Option<[f64; 2]> {
        let mut values = self.rounds.get(&metric)?.clone();
        values.sort_by(f64::total_cmp);
        let last = values.len().checked_sub(1)?;
        Some([values[last / 4], values[last - last / 4]])
    }

    pub fn median(&self, metric: Metric) -> Option<f64> {
        Some(self.spread(metric)?[1])
    }

    pub fn overlaps(&self, other: &Self, metric: Metric) -> bool {
        let spreads = self.spread(metric).zip(other.spread(metric));
        spreads.is_some_and(|([low, _, high], [other_low, _, other_high])| {
            low <= other_high && other_low <= high
        })
    }

    /// A client that never rests, and mostly has work piled up, is measuring itself. Being busy
    /// is not enough: one that keeps up fills its time with smaller batches.
    pub fn is_client_limited(&self) -> bool {
        let exceeds = |metric, share| self.median(metric).is_some_and(|value| value > share);
        exceeds(Metric::ClientLoad, 0.95) && exceeds(Metric::ClientBacklog, 0.5)
    }
}

fn spread(mut values: Vec<f64>) -> Option<[f64; 3]> {
    values.sort_by(f64::total_cmp);
    let last = values.len().checked_sub(1)?;
    Some([values[0], values[last / 2].midpoint(values[last.div_ceil(2)]), values[last]])
}

impl Group {
    pub fn row(&self, server: &str) -> Option<&Row> {
        self.rows.iter().find(|row| row.server == server)
    }

    /// Gives every row but the first its [`Metric::OverFirst`], unless either had errors.
    pub fn pair_with_first(&mut self) {
        let Some((first, others)) = self.rows.split_first_mut() else { return };
        for row in others.iter_mut().filter(|row| row.errors.is_empty() && first.errors.is_empty())
        {
            let ratios = row.paired_ratios(first, self.headline).unwrap_or_default();
            ratios.into_iter().for_each(|ratio| row.note(Metric::OverFirst, ratio));
        }
    }

    /// The rows that have a headline figure, with that figure, the best first.
    pub fn ranking(&self) -> Vec<(&Row, f64)> {
        let mut ranking: Vec<_> =
            self.rows.iter().filter_map(|row| Some((row, row.median(self.headline)?))).collect();
        ranking.sort_by(|(_, a), (_, b)| {
            if self.headline.more_is_better() { b.total_cmp(a) } else { a.total_cmp(b) }
        });
        ranking
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_busy_client_is_the_limit_only_if_it_is_behind() {
        for (backlog, is_limited) in [(0.1, false), (0.9, true)] {
            let mut row = Row::default();
            row.note(Metric::ClientLoad, 0.99);
            row.note(Metric::ClientBacklog, backlog);
            assert_eq!(row.is_client_limited(), is_limited);
        }
    }

    #[test]
    fn the_median_ignores_a_wild_round() {
        let mut row = Row::default();
        [5.0, 900.0, f64::NAN, 3.0].into_iter().for_each(|value| row.note(Metric::Rate, value));
        assert_eq!(row.spread(Metric::Rate), Some([3.0, 5.0, 900.0]));
        row.note(Metric::Rate, 4.0);
        assert_eq!(row.median(Metric::Rate), Some(4.5));
    }
}
