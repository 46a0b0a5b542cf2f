//! What makes each step itself, shown by counters and rendezvous.

mod common;

use std::collections::BTreeSet;
use std::io::Write;
use std::time::{Duration, Instant};
use std::{fs, thread};

use common::{obstacle, step};
use nix::sys::signal::Signal;
use serde_json::Value;
use stepwise_suite::{
    Client, Failure, Running, Verdict, eventually, post, raise_descriptor_limit, request,
};

/// Sends `count` requests, each on its own connection, without waiting for the replies.
fn begin(server: &Running, path: &str, count: usize) -> Result<Vec<Client>, Failure> {
    let one = |_| {
        let mut client = server.connect()?;
        client.send(request(&format!("GET {path}"), &[]))?;
        Ok(client)
    };
    (0..count).map(one).collect()
}

fn statuses(clients: Vec<Client>) -> Result<Vec<u16>, Failure> {
    clients.into_iter().map(|mut client| Ok(client.reply()?.status)).collect()
}

fn say_hello(server: &Running, times: usize) -> Verdict {
    let mut client = server.connect()?;
    (0..times).try_for_each(|_| client.get("/demo/hello")?.expect_status(200))
}

fn cpu_time(server: &Running) -> Duration {
    server.process().threads().unwrap().iter().map(|thread| thread.cpu).sum()
}

fn stop_and_read_trace(server: &mut Running) -> Result<Vec<Value>, Failure> {
    server.stop()?;
    Ok(serde_json::from_slice(&fs::read(server.folder().join("trace.json"))?).unwrap())
}

/// The names of the threads that a few requests show in each of `phases`.
fn threads_that(command: &str, phases: &[&str]) -> Result<BTreeSet<String>, Failure> {
    let mut server = step(command).with(["--trace", "trace.json"]).start()?;
    say_hello(&server, 20)?;
    statuses(begin(&server, "/demo/sleep?ms=1", 5)?)?;
    let events = stop_and_read_trace(&mut server)?;
    let name = |event: &Value| {
        let naming =
            events.iter().find(|other| other["ph"] == "M" && other["tid"] == event["tid"]).unwrap();
        naming["args"]["name"].as_str().unwrap().split('-').next().unwrap().to_owned()
    };
    Ok(events
        .iter()
        .filter(|event| phases.iter().any(|phase| event["name"] == *phase))
        .map(name)
        .collect())
}

fn only(name: &str) -> BTreeSet<String> {
    [name.to_owned()].into()
}

#[test]
fn forked_children_share_no_counters() -> Verdict {
    for (model, requests_seen) in [("fork", 0), ("thread", 5)] {
        let server = step("step0").with(["--model", model]).start()?;
        say_hello(&server, 5)?;
        assert_eq!(server.counter("/requests")?, requests_seen, "{model}");
    }
    Ok(())
}

#[test]
fn silent_clients_stall_the_blocking_models() -> Verdict {
    for (command, silent_count) in [("step0", 1), ("step0 --model pool --workers 2", 2)] {
        let server = step(command).with(["--idle-timeout", "600"]).start()?;
        let silent: Vec<Client> =
            (0..silent_count).map(|_| server.connect()).collect::<Result<_, _>>()?;
        let next = begin(&server, "/demo/hello", 1)?;
        assert!(next[0].is_silent_for(Duration::from_millis(300))?, "{command}");
        drop(silent);
        assert_eq!(statuses(next)?, [200]);
    }
    Ok(())
}

#[test]
fn time_in_the_queue_is_not_held_against_a_client() -> Verdict {
    let server = step("step0 --model pool --workers 1 --idle-timeout 0.3").start()?;
    let _ahead = begin(&server, "/demo/sleep?ms=1000", 1)?;
    assert_eq!(statuses(begin(&server, "/demo/hello", 2)?)?, [200; 2]);
    Ok(())
}

#[test]
fn select_refuses_past_its_limit_and_says_why() -> Verdict {
    if raise_descriptor_limit()? < 2000 {
        writeln!(std::io::stderr(), "skipped: select's limit needs 2,000 descriptors")?;
        return Ok(());
    }
    let server = step("step0 --model select --idle-timeout 600").start()?;
    let mut clients: Vec<Client> = (0..1030).map(|_| server.connect()).collect::<Result<_, _>>()?;
    let refusal = clients[1029].reply()?.with_status(503)?;
    assert!(refusal.text().contains("1,024"));
    clients[1000].get("/demo/hello")?.expect_status(200)
}

