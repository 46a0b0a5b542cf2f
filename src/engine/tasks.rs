//! A task for each connection, on a runtime for each core. It does what step 6 does, but
//! the compiler writes the state machine.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

use super::{cork, loops, refusal};
use crate::http::{Handler, Need, Response, Work};
use crate::net::{Acceptor, Connection, Listener, READ_SIZE, Server, Socket, TICK, Trigger};
use crate::observe::activity::{self, Kind};
use crate::observe::jobs::JobTimer;
use crate::observe::trace::{self, Phase};
use crate::pool::BatchPool;
use crate::runtime::Direction::{Read, Write};
use crate::runtime::{BlockingJob, Runtime, Source, spawn_blocking, until, yield_now};

/// What the tasks of one thread share.
struct Core {
    runtime: Runtime,
    handler: Arc<dyn Handler>,
    pool: Arc<dyn BatchPool<BlockingJob>>,
    /// Every read goes through this. In a task, it would be part of every idle connection.
    buffer: RefCell<Vec<u8>>,
}

/// Serves on `count` runtimes until a signal has arrived and the last client has gone.
pub fn run(
    Server { listener, stop }: Server,
    handler: impl Handler,
    pool: impl BatchPool<BlockingJob>,
    count: usize,
) -> anyhow::Result<()> {
    let (handler, pool) = (Arc::new(handler), Arc::new(pool));
    let open = move |listener: Listener| {
        let runtime = Runtime::new()?;
        let clients = runtime.reactor.register(&listener)?;
        let stop = runtime.reactor.register(&stop)?;
        let buffer = vec![0; READ_SIZE].into();
        let core = Rc::new(Core { runtime, handler: handler.clone(), pool: pool.clone(), buffer });
        core.runtime.executor.spawn(listen(Acceptor::new(listener), clients, stop, core.clone()));
        Ok(core)
    };
    loops::run(listener, count, open, |core| -> io::Result<()> { core.runtime.run() })
}

/// The bytes in a connection's future. Its type has no name, so it is taken from `serve`'s.
pub fn task_size() -> usize {
    fn size_of_output<F>(_: fn(Connection, Rc<Core>) -> F) -> usize {
        size_of::<F>()
    }
    size_of_output(serve)
}

// ANCHOR: listen
async fn listen(mut acceptor: Acceptor, clients: Source, stop: Source, core: Rc<Core>) {
    let spawn = |connection| core.runtime.executor.spawn(serve(connection, Rc::clone(&core)));
    let accept_for_ever = async {
        loop {
            clients.ready(Read).await;
            acceptor.accept_all().into_iter().for_each(spawn);
            match acceptor.listener_unless_paused() {
                Some(_) => clients.clear(Read),
                None => core.runtime.timers.sleep(TICK).await,
            }
        }
    };
    until(stop.ready(Read), accept_for_ever).await;
    // A stop shortens the deadlines of the tasks that are waiting.
    core.runtime.reactor.interrupt_all();
    acceptor.close().into_iter().for_each(spawn);
}
// ANCHOR_END: listen

// ANCHOR: serve
/// Serves one client until it leaves. The thread serves the others at each `.await`.
async fn serve(mut connection: Connection, core: Rc<Core>) {
    let Ok(socket) = core.runtime.reactor.register(&connection.socket) else { return };
    // One timer serves every wait. Its deadline is set before each.
    let mut timeout = core.runtime.timers.sleep(Duration::ZERO);
    let mut slow_work = None;
    while !connection.has_expired(core.runtime.timers.now()) {
        timeout.deadline = connection.conversation.next_check().unwrap_or(timeout.deadline);
        // After a failure that matters, the need is `Close`.
        match connection.need() {
            Need::Read | Need::Linger => {
                until(&mut timeout, socket.ready(Read)).await;
                read(&mut connection, &socket, &core).await;
            }
            Need::Answer => slow_work = answer(&mut connection, &core),
            Need::Resume => finish(slow_work.take(), &mut connection, &core).await,
            Need::Write => {
                until(&mut timeout, socket.ready(Write)).await;
                write(&mut connection, &socket).await;
            }
            Need::Close => return,
        }
    }
}
// ANCHOR_END: serve

// ANCHOR: io
async fn read(connection: &mut Connection, socket: &Source, core: &Core) {
    // `Level` only makes it stop at a short read. That is safe here: more bytes bring a new edge,
    // and the reactor remembers a hang-up.
    if connection.read(&mut core.buffer.borrow_mut(), Trigger::Level) {
        socket.clear(Read);
    }
    // As in step 6, all read before any answers, and one check for changed files serves them all.
    yield_now().await;
}

async fn write(connection: &mut Connection, socket: &Source) {
    // A client that takes bytes as fast as we write them would never make this task wait.
    yield_now().await;
    if cork::write(connection) {
        socket.clear(Write);
    }
}
// ANCHOR_END: io

/// Answers the quick requests. Their replies are written before any slow work is awaited.
fn answer(connection: &mut Connection, core: &Core) -> Option<Work> {
    let _span = trace::span(Phase::Handle, connection.socket.number);
    connection.conversation.answer(&*core.handler, core.runtime.timers.now())
}

// ANCHOR: finish
/// Awaits slow work: on a timer if it only waits, and otherwise in the pool.
async fn finish(work: Option<Work>, connection: &mut Connection, core: &Core) {
    let mut work = work.expect("a conversation waits only for work that it has handed out");
    let response = match work.take_delay() {
        Some(delay) => {
            activity::note(Kind::Timer, connection.socket.number, delay);
            core.runtime.timers.sleep(delay).await;
            work.run()
        }
        // Boxed, or its variables would take room in every connection's future.
        None => Box::pin(offload(work, &connection.socket, core)).await,
    };
    connection.conversation.resume(response, Instant::now());
}
// ANCHOR_END: finish

// ANCHOR: offload
async fn offload(work: Work, socket: &Socket, core: &Core) -> Response {
    let (needs_client, timer) = (work.needs_client(), JobTimer::queued(socket.number));
    let has_hung_up = Arc::new(AtomicBool::new(false));
    let workers_view = Arc::clone(&has_hung_up);
    let job = move || {
        let running = timer.start();
        let _span = trace::span(Phase::Handle, running.connection);
        work.run_unless(|| workers_view.load(Relaxed))
    };
    let Some(mut response) = spawn_blocking(&*core.pool, job) else { return refusal() };
    // The work is told of a hang-up, and its future is not dropped: if the work has begun it will
    // go on, and a client that has only finished sending must still hear what came of it.
    while needs_client && !has_hung_up.load(Relaxed) {
        match until(core.runtime.timers.sleep(TICK), &mut response).await {
            Some(response) => return response,
            None => has_hung_up.store(socket.has_hung_up(), Relaxed),
        }
    }
    response.await
}
// ANCHOR_END: offload
