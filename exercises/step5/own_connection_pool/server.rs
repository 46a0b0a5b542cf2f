//! Step 5 with the learner's connection pool in place of the book's.
//!
//! The server borrows with a guard, and the learner's pool lends to a closure, for as long as
//! that closure runs. So a helper thread sits in the closure while a worker holds the guard.
//! That thread has a price, which `--book-pool` makes the book's pool pay too.

use std::ops::{Deref, DerefMut};
use std::process::ExitCode;
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{mem, thread};

use stepwise::cli::{self, Wake};
use stepwise::db::{DbPool, Slot, SlotGuard, SlotPool};
use stepwise::engine::proactor;
use stepwise::pool::{CondvarPool, SemaphorePool};
use stepwise::site::About;
use stepwise::startup;
use stepwise::sync::{Exhausted, ResourcePool};

use super::answer::ConnectionPool;

enum Lender {
    Learner(ConnectionPool<Slot>),
    Book(ResourcePool<Slot>),
}

impl Lender {
    fn with(&self, timeout: Duration, task: impl FnOnce(&mut Slot)) -> Option<()> {
        match self {
            Self::Learner(pool) => pool.with(timeout, task),
            Self::Book(pool) => pool.borrow(timeout).ok().map(|mut slot| task(&mut slot)),
        }
    }
}

struct Adapter {
    pool: Arc<Lender>,
    idle_helpers: Mutex<Vec<Helper>>,
}

/// The worker's ends of the channels to one helper thread.
struct Helper {
    ask: Sender<Duration>,
    lent: Receiver<Option<Slot>>,
    give_back: Sender<Slot>,
}

impl Helper {
    fn start(pool: Arc<Lender>) -> Self {
        let (ask, asked) = mpsc::channel();
        let (lend, lent) = mpsc::channel();
        let (give_back, given_back) = mpsc::channel();
        thread::spawn(move || {
            for timeout in asked {
                let loan = pool.with(timeout, |slot| {
                    let _ = lend.send(Some(mem::take(slot)));
                    *slot = given_back.recv().unwrap_or_default();
                });
                if loan.is_none() {
                    let _ = lend.send(None);
                }
            }
        });
        Self { ask, lent, give_back }
    }
}

impl SlotPool for Adapter {
    fn borrow(&self, timeout: Duration) -> Result<SlotGuard<'_>, Exhausted> {
        let idle = self.idle_helpers.lock().unwrap().pop();
        let helper = idle.unwrap_or_else(|| Helper::start(Arc::clone(&self.pool)));
        helper.ask.send(timeout).expect("your pool panicked");
        let slot = helper.lent.recv().expect("your pool panicked").ok_or(Exhausted)?;
        Ok(Box::new(Guard { slot, helper: Some(helper), adapter: self }))
    }
}

struct Guard<'a> {
    slot: Slot,
    helper: Option<Helper>,
    adapter: &'a Adapter,
}

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        let helper = self.helper.take().expect("present until drop");
        let _ = helper.give_back.send(mem::take(&mut self.slot));
        self.adapter.idle_helpers.lock().unwrap().push(helper);
    }
}

impl Deref for Guard<'_> {
    type Target = Slot;

    fn deref(&self) -> &Slot {
        &self.slot
    }
}

impl DerefMut for Guard<'_> {
    fn deref_mut(&mut self) -> &mut Slot {
        &mut self.slot
    }
}

const ABOUT: About = About {
    name: "own_connection_pool",
    idea: "Step 5 on a connection pool of your own",
    diagram: include_str!("../../../chapters/diagrams/step5.svg"),
};

#[derive(clap::Parser)]
#[command(name = ABOUT.name, about = ABOUT.idea, long_about = None)]
struct Flags {
    #[command(flatten)]
    database: cli::DatabaseFlags,
    /// Run the book's pool where yours would be, for a fair comparison
    #[arg(long)]
    book_pool: bool,
    #[command(flatten)]
    pool: cli::PoolFlags,
    /// What idle workers sleep on
    #[arg(long, value_enum, default_value = "semaphore")]
    wake: Wake,
    #[command(flatten)]
    server: cli::ServerFlags,
    #[command(flatten)]
    epoll: cli::TriggerFlags,
    #[command(flatten)]
    site: cli::SiteFlags,
}

pub fn main() -> ExitCode {
    startup::run(|flags: Flags| {
        let server = startup::server(&flags.server)?;
        let site = startup::site(&flags.site, ABOUT)?;
        let adapt = |slots| {
            let pool = match flags.book_pool {
                true => Lender::Book(ResourcePool::new(slots)),
                false => Lender::Learner(ConnectionPool::new(slots)),
            };
            Adapter { pool: Arc::new(pool), idle_helpers: Mutex::default() }
        };
        let database = DbPool::on(&flags.database.url, flags.database.pool_size, adapt)?;
        let site = site.with_database(database)?;
        let trigger = flags.epoll.trigger;
        let cli::PoolFlags { workers, queue } = flags.pool;
        match flags.wake {
            Wake::Semaphore => {
                proactor::run(server, trigger, site, SemaphorePool::new(workers, queue)?)
            }
            Wake::Condvar => {
                proactor::run(server, trigger, site, CondvarPool::new(workers, queue)?)
            }
        }
    })
}
