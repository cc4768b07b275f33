//! Whether a search may be looking for text that masking hides.

use super::{KEY_MARKER, SHAPES, begins_word, find};

/// Whether an exact or regex query may be looking for text that masking hides.
pub fn resembles_secret(query: &str) -> bool {
    let plain = query.replace("\\b", " ").replace('\\', "");
    let has_prefix =
        SHAPES.iter().filter(|(prefix, _)| !prefix.starts_with(':')).any(|(prefix, _)| {
            plain.match_indices(prefix).any(|(at, _)| {
                let next = plain.as_bytes().get(at + prefix.len());
                begins_word(plain.as_bytes(), at) && !next.is_some_and(u8::is_ascii_lowercase)
            })
        });
    let is_random = |word: &str| {
        let turns =
            word.as_bytes().windows(2).filter(|w| w[0].is_ascii_digit() != w[1].is_ascii_digit());
        word.len() >= 8 && turns.count() >= 3
    };
    let lower = plain.to_ascii_lowercase();
    has_prefix
        || plain.contains(KEY_MARKER)
        || !find(query.as_bytes()).is_empty()
        || plain.split(|c: char| !c.is_ascii_alphanumeric()).any(is_random)
        || lower
            .split_once('=')
            .is_some_and(|(name, _)| name.contains("password") || name.contains("secret"))
}
