//! Experiments on what the last steps save: hand-overs, system calls and copies.

use std::time::Duration;

use super::Subject::Hello;
use super::expectation::{Expectation, NOISE};
use super::{Case, Experiment, Folder, KIB, Subject};
use crate::machine::Pinning;
use crate::report::Metric::*;

pub fn all() -> Vec<Experiment> {
    vec![loops(), levers(), syscalls(), pipelined()]
}

fn loops() -> Experiment {
    Experiment {
        name: "loops",
        question: "How much is won by answering on the loop, with a loop for each core?",
        cases: vec![Case::new(
            "Hello over 256 keep-alive connections",
            &["step3", "step5", "step6", "step7", "step8"],
            Hello.over(256),
        )],
        pinning: Pinning::Apart(4),
        round: Duration::from_secs(1),
        expected: vec![
            Expectation {
                claim: "step6 hands nothing over, and is well ahead of step5",
                holds: |r| Some(r.ratio("", "step6", "step5", Rate)? > 1.3),
                otherwise: "the client was the limit. Compare CPU each",
            },
            Expectation {
                claim: "step7 makes far fewer calls than step6, but most of the CPU for a request remains",
                holds: |r| {
                    Some((0.6..1.4).contains(&r.ratio("", "step7", "step6", CpuPerRequest)?))
                },
                otherwise: "the cost of entering the kernel varies with the processor and its defences",
            },
        ],
        ..Experiment::usual()
    }
}

fn levers() -> Experiment {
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
        question: "What does each optimisation of steps 6 and 7 buy? Builds a server for each",
        cases: vec![
            case("1 KiB file", &on_files, small.clone()),
            case(
                "1 KiB file, 16 pipelined",
                &[&on_files[..], &["no spare heap", "no short turns"]].concat(),
                small.pipelined(16),
            ),
            case(
                "24,000 files of 8 KiB",
                &["no remembered heads", "no kept root", "no kept proc"],
                files(24_000, 8 * KIB),
            ),
            case("1,000 files of 100 KiB", &["no kept descriptors"], files(1000, 100 * KIB)),
            case("800 KiB file", &["no cork"], Subject::file(800 * KIB).over(64)),
            Case::new("24 KiB file, on step7", &["step7", "no medium copies"], files(1, 24 * KIB)),
            Case {
                stretch: 2,
                rounds: Some(15),
                ..Case::new("Real folder, on step7", &["step7", "no sendmsg"], real_folder)
            },
            Case::new("100 KiB file, on step7", &["step7", "no sendfile"], files(1, 100 * KIB)),
            case(
                "Hello, 16 pipelined",
                &["no reserved buffer", "no shared Date", "no shared write", "no answering first"],
                Hello.over(256).pipelined(16),
            ),
            case("Member page, 64 clients", &["no batched hand-off"], Subject::Account.over(64)),
            Case { rounds: Some(3), ..idle.beside_idle(9000).judged_by(Memory) },
        ],
        pinning: Pinning::Apart(1),
        rounds: 5,
        round: Duration::from_millis(400),
        causes: &[CpuPerRequest, SwitchesPerRequest],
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

fn syscalls() -> Experiment {
    let case = |work, connections| {
        Case::new(work, &["step6", "step7"], Hello.over(connections))
            .judged_by(CallsPerRequest)
            .with_flag("--trace", crate::timeline::TRACE_FILE)
    };
    Experiment {
        name: "syscalls",
        question: "How many system calls does a request take?",
        cases: vec![case("Hello over one connection", 1), case("Hello over 256 connections", 256)],
        round: Duration::from_millis(400),
        causes: &[],
        note: Some("Counting the calls slows a server, so ignore its rate."),
        expected: vec![
            Expectation {
                claim: "step6 needs a read and a write for every request, however busy it is",
                holds: |r| Some(r.figure("256", "step6", CallsPerRequest)? >= 1.99),
                otherwise: NOISE,
            },
            Expectation {
                claim: "a busy step7 shares one call among many requests",
                holds: |r| Some(r.figure("256", "step7", CallsPerRequest)? < 0.5),
                otherwise: "a client that cannot keep up leaves little to share",
            },
        ],
        ..Experiment::usual()
    }
}

fn pipelined() -> Experiment {
    let servers = ["step1", "step3", "step4", "step6", "step7", "step8"];
    Experiment {
        name: "pipelined",
        question: "What is left when sixteen requests share each read and write?",
        cases: vec![Case::new(
            "Hello, 16 pipelined, over 256 connections",
            &servers,
            Hello.over(256).pipelined(16),
        )],
        expected: vec![
            Expectation {
                claim: "step1 still trails step3, with a thread to make for each batch",
                holds: |r| Some(r.ratio("", "step3", "step1", Rate)? > 1.0),
                otherwise: "the client was the limit. Compare CPU each",
            },
            Expectation {
                claim: "step4 still pays for its extra trip, once for each batch, where step6 pays nothing",
                holds: |r| Some(r.ratio("", "step4", "step6", CpuPerRequest)? > 1.0),
                otherwise: NOISE,
            },
        ],
        ..Experiment::usual()
    }
}
