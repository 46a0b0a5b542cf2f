use std::collections::{BTreeMap, VecDeque};

use kit::{check, draw, ensure, fail};
use scheduler::scenes::{
    Crew, Jobs, Scene, Shared, Style, allow_steps, count, explore, search, settle, starts_with,
    token,
};

use super::answer::{Client, Queue, work};

struct Pool {
    style: Style,
    scheme: usize,
    crew: Crew<Queue>,
    /// Each client's unfinished jobs, oldest first. Only the first of them may run.
    unfinished: Shared<BTreeMap<Client, VecDeque<usize>>>,
    is_stopping: bool,
}

impl Pool {
    fn submit(&mut self, client: usize) {
        let client = token(self.scheme, client);
        let (job, unfinished) = (self.crew.jobs.draw(self.style), self.unfinished.clone());
        self.crew.submit(job, &format!(" for client {client}"), move |queue, job| {
            let number = job.number;
            unfinished.with(|all| all.entry(client).or_default().push_back(number));
            let run = move || {
                let first = unfinished.with(|all| all[&client][0]);
                if first != number {
                    job.begin();
                    fail!(
                        "Job {number} begins before job {first}, of the same client, has finished."
                    );
                }
                job.run_to(|| unfinished.with(|all| all.entry(client).or_default().pop_front()));
            };
            queue.jobs.push_back((client, Box::new(run)));
        });
    }
}

impl Scene for Pool {
    fn weights(&self) -> &'static [usize] {
        &[10, 5, 1]
    }

    /// Each look may go through the whole queue.
    fn most_repeats(&self) -> usize {
        if self.style.is_small() { 5 } else { 20 }
    }

    fn act(&mut self, action: usize) {
        match (action, self.style) {
            (1, _) => self.crew.jobs.finish_one(self.style),
            _ if self.is_stopping => {}
            (0, Style::Crowded) => self.submit(1 + draw::up_to(11)),
            (0, _) => self.submit(1 + draw::weighted(&[4, 3, 1, 1])),
            _ => {
                self.is_stopping = true;
                self.crew.stop_under_lock(|queue| queue.stopping = true);
            }
        }
    }

    fn audit(&mut self) {
        let Crew { jobs, workers, .. } = &self.crew;
        self.crew.ensure_loop_is_free();
        let firsts: Vec<_> = self
            .unfinished
            .with(|all| all.values().filter_map(|own| own.front().copied()).collect());
        if let Some(job) = firsts.into_iter().find(|&job| !jobs.is_running(job)) {
            ensure!(
                jobs.running() == workers.len(),
                "Job {job} has not begun, with {} free and no earlier job of its client to do.",
                count(workers.len() - jobs.running(), "worker")
            );
        }
        if self.is_stopping && jobs.waiting() == 0 {
            self.crew.ensure_idle_have_returned();
        }
    }

    fn finish(&mut self) {
        self.act(2);
        self.settle();
        self.crew.jobs.finish_all();
        self.settle();
    }
}

fn long_backlog() {
    let (jobs, mut queue, backlog) = (Jobs::called("job"), Queue::default(), draw::large(11_000));
    starts_with(format!("{} of client 1 and then one of client 2", count(backlog, "job")));
    queue.jobs.extend(
        (0..=backlog).map(|index| (1 + Client::from(index == backlog), jobs.slow().boxed())),
    );
    // Each look may go through all of them.
    allow_steps(50 * backlog);
    let _crew = Crew::start(Style::Deep, queue, work);
    settle();
    ensure!(jobs.is_running(backlog + 1), "Client 2's job has not begun, with a worker free.");
}

pub fn run() {
    let titles = [
        "one client's jobs run in turn, and other clients' beside them",
        "an idle worker stays, for as long as it takes",
        "it copes with many clients and workers",
    ];
    explore(titles, |style| Pool {
        style,
        scheme: draw::up_to(3),
        crew: Crew::start(style, Queue::default(), work),
        unfinished: Shared::default(),
        is_stopping: false,
    });
    check("one client's long backlog holds up no other", || search(1, long_backlog));
}
