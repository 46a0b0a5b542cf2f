//! Proves that the checks notice every mechanical change to a solution, or that its key says why
//! the change does no harm.

use std::time::Duration;

use anyhow::{Result, ensure};

use crate::batch::{Candidate, judge_all};
use crate::catalogue::Exercise;
use crate::judge::Outcome;
use crate::mutants::{Mutant, mutants_of};

/// Many mutants loop for ever, so those that should fail get a fraction of a learner's time limit.
const SHARE_OF_TIME_LIMIT: u32 = 5;

pub fn mutate(exercises: &[&Exercise], time_limit: Duration) -> Result<()> {
    let (mut unlisted, mut harmless, mut listed) = (Vec::new(), Vec::new(), Vec::new());
    for &exercise in exercises {
        let key = exercise.key()?;
        for Mutant { name, source } in mutants_of(&key.solution)? {
            let group = if key.harmless.contains(&name) { &mut harmless } else { &mut unlisted };
            group.push(((&exercise.name, name), Candidate { exercise, source }));
        }
        listed.extend(key.harmless.into_iter().map(|name| (&exercise.name, name)));
    }

    let (mut survivors, mut failed, mut cut_off) = (Vec::new(), 0, 0);
    for (group, limit) in [(unlisted, time_limit / SHARE_OF_TIME_LIMIT), (harmless, time_limit)] {
        let (names, candidates): (Vec<_>, Vec<_>) = group.into_iter().unzip();
        for (name, verdicts) in names.into_iter().zip(judge_all(&candidates, 1, limit)?) {
            match verdicts[0].outcome {
                Outcome::Passed => survivors.push(name),
                Outcome::DoesNotCompile(_) => {}
                Outcome::Unfinished(_) | Outcome::Fault(_) | Outcome::Crash(_) => failed += 1,
                // Named, since on a busy machine one that would have passed may be among them.
                Outcome::TimedOut(_) | Outcome::EndlessOutput => {
                    println!("Cut off in {}: {}", name.0, name.1);
                    cut_off += 1;
                }
            }
        }
    }
    let mut surprises = 0;
    for (exercise, mutant) in survivors.iter().filter(|mutant| !listed.contains(mutant)) {
        println!("SURVIVED in {exercise}:\n- {mutant}");
        surprises += 1;
    }
    for (exercise, mutant) in listed.iter().filter(|mutant| !survivors.contains(mutant)) {
        println!("LISTED AS HARMLESS in {exercise}, but it is caught or gone:\n- {mutant}");
        surprises += 1;
    }
    let (passed, viable) = (survivors.len(), survivors.len() + failed + cut_off);
    println!(
        "{viable} mutants compile: {failed} fail a check, {cut_off} are cut off, {passed} pass"
    );
    ensure!(surprises == 0, "{surprises} mutants were not judged as the keys say");
    println!("Each one that passes is listed as harmless");
    Ok(())
}
