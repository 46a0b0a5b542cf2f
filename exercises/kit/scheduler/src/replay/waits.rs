//! Says who waits for whom when a run ends.

use super::source::{answers_line, lock_on};
use crate::runtime::{Run, State, ThreadId, What};

const MOST_SENTENCES: usize = 3;

/// A sentence for each lock or thread that is waited for, and is not about to be free.
pub fn describe(run: &Run) -> Vec<String> {
    let mut queues = Vec::new();
    let mut sentences = Vec::new();
    let mut threads = run.live.clone();
    threads.sort_by_key(|&id| !run.is_subject(run.threads[id].name));
    for id in threads {
        if let State::Waiting(queue) = run.threads[id].state
            && !queues.contains(&queue)
            && sentences.len() < MOST_SENTENCES
        {
            queues.push(queue);
            sentences.extend(sentence(run, id, queue));
        }
    }
    sentences
}

fn sentence(run: &Run, waiter: ThreadId, queue: usize) -> Option<String> {
    let name = |id: ThreadId| run.threads[id].name;
    let is_stuck = |id: ThreadId| run.has_spun || run.threads[id].state != State::Ready;
    let at = |line: Option<usize>| line.map(|line| format!(" at line {line}")).unwrap_or_default();
    let event = run.events.iter().rfind(|event| event.thread == waiter)?;
    let line = event.place.and_then(answers_line);
    let subject =
        if run.is_subject(name(waiter)) { "it".to_owned() } else { name(waiter).to_string() };
    let waits = format!("{subject} waits{} for", at(line));
    match event.what {
        What::Joins(other) if is_stuck(other) => Some(format!("{waits} {} to end.", name(other))),
        What::WaitsForLock(_) => {
            let &(holder, _, place) = run.queues[queue].holders.iter().find(|it| is_stuck(it.0))?;
            let taken = answers_line(place);
            let lock = [line, taken].into_iter().flatten().find_map(lock_on);
            let lock = lock.map_or("a lock".to_owned(), |lock| format!("`{lock}`"));
            let who = if holder == waiter { "it".to_owned() } else { name(holder).to_string() };
            Some(format!("{waits} {lock}, which {who} locked{} and still holds.", at(taken)))
        }
        _ => None,
    }
}
