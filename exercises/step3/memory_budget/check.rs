use std::sync::Arc;
use std::time::Duration;

use scheduler::scenes::explore;
use scheduler::scenes::permits::{self, Contract, Kind, Model};

use super::answer::Budget;

struct Tested(Budget);

impl permits::Permits for Tested {
    fn take(&self, bytes: usize, _: Duration) -> bool {
        self.0.reserve(bytes);
        true
    }

    fn give(&self, bytes: usize) {
        self.0.release(bytes);
    }
}

const CONTRACT: Contract = Contract {
    kind: Kind::Weighted,
    take: "reserve",
    give: "release",
    giver: "releaser",
    noun: "byte",
    new: |bytes| Arc::new(Tested(Budget::new(bytes))),
};

pub fn run() {
    let titles = [
        "every request that fits goes ahead, and no other",
        "only free bytes end a wait, whatever wakes it and however long it takes",
        "the count holds for hundreds of threads, and for a large budget",
    ];
    explore(titles, |style| Model::new(CONTRACT, style));
}
