//! The choices that make up one scene: drawn at random, or read back from an earlier scene.

use std::sync::Mutex;

use crate::random::Random;

static CURRENT: Mutex<Option<Tape>> = Mutex::new(None);

/// A list is `Open`, then `Item` before each item's choices, then `Close`. The marks let an item
/// be removed or changed without shifting the meaning of all that follows it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Choice {
    Close,
    Item,
    Open,
    Number(usize),
}

enum Source {
    Random(Random),
    Recorded { choices: Vec<Choice>, next: usize },
}

pub struct Tape {
    source: Source,
    made: Vec<Choice>,
}

/// Uses the tape of the scene that is being played.
pub fn with<T>(action: impl FnOnce(&mut Tape) -> T) -> T {
    action(CURRENT.lock().unwrap().as_mut().expect("only a scene may draw"))
}

/// The position of the `Item` or `Close` that ends the item in which `from` lies.
pub fn end_of_item(choices: &[Choice], from: usize) -> usize {
    let mut depth = 0;
    for (position, choice) in choices.iter().enumerate().skip(from) {
        match choice {
            Choice::Item | Choice::Close if depth == 0 => return position,
            Choice::Open => depth += 1,
            Choice::Close => depth -= 1,
            Choice::Item | Choice::Number(_) => {}
        }
    }
    choices.len()
}

impl Tape {
    pub fn random(seed: u64, index: usize, count: usize) -> Self {
        Self { source: Source::Random(Random::for_scene(seed, index, count)), made: Vec::new() }
    }

    pub fn recorded(choices: Vec<Choice>) -> Self {
        Self { source: Source::Recorded { choices, next: 0 }, made: Vec::new() }
    }

    pub fn is_recorded(&self) -> bool {
        matches!(self.source, Source::Recorded { .. })
    }

    pub fn load(self) {
        *CURRENT.lock().unwrap() = Some(self);
    }

    pub fn take_choices(&mut self) -> Vec<Choice> {
        std::mem::take(&mut self.made)
    }

    /// A number up to `most`. A recording that has none to give gives 0.
    pub fn number(&mut self, most: usize, generate: impl FnOnce(&mut Random) -> usize) -> usize {
        let number = match &mut self.source {
            Source::Random(random) => generate(random),
            Source::Recorded { choices, next } => match choices.get(*next) {
                Some(&Choice::Number(number)) => {
                    *next += 1;
                    number
                }
                _ => 0,
            },
        };
        self.made.push(Choice::Number(number.min(most)));
        number.min(most)
    }

    /// Begins a list, and returns its length.
    pub fn open(&mut self, generate: impl FnOnce(&mut Random) -> usize) -> usize {
        self.made.push(Choice::Open);
        let (choices, next) = match &mut self.source {
            Source::Random(random) => return generate(random),
            Source::Recorded { choices, next } => (choices, next),
        };
        // A smaller scene may have drawn fewer numbers before this list.
        let unread =
            choices[*next..].iter().take_while(|it| matches!(it, Choice::Number(_))).count();
        if choices.get(*next + unread) == Some(&Choice::Open) {
            *next += unread;
        } else {
            choices.splice(*next..*next, [Choice::Open, Choice::Close]);
        }
        *next += 1;
        let (mut length, mut position) = (0, *next);
        while choices.get(position) == Some(&Choice::Item) {
            length += 1;
            position = end_of_item(choices, position + 1);
        }
        length
    }

    /// Passes an `Item` or a `Close`, and whatever the item before it left unread.
    pub fn pass(&mut self, mark: Choice) {
        self.made.push(mark);
        if let Source::Recorded { choices, next } = &mut self.source {
            *next = choices.len().min(end_of_item(choices, *next) + 1);
        }
    }
}
