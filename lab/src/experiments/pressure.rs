//! Experiments with too many clients, or the wrong kind.

use std::time::Duration;

use super::Subject::{Downloads, Hello, Route};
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
        round: Duration::from_millis(300),
        causes: &[P99, Threads],
        expected: "one silent client stalls the iterative server, and eight stall the blocking pool. A thread each survives at the price of threads, and epoll pays nothing.",
        caveat: "a blocking pool with more workers than there are silent clients keeps going.",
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
        expected: "on step0's single thread, a fast request waits for every slow one before it. The others run slow handlers elsewhere.",
        caveat: "a pool protects fast requests only while it has a free worker: try \"step3 --workers 2\".",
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
        expected: "a loop that calls sendfile on a cold file waits for the disk, and every hello waits with it. step3 waits on a worker, and step7 leaves the waiting to the kernel.",
        caveat: "the faster the disk, the smaller the gap, and a virtual machine's disk may be its host's memory. nginx is set up as in the race, without `aio threads`.",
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
        expected: "a thread for each idle client costs tens of kilobytes, not megabytes, but a table entry costs far less. When all are busy, latency is their number over the rate.",
        caveat: "the kernel's own memory for sockets and threads is not counted here.",
        ..Experiment::usual()
    }
}

fn overload() -> Experiment {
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
        expected: "past its capacity, a server finishes the same number whatever its queue. A short queue refuses the rest at once; a long one makes everybody wait.",
        caveat: "the long queue's latency grows for as long as the overload lasts, so it depends on --seconds.",
        ..Experiment::usual()
    }
}
