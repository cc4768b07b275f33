//! Finds the definitions in source code: with a tree-sitter grammar where one is built in, and
//! otherwise by a guess from keywords and indentation. Each grammar is a Cargo feature.

mod guess;
#[cfg(feature = "tree-sitter")]
mod parse;

pub use guess::outline as guess;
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
