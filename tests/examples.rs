//! The two whole programs that open step 0.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use stepwise_suite::{Fixture, PATIENCE};

struct Example {
    process: Child,
    address: String,
}

impl Example {
    fn start(name: &str) -> Self {
        let path = Path::new(env!("CARGO_BIN_EXE_step0")).with_file_name("examples").join(name);
        let process = Command::new(path).arg("127.0.0.1:0").stdout(Stdio::piped()).spawn();
        let mut process = process.expect("run `cargo build --examples` first");
        let line = BufReader::new(process.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        Self { process, address: line.rsplit([' ', '/']).next().unwrap().to_owned() }
    }

    fn connect(&self) -> TcpStream {
        let client = TcpStream::connect(&self.address).unwrap();
        client.set_read_timeout(Some(PATIENCE)).unwrap();
        client
    }
}

impl Drop for Example {
    fn drop(&mut self) {
        self.process.kill().unwrap();
        self.process.wait().unwrap();
    }
}

#[test]
fn the_blocking_server_answers_a_request_in_pieces_after_a_client_that_left() {
    let server = Example::start("blocking_server");
    server.connect().write_all(b"GET").unwrap();
    let mut client = server.connect();
    client.write_all(b"GET / HTTP/1.1\r\nHost: h\r\n\r").unwrap();
    thread::sleep(Duration::from_millis(50));
    client.write_all(b"\n").unwrap();
    let reply = std::io::read_to_string(client).unwrap();
    let (head, body) = reply.split_once("\r\n\r\n").unwrap();
    assert_eq!(body, "Hello, World!\n");
    assert!(head.contains(&format!("Content-Length: {}", body.len())));
}

#[test]
fn the_echo_server_serves_one_client_while_another_is_backed_up() {
    let server = Example::start("epoll_echo");
    let (_silent, slow, sent) = (server.connect(), server.connect(), Fixture::pattern(20_000_000));
    thread::scope(|scope| {
        scope.spawn(|| {
            (&slow).write_all(&sent).unwrap();
            slow.shutdown(Shutdown::Write).unwrap();
        });
        thread::sleep(Duration::from_millis(300));
        let (mut quick, mut echo) = (server.connect(), [0; 4]);
        quick.write_all(b"ping").unwrap();
        quick.read_exact(&mut echo).unwrap();
        assert_eq!(&echo, b"ping");

        let mut received = Vec::new();
        (&slow).read_to_end(&mut received).unwrap();
        assert!(received == sent);
    });
}
