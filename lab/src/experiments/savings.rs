//! Experiments on what the last steps save: hand-overs, system calls and copies.

use std::time::Duration;

use super::Subject::Hello;
use super::expectation::{Expectation, NOISE};
use super::{Case, Experiment, levers};
use crate::machine::Pinning;
use crate::report::Metric::*;

pub fn all() -> Vec<Experiment> {
    vec![loops(), levers::experiment(), syscalls(), pipelined()]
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
