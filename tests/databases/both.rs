//! What must hold on SQLite and on MySQL alike.

use std::panic::{self, AssertUnwindSafe};
use std::sync::mpsc;
use std::time::Duration;
use std::{fs, thread};

use nix::sys::signal::Signal;
use stepwise::db::{DbError, DbGuard, Dialect, TIMEOUT};
use stepwise_suite::{PATIENCE, Program, Verdict, log_in, member_page, post, register, request};

use crate::backend::Backend;

const PASSWORD: &str = "correct horse";

pub fn acknowledged_accounts_survive_kill_9(program: &Program, backend: &Backend) -> Verdict {
    let mut acknowledged = Vec::new();
    for round in 0..20 {
        let server = backend.serve(program).start()?;
        let (sender, names) = mpsc::channel();
        thread::scope(|scope| {
            for client in 0..3 {
                let (sender, address) = (sender.clone(), server.address);
                scope.spawn(move || {
                    let names = (0..1000).map(|number| format!("{round}-{client}-{number}"));
                    let is_made = |name: &String| {
                        register(address, name, PASSWORD).is_ok_and(|reply| reply.status == 303)
                    };
                    names.take_while(is_made).for_each(|name| sender.send(name).unwrap());
                });
            }
            // Each round is cut at a different point in the work.
            acknowledged.push(names.recv_timeout(PATIENCE).expect("a registration succeeds"));
            thread::sleep(Duration::from_millis(round * 2));
            server.signal(Signal::SIGKILL)
        })?;
        acknowledged.extend(names.try_iter());
    }
    let server = backend.serve(program).start()?;
    acknowledged
        .iter()
        .try_for_each(|name| log_in(server.address, name, PASSWORD)?.expect_status(303))
}

pub fn a_flood_of_logins_keeps_memory_bounded(program: &Program, backend: &Backend) -> Verdict {
    let server = backend.serve(program).with(["--workers", "64"]).start()?;
    let before = server.process().peak_memory()?;
    register(server.address, "ada", PASSWORD)?.expect_status(303)?;
    thread::scope(|scope| {
        let address = server.address;
        let guess = |number| scope.spawn(move || log_in(address, &format!("n{number}"), "guess"));
        let guesses: Vec<_> = (0..64).map(guess).collect();
        guesses.into_iter().try_for_each(|guess| guess.join().unwrap()?.expect_status(403))
    })?;
    // Four hashes at once take 76 MiB. Sixty-four would take 1,216.
    assert!(server.process().peak_memory()? - before < 110 << 20);
    Ok(())
}

pub fn secrets_are_stored_only_as_hashes(program: &Program, backend: &Backend) -> Verdict {
    use argon2::{Argon2, PasswordVerifier};
    let server = backend.serve(program).start()?;
    let cookie = register(server.address, "ada", PASSWORD)?.cookie_field()?;
    let password_hash = backend.select("SELECT password_hash FROM stepwise_accounts").unwrap();
    assert!(password_hash.starts_with("$argon2id$v=19$m=19456,t=2,p=1$"), "{password_hash}");
    assert!(Argon2::default().verify_password(PASSWORD.as_bytes(), password_hash.as_str()).is_ok());
    assert!(!cookie.contains(&backend.select("SELECT token_hash FROM stepwise_logins").unwrap()));
    Ok(())
}

pub fn an_expired_login_is_refused_and_deleted(program: &Program, backend: &Backend) -> Verdict {
    let server = backend.serve(program).start()?;
    let old = register(server.address, "ada", PASSWORD)?;
    backend.execute("UPDATE stepwise_logins SET expires_at = expires_at - 7 * 24 * 60 * 60");
    member_page(server.address, &old)?.expect_status(303)?;
    let new = log_in(server.address, "ada", PASSWORD)?;
    assert_eq!(backend.select("SELECT CAST(COUNT(*) AS CHAR) FROM stepwise_logins").unwrap(), "1");
    member_page(server.address, &new)?.expect_status(200)
}

pub fn a_newer_schema_is_refused_and_left_alone(program: &Program, backend: &Backend) -> Verdict {
    backend.execute(
        "CREATE TABLE stepwise_schema (version INTEGER); INSERT INTO stepwise_schema VALUES (2);",
    );
    let state = || match backend.dialect {
        Dialect::Sqlite => fs::read(backend.file()).unwrap(),
        Dialect::MySql => {
            backend.mariadb("sql", "SHOW TABLES; SELECT * FROM stepwise_schema").into_bytes()
        }
    };
    let before = state();
    let said = backend.serve(program).refusal()?;
    assert!(said.contains("version 2") && said.lines().count() == 1, "{said}");
    assert_eq!(state(), before);
    Ok(())
}

