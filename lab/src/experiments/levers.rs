//! Each optimisation of the last steps, against a build without it.

use std::time::Duration;

use super::Subject::Hello;
use super::expectation::{Expectation, NOISE};
use super::{Case, Experiment, Folder, KIB, Subject};
use crate::machine::Pinning;
use crate::report::Metric::*;
use crate::report::Report;

/// The stretch that makes a round take in the reading of each cached file, once a second.
const SECOND: u32 = 10;

pub fn experiment() -> Experiment {
    let case =
        |work, undone: &[&str], traffic| Case::new(work, &[&["step6"], undone].concat(), traffic);
    let (small, on_files) =
        (Subject::file(KIB).over(256), ["no shared check", "no inotify", "no file cache"]);
    let files = |count, size| Subject::Files { count, size }.over(256);
    let real_folder = Subject::Folder(Folder::MixedSizes).over(128);
    let idle = ["step7", "no late buffers", "no bare receives"];
    let idle = Case::new("9,000 idle connections, on step7", &idle, None);
    Experiment {
        name: "levers",
        question: "What does each optimisation of steps 6 to 8 buy? Builds a server for each",
        cases: vec![
            case("1 KiB file", &on_files, small.clone()),
            case(
                "1 KiB file, 16 pipelined",
                &[&on_files[..], &["no spare heap", "no short turns"]].concat(),
                small.clone().pipelined(16),
            ),
            Case::new(
                "1 KiB file, 16 pipelined, on step8",
                &["step8", "no short waits"],
                small.pipelined(16),
            ),
            case(
                "24,000 files of 8 KiB",
                &["no remembered heads", "no kept root", "no kept proc"],
                files(24_000, 8 * KIB),
            )
            .in_rounds(9, SECOND),
            case("1,000 files of 100 KiB", &["no kept descriptors"], files(1000, 100 * KIB))
                .in_rounds(9, SECOND),
            case("800 KiB file", &["no cork"], Subject::file(800 * KIB).over(64)),
            Case::new(
                "Real folder, on step7",
                &["step7", "no sendmsg", "no medium copies"],
                real_folder,
            )
            .in_rounds(21, SECOND),
            Case::new("100 KiB file, on step7", &["step7", "no sendfile"], files(1, 100 * KIB)),
            case(
                "Hello, 16 pipelined",
                &["no reserved buffer", "no shared Date", "no shared write", "no answering first"],
                Hello.over(256).pipelined(16),
            ),
            case(
                "Member page, 64 clients",
                &["no batched hand-off", "no shared lookup"],
                Subject::Account.over(64),
            ),
            idle.beside_idle(9000).judged_by(Memory).in_rounds(3, 1),
        ],
        pinning: Pinning::Apart(1),
        // Many short rounds: the closer two turns are in time, the less the machine drifts.
        rounds: 21,
        round: Duration::from_millis(100),
        causes: &[OverFirst, CpuPerRequest, SwitchesPerRequest],
        verdict: Some(verdict),
        expected: vec![
            Expectation {
                claim: "the file cache is one of the great savings",
                holds: |r| Some(r.ratio("1 KiB file", "step6", "no file cache", Rate)? > 1.5),
                otherwise: "the client was the limit. Compare CPU each",
            },
            Expectation {
                claim: "one write for a batch of pipelined replies is another",
                holds: |r| Some(r.ratio("Hello", "step6", "no shared write", Rate)? > 2.0),
                otherwise: NOISE,
            },
            Expectation {
                claim: "a fixed saving, such as the shared check, counts for more under pipelining",
                holds: |r| {
                    let gain = |work| r.ratio(work, "step6", "no shared check", Rate);
                    Some(gain("1 KiB file, 16")? > gain("1 KiB file")?)
                },
                otherwise: "a saving that is smaller than the spread of the rounds cannot be seen",
            },
        ],
        ..Experiment::usual()
    }
}

/// Counts the rows that did worse than their group's first in three rounds of every four.
fn verdict(report: &Report) -> String {
    let (mut clear, mut unclear) = (0, String::new());
    for group in &report.groups {
        let is_worse = |[low, high]: [f64; 2]| {
            if group.headline.more_is_better() { high < 1.0 } else { low > 1.0 }
        };
        for row in group.rows.iter().skip(1) {
            if row.middle_half(OverFirst).is_some_and(is_worse) {
                clear += 1;
            } else {
                unclear += &format!(" Not shown: {} ({}).", row.server, group.work);
            }
        }
    }
    format!(
        "{clear} rows did worse than their first row in three rounds of four, or more.{unclear}"
    )
}

#[cfg(test)]
mod tests {
    use crate::record::recorded;
    use crate::report::Metric::{OverFirst, Rate};

    #[test]
    fn a_lever_counts_if_it_loses_most_rounds_however_the_machine_drifts() {
        let mut report = recorded("levers").unwrap();
        report.groups.truncate(1);
        let rates = [
            [100.0, 200.0, 400.0, 100.0, 100.0],
            [99.0, 198.0, 900.0, 99.0, 98.0],
            [10.0, 200.0, 401.0, 10.0, 10.0],
        ];
        let group = &mut report.groups[0];
        group.rows.truncate(rates.len());
        for (row, rates) in group.rows.iter_mut().zip(rates) {
            row.rounds = [(Rate, rates.to_vec())].into();
        }
        group.pair_with_first();
        assert_eq!(group.rows[1].median(OverFirst), Some(0.99));
        let unclear = format!("or more. Not shown: {} ({}).", group.rows[2].server, group.work);
        let verdict = super::verdict(&report);
        assert!(verdict.starts_with("1 ") && verdict.ends_with(&unclear), "{verdict}");
    }
}
