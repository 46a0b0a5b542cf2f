//! What the chapters say of a recording is true of it. When a new recording fails here, either the
//! machine was disturbed or the sentence must change.

use std::fs;

use serde_json::Value;
use stepwise_lab::record::recorded;
use stepwise_lab::report::Metric::{self, *};
use stepwise_lab::{experiments, repository};

fn figure(recording: &str, work: &str, server: &str, metric: Metric) -> f64 {
    let figure = recorded(recording).unwrap().figure(work, server, metric);
    figure.unwrap_or_else(|| panic!("{recording} has no {server} under {work:?}"))
}

fn ratio(recording: &str, work: &str, [server, other]: [&str; 2], metric: Metric) -> f64 {
    figure(recording, work, server, metric) / figure(recording, work, other, metric)
}

fn was_refused(recording: &str, work: &str, server: &str) -> bool {
    let report = recorded(recording).unwrap();
    let group = report.groups.iter().find(|group| group.work.contains(work)).unwrap();
    group.row(server).unwrap().errors.contains_key("status 503")
}

/// The threads that read or wrote a socket in one server's timeline.
fn threads_with_io(recording: &str, server: &str) -> Vec<String> {
    let path = repository().join(format!("book/measurements/{recording}.json"));
    let json: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let timeline = json["timelines"].as_array().unwrap().iter().find(|it| it["server"] == server);
    let spans = timeline.unwrap()["trace"].as_array().unwrap().iter();
    let io = spans.filter(|span| span["phase"] == "read" || span["phase"] == "write");
    io.map(|span| span["thread"].as_str().unwrap().to_owned()).collect()
}

/// Each claim is a chapter's words, and whether the recordings bear them out.
fn check(chapter: &str, claims: &[(&str, bool)]) {
    let text = fs::read_to_string(repository().join(format!("chapters/{chapter}.md"))).unwrap();
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let complaint = |&(words, holds): &(&str, bool)| match (text.contains(words), holds) {
        (false, _) => Some(format!("{chapter} no longer says: {words}\n")),
        (true, false) => Some(format!("the recording denies {chapter}'s: {words}\n")),
        (true, true) => None,
    };
    let complaints: String = claims.iter().filter_map(complaint).collect();
    assert!(complaints.is_empty(), "\n{complaints}");
}

/// The main point that a chapter makes of an experiment is the lab's own expectation.
#[test]
fn every_recording_shows_what_its_experiment_expects() {
    let mut denied = Vec::new();
    for experiment in experiments::all().iter().filter(|it| !it.expected.is_empty()) {
        let report = recorded(experiment.name).unwrap();
        let unmet = experiment.expected.iter().filter(|it| (it.holds)(&report) != Some(true));
        denied.extend(unmet.map(|it| format!("{} does not show: {}", experiment.name, it.claim)));
    }
    assert!(denied.is_empty(), "\n{}\n", denied.join("\n"));
}

#[test]
fn step0() {
    let [select, poll, epoll] = ["select", "poll", "epoll"].map(|it| format!("step0 --model {it}"));
    let in_a_small_crowd = ratio("multiplexers", "10 idle", [&poll, &epoll], CpuPerRequest);
    check(
        "step0",
        &[
            ("In a small crowd there is little to choose", in_a_small_crowd < 2.0),
            ("`select` has run out of room", was_refused("multiplexers", "10,000", &select)),
        ],
    );
}

#[test]
fn step1() {
    let beside_slow_ones = ratio("slow-handler", "", ["step1", "step3"], P50);
    check(
        "step1",
        &[
            ("step 1 comes last", ratio("c10k", "busy", ["step1", "step6"], Rate) < 1.0),
            ("few threads at any moment", figure("c10k", "busy", "step1", Threads) < 1000.0),
            ("in the same class as the cleverer designs", beside_slow_ones < 3.0),
        ],
    );
}

#[test]
fn step2() {
    let over_step3 = |metric| ratio("hello", "", ["step2", "step3"], metric);
    let over_step1 = ratio("classic", "256 clients", ["step2", "step1"], CpuPerRequest);
    check(
        "step2",
        &[
            ("*CPU each* is well above step 3's", over_step3(CpuPerRequest) > 1.3),
            ("its p99 is long", over_step3(P99) > 2.0),
            ("more on looking for each job than step 1 spends on a whole thread", over_step1 > 1.2),
        ],
    );
}

#[test]
fn step3() {
    let switches = |recording| figure(recording, "", "step3", SwitchesPerRequest);
    let loop_over_pool = ratio("slow-clients", "", ["step0 --model epoll", "step3"], Rate);
    check(
        "step3",
        &[
            (
                "just as many workers and uses nothing",
                figure("idle", "", "step3", Threads) > 8.0
                    && figure("idle", "", "step3", ServerLoad) < 0.01,
            ),
            ("far more *switches each*", switches("short") > 2.0 * switches("hello")),
            ("step 0's loop is still hard to beat", loop_over_pool > 0.9),
        ],
    );
}

