//! Files that are changed, held and encoded in the less usual ways. Every step shares this code.

#![allow(unsafe_code, reason = "there is no safe way to call mmap or to take a lease")]

mod common;

use std::fs::{self, File};
use std::os::fd::AsRawFd;
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{ptr, thread};

use nix::libc;
use nix::sys::stat::Mode;
use stepwise_suite::{Failure, Reply, Running, Verdict, request};

struct Server(Running);

impl Server {
    fn start() -> Result<Self, Failure> {
        common::step("step4 --root .").start().map(Self)
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.folder().join(name)
    }

    fn get(&self, name: &str, fields: &[&str]) -> Result<Reply, Failure> {
        self.0.connect()?.ask(request(&format!("GET /{name}"), fields))
    }
}

/// The first byte of a file, mapped until the tests end.
struct MappedByte(*mut u8);

impl MappedByte {
    fn of(file: &File) -> Self {
        let (access, descriptor) = (libc::PROT_READ | libc::PROT_WRITE, file.as_raw_fd());
        // SAFETY: the kernel chooses the address, so no memory of ours is replaced.
        let address =
            unsafe { libc::mmap(ptr::null_mut(), 1, access, libc::MAP_SHARED, descriptor, 0) };
        assert_ne!(address, libc::MAP_FAILED);
        Self(address.cast())
    }

    fn set(&self, byte: u8) {
        // SAFETY: it is never unmapped, and the file never shrinks.
        unsafe { self.0.write_volatile(byte) }
    }
}

fn condition(name: &str, reply: &Reply, validator: &str) -> String {
    format!("{name}: {}", reply.field(validator).unwrap())
}

#[test]
fn a_write_through_mmap_is_seen_within_a_second() -> Verdict {
    let server = Server::start()?;
    // One that is kept in memory, one that is hashed, and one too large for either.
    let files = [("small", 1), ("medium", 40_000), ("large", 3_000_000)].map(|(name, size)| {
        let file = File::create_new(server.path(name)).unwrap();
        file.set_len(size).unwrap();
        let byte = MappedByte::of(&file);
        // Only this first write, to a clean page, changes the file's times.
        byte.set(b'A');
        (name, byte)
    });
    thread::sleep(Duration::from_millis(2200));
    let before = files.each_ref().map(|(name, _)| server.get(name, &[]).unwrap());
    files.iter().for_each(|(_, byte)| byte.set(b'B'));
    thread::sleep(Duration::from_secs(1));
    for ((name, _), before) in files.iter().zip(&before) {
        for field in [
            "Accept: */*".to_owned(),
            condition("If-None-Match", before, "ETag"),
            condition("If-Modified-Since", before, "Last-Modified"),
        ] {
            let reply = server.get(name, &[&field])?.with_status(200)?;
            reply.expect(reply.body[0] == b'B', "the new content")?;
        }
    }
    Ok(())
}

#[test]
fn an_unchanged_file_keeps_its_tag_and_its_date() -> Verdict {
    let server = Server::start()?;
    let files = [("small", 10, 304), ("medium", 40_000, 304), ("large", 3_000_000, 200)];
    let before = files.map(|(name, size, _)| {
        fs::write(server.path(name), vec![b'x'; size]).unwrap();
        server.get(name, &[]).unwrap()
    });
    for _ in 0..3 {
        thread::sleep(Duration::from_millis(1200));
        for ((name, _, status), before) in files.iter().zip(&before) {
            for (field, tag) in [("If-None-Match", "ETag"), ("If-Modified-Since", "Last-Modified")]
            {
                server.get(name, &[&condition(field, before, tag)])?.expect_status(*status)?;
                let resume = ["Range: bytes=5-", &condition("If-Range", before, tag)];
                server.get(name, &resume)?.expect_status(206)?;
            }
        }
    }
    Ok(())
}

#[test]
fn a_date_never_joins_two_versions() -> Verdict {
    let server = Server::start()?;
    let write = |content: &str, time| {
        fs::write(server.path("file"), content)?;
        File::open(server.path("file"))?.set_modified(time)
    };
    let resume = |first: &Reply| {
        server.get("file", &["Range: bytes=2-", &condition("If-Range", first, "Last-Modified")])
    };
    // Two writes within one second, asked about when that second is long over.
    let second = UNIX_EPOCH + Duration::from_secs(1_000_000_000);
    write("AAAA", second)?;
    let first = server.get("file", &[])?;
    resume(&first)?.expect_status(206)?;
    write("BBBB", second + Duration::from_millis(500))?;
    resume(&first)?.expect_ok("BBBB")?;
    let revalidate = condition("If-Modified-Since", &first, "Last-Modified");
    server.get("file", &[&revalidate])?.expect_ok("BBBB")?;

    // A time in the future is sent as the current second.
    write("CCCC", SystemTime::now() + Duration::from_secs(3600))?;
    resume(&server.get("file", &[])?)?.expect_ok("CCCC")
}

