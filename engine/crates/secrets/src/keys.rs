//! Private keys inside other files: PEM, PuTTY, JWK and XML.

use std::ops::Range;

use memchr::memmem;

use super::bytes::{ALNUM, BASE64, Cursor, Found, URL_SAFE, encoded_end, run_end};
use super::values::looks_random;

pub(crate) const KEY_MARKER: &str = "PRIVATE KEY";

/// The body of the key whose [`KEY_MARKER`] ends at `start`, if the marker opens one.
pub(crate) fn pem_body(text: &[u8], start: usize, found: &mut Found) -> usize {
    let rest = &text[start..];
    let rest = rest.strip_prefix(b" BLOCK").unwrap_or(rest);
    let label = &text[start.saturating_sub(48)..start];
    let opens = label
        .rsplit(|&b| b == b'-')
        .next()
        .is_some_and(|label| label.trim_ascii_start().starts_with(b"BEGIN "));
    if !opens || !rest.trim_ascii_start().starts_with(b"----") {
        return start;
    }
    body(text, text.len() - rest.len(), found)
}

/// Finds the base64 that follows a key's opening marker, however it is quoted, escaped, indented
/// or commented out. Returns the place where it stopped reading.
pub(crate) fn body(text: &[u8], start: usize, found: &mut Found) -> usize {
    /// No word of a header or of code is this long.
    const FULL_LINE: usize = 60;
    /// Nor this long, with digits in it.
    const LINE: usize = 32;
    /// Right below the marker, less is convincing.
    const FIRST_LINE: usize = 16;
    /// Room for headers before the body, and for quotes and indentation between its lines.
    const GAP: usize = 256;

    // A second opening marker ends the body too, or each would read the rest of the file.
    let ends = |rest: &[u8]| rest.starts_with(b"----") || rest.starts_with(b"Private-");
    let mut at = run_end(text, start, |b| b == b'-' || b == b' ');
    let mut last_line = at;
    let (mut in_body, mut after_line, mut adjoins_marker) = (false, false, true);
    while at < text.len() && at - last_line <= GAP && !ends(&text[at..]) {
        if text[at] == b'\\' {
            at = run_end(text, at, |b| b == b'\\');
            at += usize::from(matches!(text.get(at), Some(b'n' | b'r' | b't')));
        } else if BASE64(text[at]) {
            let mut end = run_end(text, at, BASE64);
            while text[end..].starts_with(b"\\/") {
                end = run_end(text, end + 1, BASE64);
            }
            let is_line = match end - at {
                FULL_LINE.. => true,
                FIRST_LINE.. if adjoins_marker => true,
                LINE.. => in_body || text[at..end].iter().any(u8::is_ascii_digit),
                _ => false,
            };
            let is_word = text[at..end].iter().any(u8::is_ascii_alphanumeric) && end - at > 1;
            // The last line is short, so whatever word follows a full line goes too.
            if is_line || is_word && (after_line || in_body && text[end - 1] == b'=') {
                found.push(at..end);
            }
            if is_line {
                (in_body, last_line) = (true, end);
            }
            if is_word {
                (after_line, adjoins_marker) = (is_line, false);
            }
            at = end;
        } else {
            adjoins_marker &= text[at].is_ascii_whitespace();
            at += 1;
        }
    }
    if in_body { last_line } else { start }
}

/// The object around a JWK's `kty`, whose members come in any order. It begins no earlier than `floor`.
pub(crate) fn jwk(text: &[u8], at: usize, floor: usize, found: &mut Found) -> usize {
    /// Room for a chain of certificates.
    const REACH: usize = 16 << 10;
    let mut cursor = Cursor::new(text, at + "kty".len());
    cursor.quote();
    cursor.blanks();
    if cursor.any(&[":", "=>", "="]).is_none() {
        return floor;
    }
    let from = floor.max(at.saturating_sub(REACH));
    let start = memchr::memrchr(b'{', &text[from..at]).map_or(from, |brace| from + brace);
    let to = text.len().min(at + REACH);
    let end = memchr::memchr(b'}', &text[at..to]).map_or(to, |brace| at + brace);
    members(text, start..end, &["d", "p", "q", "dp", "dq", "qi", "k", "priv"], found);
    end
}

/// The private elements that follow an opening `RSAKeyValue` or `DSAKeyValue`.
pub(crate) fn xml(text: &[u8], start: usize, private: &[&str], found: &mut Found) {
    if text[..start - "RSAKeyValue".len()].ends_with(b"/") {
        return;
    }
    let length = memmem::find(&text[start..], b"SAKeyValue").unwrap_or(text.len() - start);
    members(text, start..start + length, private, found);
}

fn members(text: &[u8], within: Range<usize>, private: &[&str], found: &mut Found) {
    const SHORTEST: usize = 16;
    let mut at = within.start;
    while at < within.end {
        let name = at..run_end(&text[..within.end], at, ALNUM);
        // The `n` of an escaped line end is no part of the name that follows.
        at = if text[at] == b'\\' { at + 2 } else { name.end.max(at + 1) };
        if !private.iter().any(|member| member.as_bytes() == &text[name.clone()]) {
            continue;
        }
        let mut cursor = Cursor::new(text, name.end);
        cursor.quote();
        cursor.blanks();
        let Some(operator) = cursor.any(&[":", "=>", "=", ">", "&gt;"]) else { continue };
        cursor.space();
        cursor.quote();
        let line_end = |start| encoded_end(text, start, |b| BASE64(b) || URL_SAFE(b));
        let head = { cursor }.run(|b| BASE64(b) || URL_SAFE(b) || b == b'\\');
        if head.len() < SHORTEST || !looks_random(head) {
            continue;
        }
        let mut end = line_end(cursor.at);
        while end > cursor.at {
            found.push(cursor.at..end);
            (at, cursor.at) = (end, end);
            // An element's text may be wrapped.
            if matches!(operator, ">" | "&gt;") {
                cursor.space();
                end = line_end(cursor.at);
            }
        }
    }
}
