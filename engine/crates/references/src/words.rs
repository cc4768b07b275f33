//! Whole words, for languages whose names are not resolved.

use winze_document::units::Comments;

pub(crate) fn is_letter(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Where `word` stands by itself.
pub fn places(text: &str, word: &str) -> Vec<usize> {
    let is_whole = |&at: &usize| {
        !text[..at].ends_with(is_letter) && !text[at + word.len()..].starts_with(is_letter)
    };
    memchr::memmem::find_iter(text.as_bytes(), word)
        .filter(|_| !word.is_empty())
        .filter(is_whole)
        .collect()
}

/// Each word with its place and line.
#[cfg(feature = "tree-sitter")]
pub(crate) fn all(text: &str) -> impl Iterator<Item = (usize, u32, &str)> {
    (1..).zip(text.lines()).flat_map(move |(number, line)| {
        let words = line.split(|c| !is_letter(c)).filter(|word| !word.is_empty());
        words.map(move |word| (word.as_ptr().addr() - text.as_ptr().addr(), number, word))
    })
}

/// The lines in which `word` stands outside a comment.
pub(crate) fn lines_with(language: &str, text: &str, word: &str) -> Vec<u32> {
    let mut comments = Comments::of(language).all(text).peekable();
    let (mut line, mut counted, mut lines) = (1, 0, Vec::new());
    for at in places(text, word) {
        while comments.next_if(|comment| comment.end <= at).is_some() {}
        line += memchr::memchr_iter(b'\n', &text.as_bytes()[counted..at]).count() as u32;
        counted = at;
        if comments.peek().is_none_or(|comment| at < comment.start) {
            lines.push(line);
        }
    }
    lines.dedup();
    lines
}
