//! Every step under other people's clients, and under 10,000 connections.
//!
//! Needs curl, ab, wrk and strace, so plain `cargo test` leaves it out: `cargo test --test tools`.

mod common;

use std::process::{Command, ExitCode};

use common::trial;
use libtest_mimic::Arguments;
use nix::fcntl::{AT_FDCWD, RenameFlags, renameat2};
use stepwise_suite::{
    Client, Failure, Program, Running, Verdict, eventually, raise_descriptor_limit, request,
};

/// Runs a client against `path`, and returns what it printed.
fn run(server: &Running, command: &str, path: &str) -> Result<String, Failure> {
    let mut words = command.split(' ');
    let url = format!("http://{}{path}", server.address);
    let output = Command::new(words.next().unwrap()).args(words).arg(url).output()?;
    Failure::unless(output.status.success(), command, output.stderr.escape_ascii(), "success")?;
    Ok(String::from_utf8_lossy(&output.stdout).into_owned())
}

fn curl_ab_and_wrk_get_no_errors(program: &Program) -> Verdict {
    let server = program.start()?;
    for curl in ["curl -fsS --noproxy *", "curl -fsS --noproxy * -0"] {
        assert_eq!(run(&server, curl, "/demo/hello")?, "Hello, World!");
    }
    let upload =
        "curl -fsS --noproxy * -H Transfer-Encoding:chunked -H Expect:100-continue -d ping";
    assert_eq!(run(&server, upload, "/demo/echo")?, "ping");
    for ab in ["ab -n 1000 -c 50", "ab -k -n 1000 -c 50"] {
        let report =
            run(&server, ab, "/style.css")?.split_whitespace().collect::<Vec<_>>().join(" ");
        assert!(
            report.contains("Complete requests: 1000 Failed requests: 0")
                && !report.contains("Non-2xx"),
            "{report}"
        );
    }
    let report = run(&server, "wrk -t 1 -c 50 -d 2s --timeout 20s", "/demo/hello")?;
    assert!(
        !report.contains("errors")
            && !report.contains("Non-2xx")
            && !report.contains(" 0 requests"),
        "{report}"
    );
    Ok(())
}

fn ten_thousand_open_connections_are_served(program: &Program) -> Verdict {
    assert!(raise_descriptor_limit()? > 10_100, "raise the hard limit on descriptors: ulimit -Hn");
    let server = program.with(["--idle-timeout", "600"]).start()?;
    let mut clients: Vec<Client> =
        (0..10_000).map(|_| server.connect()).collect::<Result<_, _>>()?;
    for _ in 0..2 {
        clients.iter_mut().try_for_each(|client| client.send(request("GET /demo/hello", &[])))?;
        clients.iter_mut().try_for_each(|client| client.reply()?.expect_ok("Hello, World!"))?;
    }
    assert_eq!(server.counter("/connections/open")?, 10_001);
    Ok(())
}

/// strace makes the system call fail as Docker's default profile and an old kernel do.
fn without_io_uring_it_says_why_and_stops(_: &Program) -> Verdict {
    for (error, remedy) in [
        ("EPERM", "seccomp"),
        ("EACCES", "SELinux"),
        ("ENOSYS", "Linux 6.1"),
        ("ENOMEM", "ulimit -l"),
    ] {
        let inject = format!("inject=io_uring_setup:error={error}");
        let said = Program::new("strace")
            .with(["-fo", "calls", "-e", &inject, env!("CARGO_BIN_EXE_step7")])
            .refusal()?;
        assert!(said.lines().count() == 1 && said.contains(remedy), "{said}");
    }
    Ok(())
}

/// Step 7 under strace, which writes its calls to the file `calls`.
fn step7_under_strace(expression: &str) -> Program {
    let options = ["-Dfo", "calls", "-X", "raw", "-e", expression];
    Program::new("strace").with(options).with([env!("CARGO_BIN_EXE_step7"), "--loops", "1"])
}

fn a_kernel_short_of_memory_is_asked_again(_: &Program) -> Verdict {
    let mut server = step7_under_strace("inject=io_uring_enter:error=EAGAIN:when=1+2").start()?;
    (0..20).try_for_each(|_| server.get("/demo/hello")?.expect_ok("Hello, World!"))?;
    server.stop()
}

fn an_idle_ring_is_not_counted_as_io_wait(_: &Program) -> Verdict {
    const GETEVENTS: u32 = 0x01;
    const NO_IOWAIT: u32 = 0x80;
    let mut server = step7_under_strace("trace=io_uring_enter").start()?;
    server.get("/demo/hello")?;
    server.stop()?;
    let calls = std::fs::read_to_string(server.folder().join("calls"))?;
    let flags = |call: &str| u32::from_str_radix(call.split(", ").nth(3)?.get(2..)?, 16).ok();
    let waits: Vec<u32> =
        calls.lines().filter_map(flags).filter(|it| it & GETEVENTS != 0).collect();
    let is_supported = io_uring::IoUring::new(2)?.params().is_feature_no_iowait();
    assert!(waits.iter().any(|flags| (flags & NO_IOWAIT != 0) == is_supported), "{calls}");
    Ok(())
}

