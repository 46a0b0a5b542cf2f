//! Milestone 5: two connections, lent for no longer than they are needed.

use std::time::{Duration, Instant};

use super::blocking::expect_to_take_its_time;
use super::scene::{FAST, WORKERS, during, first_answered, if_stuck, several};
use super::subject::Subject;
use super::{StageCheck, own};
use crate::{Client, Failure, Process, Target, Verdict, post, request};

const LONG_QUERY: &str = "/demo/query?ms=5000";
pub const SHORT_QUERY: &str = "/demo/query?ms=0";

pub fn checks() -> Vec<StageCheck> {
    vec![
        own!(Socket, a_connection_is_given_back_after_each_query),
        own!(Launch, the_connections_are_opened_at_the_start),
        own!(Socket, two_queries_run_at_once),
        own!(Socket, queries_wait_their_turn).timed(),
        own!(Socket, a_returned_connection_wakes_a_waiter),
        own!(Socket, a_third_query_is_refused_after_two_seconds).timed(),
        own!(Inside, a_wake_up_does_not_move_the_deadline).timed(),
        own!(Inside, no_connection_is_lost_to_a_refusal_or_a_reset),
        own!(Socket, no_other_route_borrows_a_connection),
    ]
}

fn a_connection_is_given_back_after_each_query(target: &Target) -> Verdict {
    let mut client = target.connect()?;
    for number in 1..=WORKERS + 1 {
        let reply = client.get(SHORT_QUERY).and_then(|reply| reply.expect_status(200));
        reply.map_err(during(format!("GET {SHORT_QUERY}, number {number} of 9 in a row")))?;
    }
    expect_to_take_its_time(target, "/demo/query")
}

fn the_connections_are_opened_at_the_start(subject: &Subject) -> Verdict {
    subject.serve(&["--db", "sqlite:data/pool.db", "--db-pool", "3"], |target, server| {
        let file = server.folder().canonicalize()?.join("data/pool.db");
        let expect_three = |when: &str| {
            let open =
                server.process().open_descriptors().iter().filter(|it| it.target == file).count();
            let sent = format_args!("--db sqlite:data/pool.db --db-pool 3, {when}");
            Failure::unless(
                open == 3,
                sent,
                format_args!("that file open {open} times"),
                "3 connections to that one file",
            )
        };
        expect_three("and no request")?;
        let _queries = target.occupy(2, LONG_QUERY)?;
        expect_three("and 2 long queries")?;
        expect_at_once(target, SHORT_QUERY)
            .map_err(during("--db-pool 3, 2 long queries and a short one"))
    })
}

fn expect_at_once(target: &Target, path: &str) -> Verdict {
    target.hurried(target.begin(path)?).reply()?.expect_status(200)
}

fn two_queries_run_at_once(target: &Target) -> Verdict {
    let long = target.occupy(1, LONG_QUERY)?;
    expect_at_once(target, SHORT_QUERY)
        .map_err(during("a query of 5 s, then a short one"))
        .map_err(if_stuck("the second connection is free"))?;
    target.finish(long)
}

fn queries_wait_their_turn(target: &Target) -> Verdict {
    let clients = several(WORKERS, || target.begin("/demo/query?ms=30"))?;
    (clients.into_iter().try_for_each(|mut client| client.reply()?.expect_status(200)))
        .map_err(during("8 queries of 30 ms at once"))
}

fn a_returned_connection_wakes_a_waiter(target: &Target) -> Verdict {
    let long = target.occupy(1, LONG_QUERY)?;
    let mut brief = target.occupy(1, "/demo/query?ms=400")?.remove(0);
    let waiter = target.begin(SHORT_QUERY)?;
    brief.reply()?.expect_status(200)?;
    (target.hurried(waiter).reply().and_then(|reply| reply.expect_status(200)))
        .map_err(during("queries of 5 s and 0.4 s, and a third that has to wait"))
        .map_err(if_stuck("the third should run as soon as the second has ended"))?;
    target.finish(long)
}

/// Requests that have found both connections out.
struct Waiters {
    clients: Vec<Client>,
    /// They began to wait between these two moments.
    earliest: Instant,
    latest: Instant,
}

impl Waiters {
    fn begin(target: &Target, count: usize, path: &str) -> Result<Self, Failure> {
        let earliest = Instant::now();
        Ok(Self { clients: target.occupy(count, path)?, earliest, latest: Instant::now() })
    }

    /// Expects the first answer to be a 503 at 2 s.
    fn expect_refusal(mut self, target: &Target, scene: &str) -> Verdict {
        let expected = "503 after a wait of 2 s in all";
        let limit = Duration::from_millis(if target.process.is_some() { 2250 } else { 2700 });
        let clients: Vec<&Client> = self.clients.iter().collect();
        let first = first_answered(&clients, self.latest + limit).or_else(|| {
            // A server that is awake at the limit may only be waiting for a core.
            target.settle();
            first_answered(&clients, Instant::now())
        });
        let time = self.earliest.elapsed();
        let first = first.ok_or_else(|| {
            Failure::new(scene, format_args!("it still waiting after {time:.1?}"), expected)
        })?;
        let status = self.clients[first].reply().map_err(during(scene))?.status;
        let is_right = status == 503 && time >= Duration::from_millis(1900);
        Failure::unless(is_right, scene, format_args!("{status} after {time:.1?}"), expected)
    }
}

fn a_third_query_is_refused_after_two_seconds(target: &Target) -> Verdict {
    let long = target.occupy(2, LONG_QUERY)?;
    Waiters::begin(target, 1, SHORT_QUERY)?
        .expect_refusal(target, "2 queries of 5 s, then a third")?;
    target.finish(long)
}

fn a_wake_up_does_not_move_the_deadline(target: &Target, server: Process) -> Verdict {
    let _long = target.occupy(1, LONG_QUERY)?;
    let mut brief = target.occupy(1, "/demo/query?ms=1400")?.remove(0);
    let waiters = Waiters::begin(target, 2, LONG_QUERY)?;
    brief.reply()?.expect_status(200)?;
    server.settle();
    server.while_stopped(|| ());
    let scene = "a query that waits for a connection, and is woken after 1.4 s to find that another took it";
    waiters.expect_refusal(target, scene)
}

fn no_connection_is_lost_to_a_refusal_or_a_reset(target: &Target, _: Process) -> Verdict {
    let mut holders = target.occupy(2, "/demo/query?ms=2400")?;
    let refused = target.occupy(2, SHORT_QUERY)?;
    holders.remove(0).reset()?;
    holders.into_iter().chain(refused).try_for_each(|mut client| client.reply().map(drop))?;
    two_queries_run_at_once(target).map_err(during(
        "2 queries that are refused and one whose client resets; then 2 queries at once",
    ))
}

fn no_other_route_borrows_a_connection(target: &Target) -> Verdict {
    let long = target.occupy(2, LONG_QUERY)?;
    let get = |path| (path, request(&format!("GET {path}"), &[]).into_bytes());
    let echo = ("/demo/echo", post("/demo/echo", &[], b"text"));
    for ((path, bytes), status) in
        [(get("/demo/hello"), 200), (echo, 200), (get(FAST), 200), (get("/missing"), 404)]
    {
        let reply = target.hurried(target.connect()?).ask(bytes);
        (reply.and_then(|reply| reply.expect_status(status)))
            .map_err(during(format!("2 queries of 5 s, which take both connections, then {path}")))
            .map_err(if_stuck("this route needs no database connection"))?;
    }
    target.finish(long)
}
