//! The example of "Add your own route", and what such a route may count on.

use stepwise::db::Value::{Integer, Null, Text};
use stepwise::db::{Cell, DbError, TIMEOUT};
use stepwise::http::Status;
use stepwise_suite::{Program, Reply, Running, Verdict, post, register, request};

use crate::backend::Backend;

/// With this set, the test program is the example. Cargo builds examples only for some commands.
pub const BE_THE_EXAMPLE: &str = "STEPWISE_TEST_BE_NOTES";

fn example(backend: &Backend) -> Program {
    let this_program = Program::new(std::env::current_exe().unwrap());
    backend.serve(&this_program.after(&format!("export {BE_THE_EXAMPLE}=1")))
}

fn notes_of(server: &Running, cookie: &str) -> Vec<String> {
    let page = server.connect().unwrap().ask(request("GET /notes", &[cookie])).unwrap();
    let page = page.with_status(200).unwrap().text();
    let notes = page.lines().filter_map(|line| line.strip_prefix("<p>")?.strip_suffix("</p>"));
    notes.map(String::from).collect()
}

pub fn each_member_has_notes_of_their_own(step5: &Program, backend: &Backend) -> Verdict {
    // The accounts come first, so the table is added to a database that is in use.
    let server = backend.serve(step5).start()?;
    let ada = register(server.address, "ada", "password")?.with_field("Set-Cookie", "Path=/;")?;
    let bob = register(server.address, "<i>bob", "password")?;
    let (ada, bob) = (ada.cookie_field()?, bob.cookie_field()?);

    let server = example(backend).start()?;
    let send = |path, fields: &[&str], form: &str| -> Result<Reply, _> {
        server.connect()?.ask(post(path, fields, form.as_bytes()))
    };
    for form in ["note=first", "note=%3Cb%3E'%3B+--+张三🦀"] {
        send("/notes", &[&ada], form)?.with_field("Location", "/notes")?;
    }
    send("/notes", &[&bob], "note=his")?.expect_status(303)?;
    for form in ["", "note=+", "note=%FF", "note=a&note=b", &format!("note={}", "x".repeat(1001))] {
        send("/notes", &[&ada], form)?.expect_status(400)?;
    }
    send("/notes", &[], "note=nobody's")?.with_field("Location", "/account/login")?;
    send("/notes", &[&ada, "Sec-Fetch-Site: cross-site"], "note=forged")?.expect_status(403)?;
    send("/notes/delete", &[&bob], "id=1")?.expect_status(303)?;
    assert_eq!(notes_of(&server, &ada), ["&lt;b&gt;'; -- 张三🦀", "first"]);
    assert!(!server.connect()?.ask(request("GET /notes", &[&bob]))?.text().contains("<i>"));
    send("/notes/delete", &[&ada], "id=1")?.expect_status(303)?;

    let server = example(backend).start()?;
    assert_eq!(notes_of(&server, &ada).len(), 1);
    assert_eq!(notes_of(&server, &bob), ["his"]);
    Ok(())
}

pub fn a_failed_statement_is_not_called_an_outage(_: &Program, backend: &Backend) -> Verdict {
    let server = example(backend).start()?;
    let ada = register(server.address, "ada", "password")?.cookie_field()?;
    backend.execute("DROP TABLE notes");
    server.connect()?.ask(request("GET /notes", &[&ada]))?.expect_status(500)?;
    crate::await_report(&server, "notes")
}

pub fn a_query_returns_rows_of_typed_cells(_: &Program, backend: &Backend) -> Verdict {
    let pool = backend.open(1);
    backend.execute("CREATE TABLE t (a BIGINT NOT NULL, b TEXT, c DOUBLE)");
    let mut connection = pool.borrow(TIMEOUT).unwrap();
    let mut insert = |a, b| connection.execute("INSERT INTO t VALUES (?, ?, 0.5)", &[a, b]);
    insert(Integer(i64::MIN), Text("one")).unwrap();
    insert(Integer(2), Null).unwrap();
    assert!(matches!(insert(Null, Null), Err(DbError::Failed(_))), "this is no duplicate");
    let rows = connection.query("SELECT a, b, c FROM t ORDER BY a", &[]).unwrap();
    assert_eq!((rows.len(), rows[0].integer(0), rows[0].text(1)), (2, Ok(i64::MIN), Ok("one")));
    assert_eq!(rows[1].0, [Cell::Integer(2), Cell::Null, Cell::Real(0.5)]);
    assert!(rows[0].text(0).is_err() && rows[0].integer(1).is_err() && rows[0].text(3).is_err());

    let statuses = [Status::Created, Status::Found, Status::Unauthorized, Status::TooManyRequests];
    let texts = ["201 Created", "302 Found", "401 Unauthorized", "429 Too Many Requests"];
    assert_eq!(statuses.map(Status::text), texts);
    Ok(())
}
