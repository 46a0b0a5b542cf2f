//! What only a database across a network can do: stop, freeze, refuse us, and be shared.

use std::fs;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use stepwise_suite::{
    Client, Failure, Feature, Fixture, PATIENCE, Program, Verdict, checks, eventually, member_page,
    post, register,
};

use crate::await_report;
use crate::backend::Backend;

fn password_of(backend: &Backend) -> &str {
    backend.url.split([':', '@']).nth(2).unwrap()
}

/// The very checks that `tests/behaviour.rs` runs on SQLite, but for the one about its file.
pub fn the_account_checks_pass(program: &Program, backend: &Backend) -> Verdict {
    let folder = tempfile::tempdir()?;
    let fixture = Fixture::create(folder.path())?;
    let about_accounts =
        |need: &Feature| matches!(need, Feature::Accounts | Feature::Flag("--db-pool"));
    let mut checks = checks().into_iter().filter(|check| {
        check.needs.iter().any(about_accounts) && !check.needs.contains(&Feature::Files)
    });
    checks.try_for_each(|check| check.run_program(&backend.serve(program), &fixture))
}

pub fn a_stopped_database_costs_only_503s(program: &Program, backend: &Backend) -> Verdict {
    outage_under_load(program, backend, "stop", "start")
}

pub fn a_frozen_database_costs_only_503s(program: &Program, backend: &Backend) -> Verdict {
    outage_under_load(program, backend, "freeze", "thaw")
}

fn outage_under_load(program: &Program, backend: &Backend, fail: &str, recover: &str) -> Verdict {
    let server =
        backend.serve(program).with(["--db-pool", "4", "--access-log", "access.log"]).start()?;
    let admission = register(server.address, "ada", "password")?;
    let visit = || member_page(server.address, &admission);
    let (is_over, latest_end) = (AtomicBool::new(false), Instant::now() + PATIENCE * 4);
    let keep_visiting = || -> Verdict {
        while !is_over.load(Relaxed) && Instant::now() < latest_end {
            let reply = visit()?;
            reply
                .expect(matches!(reply.status, 200 | 503), "the page or 503, and never a logout")?;
            assert!(!reply.text().contains(password_of(backend)));
            thread::sleep(Duration::from_millis(20));
        }
        Ok(())
    };
    let outage = || -> Verdict {
        backend.mariadb(fail, "");
        await_report(&server, "is down")?;
        server.await_counter("/database/lent", 0)?;
        // From here on nobody borrows, so no worker waits, and files flow.
        eventually(|| {
            let borrows = server.counter("/database/borrows")?;
            (0..20).try_for_each(|_| {
                visit()?.expect_status(503).and(server.get("/style.css")?.expect_status(200))
            })?;
            Failure::unless(
                server.counter("/database/borrows")? == borrows,
                "20 visits",
                "more borrows",
                "none",
            )
        })?;
        assert_eq!(
            server.process().threads()?.iter().filter(|thread| thread.name == "db-probe").count(),
            1
        );
        backend.mariadb(recover, "");
        eventually(|| visit()?.expect_status(200))
    };
    thread::scope(|scope| {
        // More clients than workers, so that the outage holds every one of them.
        let clients: Vec<_> = (0..16).map(|_| scope.spawn(keep_visiting)).collect();
        let outcome = outage();
        is_over.store(true, Relaxed);
        clients.into_iter().try_for_each(|client| client.join().unwrap()).and(outcome)
    })?;

    // The pool is whole: all four connections can be out at once.
    thread::scope(|scope| {
        let holders =
            [(); 4].map(|()| scope.spawn(|| server.get("/demo/query?ms=1500")?.expect_status(200)));
        server.await_counter("/database/lent", 4)?;
        holders.into_iter().try_for_each(|holder| holder.join().unwrap())
    })?;
    await_report(&server, "is back")?;
    let written = server.errors() + &fs::read_to_string(server.folder().join("access.log"))?;
    assert!(!written.contains(password_of(backend)));
    Ok(())
}

pub fn a_restart_while_idle_goes_unnoticed(program: &Program, backend: &Backend) -> Verdict {
    let server = backend.serve(program).start()?;
    let admission = register(server.address, "ada", "password")?;
    backend.mariadb("stop", "");
    backend.mariadb("start", "");
    thread::sleep(Duration::from_millis(500));
    member_page(server.address, &admission)?.expect_status(200)
}

/// Ends the server's connections to the database, but for `spared` of them.
fn kill_connections(backend: &Backend, spared: usize) {
    let list = "SELECT id FROM information_schema.processlist WHERE user = 'stepwise' ORDER BY id";
    let ids = backend.mariadb("sql", list);
    backend.execute(&ids.lines().skip(spared).map(|id| format!("KILL {id};")).collect::<String>());
    // Until then the server trusts them without a test.
    thread::sleep(Duration::from_millis(600));
}

pub fn a_refused_connect_leaves_the_others_working(
    program: &Program,
    backend: &Backend,
) -> Verdict {
    let server = backend.serve(program).start()?;
    backend.execute("ALTER USER stepwise@'127.0.0.1' ACCOUNT LOCK");
    kill_connections(backend, 2);
    let query = || server.get("/demo/query?ms=1")?.expect_status(200);
    thread::scope(|scope| {
        let clients = [(); 8].map(|()| scope.spawn(|| (0..25).try_for_each(|_| query())));
        clients.into_iter().try_for_each(|client| client.join().unwrap())
    })?;
    await_report(&server, "locked")?;
    assert!(server.counter("/database/connects")? < 100, "it asked again for every request");

    // With none left it is an outage, and each new cause is told.
    kill_connections(backend, 0);
    server.get("/demo/query")?.expect_status(503)?;
    backend.mariadb("stop", "");
    await_report(&server, "is still down: Could not connect")
}

