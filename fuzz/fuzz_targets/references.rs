//! Any text, in any language that is resolved, and any stored facts, give references or none.
#![no_main]

use winze_engine::Budget;
use winze_references::{Asked, Definition, Dialect, Facts, FileId, Files, Focus, find, from_text};

const EXTENSIONS: &str = "c cpp go java kt py js ts tsx vue rs rb php cs";

/// One file.
struct Single {
    path: String,
    language: String,
    text: String,
    stored: Vec<u8>,
}

const ONLY: FileId = FileId(0);

impl Files for Single {
    fn repository(&self, _: FileId) -> &str {
        "fuzz"
    }

    fn path(&self, _: FileId) -> &str {
        &self.path
    }

    fn language(&self, _: FileId) -> &str {
        &self.language
    }

    fn text(&self, _: FileId) -> String {
        self.text.clone()
    }

    fn facts(&self, _: FileId, focus: Focus<'_>) -> Option<Facts> {
        let dialect = Dialect::of(&self.language)?;
        Facts::decode(&self.stored)
            .or_else(|| dialect.is_c().then(|| from_text(dialect, &self.text, focus)))
    }

    fn outline(&self, _: FileId) -> Vec<Definition> {
        Vec::new()
    }

    fn at(&self, _: FileId, path: &str) -> Option<FileId> {
        (path == self.path).then_some(ONLY)
    }

    fn ending(&self, end: &str) -> Vec<FileId> {
        Vec::from_iter(self.at(ONLY, end))
    }

    fn holding(&self, _: &str) -> Vec<FileId> {
        vec![ONLY]
    }

    fn offering(&self, _: &str) -> Vec<FileId> {
        vec![ONLY]
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, damage, bytes @ ..] = input else { return };
    let path = format!("a.{}", EXTENSIONS.split(' ').cycle().nth((*choice).into()).unwrap());
    let Ok(document) = winze_analysis::analyze(&path, bytes, Some(false)) else { return };
    let mut stored = document.facts;
    assert!(stored.is_empty() || Facts::decode(&stored).is_some());
    if *damage > 127 && !stored.is_empty() {
        let at = stored.len() - 1 - usize::from(*damage - 128) % stored.len();
        stored[at] ^= choice;
    }
    let files = Single { path, language: document.language, text: document.text, stored };
    let words = files.text.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty());
    for asked in
        words.rev().take(6).map(Asked::Name).chain([1, 2, 5].map(|line| Asked::Line(ONLY, line)))
    {
        find(&files, asked, 2, &Budget::unlimited());
    }
});
