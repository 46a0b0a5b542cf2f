//! Proves that the checks tell right from wrong. It never looks at the learner's files.

use std::time::Duration;

use anyhow::{Result, ensure};

use crate::batch::{Candidate, judge_all};
use crate::catalogue::Exercise;
use crate::judge::Outcome;
use crate::show;

/// Each run draws its scenes and schedules from another seed. The first is the learner's.
const RUNS: u64 = 20;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Starter,
    Solution,
    AlsoRight,
    Wrong,
}

impl Role {
    /// It is not enough that a wrong answer fails: a check must say why.
    fn expects(self, outcome: &Outcome) -> bool {
        match self {
            Self::Starter => matches!(outcome, Outcome::Fault(_) | Outcome::Unfinished(_)),
            Self::Solution | Self::AlsoRight => outcome.is_pass(),
            Self::Wrong => matches!(outcome, Outcome::Fault(_)),
        }
    }
}

struct Case {
    role: Role,
    description: String,
}

/// With `explain`, also prints what a learner would be told about each answer.
pub fn verify(exercises: &[&Exercise], explain: bool, time_limit: Duration) -> Result<()> {
    let (mut cases, mut candidates) = (Vec::new(), Vec::new());
    for &exercise in exercises {
        for (case, source) in cases_of(exercise)? {
            cases.push(case);
            candidates.push(Candidate { exercise, source });
        }
    }
    let mut surprises = 0;
    for (case, verdicts) in cases.iter().zip(judge_all(&candidates, RUNS, time_limit)?) {
        let Case { role, description } = case;
        if let Some(seed) = verdicts.iter().position(|verdict| !role.expects(&verdict.outcome)) {
            surprises += 1;
            let explanation = show::explanation(&verdicts[seed]);
            println!("UNEXPECTED with seed {seed}: {description}\n{explanation}\n");
        } else if explain {
            println!("{description}\n{}\n", show::explanation(&verdicts[0]));
        }
    }
    ensure!(surprises == 0, "{surprises} answers were not judged as their keys say");

    let count = |role| cases.iter().filter(|case| case.role == role).count();
    println!("{} starters fail", count(Role::Starter));
    println!(
        "{} solutions, and {} other right answers, pass {RUNS} times running",
        count(Role::Solution),
        count(Role::AlsoRight)
    );
    println!("{} wrong answers compile and are caught {RUNS} times running", count(Role::Wrong));
    Ok(())
}

/// Each with its source.
fn cases_of(exercise: &Exercise) -> Result<Vec<(Case, String)>> {
    let key = exercise.key()?;
    let case = |role, description: String, source| {
        (Case { role, description: format!("{}, {description}", exercise.name) }, source)
    };
    let mut cases = vec![
        case(Role::Starter, "the starter".to_owned(), exercise.starter()?),
        case(Role::Solution, "the solution".to_owned(), key.solution),
    ];
    for (role, answers) in [(Role::AlsoRight, key.also_right), (Role::Wrong, key.wrong)] {
        let answers = answers.into_iter();
        cases.extend(answers.map(|answer| case(role, answer.description, answer.source)));
    }
    Ok(cases)
}
