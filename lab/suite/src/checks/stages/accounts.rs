//! Milestone 8: accounts.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use memchr::memmem;
use nix::libc;
use tempfile::TempDir;

use super::database::SHORT_QUERY;
use super::scene::{WORKERS, during, is_answered};
use super::subject::Subject;
use super::{StageCheck, own, shared};
use crate::checks::at_once;
use crate::inside::tracer::{Call, Then, trace};
use crate::{
    Client, Failure, Process, Target, Verdict, eventually, log_in, member_page, post, register,
    request,
};

const PASSWORD: &str = "correct-horse-battery";

pub fn checks() -> Vec<StageCheck> {
    vec![
        shared("a_member_registers_logs_in_and_logs_out"),
        shared("the_member_page_needs_a_login"),
        own!(Launch, a_cookie_cannot_be_guessed),
        shared("names_stay_text"),
        own!(Socket, a_bad_form_is_refused),
        shared("a_form_from_another_site_is_refused"),
        shared("a_password_must_match_exactly"),
        own!(Socket, one_of_eight_rivals_gets_the_name).timed(),
        shared("one_connection_serves_many_registrations").timed(),
        own!(Launch, accounts_and_logins_survive_a_restart),
        own!(Launch, only_a_salted_hash_is_stored),
        own!(TracedLaunch, no_connection_is_held_while_hashing),
        own!(Launch, the_database_cannot_be_downloaded),
    ]
}

fn form(path: &str, body: &str) -> Vec<u8> {
    post(path, &["Content-Type: application/x-www-form-urlencoded"], body.as_bytes())
}

/// A folder that outlives a server, and a value for `--db` within it.
fn lasting_database() -> Result<(TempDir, String), Failure> {
    let folder = TempDir::new()?;
    let url = format!("sqlite:{}", folder.path().join("accounts.db").display());
    Ok((folder, url))
}

fn a_cookie_cannot_be_guessed(subject: &Subject) -> Verdict {
    // Two servers with the same history. Only chance can make their cookies differ.
    let first_cookie = || {
        subject.serve(&[], |target, _| register(target.address, "ada", PASSWORD)?.cookie_field())
    };
    let (one, other) = (first_cookie()?, first_cookie()?);
    let differences = one.bytes().zip(other.bytes()).filter(|(a, b)| a != b).count();
    Failure::unless(
        differences >= 12,
        "the same registration to two new servers",
        format_args!("cookies that differ in {differences} characters: {one:?} and {other:?}"),
        "a long random token",
    )?;
    subject.serve(&[], |target, _| {
        register(target.address, "ada", PASSWORD)?.expect_status(303)?;
        (target.ask(request("GET /account", &[&one]))?.expect_status(303))
            .map_err(during("GET /account with a cookie that this server never gave out"))
    })
}

fn a_bad_form_is_refused(target: &Target) -> Verdict {
    let long = "x".repeat(1025);
    for body in [
        "",
        "name=a",
        "name=&password=b",
        "name=+++&password=b",
        "name=a&password=",
        "name=a%00b&password=c",
        "name=a&password=%FF",
        "name=a&name=b&password=c",
        &format!("name={}&password=b", &long[..65]),
        &format!("name=a&password={long}"),
    ] {
        target.ask(form("/account/register", body))?.expect_status(400)?;
    }
    // The limits count characters, not bytes.
    let longest = format!("{:🦀<64}", std::process::id());
    register(target.address, &longest, &"🦀".repeat(1024))?.expect_status(303)
}

fn one_of_eight_rivals_gets_the_name(target: &Target) -> Verdict {
    let password = |number| format!("password {number}");
    let statuses =
        at_once(
            WORKERS,
            |number| Ok(register(target.address, "rival", &password(number))?.status),
        )?;
    let losers = statuses.iter().filter(|&&status| status == 409).count();
    let winner =
        statuses.iter().position(|&status| status == 303).filter(|_| losers == WORKERS - 1);
    let winner = winner.ok_or_else(|| {
        Failure::new(
            "8 registrations of one name at once",
            format_args!("{statuses:?}"),
            "one 303, and 7 times 409",
        )
    })?;
    log_in(target.address, "rival", &password(winner))?.expect_status(303)
}

fn accounts_and_logins_survive_a_restart(subject: &Subject) -> Verdict {
    let (_folder, url) = lasting_database()?;
    let admission = subject.serve(&["--db", &url], |target, _| {
        register(target.address, "ada", PASSWORD)?.with_status(303)
    })?;
    subject.serve(&["--db", &url], |target, _| {
        let after =
            |what| during(format!("a registration, a restart on the same --db, and {what}"));
        log_in(target.address, "ada", PASSWORD)?.expect_status(303).map_err(after("a login"))?;
        member_page(target.address, &admission)?.expect_status(200).map_err(after("the old cookie"))
    })
}