#[test]
fn step4() {
    let models = ["step4", "step4 --model reactor"];
    let switches = ratio("models", "one connection", models, SwitchesPerRequest);
    let download = |metric| figure("models", "4 MiB", "step4", metric);
    let io_is_only_on = |server, name| {
        let threads = threads_with_io("trace-step3-step4", server);
        !threads.is_empty() && threads.iter().all(|thread| thread.starts_with(name))
    };
    check(
        "step4",
        &[
            ("In step 3 they lie on the workers' rows", io_is_only_on("step3", "worker")),
            ("they have all moved up to the main thread", io_is_only_on("step4", "main")),
            ("changes threads on the way back", switches > 1.0),
            ("is about one such wait", download(P50) < 2.5 * download(QueueWait)),
        ],
    );
}

#[test]
fn step5() {
    let pooled =
        |work, size, metric| figure("database", work, &format!("step5 --db-pool {size}"), metric);
    let (quick, slow) = (|size| pooled("quick", size, Rate), |size| pooled("2 ms", size, Rate));
    check(
        "step5",
        &[
            ("Even one kept connection cures that", quick(1) > 2.0 * quick(0)),
            ("*pool wait* all but vanishes", pooled("2 ms", 8, DatabaseWait) < 1e-4),
            ("having *no* pool beats having a small one", slow(0) > slow(2)),
        ],
    );
}

#[test]
fn http() {
    let gains = |step| figure("pipelined", "", step, Rate) > 3.0 * figure("hello", "", step, Rate);
    let on_a_large_file = ratio("files", "4 MiB", ["step4", "step6"], CpuPerRequest);
    check(
        "http",
        &[
            (
                "every step gains many times over",
                ["step1", "step3", "step4"].into_iter().all(gains),
            ),
            ("the steps draw together", (0.7..1.4).contains(&on_a_large_file)),
        ],
    );
}

#[test]
fn staying_up() {
    let queues @ [long, short] = ["step3 --queue 10000", "step3 --queue 8"];
    check(
        "staying-up",
        &[
            ("no difference to a typical request", ratio("overload", "Half", queues, P50) < 1.2),
            ("turns the excess into *errors*", was_refused("overload", "Twice", short)),
            ("Its clean column of errors", !was_refused("overload", "Twice", long)),
        ],
    );
}

#[test]
fn databases() {
    let quick = |server, metric| figure("database-mysql", "quick", server, metric);
    let outruns_queries =
        |pool| figure("borrow", "64", pool, Rate) > 5.0 * quick("step5 --db-pool 8", Rate);
    check(
        "databases",
        &[
            ("with a pool of one, workers wait", quick("step5 --db-pool 1", DatabaseWait) > 1e-5),
            (
                "both lend far more often",
                outruns_queries("borrow stepwise") && outruns_queries("borrow r2d2"),
            ),
        ],
    );
}

#[test]
fn step6() {
    let switches = |step| figure("loops", "", step, SwitchesPerRequest);
    let unbatched = ratio("levers", "Member", ["no batched hand-off", "step6"], SwitchesPerRequest);
    check(
        "step6",
        &[
            ("Step 5 keeps passing its core", switches("step5") > 0.3),
            ("step 6 almost never switches", switches("step6") < 0.1),
            ("The batched hand-off cuts *switches each*", unbatched > 1.0),
        ],
    );
}

#[test]
fn every_lever_shows_its_worth() {
    let conclusion = recorded("levers").unwrap().conclusion;
    assert!(conclusion.contains("did worse") && !conclusion.contains("Not shown"), "{conclusion}");
}

#[test]
fn step7() {
    let calls = |step| figure("syscalls", "one connection", step, CallsPerRequest).round();
    let tail = |work| figure("cold", work, "step6", P99);
    let on_a_warm_file = ratio("files", "4 MiB", ["step7", "step6"], CpuPerRequest);
    let has_no_io = threads_with_io("trace-step6-step7", "step7").is_empty();
    check(
        "step7",
        &[
            ("step 6 makes three calls for a request", calls("step6") == 3.0),
            ("why two calls for a request", calls("step7") == 2.0),
            ("has no reads or writes to show", has_no_io),
            ("With cold files, step 6's p99 grows", tail("cold") > tail("warm")),
            ("step 7 can at best match step 6", on_a_warm_file > 0.85),
        ],
    );
}

#[test]
fn choosing() {
    let on_a_large_site = ratio("race", "24,000", ["step6", "h2o"], Rate);
    check("choosing", &[("we lose on a site that outgrows our cache", on_a_large_site < 1.0)]);
}

#[test]
fn step8() {
    let more_workers = ratio("waits", "", ["step6 --workers 1000", "step6"], Rate);
    let over_hyper = ratio("tasks", "Hello", ["step8", "hyper"], CpuPerRequest);
    let idle = |servers| ratio("tasks", "idle", servers, Memory);
    check(
        "step8",
        &[
            ("More workers help", more_workers > 10.0),
            ("*CPU each* is much the same for all three", (0.7..1.3).contains(&over_hyper)),
            ("An idle task is larger than step 6's record", idle(["step8", "step6"]) > 1.0),
            ("hyper's are larger still", idle(["hyper", "step8"]) > 1.0),
        ],
    );
}