/// strace has a send claim more bytes than it was given, and a debug build's arithmetic panics.
fn a_loop_that_panics_ends_the_server_with_status_1(_: &Program) -> Verdict {
    for step in
        [env!("CARGO_BIN_EXE_step8"), env!("CARGO_BIN_EXE_step6"), env!("CARGO_BIN_EXE_step4")]
    {
        let options = ["-Dfo", "calls", "-e", "inject=sendto:retval=2000000000", step];
        let mut server = Program::new("strace").with(options).start()?;
        server.connect()?.send(request("GET /demo/hello", &[]))?;
        let (status, said) = (server.wait()?, server.errors());
        assert!(status.code() == Some(1) && said.contains("panicked"), "{status}: {said}");
    }
    Ok(())
}

/// A step under strace, once it has served a file in a subfolder often enough to have cached it.
fn serving_a_cached_file(step: &str, expression: &str) -> Result<Running, Failure> {
    let program = Program::new("strace").with(["-Dfo", "calls", "-e", expression, step]);
    let prelude = "mkdir -p site/a; echo old >site/a/file; sleep 2.1";
    let server = program.with(["--root", "site"]).after(prelude).start()?;
    let mut client = server.connect()?;
    (0..200).try_for_each(|_| client.get("/a/file")?.expect_ok("old\n"))?;
    Ok(server)
}

fn a_cached_file_costs_no_stat(_: &Program) -> Verdict {
    let mut server = serving_a_cached_file(env!("CARGO_BIN_EXE_step4"), "trace=statx")?;
    server.stop()?;
    let calls = std::fs::read_to_string(server.folder().join("calls"))?;
    assert!(calls.matches("statx(").count() < 100, "{calls}");
    Ok(())
}

/// Its bytes are read again each second.
fn a_file_in_demand_stays_open(_: &Program) -> Verdict {
    let mut server = serving_a_cached_file(env!("CARGO_BIN_EXE_step6"), "trace=openat2,pread64")?;
    let calls = server.folder().join("calls");
    let count = |text| std::fs::read_to_string(&calls).map(|calls| calls.matches(text).count());
    eventually(|| {
        server.get("/a/file")?.expect_ok("old\n")?;
        Failure::unless(count("\"old")? >= 4, "requests", "fewer reads", "four reads")
    })?;
    server.stop()?;
    assert!(count("\"a/file\"")? < count("\"old")?);
    Ok(())
}

/// No watches left, no instances left, and a file system that cannot be trusted.
fn without_inotify_a_change_is_still_seen(_: &Program) -> Verdict {
    for fault in
        ["inotify_add_watch:error=ENOSPC:when=3+", "inotify_init1:error=EMFILE", "statfs:error=EIO"]
    {
        let server =
            serving_a_cached_file(env!("CARGO_BIN_EXE_step6"), &format!("inject={fault}"))?;
        std::fs::write(server.folder().join("site/a/file"), "new")?;
        server.get("/a/file")?.expect_ok("new")?;
    }
    Ok(())
}

/// strace has every watch seem to succeed, and sets none.
fn a_move_that_inotify_misses_is_seen_when_the_entry_expires(_: &Program) -> Verdict {
    let server =
        serving_a_cached_file(env!("CARGO_BIN_EXE_step6"), "inject=inotify_add_watch:retval=1")?;
    std::fs::rename(server.folder().join("site/a"), server.folder().join("elsewhere"))?;
    eventually(|| server.get("/a/file")?.expect_status(404))
}

/// strace holds up the first look for the file, and meanwhile its root is replaced and deleted.
fn a_file_is_looked_for_again_only_in_a_new_root(_: &Program) -> Verdict {
    let options = ["-Dfo", "calls", "-P", "file", "-e", "inject=openat2:delay_enter=1s:when=1"];
    let program = Program::new("strace").with(options).with([env!("CARGO_BIN_EXE_step6")]);
    let program = program.with(["--root", "site", "--loops", "1"]);
    let server = program.after("mkdir site new; echo here | tee site/file >new/file").start()?;
    let (folder, mut client) = (server.folder().to_owned(), server.connect()?);
    let looks =
        || std::fs::read_to_string(folder.join("calls")).map(|it| it.matches("openat2(").count());
    client.send(request("GET /file", &[]))?;
    eventually(|| Failure::unless(looks()? > 0, "a request", "nothing", "a look for the file"))?;
    renameat2(
        AT_FDCWD,
        &folder.join("site"),
        AT_FDCWD,
        &folder.join("new"),
        RenameFlags::RENAME_EXCHANGE,
    )
    .unwrap();
    std::fs::remove_dir_all(folder.join("new"))?;
    client.reply()?.expect_ok("here\n")?;

    std::fs::remove_file(folder.join("site/file"))?;
    // Any event ends the trust in the root's descriptor, even one from a folder above it.
    eventually(|| {
        let before = looks()?;
        client.get("/file")?.expect_status(404)?;
        Failure::unless(looks()? == before + 1, "a request", "two looks", "one")
    })
}