#[test]
fn step1_makes_a_thread_for_every_request() -> Verdict {
    let server = step("step1").start()?;
    say_hello(&server, 50)?;
    assert!(server.counter("/workers/threads_used")? > 50);
    Ok(())
}

#[test]
fn step1_refuses_when_threads_run_out() -> Verdict {
    // Stacks of 1 GiB in 4 GiB of address space: the fourth cannot be made.
    let server =
        step("step1").after("ulimit -v 4194304; export RUST_MIN_STACK=1073741824").start()?;
    let statuses = statuses(begin(&server, "/demo/sleep?ms=1000", 12)?)?;
    assert_eq!(BTreeSet::from_iter(statuses), [200, 503].into());
    eventually(|| say_hello(&server, 1))
}

#[test]
fn the_pools_make_no_threads() -> Verdict {
    for command in ["step2 --workers 1", "step3", "step3 --wake condvar", "step4", "step5"] {
        let server = step(command).start()?;
        let ids = || {
            server.process().threads().unwrap().iter().map(|thread| thread.id).collect::<Vec<_>>()
        };
        let at_start = ids();
        say_hello(&server, 50)?;
        assert!(server.counter("/workers/threads_used")? <= 8, "{command}");
        assert_eq!(ids(), at_start, "{command}");
    }
    Ok(())
}

#[test]
fn step2_burns_cpu_while_idle_and_step3_does_not() -> Verdict {
    let sleepers = [step("step3").start()?, step("step3 --wake condvar").start()?];
    let spinner = step("step2 --workers 1").start()?;
    let before = sleepers.each_ref().map(cpu_time);
    let burnt = Duration::from_millis(300);
    eventually(|| {
        Failure::unless(cpu_time(&spinner) > burnt, "nothing", "an idle process", "spinning")
    })?;
    assert!(spinner.errors().contains("spin"));
    for (sleeper, before) in sleepers.iter().zip(before) {
        assert!(cpu_time(sleeper) - before < burnt / 20);
    }
    Ok(())
}

#[test]
fn n_workers_run_n_jobs_at_once() -> Verdict {
    for command in ["step2", "step3", "step3 --wake condvar", "step4", "step5"] {
        let server = step(command).with(["--workers", "3"]).start()?;
        let _sleepers = begin(&server, "/demo/sleep?ms=5000", 2)?;
        // The third job is the request that asks.
        server.await_counter("/workers/busy", 3)?;
    }
    Ok(())
}

#[test]
fn in_the_proactor_only_the_main_thread_touches_sockets() -> Verdict {
    for command in ["step4", "step4 --trigger edge", "step5"] {
        assert_eq!(threads_that(command, &["read", "write"])?, only("main"), "{command}");
        assert_eq!(threads_that(command, &["handle"])?, only("worker"), "{command}");
    }
    Ok(())
}

#[test]
fn in_the_reactor_only_workers_touch_sockets() -> Verdict {
    for command in ["step3", "step4 --model reactor", "step5 --model reactor"] {
        assert_eq!(
            threads_that(command, &["read", "handle", "write"])?,
            only("worker"),
            "{command}"
        );
    }
    Ok(())
}

#[test]
fn step5_lends_no_more_than_its_pool_holds() -> Verdict {
    let server = step("step5 --db-pool 2").start()?;
    assert_eq!(statuses(begin(&server, "/demo/query?ms=200", 8)?)?, [200; 8]);
    assert_eq!(server.counter("/database/lent_peak")?, 2);
    assert_eq!(server.counter("/database/connects")?, 2);
    assert_eq!(server.counter("/database/lent")?, 0);
    Ok(())
}

#[test]
fn step5_gives_up_waiting_for_a_connection() -> Verdict {
    let server = step("step5 --db-pool 1").start()?;
    let _holder = begin(&server, "/demo/query?ms=5000", 1)?;
    server.await_counter("/database/lent", 1)?;
    server.get("/demo/query")?.with_status(503)?.with_field("Retry-After", "")?;
    assert_eq!(server.counter("/database/timeouts")?, 1);
    Ok(())
}

