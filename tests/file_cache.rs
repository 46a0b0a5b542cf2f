//! What the file cache holds on to, and that clients come first.

mod common;

use std::time::{Duration, Instant};
use std::{fs, io, thread};

use common::{SETTLING, obstacle, step};
use stepwise_suite::{
    Client, Failure, Fixture, Running, Verdict, eventually, raise_descriptor_limit,
};

/// Too large to be kept in memory.
const LARGE: usize = 70_000;
const MEDIUM: usize = 40_000;

/// A server whose folder has `count` files, named by their numbers, that are old enough to cache.
/// `ulimit -n 1024` leaves the cache 256 descriptors.
fn serving(command: &str, count: usize, size: usize) -> Result<Running, Failure> {
    let server = step(command).with(["--root", "."]).after("ulimit -n 1024").start()?;
    (0..count)
        .try_for_each(|it| fs::write(server.folder().join(it.to_string()), content(it, size)))?;
    thread::sleep(SETTLING);
    Ok(server)
}

fn content(number: usize, size: usize) -> Vec<u8> {
    [&number.to_le_bytes()[..], &Fixture::pattern(size)].concat()
}

fn fetch(client: &mut Client, number: usize, size: usize) -> Verdict {
    client.get(&format!("/{number}"))?.expect_ok(content(number, size))
}

fn watches(server: &Running) -> io::Result<usize> {
    let descriptors = fs::read_dir(format!("/proc/{}/fdinfo", server.process().0))?;
    let details = descriptors.flatten().flat_map(|entry| fs::read_to_string(entry.path()));
    Ok(details.map(|text| text.matches("inotify wd:").count()).sum())
}

#[test]
fn a_file_behind_a_link_takes_one_descriptor() -> Verdict {
    let server = serving("step6", 1, LARGE)?;
    std::os::unix::fs::symlink("0", server.folder().join("link"))?;
    let (at_start, mut client) = (server.process().descriptors()?, server.connect()?);
    (0..100).try_for_each(|_| client.get("/link")?.expect_status(200))?;
    assert!(server.process().descriptors()? <= at_start + 3);
    Ok(())
}

#[test]
fn open_files_are_bounded_and_deleted_ones_are_let_go() -> Verdict {
    let server = serving("step6", 400, LARGE)?;
    let (at_start, mut client, mut most) = (server.process().descriptors()?, server.connect()?, 0);
    for number in (0..400).chain(0..400) {
        fetch(&mut client, number, LARGE)?;
        most = most.max(server.process().descriptors()? - at_start);
    }
    assert!((3..=260).contains(&most), "{most}");
    assert!(watches(&server)? <= 420);

    (0..400).try_for_each(|number| fs::remove_file(server.folder().join(number.to_string())))?;
    drop(client);
    eventually(|| {
        let open = server.process().descriptors()?;
        Failure::unless(open == at_start, "nothing", format_args!("{open} descriptors"), at_start)
    })
}

/// There are 100 MB of them, and the cache has room for 64 MiB.
#[test]
fn medium_files_take_memory_in_place_of_scarce_descriptors_within_its_bound() -> Verdict {
    let server = serving("step6 --loops 1", 2500, MEDIUM)?;
    let (process, mut client) = (server.process(), server.connect()?);
    let (descriptors, memory) = (process.descriptors()?, process.resident_memory()?);
    (0..100).try_for_each(|number| fetch(&mut client, number, MEDIUM))?;
    assert!(process.descriptors()? <= descriptors + 2);
    (0..2500).chain(0..2500).try_for_each(|number| fetch(&mut client, number, MEDIUM))?;
    let growth = (process.peak_memory()? - memory) >> 20;
    assert!((32..64).contains(&growth), "{growth} MiB");

    // Copies that nobody asks for any more make way.
    thread::sleep(Duration::from_millis(5500));
    let descriptors = process.descriptors()?;
    (2400..2500).try_for_each(|number| fetch(&mut client, number, MEDIUM))?;
    assert!(process.descriptors()? <= descriptors + 2);
    Ok(())
}

/// The clients and the kept files together would need more descriptors than there are.
#[test]
fn a_rush_of_clients_is_not_refused_for_the_sake_of_kept_files() -> Verdict {
    raise_descriptor_limit()?;
    let commands = ["step6 --loops 1", "step7 --loops 1"];
    commands.into_iter().filter(|it| obstacle(it).is_none()).try_for_each(survives_a_rush)
}

fn survives_a_rush(command: &str) -> Verdict {
    let server = serving(command, 300, LARGE)?;
    // Too new to be cached, so that each request has to open it.
    fs::write(server.folder().join("new"), "new")?;
    let mut first = server.connect()?;
    (0..300).try_for_each(|number| fetch(&mut first, number, LARGE))?;
    server.signal(nix::sys::signal::SIGSTOP)?;
    let mut clients = (0..800).map(|_| server.connect()).collect::<Result<Vec<_>, _>>()?;
    clients.iter_mut().try_for_each(|it| it.send(stepwise_suite::request("GET /new", &[])))?;
    server.signal(nix::sys::signal::SIGCONT)?;
    clients.iter_mut().try_for_each(|client| client.reply()?.expect_ok("new"))
}

/// A socket that stayed corked would hold the end of every reply for 200 ms.
#[test]
fn the_end_of_a_large_file_is_not_held_back() -> Verdict {
    for command in ["step6", "step7", "step8"].into_iter().filter(|it| obstacle(it).is_none()) {
        let server = step(command).with(["--root", "."]).start()?;
        fs::write(server.folder().join("0"), content(0, 300_000))?;
        let mut client = server.connect()?;
        eventually(|| {
            let start = Instant::now();
            fetch(&mut client, 0, 300_000)?;
            let time = start.elapsed();
            Failure::unless(
                time < Duration::from_millis(190),
                command,
                format_args!("{time:?}"),
                "no pause",
            )
        })?;
    }
    Ok(())
}

/// Each has a descriptor of its own, since the file is too new to be cached.
#[test]
fn stalled_downloads_leave_room_for_other_files() -> Verdict {
    let server = serving("step6 --loops 1", 1, LARGE)?;
    fs::File::create(server.folder().join("new"))?.set_len(1 << 30)?;
    let mut stalled = (0..270).map(|_| server.connect()).collect::<Result<Vec<_>, _>>()?;
    stalled.iter_mut().try_for_each(|it| it.send(stepwise_suite::request("GET /new", &[])))?;
    let mut client = server.connect()?;
    eventually(|| {
        fetch(&mut client, 0, LARGE)?;
        // Once this is answered, the reply before it has let go of its file.
        client.get("/demo/hello")?;
        let is_kept = server.process().open_files()?.iter().any(|file| file.ends_with("0"));
        Failure::unless(is_kept, "a request", "a closed file", "an open one")
    })
}
