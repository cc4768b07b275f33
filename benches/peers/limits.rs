//! What one core of this machine can do at best, and the hot loops beside that.

use std::hint::black_box;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use serde_json::{Value, json};
use winze_engine::index::Part;
use winze_engine::storage::Mask;
use winze_engine::trigram::Pattern;
use winze_engine::vector::{Plan, Probe};

use super::vectors::units;

const LINE: usize = 64;

/// The least time of a few runs, since a limit is the best case.
fn seconds(mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    (0..5).try_fold(f64::MAX, |least, _| {
        let started = Instant::now();
        work().map(|()| least.min(started.elapsed().as_secs_f64()))
    })
}

/// Seconds for each vector, byte or multiply-add, as pairs of a loop's and its limit's.
pub fn measure(parts: &[Arc<Part>], query: &[f32]) -> Result<Value> {
    let indexes = parts.iter().map(|part| units(part)).collect::<Result<Vec<_>>>()?;
    let (probe, mut rng) = (Probe::new(query), fastrand::Rng::with_seed(1));
    // Every cache line of every vector's codes, at the same mapped addresses as the loops read.
    let touch = |codes: &[i8]| codes.iter().step_by(LINE).fold(0i8, |sum, &code| sum ^ code);
    let codes = |index: usize, row: usize| indexes[index].row(row).map(|(codes, _)| codes);
    let mut all = Vec::new();
    for (number, index) in indexes.iter().enumerate() {
        all.extend((0..index.len()).map(|row| codes(number, row)).collect::<Result<Vec<_>, _>>()?);
    }
    let read = |rows: &[&[i8]]| {
        black_box(rows.iter().fold(0, |sum, codes| sum ^ touch(codes)));
        Ok(())
    };
    let search = |plan, masks: &[Mask]| {
        for (index, mask) in indexes.iter().zip(masks) {
            black_box(index.search_with(plan, &probe, 10, mask)?);
        }
        Ok(())
    };
    let (rows, stream) = (all.len() as f64, seconds(|| read(&all))?);
    let full: Vec<_> = parts.iter().map(|part| Mask::full(part.segment.unit_count())).collect();
    let scan = seconds(|| search(Plan::SKETCH, &full))?;

    // A quarter of the vectors is far more than the caches hold, and too sparse to be fetched ahead.
    let (mut sparse, mut scattered) = (Vec::new(), Vec::new());
    for (number, index) in indexes.iter().enumerate() {
        let (ids, chosen): (_, Vec<_>) =
            (index.ids()?, (0..index.len()).filter(|_| rng.u8(..4) == 0).collect());
        sparse.push(Mask::from_ranges(
            full[number].bound(),
            chosen.iter().map(|&row| ids[row]..ids[row] + 1),
        ));
        scattered
            .extend(chosen.iter().map(|&row| codes(number, row)).collect::<Result<Vec<_>, _>>()?);
    }
    let gather = [seconds(|| search(Plan::Exact, &sparse))?, seconds(|| read(&scattered))?];

    Ok(json!({
        "byte": stream / rows / query.len() as f64,
        "sketch_row": scan / rows,
        "scattered_row": gather.map(|took| took / scattered.len() as f64),
        "text_byte": text(parts)?,
        "multiply_add": multiply_add(),
    }))
}

/// Searching stored text, and only decompressing it.
fn text(parts: &[Arc<Part>]) -> Result<[f64; 2]> {
    let (pattern, mut buffer) = (Pattern::regex(r"mutex_lock\(&\w+->io_mutex", false)?, Vec::new());
    let mut pass = |is_searched: bool| {
        let mut bytes = 0;
        let took = seconds(|| {
            bytes = 0;
            for part in parts {
                for number in (0..part.segment.trigrams()?.blocks()).step_by(5) {
                    let text = part.segment.block(number, &mut buffer)?.text;
                    black_box(is_searched.then(|| pattern.count_lines(text)));
                    bytes += text.len();
                }
            }
            Ok(())
        });
        took.map(|took| took / bytes as f64)
    };
    Ok([pass(true)?, pass(false)?])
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