#[test]
fn a_leased_file_is_busy_and_not_missing() -> Verdict {
    let server = Server::start()?;
    let file = File::create_new(server.path("leased"))?;
    // With no owner, the lease's holder is sent no SIGIO.
    for (command, value) in [(libc::F_SETLEASE, libc::F_WRLCK), (libc::F_SETOWN, 0)] {
        stepwise_suite::eventually(|| {
            // SAFETY: both commands take a plain number.
            match unsafe { libc::fcntl(file.as_raw_fd(), command, value) } {
                0 => Ok(()),
                _ => Err(std::io::Error::last_os_error().into()),
            }
        })?;
    }
    server.get("leased", &[])?.with_status(503)?.with_field("Retry-After", "1")?;
    drop(file);
    stepwise_suite::eventually(|| server.get("leased", &[])?.expect_ok(""))
}

#[test]
fn asking_for_a_named_pipe_does_not_wake_its_writer() -> Verdict {
    let server = Server::start()?;
    let path = server.path("pipe");
    nix::unistd::mkfifo(&path, Mode::S_IRWXU).unwrap();
    let writer = thread::spawn(move || File::options().write(true).open(path));
    for _ in 0..5 {
        thread::sleep(Duration::from_millis(50));
        server.get("pipe", &[])?.expect_status(404)?;
    }
    assert!(!writer.is_finished());
    File::open(server.path("pipe"))?;
    Ok(writer.join().unwrap().map(drop)?)
}

#[test]
fn the_label_agrees_with_what_a_file_declares() -> Verdict {
    let late = format!("{}<meta charset=gbk>", " ".repeat(1024));
    let cases: &[(&str, &[u8], &str)] = &[
        ("html", b"<meta charset=\"gbk\"><p>\xc4\xe3", "gbk"),
        (
            "htm",
            b"<!DOCTYPE html><title>\xc4\xe3</title><META\nCharSet = 'Shift_JIS'/>",
            "shift_jis",
        ),
        ("html", b"<meta content='text/html; charset=EUC-KR' http-equiv=Content-Type>", "euc-kr"),
        ("html", b"<meta charset=nonsense><meta charset=big5>", "big5"),
        ("html", b"<?xml version='1.0' encoding='koi8-r'?><html>", "koi8-r"),
        ("html", b"\xef\xbb\xbf<meta charset=gbk>", "utf-8"),
        ("html", b"<meta charset=utf-16>", "utf-8"),
        ("html", b"<meta charset=utf8><meta charset=gbk>", "utf-8"),
        ("html", b"<!-- <meta charset=gbk> --><p>charset=gbk", "utf-8"),
        ("html", b"<meta name=description content='charset=gbk'><script charset=gbk>", "utf-8"),
        ("html", b"<meta charset='gbk\r\nSet-Cookie: a=b'>", "gbk"),
        ("html", late.as_bytes(), "utf-8"),
        ("css", b"@charset \"iso-8859-15\"; p {}", "iso-8859-15"),
        ("css", b"/* @charset \"gbk\"; */", "utf-8"),
        ("xml", b"<?xml version=\"1.0\" encoding = \"GB2312\"?><a/>", "gb2312"),
        ("xml", b"<?xml version=\"1.0\"?><a encoding=\"gbk\"/>", "utf-8"),
        ("xml", b"<\0?\0x\0m\0l\0", "utf-16le"),
        ("py", b"#!/usr/bin/python\n# -*- coding: latin-1 -*-\n", "latin1"),
        ("py", b"open(name, encoding='gbk')\n", "utf-8"),
        ("txt", b"<meta charset=gbk>", "utf-8"),
        ("txt", b"\xff\xfea\0", "utf-16"),
        ("csv", b"\xfe\xff\0a", "utf-16"),
        ("js", b"\xff\xfe\0\0a\0\0\0", "utf-32"),
        ("txt", b"", "utf-8"),
    ];
    let server = Server::start()?;
    for (number, (extension, start, charset)) in cases.iter().enumerate() {
        for padding in [0, 40_000] {
            let name = format!("{number}-{padding}.{extension}");
            let content = [start, &vec![b'\n'; padding][..]].concat();
            fs::write(server.path(&name), &content)?;
            let reply = server.get(&name, &[])?;
            let label = reply.field("Content-Type").and_then(|field| field.split_once("charset="));
            reply.expect(label.is_some_and(|(_, label)| label == *charset), charset)?;
            reply.expect_ok(content)?;
        }
    }
    Ok(())
}
