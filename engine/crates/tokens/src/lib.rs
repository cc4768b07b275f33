//! Words, and the terms that they are indexed and searched by.
//!
//! A *word* is a stretch of the text: an identifier, a number, or a run of a script that is written
//! without spaces. Its *terms* are folded and stemmed. `parseHTTPHeaders` has the terms `pars`,
//! `http`, `header` and `parsehttphead`, and so has `parse_http_header`.

mod words;

use std::borrow::Cow;

use rust_stemmers::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::canonical_combining_class;
use words::is_unspaced;
pub use words::{word_ranges, words};

/// Longer words are encoded data, and would only bloat the dictionary. Exact search finds them.
const MAX_WORD: usize = 256;
const MAX_TERM: usize = 96;
/// Past this length a term is an identifier that nobody inflects.
const MAX_STEMMED: usize = 24;

/// How a term relates to its word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    /// A plain word, or one part of an identifier.
    Part,
    /// All the parts of an identifier, joined.
    Whole,
}

/// Splits a word at underscores and changes of case. Digits stay with the letters before them, as
/// in `utf8` and `ext4`.
pub fn parts(word: &str) -> impl Iterator<Item = &str> {
    let mut rest = word;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches('_');
        let mut previous = rest.chars().next()?;
        // Capitals and digits end a part only before a small letter, and a constant's name has none.
        let constant =
            rest.bytes().take_while(|it| it.is_ascii_uppercase() | it.is_ascii_digit()).count();
        if rest.as_bytes().get(constant).is_none_or(|&next| next == b'_') {
            let part;
            (part, rest) = rest.split_at(constant);
            return Some(part);
        }
        // Small letters never end a part, and most parts have nothing else.
        let mut start = previous.len_utf8();
        let plain = rest[start..].bytes().take_while(u8::is_ascii_lowercase).count();
        if plain > 0 {
            (previous, start) = ('a', start + plain);
        }
        let mut chars = rest[start..].char_indices().map(|(at, c)| (start + at, c));
        let mut seen_lower = previous.is_lowercase();
        let boundary = chars.find(|&(at, c)| {
            let starts_part = c.is_uppercase()
                && (seen_lower && !previous.is_uppercase()
                    || ends_acronym(&rest[at + c.len_utf8()..]));
            seen_lower |= c.is_lowercase();
            previous = c;
            c == '_' || starts_part
        });
        let (part, tail) = rest.split_at(boundary.map_or(rest.len(), |(at, _)| at));
        rest = tail;
        Some(part)
    })
}

/// Whether the capital before `after` starts a word, as the `S` of `HTTPServer` does. One small
/// letter is not enough: `URLs` and `IPv6` are single words.
fn ends_acronym(after: &str) -> bool {
    let mut chars = after.chars();
    match (chars.next(), chars.next()) {
        (Some(first), second) if first.is_lowercase() => {
            second.is_some_and(char::is_lowercase) || !matches!(first, 's' | 'v')
        }
        _ => false,
    }
}

/// Appends `text` in lower case, without accents or vowel points.
fn fold_into(out: &mut String, text: &str) {
    if text.is_ascii() {
        let start = out.len();
        out.push_str(text);
        out[start..].make_ascii_lowercase();
        return;
    }
    for c in text.nfkd().filter(|&c| canonical_combining_class(c) == 0).flat_map(char::to_lowercase)
    {
        match c {
            'ı' => out.push('i'),
            'ς' => out.push('σ'),
            'ß' => out.push_str("ss"),
            _ => out.push(c),
        }
    }
}

/// The term under which a definition of `name` is filed: folded, but neither split nor stemmed.
pub fn name_term(name: &str) -> String {
    let mut term = String::new();
    fold_into(&mut term, name);
    term
}

/// The term for a folded piece of a word.
pub fn stem(piece: &str) -> Cow<'_, str> {
    match is_stemmed(piece) {
        true => Stemmer::create(Algorithm::English).stem(piece),
        false => Cow::Borrowed(piece),
    }
}

/// Whether [`stem`] might change `piece`.
pub fn is_stemmed(piece: &str) -> bool {
    (4..=MAX_STEMMED).contains(&piece.len())
        && piece.is_ascii()
        && !piece.ends_with(|c: char| c.is_ascii_digit())
}

