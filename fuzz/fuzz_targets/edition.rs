//! Whatever an object store holds under an edition's name is refused, or reads back as it is written.
#![no_main]

use winze_storage::ContainerWriter;
use winze_store::{EDITION_LAYOUT, Edition, Manifest};

libfuzzer_sys::fuzz_target!(|input: (&[u8], &[u8], bool)| {
    let (json, commits, has_manifest) = input;
    let manifest = Manifest::default().encode();
    let sound = [&(manifest.len() as u64).to_le_bytes()[..], &manifest].concat();
    let mut file = ContainerWriter::new(EDITION_LAYOUT);
    file.section(json);
    file.section(&[if has_manifest { &sound[..] } else { &[] }, commits].concat());
    drop(Edition::decode(json));
    if let Ok(edition) = Edition::decode(&file.finish()) {
        assert_eq!(Edition::decode(&edition.encode()).unwrap(), edition);
    }
});
