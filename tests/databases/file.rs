//! What only a database in a file can do: be deleted, be downloaded, hold anything at all, and
//! share one read among requests.

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use std::{fs, thread};

use nix::sys::signal::{SIGCONT, SIGSTOP};
use stepwise::db::{DbError, TIMEOUT};
use stepwise_suite::{
    Failure, Program, Running, Verdict, eventually, log_in, member_page, register, request,
};

use crate::await_report;
use crate::backend::Backend;

const PASSWORD: &str = "correct horse";

fn beside(backend: &Backend, suffix: &str) -> PathBuf {
    format!("{}{suffix}", backend.file().display()).into()
}

fn serving_its_folder(program: &Program, backend: &Backend) -> Program {
    let folder = backend.file().with_file_name("");
    backend.serve(program).with(["--demo".as_ref(), "--root".as_ref(), folder.as_os_str()])
}

fn expect_no_more_accounts(server: &Running) -> Verdict {
    let reply = register(server.address, "bob", PASSWORD)?.with_status(503)?;
    reply.expect(reply.text().contains("deleted"), "the reason")?;
    await_report(server, "has been deleted, moved or replaced")
}

pub fn no_account_is_confirmed_into_a_lost_file(program: &Program, _: &Backend) -> Verdict {
    let losses: [fn(&Path) -> std::io::Result<()>; _] = [
        |file| fs::remove_file(file),
        |file| fs::remove_dir_all(file.parent().unwrap()),
        |file| fs::rename(file, file.with_extension("old")),
        |file| fs::remove_file(file).and_then(|()| fs::write(file, "")),
    ];
    for (lose, size) in losses.into_iter().flat_map(|lose| [(lose, "8"), (lose, "0")]) {
        let server = program.with(["--db-pool", size]).start()?;
        register(server.address, "ada", PASSWORD)?.expect_status(303)?;
        lose(&server.folder().join(".stepwise/accounts.db"))?;
        expect_no_more_accounts(&server)?;
    }
    Ok(())
}

pub fn a_commit_into_a_file_that_was_lost_meanwhile_fails(
    _: &Program,
    backend: &Backend,
) -> Verdict {
    let pool = backend.open(1);
    let committed = pool.borrow(TIMEOUT).unwrap().transaction(|connection| {
        connection.execute("INSERT INTO stepwise_accounts VALUES ('ada', 'ada', 'hash')", &[])?;
        fs::remove_file(backend.file()).unwrap();
        Ok(())
    });
    assert!(matches!(committed, Err(DbError::FileLost(_))), "{committed:?}");
    Ok(())
}

pub fn a_file_that_is_put_back_works_again(program: &Program, backend: &Backend) -> Verdict {
    let server = backend.serve(program).start()?;
    fs::rename(backend.file(), beside(backend, ".old"))?;
    expect_no_more_accounts(&server)?;
    fs::rename(beside(backend, ".old"), backend.file())?;
    register(server.address, "bob", "another")?.expect_status(303)
}

pub fn a_deleted_log_is_saved_and_refused(program: &Program, backend: &Backend) -> Verdict {
    let server = backend.serve(program).start()?;
    register(server.address, "ada", PASSWORD)?.expect_status(303)?;
    fs::remove_file(beside(backend, "-wal"))?;
    expect_no_more_accounts(&server)?;
    drop(server);
    let server = backend.serve(program).start()?;
    log_in(server.address, "ada", PASSWORD)?.expect_status(303)
}

pub fn asking_for_the_file_gets_nothing_and_costs_nothing(
    program: &Program,
    backend: &Backend,
) -> Verdict {
    let folder = backend.file().with_file_name("");
    let program = program.with(["--root".as_ref(), folder.as_os_str()]);
    let program = program.with(["--db", &format!("sqlite:{}data/a.db", folder.display())]);
    let server = program.start()?;
    register(server.address, "ada", PASSWORD)?.expect_status(303)?;
    fs::write(folder.join("a.db-wal"), "public")?;
    server.get("/a.db-wal")?.expect_ok("public")?;
    for name in ["a.db", "a.db-wal", "a.db-shm"] {
        fs::hard_link(folder.join("data").join(name), folder.join("twin"))?;
        server.get("/twin")?.expect_status(404)?;
        fs::remove_file(folder.join("twin"))?;
        // Around the longest path that the kernel takes.
        for slashes in [1, 4000, 4091 - name.len(), 4092 - name.len(), 5000] {
            server.get(&format!("/data{}{name}", "/".repeat(slashes)))?.expect_status(404)?;
        }
    }
    fs::rename(folder.join("data"), folder.join("moved"))?;
    for path in ["/moved/a.db", "/moved/a.db-wal", "/moved/a.db-shm"] {
        server.get(path)?.expect_status(404)?;
    }
    fs::rename(folder.join("moved"), folder.join("data"))?;

    // If the server had lost its lock, this reader would delete the log as it left.
    let reader = rusqlite::Connection::open(folder.join("data/a.db")).unwrap();
    reader.execute_batch("PRAGMA user_version").unwrap();
    drop(reader);
    register(server.address, "bob", PASSWORD)?.expect_status(303)?;
    drop(server);
    let server = program.start()?;
    log_in(server.address, "bob", PASSWORD)?.expect_status(303)
}