#[test]
fn step5_borrows_only_where_a_handler_needs_to() -> Verdict {
    let server = step("step5 --db-pool 0 --demo --root .").after("echo hello >file").start()?;
    server.get("/file")?.expect_ok("hello\n")?;
    server.get("/account/login")?.expect_status(200)?;
    assert_eq!(server.counter("/database/borrows")?, 0);
    let admission = stepwise_suite::register(server.address, "reader", "password")?;
    let before = server.counter("/database/borrows")?;
    for _ in 0..5 {
        stepwise_suite::member_page(server.address, &admission)?.expect_status(200)?;
    }
    assert_eq!(server.counter("/database/borrows")?, before + 5);
    // With no pool, every borrow is a new connection.
    assert_eq!(server.counter("/database/connects")?, before + 5);
    Ok(())
}

/// Steps 6 to 8, as far as this machine can run them.
fn loop_steps() -> impl Iterator<Item = &'static str> {
    ["step6", "step6 --trigger edge", "step7", "step8"].into_iter().filter(|command| {
        obstacle(command)
            .inspect(|reason| _ = writeln!(std::io::stderr(), "skipped {command}: {reason}"))
            .is_none()
    })
}

#[test]
fn loops_send_only_slow_work_to_the_pool() -> Verdict {
    for command in loop_steps() {
        let server = step(command).with(["--workers", "3"]).start()?;
        say_hello(&server, 20)?;
        assert_eq!(server.counter("/queue/jobs")?, 0, "{command}");
        let sleepers = begin(&server, "/demo/sleep?ms=5000", 4)?;
        server.await_counter("/workers/busy", 3)?;
        server.await_counter("/queue/depth", 1)?;
        say_hello(&server, 20)?;
        assert!(sleepers[0].is_silent_for(Duration::from_millis(1))?, "{command}");
    }
    assert_eq!(threads_that("step6", &["read", "write"])?, only("loop"));
    Ok(())
}

#[test]
fn a_wait_holds_a_worker_unless_there_are_timers() -> Verdict {
    for (command, jobs) in [("step6", 20), ("step8", 0)] {
        let server = step(command).start()?;
        let start = Instant::now();
        assert_eq!(statuses(begin(&server, "/demo/wait?ms=100", 20)?)?, [200; 20]);
        assert!(start.elapsed() >= Duration::from_millis(100), "{command}");
        assert_eq!(server.counter("/queue/jobs")?, jobs, "{command}");
    }
    Ok(())
}

#[test]
fn a_finished_reply_does_not_wait_for_the_slow_work_behind_it() -> Verdict {
    for command in loop_steps() {
        for slow in ["GET /demo/wait?ms=5000", "GET /demo/sleep?ms=5000"] {
            let server = step(command).start()?;
            let mut client = server.connect()?;
            client.send(request("GET /demo/hello", &[]) + &request(slow, &[]))?;
            client.reply()?.expect_ok("Hello, World!")?;
            assert!(client.is_silent_for(Duration::from_millis(100))?, "{command}: {slow}");
        }
    }
    Ok(())
}

#[test]
fn a_loop_sleeps_while_a_request_waits_behind_slow_work() -> Verdict {
    for command in loop_steps() {
        let server = step(command).start()?;
        // After one request, the loop is watching the socket.
        let mut client = server.connect()?;
        client.get("/demo/hello")?;
        client.send(request("GET /demo/sleep?ms=1000", &[]))?;
        server.await_counter("/queue/jobs", 1)?;
        let before = cpu_time(&server);
        client.send(request("GET /demo/hello", &[]))?;
        assert!(client.reply()?.text().starts_with("Slept"));
        client.reply()?.expect_ok("Hello, World!")?;
        assert!(cpu_time(&server) - before < Duration::from_millis(100), "{command}");
    }
    Ok(())
}

