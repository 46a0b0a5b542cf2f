use kit::ensure;
use scheduler::scenes::{Crew, Scene, Style, explore};

use super::answer::{Queue, work};

struct Pool {
    style: Style,
    crew: Crew<Queue>,
    is_stopping: bool,
}

impl Scene for Pool {
    fn weights(&self) -> &'static [usize] {
        &[8, 5, 1]
    }

    fn act(&mut self, action: usize) {
        match action {
            1 => self.crew.jobs.finish_one(self.style),
            _ if self.is_stopping => {}
            0 => {
                let job = self.crew.jobs.draw(self.style);
                self.crew.submit(job, "", |queue, job| queue.jobs.push_back(job.boxed()));
            }
            _ => {
                self.is_stopping = true;
                self.crew.stop_under_lock(|queue| queue.stopping = true);
            }
        }
    }

    fn audit(&mut self) {
        let Crew { jobs, workers, .. } = &self.crew;
        self.crew.ensure_loop_is_free();
        jobs.ensure_shared_among(workers.len());
        jobs.ensure_oldest_first();
        if self.is_stopping {
            self.crew.ensure_idle_have_returned();
        }
        for worker in workers {
            let (name, habits) = (worker.thread(), worker.habits());
            ensure!(habits.timed_sleeps == 0, "{name} sleeps. It should yield, and look again.");
            ensure!(habits.yields_with_lock == 0, "{name} yields with the queue locked.");
            ensure!(
                habits.looks_without_yielding < 1000,
                "{name} looks at an empty queue again and again without calling `yield_now`."
            );
        }
    }

    fn finish(&mut self) {
        self.act(2);
        self.settle();
        self.crew.jobs.finish_all();
        self.settle();
    }
}

pub fn run() {
    let titles = [
        "workers run jobs side by side and oldest first, and stopping loses none",
        "an idle worker yields and looks again, for as long as it takes",
        "it copes with many workers, and with a long queue",
    ];
    explore(titles, |style| Pool {
        style,
        crew: Crew::start(style, Queue::default(), work),
        is_stopping: false,
    });
}
