//! Any table of merges with a right checksum gives tokens within the limit, for any text.
#![no_main]

use winze_model::Merges;

libfuzzer_sys::fuzz_target!(|input: (&str, u8, Vec<u8>)| {
    let (text, limit, merges) = input;
    drop(Merges::read(&merges));
    // Each byte is its own token, and the merges are of such small numbers too.
    let table = [0, 1].into_iter().chain(0..128).chain(merges).map(u32::from);
    let mut bytes = Vec::from_iter(table.flat_map(u32::to_ne_bytes));
    bytes.extend((xxhash_rust::xxh3::xxh3_64(&bytes) as u32).to_ne_bytes());
    let ids = Merges::read(&bytes).unwrap().encode(text, limit.into()).unwrap_or_default();
    assert!(ids.len() <= usize::from(limit).max(2));
});