/// The calls that step 7's loop made, once it has been stopped.
fn calls_on_the_loop(mut server: Running) -> Result<String, Failure> {
    let threads = server.process().threads()?;
    let the_loop = threads.iter().find(|thread| thread.name == "loop-1").unwrap().id;
    server.stop()?;
    let calls = std::fs::read_to_string(server.folder().join("calls"))?;
    let is_its = |line: &&str| line.starts_with(&format!("{the_loop} "));
    Ok(calls.split_inclusive('\n').filter(is_its).collect())
}

/// The last `close` of a deleted file frees its blocks, which takes a while.
fn its_loop_does_not_close_a_deleted_download(_: &Program) -> Verdict {
    const SIZE: usize = 30_000_000;
    let server = step7_under_strace("decode-fds=path").with(["--root", "."]).start()?;
    let (path, mut client) = (server.folder().join("download"), server.connect()?);
    std::fs::write(&path, vec![0; SIZE])?;
    client.send(request("GET /download", &[]))?;
    let is_open = || {
        let files = server.process().open_files().unwrap();
        files.iter().any(|file| file.to_string_lossy().contains("download"))
    };
    let calls = || std::fs::read_to_string(server.folder().join("calls"));
    eventually(|| {
        Failure::unless(calls()?.contains("sendfile("), "a request", "nothing", "a reply")
    })?;
    std::fs::remove_file(&path)?;
    std::thread::sleep(std::time::Duration::from_millis(200));
    client.reply()?.expect_ok(vec![0; SIZE])?;
    eventually(|| Failure::unless(!is_open(), "a download", "an open file", "none"))?;
    let calls = calls_on_the_loop(server)?;
    assert!(!calls.lines().any(|call| call.contains(" close(") && call.contains("deleted")));
    Ok(())
}

/// A file with two names has to be compared with the database's files. `stat` could wait for them.
fn its_loop_does_not_stat_the_database(_: &Program) -> Verdict {
    let program =
        step7_under_strace("trace=statx").with(["--root", ".", "--db", "sqlite:accounts.db"]);
    let server = program.after("echo hello >one; ln one two").start()?;
    (0..3).try_for_each(|_| server.get("/two")?.expect_ok("hello\n"))?;
    let calls = calls_on_the_loop(server)?;
    assert!(calls.contains("statx(") && !calls.contains("accounts.db"), "{calls}");
    Ok(())
}

/// strace says that nothing is cached, and then shows which thread went to the disk.
fn its_loop_never_waits_for_the_disk(_: &Program) -> Verdict {
    let files = "head -c 3000000 /dev/urandom >large; echo hello >small";
    for (expression, is_cold) in [("inject=preadv2:error=EAGAIN", true), ("trace=all", false)] {
        let server = step7_under_strace(expression).with(["--root", "."]).after(files).start()?;
        for name in ["small", "large"] {
            server
                .get(&format!("/{name}"))?
                .expect_ok(std::fs::read(server.folder().join(name))?)?;
        }
        let calls = calls_on_the_loop(server)?;
        assert_eq!(calls.contains(" sendfile("), !is_cold, "{expression}");
        assert!(!(is_cold && calls.contains(" pread64(")));
    }
    Ok(())
}

fn main() -> ExitCode {
    let mut trials = vec![
        trial("step7", "without_io_uring", without_io_uring_it_says_why_and_stops),
        trial("step7", "short_of_memory", a_kernel_short_of_memory_is_asked_again),
        trial("step7", "cold_files", its_loop_never_waits_for_the_disk),
        trial("step7", "deleted_download", its_loop_does_not_close_a_deleted_download),
        trial("step7", "hard_link", its_loop_does_not_stat_the_database),
        trial("step6", "missed_move", a_move_that_inotify_misses_is_seen_when_the_entry_expires),
        trial("step6", "second_look", a_file_is_looked_for_again_only_in_a_new_root),
        trial("step4", "no_stat", a_cached_file_costs_no_stat),
        trial("step6", "stays_open", a_file_in_demand_stays_open),
        trial("step6", "without_inotify", without_inotify_a_change_is_still_seen),
        trial("step7", "no_io_wait", an_idle_ring_is_not_counted_as_io_wait),
        trial("step6", "a_loop_that_panics", a_loop_that_panics_ends_the_server_with_status_1),
    ];
    for step in [
        "step0 --model epoll",
        "step1",
        "step2",
        "step3",
        "step4",
        "step5",
        "step6",
        "step7",
        "step8",
    ] {
        trials.push(trial(step, "curl_ab_and_wrk", curl_ab_and_wrk_get_no_errors));
        trials.push(trial(
            step,
            "ten_thousand_connections",
            ten_thousand_open_connections_are_served,
        ));
    }
    libtest_mimic::run(&Arguments { test_threads: Some(1), ..Arguments::from_args() }, trials)
        .exit_code()
}
