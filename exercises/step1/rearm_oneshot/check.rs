use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use kit::{draw, ensure};
use scheduler::scenes::{
    Actor, Call, Scene, Shared, Style, does, explore, peek, remark, step, token,
};

use super::answer::{Interest, Poller, Token, end_turn};

const NEEDS: [Option<Interest>; 3] = [Some(Interest::Readable), Some(Interest::Writable), None];

/// What has become of a connection since its latest turn began.
#[derive(Clone, Default)]
struct Fate {
    need: Option<Interest>,
    /// Whether its event comes as soon as it is armed.
    is_ready: bool,
    is_armed: bool,
    /// By the loop, for an event or a timeout.
    is_taken: bool,
    is_closed: bool,
}

type Fates = Shared<BTreeMap<Token, Fate>>;

struct Connection(Token, Fates);

impl Drop for Connection {
    fn drop(&mut self) {
        does(format!("closes socket {}", self.0));
        self.1.with(|fates| fates.entry(self.0).or_default().is_closed = true);
    }
}

#[derive(Clone)]
struct Server {
    style: Style,
    scheme: usize,
    parked: Arc<Mutex<HashMap<Token, Connection>>>,
    fates: Fates,
    event_loop: Actor,
    /// Connections that the loop has taken out for another turn.
    due: Shared<Vec<Connection>>,
    turns: Shared<Vec<(Token, Call<()>)>>,
}

/// The poller as one turn sees it.
struct Epoll(Server, Token);

impl Poller for Epoll {
    #[track_caller]
    fn arm(&self, token: Token, interest: Interest) {
        let Self(server, own) = self;
        step();
        remark(format!("arms socket {token}"));
        ensure!(token == *own, "The turn is socket {own}'s, and socket {token} is armed.");
        let Fate { need, is_ready, is_armed, is_closed, .. } = server.fate(token);
        let Some(need) = need else {
            kit::fail!("Socket {token} is armed, although it is finished.")
        };
        ensure!(!is_closed, "Socket {token} is armed after it has been closed.");
        ensure!(!is_armed, "Socket {token} is armed twice in one turn.");
        ensure!(interest == need, "Socket {token} needs {need:?}, and is armed for {interest:?}.");
        server.change(token, |fate| fate.is_armed = true);
        if is_ready {
            server.deliver_event(token);
        }
        step();
    }
}

impl Server {
    fn new(style: Style) -> Self {
        let (parked, fates, due, turns) = Default::default();
        Self {
            style,
            scheme: draw::up_to(3),
            parked,
            fates,
            event_loop: Actor::start("the loop"),
            due,
            turns,
        }
    }

    fn fate(&self, token: Token) -> Fate {
        self.fates.with(|fates| fates[&token].clone())
    }

    fn change(&self, token: Token, change: impl FnOnce(&mut Fate)) {
        self.fates.with(|fates| change(fates.entry(token).or_default()));
    }

    fn deliver_event(&self, token: Token) {
        let this = self.clone();
        self.event_loop.call("", move || {
            let mut parked = this.parked.lock().unwrap();
            let found = parked.remove(&token);
            let outcome = if found.is_some() { "takes it" } else { "it is not parked" };
            does(format!("has an event for {token}: {outcome}"));
            ensure!(
                found.is_some() || this.fate(token).is_taken,
                "The loop has socket {token}'s one event, and cannot find the connection."
            );
            this.change(token, |fate| fate.is_taken = true);
            this.due.with(|due| due.extend(found));
        });
    }

    fn time_out(&self) {
        let this = self.clone();
        self.event_loop.call("", move || {
            let mut parked = this.parked.lock().unwrap();
            if let Some(token) = parked.keys().max().copied() {
                does(format!("times connection {token} out"));
                this.change(token, |fate| fate.is_taken = true);
                parked.remove(&token);
            }
        });
    }

    fn end_turn(&self, connection: Connection) {
        let (token, need) = (connection.0, NEEDS[draw::weighted(&[3, 3, 1])]);
        let is_ready = self.style.is_small() && draw::one_in(2);
        self.change(token, |fate| *fate = Fate { need, is_ready, ..Fate::default() });
        let epoll = Epoll(self.clone(), token);
        let turn = move || end_turn(token, connection, need, &epoll.0.parked, &epoll);
        let call = Call::start("worker", format!("end_turn({token}, {need:?})"), turn);
        self.turns.with(|turns| turns.push((token, call)));
    }

    fn audit_connection(&self, token: Token) {
        let Fate { need, is_armed, is_taken, is_closed, .. } = self.fate(token);
        if need.is_none() {
            ensure!(is_closed, "Connection {token} is finished, and has not been closed.");
        } else if !is_taken {
            let parked = peek(&self.parked, |parked| parked.get(&token).map(|it| it.0));
            ensure!(!is_closed, "Connection {token} is not finished, and has been closed.");
            ensure!(parked == Some(token), "Connection {token} is not parked under its token.");
            ensure!(is_armed, "Socket {token} has not been armed, so no event will ever come.");
        }
    }
}

impl Scene for Server {
    fn weights(&self) -> &'static [usize] {
        &[3, 2, 2]
    }

    fn act(&mut self, action: usize) {
        match action {
            0 => {
                let number = 1 + self.fates.with(|fates| fates.len());
                self.end_turn(Connection(token(self.scheme, number), self.fates.clone()));
            }
            1 if self.style != Style::Deep => self.time_out(),
            1 => {}
            _ => {
                self.settle();
                self.due.with(Vec::pop).into_iter().for_each(|again| self.end_turn(again));
            }
        }
    }

    fn audit(&mut self) {
        for (token, call) in self.turns.with(std::mem::take) {
            ensure!(call.has_returned(), "{}.", call.stuck());
            self.audit_connection(token);
        }
    }

    /// A turn must leave the other connections alone.
    fn finish(&mut self) {
        let tokens: Vec<_> = self.fates.with(|fates| fates.keys().copied().collect());
        tokens.into_iter().for_each(|token| self.audit_connection(token));
    }
}

pub fn run() {
    let titles = [
        "a connection is parked and armed as one step, or else closed",
        "it makes no difference how long the server has run",
        "it copes with over a thousand connections",
    ];
    explore(titles, Server::new);
}
