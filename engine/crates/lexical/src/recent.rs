//! Remembers what short texts stood for. Code repeats its words, mostly nearby, so each has only one
//! place, from which a later one may push it.

use bytemuck::Zeroable;
use winze_base::cpu::prefetch;

/// The places at first. They double as they fill, so that a small segment needs little memory.
const FEWEST: usize = 1 << 8;

/// Up to `16 * N` bytes, the first lowest. No word has a zero byte, so no other word has this key.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Key<const N: usize>([u128; N]);

impl<const N: usize> Key<N> {
    /// `None` for a text that is too long.
    #[inline(always)]
    pub fn of(text: &str) -> Option<Self> {
        let mut parts = [0; N];
        for (part, bytes) in parts.iter_mut().zip(text.as_bytes().chunks(16)) {
            *part = number_of(bytes);
        }
        (1..=16 * N).contains(&text.len()).then_some(Self(parts))
    }

    #[inline(always)]
    fn hash(self) -> usize {
        let mix = |hash: u64, part: &u128| {
            let product = u128::from(hash ^ *part as u64)
                * u128::from((part >> 64) as u64 ^ 0x9E37_79B9_7F4A_7C15);
            (product >> 64) as u64 ^ product as u64
        };
        self.0.iter().fold(0x243F_6A88_85A3_08D3, mix) as usize
    }
}

/// Up to 16 bytes, by two loads that overlap, where a loop would mispredict its end.
#[inline(always)]
fn number_of(bytes: &[u8]) -> u128 {
    #[inline(always)]
    fn ends<const N: usize>(bytes: &[u8]) -> Option<u128> {
        let widen = |half: &[u8; N]| half.iter().rfold(0, |wide, &it| wide << 8 | u64::from(it));
        let [first, last] = [bytes.first_chunk()?, bytes.last_chunk()?].map(widen).map(u128::from);
        Some(first | last << (8 * (bytes.len() - N)))
    }
    let wide = ends::<8>(bytes).or_else(|| ends::<4>(bytes)).or_else(|| ends::<2>(bytes));
    wide.or_else(|| ends::<1>(bytes)).unwrap_or(0)
}

/// Holds at most `MOST` values, which is a power of two.
pub(crate) struct Recent<const N: usize, T, const MOST: usize> {
    places: Vec<Place<N, T>>,
    added: usize,
}

#[derive(Clone, Copy)]
#[repr(align(32))]
struct Place<const N: usize, T>(Key<N>, T);

impl<const N: usize, T: Copy + Zeroable, const MOST: usize> Default for Recent<N, T, MOST> {
    fn default() -> Self {
        Self { places: vec![Place(Key([0; N]), T::zeroed()); FEWEST], added: 0 }
    }
}

impl<const N: usize, T: Copy, const MOST: usize> Recent<N, T, MOST> {
    #[inline(always)]
    fn place(&self, key: Key<N>) -> usize {
        key.hash() & (self.places.len() - 1)
    }

    #[inline(always)]
    pub fn prefetch(&self, key: Key<N>) {
        prefetch(std::slice::from_ref(&self.places[self.place(key)]));
    }

    #[inline(always)]
    pub fn get(&self, key: Key<N>) -> Option<&T> {
        let Place(held, value) = &self.places[self.place(key)];
        (*held == key).then_some(value)
    }

    pub fn add(&mut self, key: Key<N>, value: T) {
        self.added += 1;
        if 2 * self.added > self.places.len() && self.places.len() < MOST {
            // Each key then has one of two places, and is in both.
            self.places.extend_from_within(..);
        }
        let place = self.place(key);
        self.places[place] = Place(key, value);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_remembered_is_what_a_map_holds() {
        let (mut recent, mut rng) =
            (Recent::<2, u32, 1024>::default(), fastrand::Rng::with_seed(1));
        let (mut map, mut hits) = (std::collections::HashMap::new(), 0);
        for number in 0..20_000 {
            // Texts that differ in one byte, or only in their length.
            let mut text = vec![b'a'; rng.usize(1..40)];
            rng.choice(&mut text).into_iter().for_each(|byte| *byte = rng.u8(b'a'..=b'c'));
            let text = String::from_utf8(text).unwrap();
            let key = Key::<2>::of(&text);
            assert_eq!(key.is_some(), text.len() <= 32);
            let (Some(key), value) = (key, *map.entry(text).or_insert(number)) else { continue };
            match recent.get(key) {
                Some(&held) => {
                    assert_eq!(held, value);
                    hits += 1;
                }
                None => recent.add(key, value),
            }
        }
        assert!(hits > 5000, "{hits}");
    }
}
