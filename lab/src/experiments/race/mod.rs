//! Our last steps against the best servers that run here.

mod scoreboard;

use std::path::Path;
use std::time::Duration;

use anyhow::ensure;

use super::Subject::{Account, Files, Hello, Route};
use super::pressure::beside_downloads;
use super::{Case, Experiment, Folder, KIB, MIB, Subject, Traffic};
use crate::machine::Pinning;
use crate::report::Metric::*;
pub use scoreboard::{LEGEND, scoreboard};

const OURS: [&str; 3] = ["step6", "step7", "step8"];
const FILE_SERVERS: [&str; 3] = ["nginx", "h2o", "lighttpd"];
/// h2o opens a file afresh in each turn of its loop, and these two keep it open.
const CACHING_SERVERS: [&str; 2] = ["nginx", "lighttpd"];
/// No one setting suits every real folder, so each is raced.
const FOLDER_SERVERS: [&str; 5] =
    ["nginx sendfile", "nginx write", "h2o", "lighttpd", "lighttpd inotify"];

/// With Host, fifteen fields and 700 bytes, as a browser sends them.
const BROWSER_FIELDS: &[&str] = &[
    "Connection: keep-alive",
    "Cache-Control: max-age=0",
    "Upgrade-Insecure-Requests: 1",
    "User-Agent: Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36",
    "Accept: text/html,application/xhtml+xml,application/xml;q=0.9,image/avif,image/webp,*/*;q=0.8",
    "Accept-Encoding: gzip, deflate, br, zstd",
    "Accept-Language: en-GB,en;q=0.9,zh-CN;q=0.8",
    "Referer: http://localhost/chapters/step6.html",
    "Sec-Fetch-Dest: document",
    "Sec-Fetch-Mode: navigate",
    "Sec-Fetch-Site: same-origin",
    "Sec-Fetch-User: ?1",
    "Priority: u=0, i",
    "Cookie: theme=dark; visitor=0123456789abcdef0123456789abcdef0123456789abcdef0123456789ab; consent=analytics-no",
];

/// Checks nothing, so it is no rival. It shows the ceiling.
const BARE: &str = "bare";
const UNLOADED: &str = "Hello at 1,000 a second, alone";
/// No peer has these routes, so each server is set against itself in [`UNLOADED`].
const SLOW_JOBS: [(&str, &str); 2] = [
    ("Hello beside sleeping jobs", "/demo/sleep?ms=20"),
    ("Hello beside computing jobs", "/demo/burn?us=5000"),
];

fn case(work: &str, peers: &[&str], traffic: impl Into<Option<Traffic>>) -> Case {
    Case::new(work, &[&OURS, peers].concat(), traffic)
}

/// Rounds of a whole second. The steps read each cached file again once a second, and a shorter
/// round on a fresh server would leave that cost out.
fn for_a_second(case: Case) -> Case {
    case.in_rounds(7, 8)
}

fn on_folder(work: &str, folder: Folder) -> Case {
    let traffic = Traffic { fields: BROWSER_FIELDS, ..Subject::Folder(folder).over(128) };
    for_a_second(case(work, &FOLDER_SERVERS, traffic))
}

fn on_files() -> Vec<Case> {
    let files = |count, size| Files { count, size }.over(256);
    let by_cpu = |work, peers, traffic| case(work, peers, traffic).judged_by(CpuPerRequest);
    // Few connections, so that few replies are still under way when a round ends.
    let large = |work, count| {
        by_cpu(work, &FILE_SERVERS[..], Files { count, size: 4 * MIB }.over(16)).in_rounds(15, 2)
    };
    vec![
        on_folder("Real folder, mixed sizes", Folder::MixedSizes),
        on_folder("Real folder, small pages", Folder::SmallPages),
        case("1 KiB file", &[&["step4"][..], &FILE_SERVERS].concat(), files(1, KIB)),
        case("1 KiB file, 16 pipelined", &FILE_SERVERS, files(1, KIB).pipelined(16)),
        for_a_second(case("5,000 files of 1 KiB", &CACHING_SERVERS, files(5000, KIB))),
        // More than our cache holds, and more than lighttpd has descriptors for.
        for_a_second(case("24,000 files of 8 KiB", &["nginx", "h2o"], files(24_000, 8 * KIB))),
        by_cpu("100 KiB file", &FILE_SERVERS, files(1, 100 * KIB)),
        for_a_second(by_cpu("1,000 files of 100 KiB", &CACHING_SERVERS, files(1000, 100 * KIB))),
        large("4 MiB file", 1),
        large("32 files of 4 MiB", 32),
    ]
}

