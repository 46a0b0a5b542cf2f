//! The choices that make one order of threads: who runs next, and whom a notification wakes.
//!
//! Choice 0 is always the plain one: the running thread goes on, or the longest waiter is next.
//! So an order with few choices above 0 is one that is easy to read.

use std::collections::VecDeque;

use fastrand::Rng;

use super::ThreadId;

pub struct Order {
    source: Source,
    /// The choices so far. Given to [`Order::given`], they repeat the run.
    pub made: Vec<u16>,
}

enum Source {
    Given(Vec<u16>),
    Random(Random),
}

/// Some races need a switch at every step, and others need one thread to get far ahead. So orders
/// differ in how long they stay with a thread, and in how long they then leave it.
struct Random {
    rng: Rng,
    /// One step in this many ends in a switch.
    stay: u32,
    /// Whether a switch is likelier at the gaps where races are apt to lie.
    seeks_gaps: bool,
    stalls: bool,
    /// As Linux does. In a crowd, that picks the wrong kind of sleeper more often than chance.
    wakes_oldest: bool,
    /// Threads that run again only when no other can.
    stalled: Vec<ThreadId>,
}

impl Order {
    /// Makes these choices, and plain ones after them.
    pub fn given(choices: Vec<u16>) -> Self {
        Self { source: Source::Given(choices), made: Vec::new() }
    }

    pub fn random(seed: u64) -> Self {
        let mut rng = Rng::with_seed(seed);
        let (stay, stalls) = ([2, 3, 5, 8, 16, 32][rng.usize(..6)], rng.bool());
        let (seeks_gaps, wakes_oldest) = (stay > 8 || rng.bool(), rng.bool());
        let source = Source::Random(Random {
            rng,
            stay,
            seeks_gaps,
            stalls,
            wakes_oldest,
            stalled: Vec::new(),
        });
        Self { source, made: Vec::new() }
    }

    /// Which of `options` sleepers is woken, the oldest being 0.
    pub fn any(&mut self, options: usize) -> usize {
        self.choose(
            options,
            |random| if random.wakes_oldest { 0 } else { random.rng.usize(..options) },
        )
    }

    /// The index of the ready thread that runs next.
    pub fn next(&mut self, ready: &VecDeque<ThreadId>) -> usize {
        self.choose(ready.len(), |random| {
            random.unstalled(ready).unwrap_or_else(|| {
                random.stalled.clear();
                random.rng.usize(..ready.len())
            })
        })
    }

    /// The index of a ready thread that takes over from `running`, if one does.
    pub fn preempt(
        &mut self,
        running: ThreadId,
        is_at_gap: bool,
        ready: &VecDeque<ThreadId>,
    ) -> Option<usize> {
        let choice = self.choose(ready.len() + 1, |random| {
            let stay = if is_at_gap && random.seeks_gaps { 2 } else { random.stay };
            if random.rng.u32(..stay) > 0 {
                return 0;
            }
            let Some(index) = random.unstalled(ready) else { return 0 };
            if random.stalls && random.rng.bool() {
                random.stalled.push(running);
            }
            index + 1
        });
        choice.checked_sub(1)
    }

    fn choose(&mut self, options: usize, draw: impl FnOnce(&mut Random) -> usize) -> usize {
        if options == 1 {
            return 0;
        }
        let choice = match &mut self.source {
            Source::Given(given) => given.get(self.made.len()).map_or(0, |&at| at.into()) % options,
            Source::Random(random) => draw(random),
        };
        self.made.push(choice as u16);
        choice
    }
}

impl Random {
    fn unstalled(&mut self, ready: &VecDeque<ThreadId>) -> Option<usize> {
        let start = self.rng.usize(..ready.len());
        (start..ready.len()).chain(0..start).find(|&index| !self.stalled.contains(&ready[index]))
    }
}
