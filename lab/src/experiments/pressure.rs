//! Experiments with too many clients, or the wrong kind.

use std::time::Duration;

use super::Subject::{Downloads, Hello, Route};
use super::expectation::{Expectation, NOISE};
use super::{Case, Experiment, Traffic};
use crate::machine::Pinning;
use crate::report::Metric::{self, *};

pub fn all() -> Vec<Experiment> {
    vec![slow_clients(), slow_handler(), c10k(), overload(), cold()]
}

fn slow_clients() -> Experiment {
    let servers =
        ["step0", "step0 --model pool", "step0 --model thread", "step0 --model epoll", "step3"];
    let traffic = Traffic { timeout: Duration::from_millis(400), ..Hello.over(4) };
    let case = Case::new("Four busy clients beside 32 that say nothing", &servers, traffic)
        .beside_idle(32);
    Experiment {
        name: "slow-clients",
        question: "Can a few silent clients stop a server?",
        cases: vec![Case { idle_after_a_request: false, ..case }],
        round: Duration::from_millis(200),
        causes: &[P99, Threads],
        expected: vec![
            Expectation {
                claim: "silent clients stall both the iterative server and the blocking pool",
                holds: |r| {
                    Some(
                        r.figure("", "step0", Rate)? + r.figure("", "step0 --model pool", Rate)?
                            == 0.0,
                    )
                },
                otherwise: "a busy client reached the server before the silent ones",
            },
            Expectation {
                claim: "a thread for each client survives, at the price of threads",
                holds: |r| {
                    let thread = |metric| r.figure("", "step0 --model thread", metric);
                    Some((thread(Rate)? > 0.0) & (thread(Threads)? > 32.0))
                },
                otherwise: "a limit on threads, such as `ulimit -u`, refused some",
            },
            Expectation {
                claim: "epoll serves them all on one thread",
                holds: |r| {
                    let epoll = |metric| r.figure("", "step0 --model epoll", metric);
                    Some((epoll(Rate)? > 0.0) & (epoll(Threads)? == 1.0))
                },
                otherwise: NOISE,
            },
        ],
        ..Experiment::usual()
    }
}

fn slow_handler() -> Experiment {
    let servers = ["step0 --model epoll", "step1", "step3", "step4", "step6"];
    let case = Case::new(
        "Fast requests beside two that take 50 ms",
        &servers,
        Hello.over(64).at_rate(1000.0),
    );
    Experiment {
        name: "slow-handler",
        question: "Does one slow request delay the fast ones?",
        cases: vec![Case {
            background: Some(Route("/demo/sleep?ms=50").over(2)),
            ..case.judged_by(P99)
        }],
        causes: &[P50, Threads],
        expected: vec![
            Expectation {
                claim: "on step0's single thread, a typical fast request waits as long as a slow one takes",
                holds: |r| Some(r.figure("", "step0 --model epoll", P50)? > 0.04),
                otherwise: NOISE,
            },
            Expectation {
                claim: "step1 runs slow handlers elsewhere, so fast requests stay fast",
                holds: |r| Some(r.figure("", "step1", P50)? < 0.005),
                otherwise: NOISE,
            },
            Expectation {
                claim: "so does step3, while it has a free worker",
                holds: |r| Some(r.figure("", "step3", P50)? < 0.005),
                otherwise: NOISE,
            },
        ],
        ..Experiment::usual()
    }
}

/// Hello at a steady rate, while one other client downloads file after file.
pub(super) fn beside_downloads(cold: bool, servers: &[&str]) -> Case {
    let work = format!("Hello beside {} downloads", if cold { "cold" } else { "warm" });
    Case {
        // At a fixed rate, so that every server carries the same load. It shares no factor with
        // the rate of the hellos, or each download would meet them at the same moment.
        background: Some(Downloads { cold }.over(1).at_rate(307.0)),
        ..Case::new(work, servers, Hello.over(16).at_rate(1000.0)).judged_by(P99)
    }
}

fn cold() -> Experiment {
    let servers = ["step3", "step4", "step6", "step7", "nginx"];
    Experiment {
        name: "cold",
        question: "Who waits when a file has to come from the disk?",
        cases: vec![beside_downloads(false, &servers), beside_downloads(true, &servers)],
        pinning: Pinning::Apart(1),
        rounds: 5,
        round: Duration::from_secs(1),
        causes: &[P50, Metric::Downloads],
        expected: vec![Expectation {
            claim: "a cold file stalls step6's loop, while step7 leaves the waiting to the kernel",
            holds: |r| Some(r.ratio("cold", "step6", "step7", P99)? > 1.0),
            otherwise: "the faster the disk, the smaller the gap, and a virtual machine's disk may be its host's memory",
        }],
        ..Experiment::usual()
    }
}

fn c10k() -> Experiment {
    let servers = ["step0 --model thread", "step1", "step3", "step6"];
    Experiment {
        name: "c10k",
        question: "What do ten thousand connections cost?",
        cases: vec![
            Case::new("10,000 idle connections", &servers, None)
                .beside_idle(10_000)
                .judged_by(Memory),
            Case::new("10,000 busy connections", &servers[1..], Hello.over(10_000)),
        ],
        round: Duration::from_millis(500),
        causes: &[P99, Threads, Memory],
        note: Some("The kernel's own memory for sockets and threads is not counted."),
        expected: vec![
            Expectation {
                claim: "a thread for each idle client costs tens of kilobytes, not megabytes",
                holds: |r| {
                    let thread = |metric| r.figure("idle", "step0 --model thread", metric);
                    Some((1e4..1e5).contains(&(thread(Memory)? / thread(Threads)?)))
                },
                otherwise: "this machine's pages are larger than 4 KiB, or it gives stacks huge pages",
            },
            Expectation {
                claim: "step1 has no thread for an idle client, and needs far less",
                holds: |r| Some(r.ratio("idle", "step0 --model thread", "step1", Memory)? > 5.0),
                otherwise: "too few connections were allowed for them to outweigh the program itself",
            },
            Expectation {
                claim: "when all are busy, making threads holds step1 behind step3",
                holds: |r| Some(r.ratio("busy", "step3", "step1", Rate)? > 1.5),
                otherwise: "the client was the limit. Compare CPU each",
            },
        ],
        ..Experiment::usual()
    }
}

fn overload() -> Experiment {
    const SHORT: &str = "step3 --queue 8";
    const LONG: &str = "step3 --queue 10000";
    // Eight workers and 10 ms a job make 800 a second.
    let case = |work, rate| {
        let traffic = Route("/demo/sleep?ms=10").over(800).at_rate(rate);
        Case::new(work, &["step3"], traffic).judged_by(P99).varying("--queue", &[8, 100, 10_000])
    };
    Experiment {
        name: "overload",
        question: "What should a server do with more work than it can finish?",
        cases: [case("Half of what it can do", 400.0), case("Twice what it can do", 1600.0)]
            .concat(),
        round: Duration::from_millis(1200),
        causes: &[Rate, P50, QueueWait],
        expected: vec![
            Expectation {
                claim: "past its capacity, a server finishes the same number whatever its queue",
                holds: |r| Some((0.8..1.25).contains(&r.ratio("Twice", LONG, SHORT, Rate)?)),
                otherwise: NOISE,
            },
            Expectation {
                claim: "a short queue refuses the rest at once, and a long one makes everybody wait",
                holds: |r| Some(r.ratio("Twice", LONG, SHORT, P99)? > 5.0),
                otherwise: "the wait grows for as long as the overload lasts, and this one was short. Try --seconds 2",
            },
        ],
        ..Experiment::usual()
    }
}
