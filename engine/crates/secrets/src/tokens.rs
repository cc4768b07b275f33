//! Tokens that their issuers mark, with a prefix or in the middle.

use std::ops::Range;

use super::bytes::{
    ALNUM, BASE64, Cursor, DOTTED, Found, PROBE, begins_word, encoded_end, probe, run_end,
    run_start,
};
use super::rules::Shape;
use super::values::{asks_for_a_value, looks_random};

/// Returns the end of the token, if there is one.
pub(crate) fn read(
    text: &[u8],
    literal: Range<usize>,
    shape: Shape,
    found: &mut Found,
) -> Option<usize> {
    let start = literal.end;
    let near = probe(text, start);
    let alphabet = match shape {
        Shape::Marked(alphabet, before, after) => {
            let tail = &text[start..encoded_end(near, start, alphabet)];
            if tail.len() < after || !looks_random(tail) && !tail.ends_with(b"=") && after > 5 {
                return None;
            }
            let first = run_start(text, literal.start, |b| alphabet(b) && b != b'=');
            let head = literal.start - first;
            // A short mark turns up by chance in a long run of base64.
            if head < before || head == PROBE || after <= 5 && tail.len() > 8 {
                return None;
            }
            // What stands before a colon is a user or an id.
            if text[literal.start] != b':' {
                found.push(first..start);
            }
            alphabet
        }
        _ if !begins_word(text, literal.start) => return None,
        Shape::AwsKeyId => {
            let id = &text[start..run_end(near, start, ALNUM)];
            if id.len() != 16 || id.iter().any(u8::is_ascii_lowercase) || asks_for_a_value(id) {
                return None;
            }
            ALNUM
        }
        Shape::Token(alphabet, least) | Shape::Random(alphabet, least) => {
            let token = &text[start..encoded_end(near, start, alphabet)];
            let is_token = token.len() >= least
                && match shape {
                    Shape::Token(..) => !asks_for_a_value(token),
                    _ => looks_random(token) && !is_within_base64(text, &literal),
                };
            if !is_token {
                return None;
            }
            alphabet
        }
        _ => return None,
    };
    let mut end = encoded_end(text, start, alphabet);
    // The full stop of a sentence.
    end -= usize::from(text[end - 1] == b'.' && !alphabet(b'$'));
    found.push(start..end);
    Some(if alphabet(b'+') { wrapped(text, start..end, found) } else { end })
}

/// A prefix of a few letters turns up by chance after the `+` or `/` of an image or a certificate.
fn is_within_base64(text: &[u8], literal: &Range<usize>) -> bool {
    let before = &text[run_start(text, literal.start, |b| BASE64(b) && b != b'=')..literal.start];
    text[literal.clone()].iter().all(|&b| BASE64(b)) && before.len() > 1 && looks_random(before)
}

/// Takes the further lines of base64 that was wrapped after `line`, and returns their end.
pub(crate) fn wrapped(text: &[u8], mut line: Range<usize>, found: &mut Found) -> usize {
    const NARROWEST: usize = 28;
    loop {
        let mut cursor = Cursor::new(text, line.end);
        if line.len() < NARROWEST || text[line.end - 1] == b'=' || !cursor.space() {
            return line.end;
        }
        let start = cursor.at;
        let next = cursor.run(BASE64);
        let is_alone = cursor.peek().is_none_or(|b| b"\r\n\\\"'<".contains(&b));
        let unpadded = next.iter().take_while(|&&b| b != b'=').count();
        let is_padded = next.len() > unpadded && next.len().is_multiple_of(4);
        if !is_alone || next.len() - unpadded > 2 || !is_padded && !looks_random(next) {
            return line.end;
        }
        line = start..cursor.at;
        found.push(line.clone());
    }
}

/// Returns the end of what it read.
pub(crate) fn jwt(text: &[u8], prefix: Range<usize>, found: &mut Found) -> usize {
    if !begins_word(text, prefix.start) {
        return prefix.end;
    }
    let end = run_end(text, prefix.end, DOTTED);
    let parts = text[prefix.end..end].split(|&b| b == b'.');
    if parts.filter(|part| part.len() >= 8).count() >= 3 {
        found.push(prefix.end..end);
    }
    end
}
