//! Starts the real program, and talks to it as a client would.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::time::Duration;

/// Dropping it ends the process, even when a test fails.
struct Server {
    process: Child,
    address: String,
}

impl Server {
    /// On a free port, so that tests can run side by side.
    fn start() -> Self {
        let process = Command::new(env!("CARGO_BIN_EXE_my-server"))
            .args(["--port", "0"])
            .current_dir(env!("CARGO_TARGET_TMPDIR"))
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut server = Self { process, address: String::new() };
        let mut line = String::new();
        BufReader::new(server.process.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
        let (_, url) = line.split_once("http://").expect("the first line should hold the URL");
        server.address = url.split(['/', ' ', '\n']).next().unwrap().to_owned();
        server
    }

    /// The whole reply, head and body.
    fn get(&self, path: &str) -> String {
        let mut stream = TcpStream::connect(&self.address).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(20))).unwrap();
        write!(stream, "GET {path} HTTP/1.1\r\nHost: test\r\nConnection: close\r\n\r\n").unwrap();
        let mut reply = String::new();
        stream.read_to_string(&mut reply).unwrap();
        reply
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

#[test]
#[ignore = "there is no server yet: delete this line in milestone 1"]
fn hello_is_answered() {
    let reply = Server::start().get("/demo/hello");
    assert!(reply.starts_with("HTTP/1.1 200 "), "{reply}");
    assert!(reply.ends_with("\r\n\r\nHello, World!"), "{reply}");
}
