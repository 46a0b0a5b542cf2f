//! Argon2id, which makes each guess at a stolen hash cost 19 MiB and a good while.
//!
//! It costs us the same, so hashers are lent from a pool, just as connections are.
//! However many people log in at once, only a few hashes are under way.

use std::hint::black_box;
use std::thread::available_parallelism;
use std::time::Duration;

use argon2::password_hash::phc::{Output, ParamsString, Salt};
use argon2::{ARGON2ID_IDENT, Argon2, Block, Params, PasswordHash, Version};

use crate::observe::report;
use crate::sync::ResourcePool;

/// How long a request waits for a hasher.
pub const HASHER_TIMEOUT: Duration = Duration::from_secs(10);
const MOST_AT_ONCE: usize = 4;
/// A stored hash names its own cost, which could be terabytes and years. This is the most we pay.
const MAX_MEMORY_KIB: u32 = 64 * 1024;
const MAX_PASSES: u32 = 10;

/// The working memory for one hash at a time. It is empty until its first use.
#[derive(Clone, Default)]
pub struct Hasher(Vec<Block>);

impl Hasher {
    /// One for each core, within a limit.
    pub fn pool() -> ResourcePool<Self> {
        let at_once = available_parallelism().map_or(1, usize::from).min(MOST_AT_ONCE);
        ResourcePool::new(vec![Self::default(); at_once])
    }

    /// The result is a PHC string: it names the algorithm, the cost and the salt, so a hash
    /// that was stored under other settings still verifies.
    pub fn hash(&mut self, password: &str) -> String {
        let (params, salt) = (Params::DEFAULT, Salt::generate());
        let stored = PasswordHash {
            algorithm: ARGON2ID_IDENT,
            version: Some(Version::default().into()),
            params: ParamsString::try_from(&params).expect("the default cost can be written"),
            hash: Some(self.derive(password, &salt, params).expect("19 MiB are to be had")),
            salt: Some(salt),
        };
        stored.to_string()
    }

    /// With no stored hash, or an unusable one, no password is right. That takes just as long
    /// to say, or a stopwatch would show which names have accounts.
    pub fn verify(&mut self, password: &str, stored: Option<&str>) -> bool {
        if let Some(stored) = stored {
            match self.compare(password, stored) {
                Some(is_right) => return is_right,
                None => report("a stored password hash is damaged, or too costly to check"),
            }
        }
        black_box(self.hash(password));
        false
    }

    fn compare(&mut self, password: &str, stored: &str) -> Option<bool> {
        let stored = PasswordHash::new(stored).ok()?;
        let params = affordable_params(&stored)?;
        // `Output` compares in constant time.
        Some(self.derive(password, &stored.salt?, params)? == stored.hash?)
    }

    fn derive(&mut self, password: &str, salt: &Salt, params: Params) -> Option<Output> {
        if self.0.len() != params.block_count() {
            self.0 = Vec::new();
            self.0.try_reserve_exact(params.block_count()).ok()?;
            self.0.resize(params.block_count(), Block::default());
        }
        let mut output = vec![0; params.output_len().unwrap_or(Params::DEFAULT_OUTPUT_LEN)];
        Argon2::from(params)
            .hash_password_into_with_memory(password.as_bytes(), salt, &mut output, &mut self.0)
            .ok()?;
        Output::new(&output).ok()
    }
}

fn affordable_params(stored: &PasswordHash) -> Option<Params> {
    let params = Params::try_from(stored).ok()?;
    let is_affordable = params.m_cost() <= MAX_MEMORY_KIB && params.t_cost() <= MAX_PASSES;
    (stored.algorithm == ARGON2ID_IDENT && is_affordable).then_some(params)
}