/// The server is suspended while both clients send, so its next turn finds them both ready.
#[test]
fn a_greedy_connection_does_not_starve_its_loop() -> Verdict {
    for command in loop_steps() {
        let mut server = step(command).with(["--loops", "1", "--trace", "trace.json"]).start()?;
        let (greedy, mut polite) = (server.connect()?, server.connect()?);
        server.await_counter("/connections/open", 3)?;
        server.signal(Signal::SIGSTOP)?;
        // Each thread stops by itself, and the loop may be the last.
        for thread in server.process().threads()? {
            let state = || fs::read_to_string(format!("/proc/{}/stat", thread.id));
            eventually(|| {
                Failure::unless(state()?.contains(") T "), "SIGSTOP", "no stop", "a stop")
            })?;
        }
        // The shortest that can be pipelined, and as many as the kernel will hold.
        let flood = "GET /demo/hello HTTP/1.1\r\nHost: h\r\n\r\n".repeat(20_000);
        greedy.stream().set_nonblocking(true)?;
        assert!(greedy.stream().write(flood.as_bytes())? > 100_000);
        polite.send(request("GET /demo/stats", &[]))?;
        server.signal(Signal::SIGCONT)?;

        let stats: Value = serde_json::from_slice(&polite.reply()?.body).unwrap();
        assert!(stats["requests"].as_u64().unwrap() < 1000, "{command}: {}", stats["requests"]);
        drop((greedy, polite));
        let events = stop_and_read_trace(&mut server)?;
        let is_greedy_read = |it: &&Value| it["name"] == "read" && it["args"]["connection"] == 1;
        for turn in events.split(|event| event["name"] == "wait") {
            assert!(turn.iter().filter(is_greedy_read).count() <= 4, "{command}");
        }
    }
    Ok(())
}

#[test]
fn no_password_is_hashed_for_a_client_that_has_gone() -> Verdict {
    for command in ["step5", "step5 --model reactor"].into_iter().chain(loop_steps()) {
        let server = step(command).with(["--workers", "1"]).start()?;
        let form = |name: &str| {
            post("/account/register", &[], format!("name={name}&password=p").as_bytes())
        };
        let ahead = begin(&server, "/demo/sleep?ms=1500", 1)?;
        thread::sleep(Duration::from_millis(200));
        server.connect()?.send(form("gone"))?;
        let mut staying = server.connect()?;
        staying.ask(form("staying"))?.expect_status(303)?;
        assert_eq!(statuses(ahead)?, [200]);
        // Had the first registration been carried out, its name would be taken.
        stepwise_suite::register(server.address, "gone", "another")?.expect_status(303)?;

        // With nothing to wait behind, a client that has only finished sending is answered.
        eventually(|| {
            let mut client = server.connect()?;
            client.send(form("finished"))?;
            client.half_close()?;
            client.reply()?.expect_status(303)
        })?;
    }
    Ok(())
}

/// A killed step 7's io_uring holds its port for a moment, too short to be met every time.
#[test]
fn a_start_outwaits_a_listener_that_is_about_to_go() -> Verdict {
    let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    let program = step("step4").with(["--port", &address.port().to_string()]);
    let mut server = program.spawn_as_given(address)?;
    // The first time that it sleeps is after an attempt to bind has failed.
    let state = format!("/proc/{}/stat", server.process().0);
    while !fs::read_to_string(&state)?.contains("(step4) S ") {
        server.expect_alive()?;
    }
    drop(listener);
    eventually(|| say_hello(&server, 1))
}

#[test]
fn a_step_takes_only_the_flags_that_mean_something_for_it() -> Verdict {
    for command in [
        "step0 --workers 2",
        "step1 --workers 2",
        "step2 --wake condvar",
        "step3 --model reactor",
        "step4 --db-pool 1",
        "step7 --trigger edge",
        "step8 --trigger edge",
    ] {
        assert!(step(command).refusal()?.contains(command.split(' ').nth(1).unwrap()), "{command}");
    }
    Ok(())
}

#[test]
fn the_front_page_names_its_step_and_loads_nothing_from_outside() -> Verdict {
    for name in ["step0", "step1", "step3", "step4", "step5", "step6", "step8"] {
        let server = step(name).start()?;
        let page = server.get("/")?.with_field("Content-Type", "text/html")?.text();
        assert!(page.contains(name) && page.contains("<svg"), "{name}");
        for link in page
            .split("href=\"")
            .chain(page.split("src=\""))
            .filter_map(|rest| rest.strip_prefix('/'))
        {
            let path = link.split('"').next().unwrap();
            assert!(path == "account" || server.get(&format!("/{path}"))?.status == 200, "{path}");
        }
        assert!(!page.contains("href=\"http") && !page.contains("src=\"http"));
    }
    Ok(())
}
