//! Tells text from other bytes, and decodes it.

use std::borrow::Cow;

use winze_document::Skip;

use super::name::{guess_by_name, is_named_as_binary};

/// As in git, only a NUL among this many leading bytes can make a file binary.
const PROBE_BYTES: usize = 8000;
/// From the specification of Git LFS.
const LFS_START: &[u8] = b"version https://git-lfs.github.com/spec/v1";
const MAX_LFS_POINTER_BYTES: usize = 1024;

/// The text, and whether any bytes had to be replaced with U+FFFD.
pub fn decode(bytes: &[u8]) -> (Cow<'_, str>, bool) {
    let (text, _, had_errors) = encoding_rs::UTF_8.decode(bytes);
    (text, had_errors)
}

/// Why these bytes are not the text of the file at `path`, if they are not.
pub(crate) fn not_text(path: &str, bytes: &[u8]) -> Option<Skip> {
    let head = decode(&bytes[..bytes.len().min(PROBE_BYTES)]).0;
    if bytes.len() < MAX_LFS_POINTER_BYTES
        && bytes.starts_with(LFS_START)
        && head.contains("\noid sha256:")
    {
        return Some(Skip::LfsPointer);
    }
    if !head.contains('\0') {
        return None;
    }
    if is_named_as_binary(path) {
        return Some(Skip::Binary);
    }
    let (mut plain, mut odd, mut odd_runs, mut was_odd) = (0, 0, 0, false);
    for c in head.chars() {
        let is_odd = c == '\u{fffd}' || c.is_control() && !c.is_whitespace() && c != '\x1b';
        plain += usize::from(!is_odd);
        odd += usize::from(is_odd);
        odd_runs += usize::from(is_odd && !was_odd);
        was_odd = is_odd;
    }
    // Source may quote a NUL, and a crash leaves a run of them in a log. With no name to vouch for
    // it, a file must be nearly all text, which an archive of text files is not.
    match guess_by_name(path).0.is_some() || head.starts_with("#!") {
        true => (odd_runs * 8 > plain).then_some(Skip::Undecodable),
        false => (odd * 100 > plain).then_some(Skip::Binary),
    }
}
