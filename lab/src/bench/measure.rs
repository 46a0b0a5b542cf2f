//! One round for one server: start it, load it, look at it, stop it.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::bail;
use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;
use serde_json::Value;
use stepwise_suite::{Process, Running, request};

use super::contender::Contender;
use super::downloads::Downloads;
use super::supplies::Supplies;
use crate::experiments::{Case, Subject, Traffic};
use crate::interrupt;
use crate::load::{Load, Request, Window};
use crate::machine::{Cores, pinned};
use crate::report::{Metric, Row};
use crate::timeline::Trace;

pub fn once(
    contender: &Contender,
    case: &Case,
    supplies: &Supplies,
    cores: &Cores,
    length: Duration,
    row: &mut Row,
) -> anyhow::Result<()> {
    if let (
        Some(Traffic { subject: Subject::Borrowing, connections, .. }),
        Contender::Announcing(program),
    ) = (&case.traffic, contender)
    {
        let program = program.with([
            format!("--threads={connections}"),
            format!("--seconds={}", length.as_secs_f64()),
        ]);
        row.note(Metric::Rate, pinned(&cores.server, || program.output())??.trim().parse()?);
        return interrupt::check();
    }
    supplies.warm(case)?;
    let mut server = pinned(&cores.server, || contender.start(case, supplies))??;
    pinned(&cores.clients, || load_and_watch(&server, case, supplies, cores, length, row))??;
    server.expect_alive()?;
    if case.headline == Metric::CallsPerRequest {
        server.stop()?;
        row.note(Metric::CallsPerRequest, Trace::read(&server)?.calls_per_request());
    }
    Ok(())
}

fn load_and_watch(
    server: &Running,
    case: &Case,
    supplies: &Supplies,
    cores: &Cores,
    length: Duration,
    row: &mut Row,
) -> anyhow::Result<()> {
    let counters_before = counters(server);
    let idle = open_idle(server.address, case.idle, case.idle_after_a_request)?;
    let load = |traffic: &Traffic| load_for(traffic, server.address, supplies);
    let main = case.traffic.as_ref().map(|traffic| Load {
        threads: cores.clients.len().min(cores.server.len()),
        ..load(traffic)
    });
    // Two loads on one core cannot both spin.
    let main = main.map(|main| Load { spin: cores.are_apart() && main.rate.is_none(), ..main });
    let background = case.background.as_ref().map(load);

    // Long enough to open the connections and fill the caches.
    let filling = main.as_ref().map_or(0, |load| 60 * load.connections + 50 * load.requests.len());
    let window = Window::after(Duration::from_micros(100_000 + filling as u64), length);
    let (tallies, cpu) = thread::scope(|scope| {
        let loads = [&main, &background]
            .map(|load| load.as_ref().map(|load| scope.spawn(move || load.run(window))));
        let cpu = watch(server.process(), window, row);
        (
            loads.map(|load| {
                load.map(|thread| thread.join().expect("a load does not panic")).transpose()
            }),
            cpu,
        )
    });
    let (cpu, [main, background]) = (cpu?, tallies);
    row.note(Metric::ServerLoad, cpu.div_duration_f64(length));
    if let Some(tally) = main? {
        row.note_tally(&tally);
        if case.background.is_none() {
            row.note(Metric::CpuPerRequest, cpu.as_secs_f64() / tally.replies as f64);
        }
    }
    if let Some(tally) = background? {
        row.note_faults("slow ", &tally);
        if case.subjects().any(|subject| matches!(subject, Subject::Downloads { .. })) {
            row.note(Metric::Downloads, tally.rate());
        }
    }
    let lost = idle.iter().filter(|stream| !is_still_open(stream)).count() as u64;
    if lost > 0 {
        *row.errors.entry("idle closed".to_owned()).or_default() += lost;
    }
    drop(idle);
    if case.traffic.is_some() {
        note_causes(&counters_before, &counters(server), row);
    }
    interrupt::check()
}

