//! Feeds a segment writer, preparing documents in parallel and a bounded amount at a time.

use rayon::prelude::*;
use winze_base::{Budget, Result};

use crate::segment::{Prepared, SegmentWriter};

/// The most [`weight`] that goes into one segment. Memory for building follows this, not the corpus.
pub const SEGMENT_BYTES: u64 = 96 << 20;
/// How much is prepared at once.
const BATCH_BYTES: u64 = 4 << 20;

/// What a file of `bytes` counts for. Even an empty one costs a path and a record.
pub fn weight(bytes: u64) -> u64 {
    bytes + 512
}

/// Builds a segment from `items`, which are in path order, and returns its bytes and its number of
/// files. `prepare` returns `None` for an item that has gone.
pub fn build_segment<T: Sync>(
    mut items: &[T],
    weigh: impl Fn(&T) -> u64,
    prepare: impl Fn(&T) -> Result<Option<Prepared>> + Sync,
    budget: &Budget,
) -> Result<(Vec<u8>, usize)> {
    let (mut writer, mut files) = (SegmentWriter::default(), 0);
    let mut ready: Vec<Option<Prepared>> = Vec::new();
    while !items.is_empty() || !ready.is_empty() {
        let mut total = 0;
        let count = items.iter().take_while(|item| {
            let has_room = total < BATCH_BYTES;
            total += weigh(item);
            has_room
        });
        let batch;
        (batch, items) = items.split_at(count.count());
        // Inverting is serial, so it overlaps with preparing the next batch.
        let ((), next): ((), Result<_>) = rayon::join(
            || {
                for prepared in ready.into_iter().flatten() {
                    writer.add(prepared);
                    files += 1;
                }
            },
            || batch.par_iter().map(|item| budget.check().and_then(|()| prepare(item))).collect(),
        );
        ready = next?;
    }
    Ok((writer.finish(), files))
}
