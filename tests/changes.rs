//! A request sent after a change sees it, however the change was made, although a cached file
//! costs no `stat`. Other clients keep every loop busy with the same files meanwhile.

mod common;

use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::{io, thread};

use common::{SETTLING, obstacle, step};
use nix::fcntl::{AT_FDCWD, RenameFlags, renameat2};
use stepwise_suite::{Failure, Running, Verdict};

/// One that is kept in memory, one that only step 7 keeps there, and one that is kept open.
const SIZES: [usize; 3] = [10, 40_000, 70_000];

/// Changes what `/a/b/file` is, in a folder made by [`make_site`]. Says what to expect then.
type Change = fn(&Path, usize) -> io::Result<Option<u8>>;

const CHANGES: [(&str, Change); 11] = [
    ("an edit", |at, size| {
        fs::write(at.join("current/a/b/file"), vec![b'2'; size]).map(|()| Some(b'2'))
    }),
    ("an edit through a hard link", |at, size| {
        fs::write(at.join("hard-link"), vec![b'2'; size]).map(|()| Some(b'2'))
    }),
    ("a rename over it", |at, _| rename(at, "all/2/a/b/file", "all/1/a/b/file")),
    ("a removal", |at, _| fs::remove_file(at.join("current/a/b/file")).map(|()| None)),
    ("a rename away", |at, _| rename(at, "all/1/a/b/file", "elsewhere").map(|_| None)),
    ("a swapped folder", |at, _| swap(at, "all/1/a", "all/2/a")),
    ("a swapped root", |at, _| swap(at, "all/1", "all/2")),
    ("a swapped folder above the root", |at, _| {
        rename(at, "all", "old")?;
        fs::create_dir(at.join("all"))?;
        rename(at, "old/2", "all/1")
    }),
    ("a swapped link to the root", |at, _| {
        symlink("all/2", at.join("next"))?;
        rename(at, "next", "current")
    }),
    ("a folder replaced by a link that leads outside", |at, _| {
        rename(at, "all/1/a", "outside")?;
        symlink(at.join("outside"), at.join("all/1/a")).map(|()| None)
    }),
    ("an edit after the queue has overflowed", |at, size| {
        // Two files, since the kernel merges an event with one just like it.
        let limit = fs::read_to_string("/proc/sys/fs/inotify/max_queued_events")?;
        let noise = [File::create(at.join("x"))?, File::create(at.join("y"))?];
        for file in
            noise.iter().cycle().take(limit.trim().parse::<usize>().unwrap().min(100_000) + 10)
        {
            file.set_permissions(fs::Permissions::from_mode(0o600))?;
        }
        fs::write(at.join("current/a/b/file"), vec![b'2'; size]).map(|()| Some(b'2'))
    }),
];

fn rename(at: &Path, from: &str, to: &str) -> io::Result<Option<u8>> {
    fs::rename(at.join(from), at.join(to)).map(|()| Some(b'2'))
}

fn swap(at: &Path, old: &str, new: &str) -> io::Result<Option<u8>> {
    rename(at, old, "old")?;
    rename(at, new, old)
}

/// Two versions of a site, a link to the first, and a link to that link: the root to serve.
fn make_site(at: &Path, size: usize) -> io::Result<()> {
    for version in ["1", "2"] {
        fs::create_dir_all(at.join("all").join(version).join("a/b"))?;
        fs::write(at.join("all").join(version).join("a/b/file"), version.repeat(size))?;
    }
    fs::hard_link(at.join("all/1/a/b/file"), at.join("hard-link"))?;
    symlink("all/1", at.join("current"))?;
    symlink("current/", at.join("root"))
}

/// A shell's completion puts a slash after a link to a folder, here and in [`make_site`].
fn serve(command: &str, at: &Path) -> Result<Running, Failure> {
    step(command).with(["--root".as_ref(), at.join("root/").as_os_str()]).start()
}

/// Runs `task` while two other clients ask for the file as fast as they can.
fn under_load(server: &Running, task: impl FnOnce() -> Verdict) -> Verdict {
    let is_done = AtomicBool::new(false);
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| {
                let mut client = server.connect().unwrap();
                while !is_done.load(Relaxed) {
                    // A file that shrinks under a download ends that connection.
                    if client.get("/a/b/file").is_err() {
                        client = server.connect().unwrap();
                    }
                }
            });
        }
        let verdict = task();
        is_done.store(true, Relaxed);
        verdict
    })
}

