//! Any text is searched for in every mode, and read as a filter and as a cursor, or is refused.
#![no_main]

use std::sync::LazyLock;

use tempfile::TempDir;
use winze_engine::access::Grant;
use winze_engine::search::{Cursor, Mode, Query};
use winze_engine::{Document, Error, Index};

const MODES: [Mode; 5] = [Mode::Auto, Mode::Exact, Mode::Regex, Mode::Files, Mode::References];

static INDEX: LazyLock<(Index, TempDir)> = LazyLock::new(|| {
    let folder = tempfile::tempdir().unwrap();
    let index = Index::options().open(folder.path()).unwrap();
    let mut writer = index.writer().unwrap();
    for (path, text) in [
        ("app/net.py", "class Net:\n    def retry(self):\n        raise Error('très bien')\n"),
        ("src/lib.rs", "/// Retries a call.\npub fn retry_call() { net::retry() }\n"),
        ("notes.md", "# BUG-7\nRetry a call.\n"),
    ] {
        writer.add(Document::new(path, text)).unwrap();
    }
    writer.commit().unwrap();
    (index, folder)
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, text)) = input.split_first() else { return };
    let text = &*String::from_utf8_lossy(text);
    if let Ok(cursor) = text.parse::<Cursor>() {
        assert_eq!(cursor.to_string().parse().ok(), Some(cursor));
    }
    let mut query = Query::new(text).mode(MODES[usize::from(choice) % MODES.len()]);
    if choice >= 240 {
        (query.text, query.filter.paths) = ("retry".into(), vec![text.into()]);
    }
    let found = INDEX.0.searcher(&Grant::everything()).unwrap().search(&query);
    assert!(!matches!(found, Err(Error::Corrupt { .. } | Error::Panicked(_))), "{found:?}");
});
