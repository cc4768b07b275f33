//! The vectors that a reranker made lately for one index, in memory.

use std::sync::Mutex;

use foldhash::HashMap;
use winze_base::{Result, lock};
use winze_vector::Quantized;

use crate::segment::CardKey;

/// The last so many that were used are kept, and at most as many more.
const GENERATION: usize = 8192;

/// The identity of a model, and what it read.
type Key = (u64, CardKey);

#[derive(Default)]
pub struct RecentVectors(Mutex<[HashMap<Key, Quantized>; 2]>);

impl RecentVectors {
    /// No lock is held while `make` runs.
    pub fn get_or_make(
        &self,
        key: Key,
        make: impl FnOnce() -> Result<Quantized>,
    ) -> Result<Quantized> {
        let known = lock(&self.0).iter().find_map(|generation| generation.get(&key).cloned());
        let vector = known.map_or_else(make, Ok)?;
        let [young, old] = &mut *lock(&self.0);
        if young.len() >= GENERATION {
            *old = std::mem::take(young);
        }
        young.insert(key, vector.clone());
        Ok(vector)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_in_use_stays_and_the_rest_goes() {
        let recent = RecentVectors::default();
        let is_made = |model: usize| {
            let mut is_made = false;
            let make = || {
                is_made = true;
                Ok(Quantized::new(&[1.0, 2.0]))
            };
            recent.get_or_make((model as u64, CardKey::of("")), make).unwrap();
            is_made
        };
        assert!(is_made(0));
        assert!((1..3 * GENERATION).all(|model| is_made(model) && !is_made(0)));
        assert!(is_made(1));
    }
}