fn every_change_is_seen(command: &str) -> Verdict {
    if obstacle(command).is_some() {
        return Ok(());
    }
    let cases = CHANGES.into_iter().flat_map(|change| SIZES.map(|size| (change, size)));
    let sites: Vec<_> = cases.map(|case| (case, tempfile::tempdir().unwrap())).collect();
    sites.iter().try_for_each(|((_, size), folder)| make_site(folder.path(), *size))?;
    thread::sleep(SETTLING);

    for (((name, change), size), folder) in sites {
        let server = serve(command, folder.path())?;
        let mut client = server.connect()?;
        (0..3).try_for_each(|_| client.get("/a/b/file")?.expect_ok(vec![b'1'; size]))?;
        let mut check = || {
            let verdict = match change(folder.path(), size)? {
                Some(byte) => client.get("/a/b/file")?.expect_ok(vec![byte; size]),
                None => client.get("/a/b/file")?.expect_status(404),
            };
            verdict.map_err(|failure| Failure { sent: format!("{name}, {size} bytes"), ..failure })
        };
        // Under load the queue would be read too often to overflow.
        if name.contains("overflowed") { check() } else { under_load(&server, check) }?;
    }
    Ok(())
}

#[test]
fn workers_see_every_change() -> Verdict {
    every_change_is_seen("step4")
}

#[test]
fn epoll_loops_see_every_change() -> Verdict {
    every_change_is_seen("step6 --loops 2")
}

#[test]
fn rings_see_every_change() -> Verdict {
    every_change_is_seen("step7 --loops 2")
}

#[test]
fn tasks_see_every_change() -> Verdict {
    every_change_is_seen("step8 --loops 2")
}

/// A folder that is in use, as by a shell that stands in it, reports its removal only afterwards.
#[test]
fn the_successor_of_a_folder_that_is_still_in_use_is_watched() -> Verdict {
    let folder = tempfile::tempdir()?;
    let at = folder.path();
    make_site(at, 1)?;
    thread::sleep(SETTLING);
    let server = serve("step6", at)?;
    let (mut client, _in_use) = (server.connect()?, File::open(at.join("all/1/a/b"))?);
    (0..3).try_for_each(|_| client.get("/a/b/file")?.expect_ok("1"))?;
    fs::remove_file(at.join("all/1/a/b/file"))?;
    client.get("/a/b/file")?.expect_status(404)?;
    fs::remove_dir(at.join("all/1/a/b"))?;
    rename(at, "all/2/a/b", "all/1/a/b")?;
    (0..3).try_for_each(|_| client.get("/a/b/file")?.expect_ok("2"))?;
    rename(at, "all/1/a/b", "elsewhere")?;
    client.get("/a/b/file")?.expect_status(404)
}

#[test]
fn a_file_that_a_path_takes_for_a_folder_stays_watched() -> Verdict {
    let folder = tempfile::tempdir()?;
    let at = folder.path();
    make_site(at, 1)?;
    fs::remove_dir_all(at.join("all/2/a/b"))?;
    fs::write(at.join("all/2/a/b"), "2")?;
    thread::sleep(SETTLING);
    let server = serve("step6", at)?;
    let mut client = server.connect()?;
    (0..3).try_for_each(|_| client.get("/a/b/file")?.expect_ok("1"))?;
    swap(at, "all/1", "all/2")?;
    (0..3).try_for_each(|_| client.get("/a/b")?.expect_ok("2"))?;
    client.get("/a/b/file")?.expect_status(404)?;
    fs::write(at.join("all/1/a/b"), "3")?;
    client.get("/a/b")?.expect_ok("3")
}

#[test]
fn a_file_that_both_versions_have_is_found_while_they_are_swapped() -> Verdict {
    let folder = tempfile::tempdir()?;
    let at = folder.path();
    make_site(at, 1)?;
    ["all/1/link", "all/2/link"].iter().try_for_each(|link| symlink("a/b/file", at.join(link)))?;
    symlink("all/2", at.join("next"))?;
    let server = serve("step6", at)?;
    let mut client = server.connect()?;
    thread::scope(|scope| {
        let mut paths = ["/link", "/a/b/file"].into_iter().cycle().take(4000);
        let asking =
            scope.spawn(move || paths.try_for_each(|it| client.get(it)?.expect_status(200)));
        let [current, next] = ["current", "next"].map(|name| at.join(name));
        while !asking.is_finished() {
            renameat2(AT_FDCWD, &current, AT_FDCWD, &next, RenameFlags::RENAME_EXCHANGE).unwrap();
        }
        asking.join().unwrap()
    })
}