pub fn the_probe_abandons_ever_fewer_handshakes(program: &Program, backend: &Backend) -> Verdict {
    let server = backend.serve(program).with(["--db-pool", "1"]).start()?;
    backend.mariadb("freeze", "");
    server.get("/demo/query")?.expect_status(503)?;
    let start = Instant::now();
    thread::sleep(Duration::from_secs(12));
    // One filled the pool. The probe's attempts begin after 0, 2, 6, 14 and 30 seconds.
    let attempts = server.counter("/database/connects")? - 1;
    assert!(attempts <= u64::from((start.elapsed().as_secs() + 3).ilog2()), "{attempts}");
    backend.mariadb("thaw", "");
    eventually(|| server.get("/demo/query")?.expect_status(200))
}

pub fn a_registration_whose_answer_is_lost_succeeds(
    program: &Program,
    backend: &Backend,
) -> Verdict {
    let database = backend.url.split(['@', '/']).nth(3).unwrap().to_owned();
    let proxy = TcpListener::bind("127.0.0.1:0")?;
    let url = backend.url.replace(&database, &proxy.local_addr()?.to_string());
    // Passes everything on, but hangs up on the server in place of the answer to a COMMIT.
    let relay = |mut near: TcpStream, mut far: TcpStream| -> io::Result<()> {
        let has_committed = &AtomicBool::new(false);
        let (mut to_near, mut from_far) = (near.try_clone()?, far.try_clone()?);
        thread::scope(|scope| {
            scope.spawn(move || {
                let mut bytes = [0; 4096];
                while let Ok(count @ 1..) = from_far.read(&mut bytes)
                    && !has_committed.load(Relaxed)
                    && to_near.write_all(&bytes[..count]).is_ok()
                {}
                to_near.shutdown(Shutdown::Both)
            });
            let mut bytes = [0; 4096];
            while let count @ 1.. = near.read(&mut bytes)? {
                has_committed.store(bytes[..count].ends_with(b"COMMIT"), Relaxed);
                far.write_all(&bytes[..count])?;
            }
            Ok(())
        })
    };
    thread::spawn(move || {
        for near in proxy.incoming().flatten() {
            let far = TcpStream::connect(&database).unwrap();
            thread::spawn(move || relay(near, far));
        }
    });
    let server = program.with(["--db", &url, "--db-pool", "1"]).start()?;
    let admission = register(server.address, "ada", "password")?.with_status(303)?;
    assert_eq!(server.counter("/database/connects")?, 2, "the proxy hung up once");
    member_page(server.address, &admission)?.expect_status(200)
}

pub fn a_failed_start_is_one_line_without_the_password(
    program: &Program,
    backend: &Backend,
) -> Verdict {
    let password = password_of(backend);
    let refusal = |url: &str, cause: &str| -> Verdict {
        let said = program.with(["--db", url]).refusal()?;
        assert!(
            said.lines().count() == 1 && said.contains(cause) && !said.contains(password),
            "{said}"
        );
        Ok(())
    };
    refusal(&backend.url.replace(password, &format!("{password}x")), "Access denied")?;
    refusal(&backend.url.replace('@', "/@"), "should look like")?;
    refusal(&backend.url.replace("mysql", "postgres"), "should be")?;
    for option in ["root_cert_path=ca.pem", "accept_invalid_certs=true", "ssl-mode=REQUIRED"] {
        refusal(&format!("{}?{option}", backend.url), "unencrypted")?;
    }
    backend.mariadb("freeze", "");
    refusal(&backend.url, "no answer")?;
    backend.mariadb("stop", "");
    refusal(&backend.url, "refused")
}

pub fn two_servers_behind_nginx_share_their_logins(
    program: &Program,
    backend: &Backend,
) -> Verdict {
    let [first, second] = [backend.serve(program).start()?, backend.serve(program).start()?];
    let front = TcpListener::bind("127.0.0.1:0")?.local_addr()?;
    let configuration = include_str!("../../book/two-servers.conf")
        .replace("127.0.0.1:7878", &front.to_string())
        .replace("127.0.0.1:7001", &first.address.to_string())
        .replace("127.0.0.1:7002", &second.address.to_string());
    let path = first.folder().join("nginx.conf");
    fs::write(&path, configuration)?;
    let nginx = Program::new("nginx")
        .after("PATH=$PATH:/usr/sbin")
        .with(["-p", ".", "-e", "stderr", "-c"])
        .with([path]);
    let _nginx = nginx.spawn_as_given(front)?;
    eventually(|| Client::connect(front))?;

    let admission = register(front, "ada", "password")?.with_status(303)?;
    let borrows = || {
        Ok::<_, Failure>([
            first.counter("/database/borrows")?,
            second.counter("/database/borrows")?,
        ])
    };
    let before = borrows()?;
    (0..4).try_for_each(|_| member_page(front, &admission)?.expect_status(200))?;
    assert_eq!(borrows()?, before.map(|count| count + 2), "both servers knew the member");

    let fields = [&admission.cookie_field()?, "Origin: http://localhost"];
    Client::connect(front)?.ask(post("/account/logout", &fields, b""))?.expect_status(303)?;
    (0..2).try_for_each(|_| member_page(front, &admission)?.expect_status(303))
}

pub fn without_the_feature_the_error_gives_the_command(program: &Program, _: &Backend) -> Verdict {
    let said = program.with(["--db", "mysql://ada:hunter2@127.0.0.1/stepwise"]).refusal()?;
    assert!(
        said.contains("cargo run --features mysql --bin step5") && !said.contains("hunter2"),
        "{said}"
    );
    Ok(())
}
