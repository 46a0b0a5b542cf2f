use std::sync::Arc;

use scheduler::scenes::explore;
use scheduler::scenes::queue::{self, Contract, Model, WhenFull};

use super::answer::Queue;

struct Tested(Queue<u32>);

impl queue::Queue for Tested {
    fn put(&self, item: u32) -> Result<(), u32> {
        self.0.push(item);
        Ok(())
    }

    fn take(&self) -> Option<u32> {
        Some(self.0.pop())
    }
}

const CONTRACT: Contract = Contract {
    put: "push",
    take: "pop",
    when_full: WhenFull::Sleeps,
    is_oldest_first: true,
    can_stop: false,
    new: |capacity| Arc::new(Tested(Queue::new(capacity))),
};

pub fn run() {
    let titles = [
        "no producer sleeps beside a free place, and no consumer beside an item",
        "nothing else ends a wait, whatever wakes it and however long it takes",
        "it copes with hundreds of threads, and with a long queue",
    ];
    explore(titles, |style| Model::new(CONTRACT, style));
}
