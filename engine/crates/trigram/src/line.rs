//! Where lines start and end.

use std::ops::Range;

/// The line that holds the offset `at`, less its line end, and where the next line starts.
pub(crate) fn line_around(text: &[u8], at: usize) -> (Range<usize>, usize) {
    let start = memchr::memrchr(b'\n', &text[..at]).map_or(0, |feed| feed + 1);
    match memchr::memchr(b'\n', &text[at..]).map(|distance| at + distance) {
        Some(feed) => (start..feed - usize::from(text[..feed].ends_with(b"\r")), feed + 1),
        None => (start..text.len(), text.len()),
    }
}
