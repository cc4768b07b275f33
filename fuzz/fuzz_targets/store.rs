//! Reads an altered manifest, an altered pack of cached vectors, and an altered envelope.
#![no_main]

use winze_fuzz::altered;
use winze_storage::{Container, ContainerWriter};
use winze_store::segment::CardKey;
use winze_store::{MANIFEST_LAYOUT, Manifest, PACK_LAYOUT, Pack};

const MANIFEST: &str = r#"{"complete":true,"revision":null,"history":2,
"ignore_files":{"texts":{"":"a"}},"aliases":[["a","b"]],
"model":{"name":"m","identity":3,"dimension":4,"floor":0.1},
"segments":[{"file":{"id":5,"checksum":6},"vectors":[null,{"id":7,"checksum":8}],"files":9,"analysis":2}]}"#;
/// The set {1, 4} in roaring's portable format.
const DELETED: [u8; 20] = [0x3a, 0x30, 0, 0, 1, 0, 0, 0, 0, 0, 1, 0, 16, 0, 0, 0, 1, 0, 4, 0];

libfuzzer_sys::fuzz_target!(|edits: &[u8]| {
    let mut manifest = ContainerWriter::new(MANIFEST_LAYOUT);
    manifest.section(MANIFEST.as_bytes());
    manifest.section(&DELETED);
    let manifest = manifest.finish();
    let read = Manifest::decode(
        &Container::from_bytes(&altered(&manifest, MANIFEST_LAYOUT, edits), MANIFEST_LAYOUT)
            .unwrap(),
    );
    assert!(read.is_ok() || edits.len() >= 5, "the sample itself is good");
    drop(read.map(|manifest| manifest.encode()));

    let key = CardKey::of("card");
    let mut pack = ContainerWriter::new(PACK_LAYOUT);
    pack.section(&[key; 3]);
    pack.section(&[1i8; 16]);
    let pack = Pack(
        Container::from_bytes(&altered(&pack.finish(), PACK_LAYOUT, edits), PACK_LAYOUT).unwrap(),
    );
    drop(pack.get(key));

    // A good header before any bytes, with the footer's checksum made right where that can be done.
    let mut envelope = [&manifest[..64], edits].concat();
    if let Some(&body) = edits.len().checked_sub(16).map(|footer| &edits[footer]) {
        let end = envelope.len() - 4;
        let checksum = crc32fast::hash(envelope.get(usize::from(body)..end).unwrap_or_default());
        envelope[end..].copy_from_slice(&checksum.to_le_bytes());
    }
    if let Ok(file) = Container::from_bytes(&envelope, MANIFEST_LAYOUT) {
        drop(file.verify());
        (0..=MANIFEST_LAYOUT.sections.len())
            .for_each(|number| drop(file.section(number).and_then(|section| section.all())));
    }
});