/// Calls `emit` with each term of one word.
pub fn terms(word: &str, mut emit: impl FnMut(&str, Piece)) {
    pieces(word, |text, piece| emit(&stem(text), piece));
}

/// Calls `emit` with each piece of one word, folded but not yet stemmed.
pub fn pieces(word: &str, emit: impl FnMut(&str, Piece)) {
    pieces_in(&mut String::with_capacity(word.len().min(MAX_WORD)), word, emit);
}

/// The same with a buffer, which is worth reusing.
pub fn pieces_in(whole: &mut String, word: &str, mut emit: impl FnMut(&str, Piece)) {
    if word.starts_with(is_unspaced) {
        // With no dictionary to find the words by, every character and every pair stands for one.
        let run: String = word.nfkc().collect();
        let mut previous = None;
        for (at, c) in run.char_indices() {
            let end = at + c.len_utf8();
            emit(&run[at..end], Piece::Part);
            if let Some(start) = previous.replace(at) {
                emit(&run[start..end], Piece::Part);
            }
        }
    } else if word.len() <= MAX_WORD {
        let mut count = 0;
        whole.clear();
        for part in parts(word) {
            let start = whole.len();
            fold_into(whole, part);
            if (1..=MAX_TERM).contains(&(whole.len() - start)) {
                emit(&whole[start..], Piece::Part);
            }
            count += 1;
        }
        if count > 1 && (1..=MAX_TERM).contains(&whole.len()) {
            emit(whole, Piece::Whole);
        }
    }
}

/// The terms of all the words of `text`, in order.
pub fn terms_of(text: &str) -> Vec<String> {
    let mut all = Vec::new();
    words(text).for_each(|word| terms(word, |term, _| all.push(term.to_owned())));
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn identifiers_split_where_people_would() {
        let split = |word| parts(word).collect::<Vec<_>>();
        assert_eq!(split("parseHTTPHeaders"), ["parse", "HTTP", "Headers"]);
        assert_eq!(split("__ext4_es_insert"), ["ext4", "es", "insert"]);
        assert_eq!(split("base64Encode"), ["base64", "Encode"]);
        assert_eq!(split("I2C_BUS"), ["I2C", "BUS"]);
        assert_eq!(split("validIPv6"), ["valid", "IPv6"]);
        assert_eq!(split("URLs"), ["URLs"]);
        assert_eq!(split("ПолучитьДанные"), ["Получить", "Данные"]);
    }

    #[test]
    fn spellings_of_one_name_share_their_terms() {
        assert_eq!(terms_of("parseHTTPHeaders"), ["pars", "http", "header", "parsehttphead"]);
        assert_eq!(terms_of("parse_http_header"), terms_of("parseHTTPHeaders"));
    }

    #[test]
    fn colour_codes_are_no_part_of_a_word() {
        let found: Vec<_> = words("\x1b[1;31mrefund\x1b[m\x1b[Kdue \x1bmore \x1b[7").collect();
        assert_eq!(found, ["refund", "due", "more", "7"]);
    }

    #[test]
    fn case_accents_and_vowel_points_do_not_matter() {
        for (a, b) in [
            ("Résumé", "resume"),
            ("re\u{301}sume\u{301}", "résumé"),
            ("ПРИВЕТ", "привет"),
            ("İSTANBUL ılık", "istanbul ILIK"),
            ("Straße", "STRASSE"),
            ("שָׁלוֹם", "שלום"),
            ("كَتَبَ", "كتب"),
        ] {
            assert!(!terms_of(a).is_empty());
            assert_eq!(terms_of(a), terms_of(b));
        }
    }

    #[test]
    fn words_are_found_inside_unspaced_text() {
        for (sentence, word) in [
            ("先执行库存冻结再等待", "库存冻结"),
            ("在庫をrefreshしてデータベースに保存", "データベース"),
            ("在庫をrefreshして", "refresh"),
            ("데이터베이스에서 읽는다", "데이터베이스"),
        ] {
            let held = terms_of(sentence);
            assert!(terms_of(word).iter().all(|term| held.contains(term)), "{word}");
        }
    }
}
