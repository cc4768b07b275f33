//! The planner never rules out a block that matches. The input is a pattern, a line feed, and text.
#![no_main]

use winze_storage::Region;
use winze_trigram::{Pattern, TrigramIndex, TrigramWriter, Trigrams};

libfuzzer_sys::fuzz_target!(|input: &str| {
    let Some((source, text)) = input.split_once('\n') else { return };
    let blocks: Vec<_> = text.split_inclusive('\n').chain([source]).collect();
    let mut writer = TrigramWriter::default();
    blocks.iter().for_each(|block| writer.add(&Trigrams::of(block.as_bytes())));
    let bytes = writer.finish();
    let index = TrigramIndex::open(Region::plain(&bytes)).unwrap();

    let ignore_case = text.len() % 2 == 1;
    let literal = Pattern::literal(source, ignore_case);
    for pattern in [Pattern::regex(source, ignore_case), literal].into_iter().flatten() {
        let candidates = index.candidates(&pattern).unwrap();
        for (number, block) in (0..).zip(&blocks) {
            let matches = pattern.count_lines(block.as_bytes()) > 0;
            assert!(!matches || candidates.contains(&number), "block {number} was missed");
        }
    }
});