pub fn what_is_no_database_is_refused_and_left_alone(
    program: &Program,
    backend: &Backend,
) -> Verdict {
    for content in ["x".to_owned(), "my notes\n".to_owned(), "my notes\n".repeat(1000)] {
        fs::write(backend.file(), &content)?;
        let said = backend.serve(program).refusal()?;
        assert!(said.contains("not a database") && said.lines().count() == 1, "{said}");
        assert_eq!(fs::read_to_string(backend.file())?, content);
    }
    Ok(())
}

/// The samples were written by the release that introduced version 1. Never change them.
pub fn version_1_still_opens(program: &Program, backend: &Backend) -> Verdict {
    backend.execute(match backend.dialect {
        Dialect::Sqlite => include_str!("../stored/version-1.sqlite.sql"),
        Dialect::MySql => include_str!("../stored/version-1.mysql.sql"),
    });
    let server = backend.serve(program).start()?;
    for name in ["Zoë O'Straße", "张三 🦀"] {
        log_in(server.address, name, "café horse")?.expect_status(303)?;
    }
    let cookie = format!("Cookie: stepwise_login={}", "5a".repeat(32));
    assert!(server.connect()?.ask(request("GET /account", &[&cookie]))?.text().contains("张三 🦀"));
    Ok(())
}

pub fn a_transaction_never_outlives_its_borrower(_: &Program, backend: &Backend) -> Verdict {
    const INSERT: &str = "INSERT INTO stepwise_accounts VALUES ('half', 'half', 'done')";
    let pool = backend.open(1);
    let begin = || -> Result<DbGuard, DbError> {
        let mut connection = pool.borrow(TIMEOUT)?;
        connection.execute("BEGIN", &[])?;
        connection.execute(INSERT, &[])?;
        Ok(connection)
    };
    let count = || pool.borrow(TIMEOUT)?.query("SELECT name FROM stepwise_accounts", &[]);
    let count = || count().map(|rows| rows.len());

    // Unwinds as a panic does, without printing one.
    let panicking = || {
        let connection = begin();
        panic::resume_unwind(Box::new(connection.is_ok()))
    };
    let begun = panic::catch_unwind(AssertUnwindSafe(panicking)).unwrap_err();
    assert_eq!((begun.downcast_ref(), count()), (Some(&true), Ok(0)));

    drop(begin().unwrap());
    assert_eq!(count(), Ok(0), "a borrower that forgot to commit");

    let twice = |connection: &mut DbGuard| (0..2).try_for_each(|_| connection.execute(INSERT, &[]));
    assert_eq!(pool.borrow(TIMEOUT).unwrap().transaction(twice), Err(DbError::Duplicate));
    assert_eq!(count(), Ok(0), "a transaction that failed");

    begin().unwrap().execute("COMMIT", &[]).unwrap();
    assert_eq!(count(), Ok(1));
    Ok(())
}

pub fn servers_can_start_together_on_a_new_database(
    program: &Program,
    backend: &Backend,
) -> Verdict {
    let program = backend.serve(program);
    thread::scope(|scope| {
        let servers = [(); 6].map(|()| scope.spawn(|| program.start()));
        let servers = servers.map(|server| server.join().unwrap());
        servers.into_iter().try_for_each(|server| server?.get("/demo/query")?.expect_status(200))
    })
}

pub fn a_registration_is_stored_whole_or_not_at_all(
    program: &Program,
    backend: &Backend,
) -> Verdict {
    let server = backend.serve(program).start()?;
    backend.execute("ALTER TABLE stepwise_logins RENAME TO aside");
    assert!(register(server.address, "ada", PASSWORD)?.status >= 500);
    backend.execute("ALTER TABLE aside RENAME TO stepwise_logins");
    register(server.address, "ada", "another")?.expect_status(303)?;
    register(server.address, "ada", "a third")?.expect_status(409)?;
    assert_eq!(server.counter("/database/connects")?, 8, "no transaction cost a connection");
    Ok(())
}

pub fn an_unknown_name_costs_a_hash_too(program: &Program, backend: &Backend) -> Verdict {
    let server = backend.serve(program).start()?;
    let before = server.process().peak_memory()?;
    log_in(server.address, "nobody", PASSWORD)?.expect_status(403)?;
    // The hash's memory shows that it was done, as no stopwatch could on a busy machine.
    assert!(server.process().peak_memory()? - before > 18 << 20);
    Ok(())
}

