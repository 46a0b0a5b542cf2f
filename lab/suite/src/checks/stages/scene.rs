//! The moves that the milestones' checks share.

use std::thread;
use std::time::{Duration, Instant};

use crate::checks::pause;
use crate::inside::{ASLEEP_FOR_GOOD, Socket, Wait};
use crate::{Client, Failure, Fixture, PATIENCE, Process, Target, Verdict, post, request};

pub const WORKERS: usize = 8;
/// The longest that a slow route may take. What should come first has this long to do so.
pub const SLOW: &str = "/demo/sleep?ms=5000";
/// Goes through the pool in every design, and takes no time.
pub const FAST: &str = "/demo/sleep?ms=0";
/// More than the kernel buffers for a client that is not reading.
pub const LARGE_BODY: usize = 8 * 1024 * 1024;
/// How long a server may sleep on something that it should do at once.
pub const AT_ONCE: Duration = Duration::from_millis(700);

pub fn several<T>(
    count: usize,
    mut make: impl FnMut() -> Result<T, Failure>,
) -> Result<Vec<T>, Failure> {
    (0..count).map(|_| make()).collect()
}

/// Whether it has been sent something that it has not read.
pub fn is_answered(client: &Client) -> bool {
    !matches!(client.is_silent_for(Duration::from_micros(1)), Ok(true))
}

pub fn any_answered(clients: &[Client]) -> bool {
    clients.iter().any(is_answered)
}

/// Waits until any of `clients` is answered, but not past `deadline`.
pub fn first_answered(clients: &[&Client], deadline: Instant) -> Option<usize> {
    loop {
        let is_last_look = Instant::now() >= deadline;
        let found = clients.iter().position(|client| is_answered(client));
        if found.is_some() || is_last_look {
            return found;
        }
        thread::sleep(Duration::from_millis(10));
    }
}

/// Puts the whole scene in a failure, in place of the last request.
pub fn during(scene: impl ToString) -> impl Fn(Failure) -> Failure {
    move |failure| Failure { sent: scene.to_string(), ..failure }
}

/// Adds the rule, but only if the server kept the client waiting or said that it was busy. Any
/// other failure has some other cause.
pub fn if_stuck(rule: &str) -> impl Fn(Failure) -> Failure {
    move |failure| match failure.got.ends_with("silence") || failure.got.starts_with("HTTP/1.1 503")
    {
        true => wanting(rule)(failure),
        false => failure,
    }
}

/// Adds the rule that was broken to what a failure expected.
pub fn wanting(rule: &str) -> impl Fn(Failure) -> Failure {
    move |failure| Failure { expected: format!("{}: {rule}", failure.expected), ..failure }
}

impl Target<'_> {
    /// Lets the server act on all that it has been sent.
    pub(super) fn settle(&self) {
        self.process.map_or_else(pause, Process::settle);
    }

    /// Asks for `path` on a new connection, and does not wait for the reply.
    pub(super) fn begin(&self, path: &str) -> Result<Client, Failure> {
        let mut client = self.connect()?;
        client.send(request(&format!("GET {path}"), &[]))?;
        Ok(client)
    }

    /// Begins `count` requests, and lets the server take them up.
    pub(super) fn occupy(&self, count: usize, path: &str) -> Result<Vec<Client>, Failure> {
        let clients = several(count, || self.begin(path))?;
        self.settle();
        Ok(clients)
    }

    /// Has a large body echoed, and reads only the start of the reply.
    pub(super) fn begin_download(&self) -> Result<Client, Failure> {
        let mut client = self.connect()?;
        client.send(post("/demo/echo", &[], &Fixture::pattern(LARGE_BODY)))?;
        client.receive("the start of the reply")?;
        Ok(client)
    }

    /// Makes `client` give up on a server that sleeps instead of answering.
    pub(super) fn hurried(&self, client: Client) -> Client {
        client.watching(self.process, AT_ONCE)
    }

    /// Waits for slow requests to end, if a later check is to use this same server.
    pub(super) fn finish(&self, slow: Vec<Client>) -> Verdict {
        let mut awaited = slow.into_iter().filter(|_| self.process.is_none());
        awaited.try_for_each(|client| client.watching(None, PATIENCE).reply().map(drop))
    }

    /// Repeats `attempt` until it succeeds, or until the server has plainly stopped trying.
    pub(super) fn soon<T>(
        &self,
        mut attempt: impl FnMut() -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut wait = Wait::new(self.process, ASLEEP_FOR_GOOD);
        loop {
            match attempt() {
                Err(_) if !wait.is_over() => thread::sleep(Wait::STEP),
                outcome => return outcome,
            }
        }
    }
}

/// Expects the server to fall asleep. It goes by CPU time, which a busy machine does not add to.
/// A failure shows how the sockets behind `clients` are armed.
pub fn expect_no_spin(server: Process, scene: &str, clients: &[Client]) -> Verdict {
    // Little, because on a busy machine a spin gets little before its cause has passed.
    const ENOUGH_TO_FINISH: Duration = Duration::from_millis(30);
    let (began, at_first) = (Instant::now(), server.activity().cpu);
    loop {
        let before = server.activity().cpu;
        let is_asleep = |_: &u8| {
            thread::sleep(Duration::from_millis(30));
            server.activity().is_asleep()
        };
        let looks_asleep = (0..8).filter(is_asleep).count();
        let now = server.activity().cpu;
        if looks_asleep >= 6 && now.saturating_sub(before) < Duration::from_millis(15) {
            return Ok(());
        }
        let used = now.saturating_sub(at_first);
        if used > ENOUGH_TO_FINISH || began.elapsed() > PATIENCE {
            let got =
                format!("a server that spins: {used:.1?} of CPU time in {:.1?}", began.elapsed());
            return Err(
                Failure::new(scene, got, "every thread to sleep").seeing(arming(server, clients))
            );
        }
    }
}

/// A one-shot socket that fires without end is armed for only part of the time, so look often.
fn arming(server: Process, clients: &[Client]) -> Option<String> {
    let sockets = Socket::behind_each(clients, server);
    let deadline = Instant::now() + Duration::from_secs(3);
    while !sockets.is_empty() && Instant::now() < deadline {
        let mut all = server.epolls().into_iter().flatten().peekable();
        all.peek()?;
        if let Some(armed) =
            all.find(|it| it.is_armed() && sockets.iter().any(|ours| ours.inode == it.inode))
        {
            return Some(format!("the server's socket is {armed}"));
        }
        thread::sleep(Duration::from_micros(200));
    }
    None
}
