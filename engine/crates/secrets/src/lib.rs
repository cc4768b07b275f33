//! What must never reach the index: files that are secrets, and secrets inside other files.
//!
//! [`rules`] is the table of telltale literals. [`scan`] finds them, and hands each to the module that
//! reads its shape.

mod assigned;
mod bytes;
mod files;
mod keys;
mod logins;
mod manifests;
mod names;
mod query;
mod rules;
mod scan;
mod tokens;
mod values;

use std::ops::Range;

use aho_corasick::{AhoCorasick, MatchKind};

pub use files::is_key_file;
pub use files::withheld_by_name;
pub use query::resembles_secret;
use scan::find;

/// Overwrites each secret with `*`, byte for byte, so that offsets and line numbers stay.
pub fn mask_secrets(mut text: String) -> String {
    /// A mask can change how the text beside it reads. The limit keeps a contrived chain linear.
    const PASSES: usize = 8;
    for _ in 0..PASSES {
        let mut found = find(text.as_bytes());
        found.retain(|secret| text.as_bytes()[secret.clone()].iter().any(|&b| b != b'*'));
        if found.is_empty() {
            break;
        }
        text = mask(text, found);
    }
    text
}

/// Masks a file's readable view. Undoing escapes and markup can reveal a secret that its text did not
/// show, so whatever is found here is masked in `text` too.
pub fn mask_view(view: String, text: &mut String) -> String {
    /// Anything shorter is told from other words by the `@` that ends a URL's password.
    const DISTINCTIVE: usize = 8;
    let found = find(view.as_bytes());
    let revealed = found
        .iter()
        .map(|range| &view[range.clone()])
        .filter(|secret| secret.bytes().any(|b| b != b'*'));
    let (lengths, needles): (Vec<_>, Vec<_>) = revealed
        .map(|secret| {
            (secret.len(), [secret, if secret.len() < DISTINCTIVE { "@" } else { "" }].concat())
        })
        .unzip();
    if !needles.is_empty()
        && let Ok(secrets) =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(needles)
    {
        let places = secrets
            .find_iter(text.as_bytes())
            .map(|at| at.start()..at.start() + lengths[at.pattern()])
            .collect();
        *text = mask(std::mem::take(text), places);
    }
    mask(view, found)
}

fn mask(text: String, found: Vec<Range<usize>>) -> String {
    if found.is_empty() {
        return text;
    }
    let whole =
        |it: Range<usize>| text.floor_char_boundary(it.start)..text.ceil_char_boundary(it.end);
    let found = Vec::from_iter(found.into_iter().map(whole));
    let mut bytes = text.into_bytes();
    for range in found {
        bytes[range].fill(b'*');
    }
    String::from_utf8(bytes).expect("whole characters were overwritten")
}