pub fn a_stored_hash_cannot_name_any_cost(program: &Program, backend: &Backend) -> Verdict {
    let server = backend.serve(program).start()?;
    let salt_and_hash = "c29tZXNhbHRzb21lc2FsdA$Eq3dnOMULvNMQ43gfBg9tlIJDwJpNdPv82wxG5yzLZs";
    let costs = ["m=4294967295,t=1,p=1", "m=8,t=4294967295,p=1", "m=8,t=1,p=4294967295", "m=0"];
    let costly = costs.map(|cost| format!("$argon2id$v=19${cost}${salt_and_hash}"));
    let damaged = ["", "plain", "$argon2id$v=19$m=8,t=1,p=1$YQ$YWJjZGVmZ2hpamts", "$argon2id"];
    for (number, hash) in costly.iter().map(String::as_str).chain(damaged).enumerate() {
        backend
            .execute(&format!("INSERT INTO stepwise_accounts VALUES ('{number}', 'x', '{hash}')"));
        log_in(server.address, &number.to_string(), PASSWORD)?.expect_status(403)?;
    }
    crate::await_report(&server, "too costly")
}

pub fn a_huge_result_is_an_error(_: &Program, backend: &Backend) -> Verdict {
    let pool = backend.open(1);
    backend.execute("CREATE TABLE t (n INTEGER, cell LONGBLOB)");
    let cell = |size| match backend.dialect {
        Dialect::Sqlite => format!("zeroblob({size})"),
        Dialect::MySql => format!("REPEAT('x', {size})"),
    };
    let (large, huge) = (cell(3_000_000), cell(9_000_000));
    backend.execute(&format!("INSERT INTO t VALUES (1, {large}), (2, {large}), (3, {huge})"));
    let ask = |sql| pool.borrow(TIMEOUT)?.query(sql, &[]).map(|rows| rows.len());
    for sql in ["SELECT cell FROM t WHERE n < 3", "SELECT cell FROM t WHERE n = 3"] {
        assert!(ask(sql).unwrap_err().to_string().contains("over 4 MiB"));
        assert_eq!(ask("SELECT cell FROM t WHERE n = 1"), Ok(1));
    }
    Ok(())
}

/// Version 0.1.0 set the cookie for `/account` alone, so a browser may hold two.
pub fn a_cookie_for_the_old_path_gives_way(program: &Program, backend: &Backend) -> Verdict {
    let server = backend.serve(program).start()?;
    let [old, new] = ["ada", "bob"].map(|name| register(server.address, name, PASSWORD).unwrap());
    let both = old.cookie_field()? + ";" + new.cookie_field()?.trim_start_matches("Cookie:");
    assert!(server.connect()?.ask(request("GET /account", &[&both]))?.text().contains(">bob<"));

    let mut client = server.connect()?;
    client.send(post("/account/logout", &[&both, "Connection: close"], b""))?;
    let reply = String::from_utf8(client.drain()?).unwrap();
    for path in ["/", "/account"] {
        assert!(reply.contains(&format!("stepwise_login=; Max-Age=0; Path={path};")), "{reply}");
    }
    [old, new].iter().try_for_each(|gone| member_page(server.address, gone)?.expect_status(303))
}

pub fn an_overlong_name_is_refused_before_it_is_normalised(
    program: &Program,
    backend: &Backend,
) -> Verdict {
    let server = backend.serve(program).start()?;
    let used = || server.process().threads().unwrap().iter().map(|thread| thread.cpu).sum();
    let cost = |piece: &str| {
        let form = format!("password=p&name={}", piece.repeat(5400));
        let (mut client, before): (_, Duration) = (server.connect().unwrap(), used());
        for _ in 0..50 {
            let reply = client.ask(post("/account/register", &[], form.as_bytes()));
            reply.unwrap().expect_status(400).unwrap();
        }
        used() - before
    };
    // Each of the second kind normalises to eighteen characters.
    let (plain, wide) = (cost("aaa"), cost("\u{fdfa}"));
    assert!(wide < plain * 2 + Duration::from_millis(50), "{wide:?} against {plain:?}");

    // What shrinks to fit still does: these are 64 letters of four code points each.
    let shrinking = " \u{200b}".repeat(500) + &"α\u{314}\u{342}\u{345}".repeat(64);
    register(server.address, &shrinking, PASSWORD)?.expect_status(303)
}

pub fn the_url_may_come_from_the_environment(program: &Program, backend: &Backend) -> Verdict {
    let server = program.after(&format!("export STEPWISE_DB='{}'", backend.url)).start()?;
    register(server.address, "ada", PASSWORD)?.expect_status(303)?;
    assert_eq!(backend.select("SELECT name FROM stepwise_accounts").unwrap(), "ada");
    Ok(())
}