fn only_a_salted_hash_is_stored(subject: &Subject) -> Verdict {
    let stored = || -> Result<Vec<u8>, Failure> {
        let (folder, url) = lasting_database()?;
        subject.serve(&["--db", &url], |target, _| {
            register(target.address, "ada", PASSWORD)?.expect_status(303)
        })?;
        Ok(fs::read_dir(folder.path())?
            .flatten()
            .flat_map(|file| fs::read(file.path()))
            .flatten()
            .collect())
    };
    let (one, other) = (stored()?, stored()?);
    let got = "the password, as it was typed, in the database's files";
    Failure::unless(
        memmem::find(&one, PASSWORD.as_bytes()).is_none(),
        "a registration",
        got,
        "only a hash of it",
    )?;
    // A hash in hex or Base64. The names of tables run together too, but have few digits.
    let words = one.split(|byte| !byte.is_ascii_alphanumeric() && !b"+/".contains(byte));
    let is_hash = |piece: &&[u8]| piece.iter().filter(|byte| byte.is_ascii_digit()).count() >= 3;
    let common = words
        .flat_map(|word| word.windows(32))
        .filter(is_hash)
        .find(|piece| memmem::find(&other, piece).is_some());
    Failure::unless(
        common.is_none(),
        "the same registration to two new servers",
        format_args!("{} in both databases", common.unwrap_or_default().escape_ascii()),
        "hashes that differ, by a random salt",
    )
}

fn no_connection_is_held_while_hashing(subject: &Subject) -> Verdict {
    let (_folder, url) = lasting_database()?;
    let flags = ["--db", &url, "--db-pool", "1"];
    subject
        .serve(&flags, |target, _| register(target.address, "ada", PASSWORD)?.expect_status(303))?;
    // A new server for each, since only a thread's first hash is sure to ask the kernel for memory.
    for (path, name) in [("/account/register", "grace"), ("/account/login", "ada")] {
        let bytes = form(path, &format!("name={name}&password={PASSWORD}"));
        (subject
            .serve(&flags, |target, server| query_beside_hash(target, server.process(), &bytes)))
        .map_err(during(format!(
            "--db-pool 1, POST {path}, and a query while its hash is held up"
        )))?;
    }
    Ok(())
}

/// Argon2 begins by taking many megabytes. The thread that does so is held there.
fn query_beside_hash(target: &Target, server: Process, form: &[u8]) -> Verdict {
    let is_hashing = AtomicBool::new(false);
    let decide = |call: &Call| {
        let takes_memory = matches!(call.number, libc::SYS_mmap | libc::SYS_mprotect)
            && call.arguments[1] >= 4 << 20
            && call.arguments[2] & libc::PROT_WRITE as u64 != 0;
        if takes_memory && !is_hashing.swap(true, SeqCst) { Then::Stay } else { Then::Go }
    };
    trace(server, decide, || {
        let mut client = target.connect()?;
        client.send(form)?;
        eventually(|| {
            Failure::unless(
                is_hashing.load(SeqCst) || is_answered(&client),
                "",
                "silence",
                "a reply",
            )
        })?;
        // Silence proves nothing: the thread may have been held with the allocator's lock.
        let query = Client::connect(target.address)?
            .watching(None, std::time::Duration::from_millis(1500))
            .get(SHORT_QUERY);
        match query {
            Ok(reply) => {
                reply.expect(reply.status != 503, "200: a hash needs no database connection")
            }
            Err(_) => Ok(()),
        }
    })
}

fn the_database_cannot_be_downloaded(subject: &Subject) -> Verdict {
    let flags = ["--root", ".", "--db", "sqlite:accounts.db"];
    // Refusing to start is one right answer.
    if subject.program(&flags).start().is_err() {
        return Ok(());
    }
    subject.serve(&flags, |target, _| {
        register(target.address, "ada", PASSWORD)?.expect_status(303)?;
        ["/accounts.db", "/accounts.db-wal", "/%61ccounts.db"].into_iter().try_for_each(|path| {
            let status = target.get(path)?.status;
            let sent = format_args!("--root . --db sqlite:accounts.db, then GET {path}");
            Failure::unless(status != 200, sent, "the file", "404, or a refusal to start")
        })
    })
}
