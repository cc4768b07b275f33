//! What one core of this machine can do at best, and the hot loops beside that.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use serde_json::{Value, json};
use winze_storage::Mask;
use winze_store::SegmentView;
use winze_trigram::Pattern;
use winze_vector::{Probe, Strategy, VectorIndex};

use super::vectors::units;

const LINE: usize = 64;

/// The least time of a few runs, since a limit is the best case.
fn seconds(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    (0..5).try_fold(f64::MAX, |least, _| {
        let started = Instant::now();
        work().map(|()| least.min(started.elapsed().as_secs_f64()))
    })
}

/// Reads a byte of each cache line.
fn touch(bytes: &[i8]) -> i8 {
    bytes.iter().step_by(LINE).fold(0, |sum, &byte| sum ^ byte)
}

/// Seconds for each byte, vector or multiply-add. A pair is a loop's and then its limit's.
pub fn measure(segments: &[Arc<SegmentView>], query: &[f32], patterns: &[String]) -> Result<Value> {
    let probe = Probe::new(query);
    let indexes = segments.iter().map(|segment| units(segment)).collect::<Result<Vec<_>>>()?;
    let full: Vec<_> =
        segments.iter().map(|segment| Mask::full(segment.segment().unit_count())).collect();
    let rows: usize = indexes.iter().map(VectorIndex::len).sum();
    let buffer = vec![1i8; 256 << 20];
    let stream = seconds(|| {
        black_box(touch(black_box(&buffer)));
        Ok(())
    })?;
    Ok(json!({
        "byte": stream / buffer.len() as f64,
        "sketch_row": seconds(|| search(&indexes, Strategy::SKETCH, &probe, &full))? / rows as f64,
        "scattered_row": scattered(&indexes, &probe)?,
        "text_byte": text(segments, patterns)?,
        "multiply_add": multiply_add(),
    }))
}

fn search(
    indexes: &[VectorIndex<'_>],
    strategy: Strategy,
    probe: &Probe,
    masks: &[Mask],
) -> Result<()> {
    for (index, mask) in indexes.iter().zip(masks) {
        black_box(index.search_with(strategy, probe, 10, mask)?);
    }
    Ok(())
}

/// Scoring a random sixteenth of the vectors, and only reading one. No sixteenth is used twice, so
/// none is in a cache, and neighbours lie pages apart, so the processor cannot fetch ahead by itself.
fn scattered(indexes: &[VectorIndex<'_>], probe: &Probe) -> Result<[f64; 2]> {
    const SHARES: usize = 16;
    let (mut masks, mut codes) = (vec![Vec::new(); SHARES], vec![Vec::new(); SHARES]);
    let mut rng = fastrand::Rng::with_seed(1);
    for index in indexes {
        let (ids, mut chosen) = (index.ids()?, vec![Vec::new(); SHARES]);
        for (row, &id) in ids.iter().enumerate() {
            let share = rng.usize(..SHARES);
            chosen[share].push(id..id + 1);
            codes[share].push(index.row(row)?.0);
        }
        let bound = ids.last().map_or(0, |last| last + 1);
        masks
            .iter_mut()
            .zip(chosen)
            .for_each(|(masks, ids)| masks.push(Mask::from_ranges(bound, ids)));
    }
    let (rows, mut shares) = (codes[0].len() as f64, masks.iter().zip(&codes));
    let mut next = || shares.next().expect("there are more shares than runs");
    let scoring = seconds(|| search(indexes, Strategy::Exact, probe, next().0))?;
    let reading = seconds(|| {
        black_box(next().1.iter().fold(0, |sum, codes| sum ^ touch(codes)));
        Ok(())
    })?;
    Ok([scoring / rows, reading / rows])
}

/// Searching a sample of the stored text for each pattern, and only decompressing it.
fn text(segments: &[Arc<SegmentView>], patterns: &[String]) -> Result<Vec<[f64; 2]>> {
    let mut buffer = Vec::new();
    let mut pass = |pattern: Option<&Pattern>| {
        let mut bytes = 0;
        let took = seconds(|| {
            bytes = 0;
            for segment in segments {
                for number in (0..segment.segment().trigrams()?.blocks()).step_by(7) {
                    let text = segment.segment().block(number, &mut buffer)?.text;
                    black_box(pattern.map(|pattern| pattern.count_lines(text)));
                    bytes += text.len();
                }
            }
            Ok(())
        });
        took.map(|took| took / bytes as f64)
    };
    patterns
        .iter()
        .map(|text| Ok([pass(Some(&Pattern::regex(text, false)?))?, pass(None)?]))
        .collect()
}

/// The time of an int8 multiply-add with nothing to load or wait for, on a CPU with AVX-512 VNNI.
#[allow(unsafe_code)]
fn multiply_add() -> Option<f64> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx512vnni") {
        use std::arch::x86_64::*;
        const STEPS: usize = 5_000_000;
        const SUMS: usize = 16;

        #[target_feature(enable = "avx512vnni")]
        fn spin() -> Result<()> {
            let (factor, mut sums) =
                black_box((_mm512_set1_epi8(1), [_mm512_setzero_si512(); SUMS]));
            for _ in 0..STEPS {
                for sum in &mut sums {
                    *sum = _mm512_dpbusd_epi32(*sum, factor, factor);
                }
            }
            black_box(sums);
            Ok(())
        }
        // SAFETY: the feature was just detected.
        return Some(seconds(|| unsafe { spin() }).ok()? / (STEPS * SUMS * 64) as f64);
    }
    None
}
