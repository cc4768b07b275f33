//! Whether a search may be looking for text that masking hides.

use super::bytes::{ALNUM, Cursor, DOTTED, begins_word, contains, is_among, run_start};
use super::find;
use super::names::{self, Holds};
use super::rules::{RULES, Shape};
use super::values::{is_secret, looks_random};

/// Whether an exact or regex query may be looking for text that masking hides.
pub fn resembles_secret(query: &str) -> bool {
    let plain = query
        .replace("\\b", " ")
        .replace("\\s", " ")
        .replace("\\w", "[w]")
        .replace("\\d", "[d]")
        .replace("\\S", "[S]")
        .replace('\\', "");
    let text = plain.as_bytes();
    !find(query.as_bytes()).is_empty()
        || contains(text, "private key")
        || has_marker(text)
        || plain.split_whitespace().any(|word| is_fragment(word.as_bytes()) || has_login(word))
        || assigns_secret(text)
        || repeats_a_class(&plain)
}

/// A provider's prefix, unless it only begins a name such as `hf_hub_download`.
fn has_marker(text: &[u8]) -> bool {
    let is_marker = |shape: &Shape| {
        use Shape::*;
        matches!(shape, Token(..) | Random(..) | Marked(..) | AwsKeyId | Jwt | KeyLines)
    };
    let mut markers = RULES.iter().filter(|(_, shape)| is_marker(shape)).flat_map(|(all, _)| *all);
    let is_at = |marker: &str, at: usize| {
        let mut cursor = Cursor::new(text, at);
        let stem = marker.trim_end_matches(['_', '-']);
        // `glpat` is looked for without its dash, but `secret` and `npm` are words.
        let is_bare = ["gh", "gl", "xox", "dckr"].iter().any(|start| stem.starts_with(start))
            && text == stem.as_bytes();
        is_bare
            || begins_word(text, at) && cursor.eat(marker) && {
                let rest = cursor.run(DOTTED);
                let is_exact = text[at..].starts_with(marker.as_bytes());
                // In another case, `ASIA` is a word.
                let is_prefix = is_exact
                    || !marker.bytes().all(ALNUM)
                    || is_among(marker.as_bytes(), "AKIA AIza");
                is_prefix && matches!(rest, [] | [b'.'])
                    || is_exact
                        && (rest.iter().any(u8::is_ascii_digit)
                            || !rest.iter().any(u8::is_ascii_lowercase) && !rest.contains(&b'_')
                            || looks_random(rest))
            }
    };
    markers.any(|marker| (0..text.len()).any(|at| is_at(marker, at)))
        // The prefix itself may be a pattern: `gh[pousr]_`, `xox[bp]-`, `(sk|rk)_live_`.
        || ["gh[", "gh(", "gh._", "xox[", "xox(", "xox.", "_live_[", "_live_."].iter().any(|part| contains(text, part))
}

/// A piece of a token, or a password.
fn is_fragment(word: &[u8]) -> bool {
    let turns = |part: &[u8]| {
        part.array_windows().filter(|[a, b]| a.is_ascii_digit() != b.is_ascii_digit()).count()
    };
    let has_sign = word.iter().any(|b| b"!@#%&".contains(b));
    word.split(|&b| !ALNUM(b))
        .any(|part| part.len() >= 8 && looks_random(part) || part.len() >= 6 && turns(part) >= 3)
        || word.len() >= 16 && looks_random(word)
        || has_sign && is_secret(word, Holds::Password)
}

/// `user:password@`, with or without a scheme, or a pattern for it.
fn has_login(word: &str) -> bool {
    let login = word.split_once("://").map_or(word, |(_, rest)| rest);
    login.rsplit_once('@').is_some_and(|(login, host)| {
        !host.starts_with("sha")
            && (login.contains(':') && !login.contains("::")
                || word.contains("://") && login.contains(['*', '+']))
    })
}

/// A name for a secret, an operator, and then something.
fn assigns_secret(text: &[u8]) -> bool {
    let is_operator = |&at: &usize| {
        matches!(text[at], b'=' | b':')
            && !text[at..].starts_with(b"::")
            && !text[..at].ends_with(b":")
    };
    let has_value = |at: usize| {
        let value = text[at + 1..].trim_ascii();
        // A type, a call or a member is code, which stays.
        let mut cursor = Cursor::new(value, 0);
        let is_borrowed = cursor.eat("&");
        let name = cursor.run(DOTTED);
        !value.is_empty()
            && !is_borrowed
            && !is_among(name, "str string bytes bool int option optional none null nil token")
            && !(name.len() > 1 && (cursor.eat("(") || name[1..name.len() - 1].contains(&b'.')))
    };
    let names_secret = |at: usize| {
        let end = run_start(text, at, |b| !ALNUM(b));
        names::holds(&text[run_start(text, end, |b| DOTTED(b) || b"|[]?".contains(&b))..end])
            >= Some(Holds::Secret)
    };
    (0..text.len()).filter(is_operator).any(|at| has_value(at) && names_secret(at))
        || ["bearer ", "basic [", "basic ."].iter().any(|scheme| contains(text, scheme))
            && text.iter().any(|b| b"[.".contains(b))
}

/// A pattern for a long run, such as `[0-9a-f]{32}`.
fn repeats_a_class(pattern: &str) -> bool {
    pattern.split("]{").skip(1).any(|rest| {
        let counts = rest.split('}').next().unwrap_or_default();
        counts.split(',').any(|count| count.parse().is_ok_and(|count: u32| count >= 16))
    })
}