pub fn files_that_come_and_go_are_never_served(program: &Program, backend: &Backend) -> Verdict {
    let server = serving_its_folder(program, backend).with(["--db-pool", "0"]).start()?;
    let is_over = AtomicBool::new(false);
    let download = || {
        let mut client = server.connect()?;
        let both = request("GET /accounts.db-wal", &[]) + &request("GET /accounts.db-shm", &[]);
        while !is_over.load(Relaxed) {
            client.send(both.repeat(50))?;
            (0..100).try_for_each(|_| client.reply()?.expect_status(404))?;
        }
        Ok(())
    };
    thread::scope(|scope| {
        let downloader = scope.spawn(download);
        let queries = (0..1000).try_for_each(|_| server.get("/demo/query")?.expect_status(200));
        is_over.store(true, Relaxed);
        queries.and(downloader.join().unwrap())
    })
}

pub fn a_start_waits_for_another_that_is_setting_up(
    program: &Program,
    backend: &Backend,
) -> Verdict {
    let other = rusqlite::Connection::open(backend.file()).unwrap();
    other.execute_batch("BEGIN IMMEDIATE").unwrap();
    thread::spawn(move || {
        thread::sleep(Duration::from_secs(1));
        drop(other);
    });
    let server = backend.serve(program).start()?;
    register(server.address, "ada", PASSWORD)?.expect_status(303)
}

pub fn cells_of_any_type_and_size_are_survived(program: &Program, backend: &Backend) -> Verdict {
    let server = backend.serve(program).start()?;
    let admission = register(server.address, "ada", PASSWORD)?;
    for (value, status) in [
        ("x'ff00fe'", 500),
        ("CAST(x'ff' AS TEXT)", 500),
        ("printf('%.*c', 1000000, '<')", 200),
        ("printf('%.*c', 20000000, '<')", 500),
        ("1.5", 200),
    ] {
        backend.execute(&format!("UPDATE stepwise_accounts SET name = {value}"));
        let page = member_page(server.address, &admission)?.with_status(status)?;
        page.expect(page.body.len() < 4096, "a short page")?;
    }
    Ok(())
}

pub fn queued_members_share_a_read(program: &Program, backend: &Backend) -> Verdict {
    const NAMES: [&str; 3] = ["Adaline", "Bobbie", "Cyrilla"];
    let server = backend.serve(program).with(["--loops", "1", "--workers", "1"]).start()?;
    let mut requests = Vec::new();
    for name in NAMES {
        let cookie = register(server.address, name, PASSWORD)?.cookie_field()?;
        requests.push(request("GET /account", &[&cookie]));
    }
    let mut clients = (0..60).map(|_| server.connect()).collect::<Result<Vec<_>, _>>()?;
    clients.iter_mut().try_for_each(|client| client.get("/demo/hello").map(drop))?;
    // The server is stopped meanwhile, so that it finds all the requests in one turn.
    let mut ask_together = |statuses: [u16; 3]| -> Verdict {
        server.signal(SIGSTOP)?;
        clients.iter_mut().zip(requests.iter().cycle()).try_for_each(|(it, text)| it.send(text))?;
        server.signal(SIGCONT)?;
        for (client, (name, status)) in clients.iter_mut().zip(NAMES.iter().zip(statuses).cycle()) {
            let page = client.reply()?.with_status(status)?;
            page.expect(page.text().contains(name) == (status == 200), "only the right name")?;
        }
        Ok(())
    };
    eventually(|| {
        let before = server.counter("/database/borrows")?;
        ask_together([200, 200, 200])?;
        let borrows = server.counter("/database/borrows")? - before;
        Failure::unless(borrows < 20, "60 requests", format_args!("{borrows} borrows"), "a few")
    })?;
    backend.execute("DELETE FROM stepwise_logins WHERE name_key = 'bobbie'");
    ask_together([200, 303, 200])?;
    backend.execute("UPDATE stepwise_accounts SET name = x'ff' WHERE name_key = 'cyrilla'");
    ask_together([200, 303, 500])
}
