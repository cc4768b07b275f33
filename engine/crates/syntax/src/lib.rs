//! Finds the definitions in source code: with a tree-sitter grammar where one is built in, and
//! otherwise by a guess from keywords and indentation. Each grammar is a Cargo feature. SQL has a
//! reader of its own, which needs none.

mod blank;
mod component;
mod guess;
#[cfg(feature = "tree-sitter")]
mod parse;
mod sql;

use winze_document::units::Outline;
use winze_references::Facts;

/// The definitions in `text`, by the best means that there is for its language.
pub fn outline(path: &str, language: &str, text: &str) -> Outline {
    read(path, language, text).0
}

/// The same, with the facts that references need if they come from the same tree.
#[cfg_attr(not(feature = "tree-sitter"), expect(unused_variables))]
pub fn read(path: &str, language: &str, text: &str) -> (Outline, Option<Facts>) {
    #[cfg(feature = "tree-sitter")]
    if let Some(read) = parse::read(path, language, text) {
        return read;
    }
    (guess(language, text), None)
}

/// The definitions in `text`, found in one quick pass and with no grammar.
pub fn guess(language: &str, text: &str) -> Outline {
    match component::scripts(language, text) {
        Some(scripts) => guess::outline(scripts.language, &scripts.text),
        None if language == "sql" => sql::outline(text),
        None => guess::outline(language, text),
    }
}
