//! Any PDF is skipped, or divided into well-formed units. Start it from `formats/tests/fixtures`.
#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let Ok(document) = winze_analysis::analyze("file.pdf", bytes, None) {
        document.check().unwrap();
    }
});
