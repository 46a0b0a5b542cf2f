//! Generated scenes, and the search for the smallest one that fails.
//!
//! A scene is a function that draws its operations, sizes and errors from [`crate::draw`], plays
//! them to the answer and compares the answer with a model. All that it draws is kept on a tape.
//! When a scene fails, simpler tapes are played back to the same function.
//!
//! A failure never unwinds, since an answer could catch that or hang in a destructor. Scenes run
//! on a thread of their own, which is parked for good at the point of failure.

mod shrink;
pub mod tape;

use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{iter, process, thread};

use crate::report::{self, Failure};
pub use shrink::{Replayed, shrink};
use tape::{Choice, Tape};

/// A scene takes milliseconds. One that takes this long has probably hung.
const STALL: Duration = Duration::from_secs(2);
const STACK_SIZE: usize = 16 << 20;

/// Where the thread that is playing scenes reports, while there is one.
static SUPERVISOR: Mutex<Option<Sender<Option<Failed>>>> = Mutex::new(None);

type Scene = Arc<dyn Fn() + Send + Sync>;

struct Failed {
    failure: Failure,
    choices: Vec<Choice>,
}

/// One check, which must hold in `count` scenes. The same seed gives the same scenes.
pub fn scenes(title: &str, count: usize, scene: impl Fn() + Send + Sync + 'static) {
    let scene: Scene = Arc::new(scene);
    report::check(title, || search(count, &scene));
}

fn search(count: usize, scene: &Scene) {
    let seed = report::seed();
    let outcome = play(scene, (0..count).map(move |index| Tape::random(seed, index, count)));
    let first = loop {
        match outcome.recv_timeout(STALL) {
            Ok(None) => return,
            Ok(Some(failed)) => break failed,
            // The runner decides when to give up. It can then show how far the scene got.
            Err(_) => report::write_progress(),
        }
    };
    // Each failure is written at once, in case a simpler scene makes the answer abort.
    first.failure.write();
    if seed == report::LEARNERS_SEED {
        let replay = |choices| play(scene, iter::once(Tape::recorded(choices))).recv_timeout(STALL);
        let smallest = shrink(first.choices, &mut |choices| match replay(choices) {
            Ok(None) => Replayed::Passed,
            Ok(Some(failed)) => {
                failed.failure.write();
                Replayed::Failed(failed.choices)
            }
            Err(_) => Replayed::Stalled,
        });
        // Once more, so that what the answer printed last belongs to the scene that is shown.
        if let Ok(Some(failed)) = replay(smallest) {
            failed.failure.write();
        }
    }
    process::exit(0)
}

/// Plays the scene once for each tape, and sends the first failure or `None`.
fn play(
    scene: &Scene,
    tapes: impl Iterator<Item = Tape> + Send + 'static,
) -> Receiver<Option<Failed>> {
    let (sender, receiver) = mpsc::channel();
    *SUPERVISOR.lock().unwrap() = Some(sender);
    let scene = Arc::clone(scene);
    let player = move || {
        for tape in tapes {
            tape.load();
            report::start_afresh();
            scene();
        }
        tell_supervisor(None);
    };
    thread::Builder::new().stack_size(STACK_SIZE).spawn(player).expect("start a thread");
    receiver
}

fn tell_supervisor(outcome: Option<Failed>) {
    if let Some(supervisor) = SUPERVISOR.lock().unwrap().take() {
        // It has stopped listening if this scene stalled.
        let _ = supervisor.send(outcome);
    }
}

/// Whether this scene is one of those that are tried after another has failed.
pub fn is_replay() -> bool {
    tape::with(|tape| tape.is_recorded())
}

pub(crate) fn is_playing() -> bool {
    SUPERVISOR.lock().unwrap().is_some()
}

/// Ends the scene that this thread is playing.
pub(crate) fn abandon(failure: Failure) -> ! {
    tell_supervisor(Some(Failed { failure, choices: tape::with(Tape::take_choices) }));
    loop {
        thread::park();
    }
}
