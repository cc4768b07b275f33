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

/// The definitions in `text`, by the best means that there is for its language.
#[cfg_attr(not(feature = "tree-sitter"), expect(unused_variables))]
pub fn outline(path: &str, language: &str, text: &str) -> Outline {
    #[cfg(feature = "tree-sitter")]
    if let Some(outline) = parse::outline(path, language, text) {
        return outline;
    }
    guess(language, text)
}

/// The definitions in `text`, found in one quick pass and with no grammar.
pub fn guess(language: &str, text: &str) -> Outline {
    match component::scripts(language, text) {
        Some(scripts) => guess::outline(scripts.language, &scripts.text),
        None if language == "sql" => sql::outline(text),
        None => guess::outline(language, text),
    }
}
