use std::sync::Arc;
use std::time::Duration;

use scheduler::scenes::explore;
use scheduler::scenes::permits::{self, Contract, Kind, Model};

use super::answer::Permits;

struct Tested(Permits);

impl permits::Permits for Tested {
    fn take(&self, _: usize, patience: Duration) -> bool {
        self.0.acquire_within(patience)
    }

    fn give(&self, _: usize) {
        self.0.release();
    }
}

const CONTRACT: Contract = Contract {
    kind: Kind::Timed,
    take: "acquire_within",
    give: "release",
    giver: "releaser",
    noun: "permit",
    new: |_| Arc::new(Tested(Permits::default())),
};

pub fn run() {
    let titles = [
        "a wait ends with a permit, or when its time is up",
        "waking early neither ends a wait nor lengthens it",
        "the count holds for hundreds of threads and permits",
    ];
    explore(titles, |style| Model::new(CONTRACT, style));
}
