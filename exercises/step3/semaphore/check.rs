use std::sync::Arc;
use std::time::Duration;

use scheduler::scenes::explore;
use scheduler::scenes::permits::{self, Contract, Kind, Model};

use super::answer::Semaphore;

struct Tested(Semaphore);

impl permits::Permits for Tested {
    fn take(&self, _: usize, _: Duration) -> bool {
        self.0.wait();
        true
    }

    fn give(&self, _: usize) {
        self.0.post();
    }
}

const CONTRACT: Contract = Contract {
    kind: Kind::Counting,
    take: "wait",
    give: "post",
    giver: "poster",
    noun: "permit",
    new: |permits| Arc::new(Tested(Semaphore::new(permits))),
};

pub fn run() {
    let titles = [
        "each permit lets one thread through, and the rest sleep",
        "only a permit ends a wait, whatever wakes it and however long it takes",
        "the count holds for hundreds of threads and permits",
    ];
    explore(titles, |style| Model::new(CONTRACT, style));
}
