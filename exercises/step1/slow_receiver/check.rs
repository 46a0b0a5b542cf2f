use std::cell::RefCell;
use std::io::{self, Read, Write};
use std::net::Shutdown;
use std::os::fd::AsRawFd;
use std::os::unix::net::UnixStream;

use kernel::{EventLoop, scenes};
use kit::{draw, ensure, ensure_prefix, fail, note, note_result};
use nix::sys::socket::sockopt::SndBuf;
use nix::sys::socket::{MsgFlags, recv, setsockopt};

use super::answer::{Next, Relay};

const LIMIT: usize = 16 * 1024;
/// More than any socket here can hold.
const PLENTY: usize = 256 << 10;

thread_local! {
    static PEEKED: RefCell<Vec<u8>> = RefCell::new(vec![0; PLENTY]);
}

fn unread(socket: &UnixStream) -> usize {
    PEEKED.with_borrow_mut(|room| recv(socket.as_raw_fd(), room, MsgFlags::MSG_PEEK).unwrap_or(0))
}

/// A writing end with a send buffer of about this size, and its reading end.
fn pair(buffer: usize) -> (UnixStream, UnixStream) {
    let (writer, reader) = UnixStream::pair().expect("make a pair of sockets");
    setsockopt(&writer, SndBuf, &buffer).expect("size the buffer");
    writer.set_nonblocking(true).and(reader.set_nonblocking(true)).expect("set O_NONBLOCK");
    (writer, reader)
}

/// sender -> from, the relay, to -> receiver
struct Proxy<'a> {
    event_loop: &'a EventLoop,
    relay: Relay<'a>,
    sender: UnixStream,
    from: &'a UnixStream,
    receiver: UnixStream,
    sent: Vec<u8>,
    received: Vec<u8>,
    ended: bool,
    done: bool,
}

fn call(relay: &mut Relay) -> io::Result<Next> {
    note_result!("on_event()");
    let result = relay.on_event();
    note_result!("{:?}", result.as_ref().map_err(io::Error::kind));
    result
}

/// Returns whether the relay goes on.
fn goes_on(relay: &mut Relay) -> bool {
    call(relay).unwrap_or_else(|error| fail!("Both peers are well, but you returned: {error}."))
        == Next::Wait
}

impl Proxy<'_> {
    fn send(&mut self, count: usize) {
        let bytes = draw::bytes(count);
        let count = self.sender.write(&bytes).unwrap_or(0);
        note!("the sender sends {count} bytes");
        self.sent.extend_from_slice(&bytes[..count]);
    }

    fn receive(&mut self, most: usize) {
        let start = self.received.len();
        let _ = (&self.receiver).take(most as u64).read_to_end(&mut self.received);
        note!("the receiver reads {} bytes", self.received.len() - start);
        ensure_prefix(&self.received, &self.sent, "What the receiver has read");
    }

    fn end(&mut self) {
        note!("the sender ends its stream");
        self.sender.shutdown(Shutdown::Write).expect("shut down");
        self.ended = true;
    }

    /// Runs the loop until it sleeps, and looks at where the bytes are.
    fn settle(&mut self) {
        let Self { event_loop, relay, from, receiver, done, .. } = self;
        if !*done {
            let turn = || {
                *done = !goes_on(relay);
                !*done
            };
            event_loop.run(turn, || unread(from) * PLENTY + unread(receiver));
        }
        let (behind, ahead) = (unread(from), unread(receiver));
        let Some(unwritten) = self.sent.len().checked_sub(self.received.len() + ahead) else {
            fail!("You have written more bytes than the sender sent.")
        };
        let held = unwritten.saturating_sub(behind);
        ensure!(held <= LIMIT, "You have read {held} bytes more than you have written.");
        if self.done {
            ensure!(self.ended, "You returned `Done`, but the sender has not ended its stream.");
            ensure!(unwritten == 0, "You returned `Done` with {unwritten} bytes not written.");
        } else if ahead == 0 {
            ensure!(
                unwritten == 0,
                "The loop sleeps while the receiver waits: {behind} bytes are unread in `from`, \
                 and {held} more were read but never written."
            );
            ensure!(!self.ended, "The stream has ended and all is written, but the loop sleeps.");
        }
    }

    /// Anything that may happen while both peers stay.
    fn talk(&mut self, largest: usize) {
        draw::repeat(12, || {
            match draw::weighted(&[6, 4, 1, 1]) {
                0 => self.send(draw::pick(&[1 + draw::size(largest), largest])),
                1 => self.receive(draw::pick(&[PLENTY, 1 + draw::size(largest)])),
                2 => {
                    note!("the receiver sends a byte the other way");
                    let _ = self.receiver.write(b"?");
                }
                _ => {
                    note!("no event");
                    self.done = self.done || !goes_on(&mut self.relay);
                }
            }
            if !draw::one_in(4) {
                self.settle();
            }
        });
    }

    fn deliver_all(&mut self) {
        self.settle();
        while self.received.len() < self.sent.len() {
            self.receive(PLENTY);
            self.settle();
        }
    }
}

fn expect_error(event_loop: &EventLoop, mut relay: Relay) {
    let mut result = Ok(Next::Wait);
    let turn = || {
        result = call(&mut relay);
        matches!(result, Ok(Next::Wait))
    };
    event_loop.run(turn, || 0);
    ensure!(result.is_err(), "That connection is broken, but you returned no error.");
}

fn play(script: fn(Proxy)) {
    let (sender, from) = pair(48 << 10);
    let (to, receiver) = pair(draw::pick(&[4 << 10, 2 << 10, 16 << 10]));
    let event_loop = &EventLoop::new(vec![("from", from.as_raw_fd()), ("to", to.as_raw_fd())]);
    note!("start()");
    let relay = Relay::start(&event_loop.epoll, &from, &to);
    let relay = relay.unwrap_or_else(|error| fail!("`start` returned an error: {error}."));
    let (sent, received, ended, done) = Default::default();
    script(Proxy { event_loop, relay, sender, from: &from, receiver, sent, received, ended, done });
}

pub fn run() {
    scenes("bytes go through, and an idle loop sleeps", 40, || {
        play(|mut proxy| {
            proxy.talk(100);
            proxy.deliver_all();
        });
    });
    scenes("a slow receiver holds the sender back", 24, || {
        play(|mut proxy| {
            proxy.talk(4 * LIMIT);
            proxy.deliver_all();
        });
    });
    scenes("the end of the stream waits behind the last byte", 40, || {
        play(|mut proxy| {
            proxy.talk(100);
            proxy.send(draw::pick(&[draw::size(LIMIT), LIMIT - 1, LIMIT, 2 * LIMIT]));
            proxy.end();
            proxy.deliver_all();
        });
    });
    scenes("an error in writing is returned", 10, || {
        play(|mut proxy| {
            proxy.send(draw::pick(&[0, 2 * LIMIT]));
            proxy.settle();
            proxy.send(1);
            note!("the receiver closes its socket");
            drop(proxy.receiver);
            expect_error(proxy.event_loop, proxy.relay);
        });
    });
    scenes("so is an error in reading", 1, || {
        play(|mut proxy| {
            // A socket that is closed with bytes unread resets its peer.
            proxy.from.write_all(b"?").expect("write a byte");
            note!("the sender resets its connection");
            drop(proxy.sender);
            expect_error(proxy.event_loop, proxy.relay);
        });
    });
}