fn on_routes() -> Vec<Case> {
    let hello = Hello.over(256);
    let by_cpu = |work, traffic| {
        case(work, &["nginx", "hyper", "may_minihttp"], traffic).judged_by(CpuPerRequest)
    };
    let everyone = [&FILE_SERVERS[..], &["hyper", "may_minihttp"]].concat();
    let idle = case("9,000 idle connections", &everyone, None).beside_idle(9000);
    vec![
        case("Hello", &["nginx", "hyper", "may_minihttp", BARE], hello.clone()),
        case("Hello, 16 pipelined", &["hyper", "may_minihttp", BARE], hello.clone().pipelined(16)),
        by_cpu("Hello, a connection per request", hello.clone().reconnecting()),
        by_cpu("Hello, a 700-byte head", Traffic { fields: BROWSER_FIELDS, ..hello }),
        case("Member page, 64 clients", &["axum", "axum --on-loop"], Account.over(64)),
        idle.judged_by(Memory).in_rounds(3, 1),
    ]
}

fn beside_slow_work() -> Vec<Case> {
    let steady = |work, background| Case {
        background,
        ..case(work, &[], Hello.over(16).at_rate(1000.0)).judged_by(P99).in_rounds(3, 6)
    };
    let cold = for_a_second(beside_downloads(true, &[&OURS[..], &["nginx"]].concat()));
    let slow = SLOW_JOBS.map(|(work, path)| steady(work, Some(Route(path).over(32))));
    [cold, steady(UNLOADED, None)].into_iter().chain(slow).collect()
}

pub fn experiment() -> Experiment {
    Experiment {
        name: "race",
        question: "How do steps 6 to 8 do against nginx, h2o, lighttpd, hyper, may_minihttp and axum?",
        cases: [on_files(), on_routes(), beside_slow_work()].concat(),
        pinning: Pinning::Apart(1),
        rounds: 17,
        round: Duration::from_millis(125),
        causes: &[Rate, P99, CpuPerRequest, Downloads],
        verdict: Some(scoreboard::summary),
        ..Experiment::usual()
    }
}

/// The race on `folder` and on the cases whose name contains one of `parts`. With neither, all of it.
pub fn narrowed(parts: &[String], folder: Option<&Path>) -> anyhow::Result<Experiment> {
    let mut race = experiment();
    if parts.is_empty() && folder.is_none() {
        return Ok(race);
    }
    let matches = |work: &str, part: &String| work.to_lowercase().contains(&part.to_lowercase());
    let all: Vec<&str> = race.cases.iter().map(|case| case.work.as_str()).collect();
    for part in parts {
        ensure!(
            all.iter().any(|work| matches(work, part)),
            "no case has {part:?} in its name. They are: {}",
            all.join("; ")
        );
    }
    let is_chosen = |work: &str| parts.iter().any(|part| matches(work, part));
    let needs_unloaded = SLOW_JOBS.iter().any(|(work, _)| is_chosen(work));
    race.cases.retain(|case| is_chosen(&case.work) || (needs_unloaded && case.work == UNLOADED));
    if let Some(folder) = folder {
        race.cases.insert(0, on_folder("Your folder", Folder::Own(folder.to_owned())));
    }
    Ok(race)
}

#[cfg(test)]
mod tests {
    #[test]
    fn slow_jobs_bring_the_case_that_they_are_judged_against() {
        let race = super::narrowed(&["SLEEPING".to_owned()], None).unwrap();
        let works: Vec<&str> = race.cases.iter().map(|case| case.work.as_str()).collect();
        assert_eq!(works, [super::UNLOADED, "Hello beside sleeping jobs"]);
    }

    #[test]
    fn the_browser_head_is_what_its_name_says() {
        let head = stepwise_suite::request("GET /demo/hello", super::BROWSER_FIELDS);
        assert_eq!((head.matches(": ").count(), head.len()), (15, 700));
    }
}
