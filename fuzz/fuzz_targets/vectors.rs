//! Searches and checks an altered vector file, by every strategy.
#![no_main]

use std::sync::LazyLock;

use winze_engine::Result;
use winze_fuzz::altered;
use winze_storage::{Container, Mask};
use winze_store::segment::{CardKey, VECTORS_LAYOUT, VectorFile};
use winze_vector::{AllowedRows, Probe, Quantized, Scope, Strategy, VectorWriter, nearest};

const ROWS: u32 = 80;
/// Enough for the graph to have coarse codes.
const DIMENSION: usize = 136;

fn vector(seed: u32) -> Vec<f32> {
    (1..=DIMENSION).map(|axis| ((seed % 70 + 1) as f32 * axis as f32 * 1.7).sin()).collect()
}

static GOOD: LazyLock<Vec<u8>> = LazyLock::new(|| {
    let mut writer = VectorWriter::new(DIMENSION).graph_from(1);
    for row in 0..ROWS {
        let Quantized { codes, scale } = Quantized::new(&vector(row));
        writer.push(2 * row, &codes, scale);
    }
    VectorFile::write(
        &writer.finish(None, &|| false).unwrap(),
        &[CardKey::of(""); ROWS as usize],
        false,
    )
});

fn exercise(bytes: &[u8]) -> Result<()> {
    let file = VectorFile::open(Container::from_bytes(bytes, VECTORS_LAYOUT)?);
    drop(file.check(2 * ROWS));
    let (index, probe) = (file.index()?, Probe::new(&vector(3)));
    drop(index.scores(&probe, &[10..90, 0..5], |_, _, _| {}));
    drop((index.row(7), index.warm(&|| false)));
    for allowed in [Mask::full(2 * ROWS), Mask::from_ranges(2 * ROWS, [5..40, 60..150])] {
        for strategy in
            [Strategy::Exact, Strategy::SKETCH, Strategy::Coarse, Strategy::Graph { beam: 8 }]
        {
            let found = index.search_with(strategy, &probe, 5, &allowed).unwrap_or_default();
            assert!(found.iter().all(|&(id, _)| allowed.contains(id)));
        }
        let (allowed, rows) = (&allowed, &AllowedRows::default());
        let scopes = [(); 4].map(|()| Scope { index: file.index().unwrap(), allowed, rows });
        let found = nearest(&scopes, &probe, 20, 1).unwrap_or_default();
        assert!(found.iter().all(|near| allowed.contains(near.id)));
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|edits: &[u8]| drop(exercise(&altered(&GOOD, VECTORS_LAYOUT, edits))));