fn load_for(traffic: &Traffic, address: SocketAddr, supplies: &Supplies) -> Load {
    let get = |path: &str, fields: &[&str], body_length| Request {
        body_length,
        ..request(&format!("GET {path}"), &[traffic.fields, fields].concat()).into()
    };
    let requests = match &traffic.subject {
        Subject::Hello => vec![get("/demo/hello", &[], Some(13))],
        Subject::Route(path) => vec![get(path, &[], None)],
        &Subject::Files { count, size } => (0..count)
            .map(|number| {
                get(&format!("/{}", Supplies::file_name(size, number)), &[], Some(size as u64))
            })
            .collect(),
        Subject::Folder(folder) => (supplies.listing(folder).files.iter())
            .map(|file| get(&file.target(), &[], Some(file.length)))
            .collect(),
        Subject::Downloads { cold } => (supplies.downloads().files.iter())
            .map(|(target, file)| Request {
                evicts: cold.then(|| file.clone()),
                ..get(target, &[], Some(Downloads::SIZE as u64))
            })
            .collect(),
        Subject::Account => {
            let (cookie, length) =
                supplies.member.as_ref().expect("a member was registered for this case");
            vec![get("/account", &[cookie], Some(*length))]
        }
        Subject::Borrowing => unreachable!("borrowing involves no server"),
    };
    let &Traffic { connections, pipeline, reconnect, rate, timeout, grace, .. } = traffic;
    Load {
        requests,
        connections,
        pipeline,
        reconnect,
        rate,
        timeout,
        grace,
        ..Load::of(address, String::new())
    }
}

fn open_idle(
    address: SocketAddr,
    count: usize,
    after_a_request: bool,
) -> anyhow::Result<Vec<TcpStream>> {
    let open = |_| {
        interrupt::check()?;
        let mut stream = TcpStream::connect_timeout(&address, stepwise_suite::PATIENCE)?;
        if after_a_request {
            // Every server has an answer to this, if only a 404.
            stream.set_read_timeout(Some(stepwise_suite::PATIENCE))?;
            stream.write_all(request("GET /demo/hello", &[]).as_bytes())?;
            if stream.read(&mut [0; 4096])? == 0 {
                bail!("the server closed a connection without answering");
            }
        }
        stream.set_nonblocking(true)?;
        Ok(stream)
    };
    (0..count).map(open).collect()
}

fn is_still_open(mut stream: &TcpStream) -> bool {
    let rest = std::io::copy(&mut stream, &mut std::io::sink());
    rest.is_err_and(|error| error.kind() == std::io::ErrorKind::WouldBlock)
}

/// Returns the CPU time that the server used in the window, and notes its size at the end.
fn watch(server: Process, window: Window, row: &mut Row) -> anyhow::Result<Duration> {
    // This clock includes threads that have ended, which step 1 is made of.
    let clock = |process: Process| {
        clock_getcpuclockid(Pid::from_raw(process.0 as i32)).and_then(|clock| clock.now())
    };
    let cpu = |family: &[Process]| {
        family.iter().flat_map(|&process| clock(process)).map(Duration::from).sum::<Duration>()
    };
    interrupt::sleep_until(window.start)?;
    let family = server.family();
    let (before, start) = (cpu(&family), Instant::now());
    interrupt::sleep_until(window.end)?;
    // On a crowded core this thread may wake late, so scale to the time that really passed.
    let used = cpu(&family)
        .saturating_sub(before)
        .mul_f64(window.length().div_duration_f64(start.elapsed()));
    row.note(
        Metric::Threads,
        family.iter().flat_map(|process| process.threads()).flatten().count() as f64,
    );
    row.note(
        Metric::Memory,
        family.iter().flat_map(|process| process.memory()).sum::<u64>() as f64,
    );
    Ok(used)
}

/// Null for a server that has no `/demo/stats`.
fn counters(server: &Running) -> Value {
    // The queue may be full for a moment, as the load's connections close.
    let ask = || server.get("/demo/stats").ok().filter(|reply| reply.status != 503);
    let reply = ask().or_else(|| {
        thread::sleep(Duration::from_millis(50));
        ask()
    });
    reply.and_then(|reply| serde_json::from_slice(&reply.body).ok()).unwrap_or_default()
}

fn note_causes(before: &Value, after: &Value, row: &mut Row) {
    let growth = |pointer: &str| {
        Some(after.pointer(pointer)?.as_f64()? - before.pointer(pointer)?.as_f64()?)
    };
    let mut note = |metric, total: &str, count: Option<f64>, unit: f64| {
        // Asking for the counters is itself a request and a job.
        if let Some((total, count)) = growth(total).zip(count.filter(|&count| count > 2.0)) {
            row.note(metric, unit * total / count);
        }
    };
    note(Metric::SwitchesPerRequest, "/context_switches", growth("/requests"), 1.0);
    note(Metric::DatabaseWait, "/database/wait_us", growth("/database/borrows"), 1e-6);
    // A request may take several jobs, and a close takes one; pipelined requests share a job.
    let served = growth("/requests").zip(growth("/refusals")).map(|(all, refused)| all - refused);
    let waits = served.zip(growth("/queue/jobs")).map(|(requests, jobs)| requests.min(jobs));
    note(Metric::QueueWait, "/queue/wait_us", waits, 1e-6);
}
