//! Limits how often a large file is indexed again. A file is always indexed whole, so a log that
//! grows by a line would otherwise cost its full size each time.

use std::time::{Duration, Instant};

use foldhash::HashMap;

/// Smaller files are indexed at every change. Of a larger one, this much is indexed in a second.
const BYTES_A_SECOND: u64 = 256 << 10;
/// The longest rest that a file of any size gets.
const LONGEST_REST: Duration = Duration::from_secs(60);
/// How many rests may be cut short for requests, which are never to see an ordinary edit late.
const BURST: u32 = 4;

#[derive(Default)]
pub(super) struct Pace {
    /// For each large file, when all the rests that it has earned end.
    rested_at: HashMap<String, Instant>,
}

fn rest(size: u64) -> Duration {
    Duration::from_secs(size / BYTES_A_SECOND).min(LONGEST_REST)
}

impl Pace {
    /// Whether a change to this file has to wait.
    pub fn postpones(&self, path: &str, size: u64, is_requested: bool, now: Instant) -> bool {
        let advance = rest(size) * if is_requested { BURST } else { 0 };
        !rest(size).is_zero() && self.wait(path, now) > advance
    }

    /// The time until the file is indexed even though nobody asks.
    pub fn wait(&self, path: &str, now: Instant) -> Duration {
        self.rested_at.get(path).map_or(Duration::ZERO, |at| at.duration_since(now))
    }

    /// Records that `files`, given with their sizes, were indexed again.
    pub fn charge(&mut self, files: Vec<(String, u64)>, now: Instant) {
        self.rested_at.retain(|_, at| *at > now);
        for (path, size) in files.into_iter().filter(|(_, size)| !rest(*size).is_zero()) {
            *self.rested_at.entry(path).or_insert(now) += rest(size);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How often a file is indexed if it changes ten times a second for a minute.
    fn passes(size: u64, is_requested: bool) -> usize {
        let (mut pace, start) = (Pace::default(), Instant::now());
        let ticks = (0..600).map(|tick| start + Duration::from_millis(100 * tick));
        let indexed = ticks.filter(|&now| {
            let is_indexed = !pace.postpones("log", size, is_requested, now);
            pace.charge(Vec::from_iter(is_indexed.then(|| ("log".into(), size))), now);
            is_indexed
        });
        indexed.count()
    }

    #[test]
    fn only_large_files_rest_and_requests_cut_a_few_rests_short() {
        assert_eq!(passes(200 << 10, false), 600);
        assert_eq!(passes(3 << 20, false), 5);
        assert_eq!(passes(3 << 20, true), 5 + BURST as usize);
    }
}
