//! Makes text safe to show. A character that would drive a terminal, or that a model would read and
//! a person would not see, is spelled out as `<U+202E>`. Replies hold only the types made here.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::ops::{Deref, Range};

use icu_properties::props::{
    BidiClass, BinaryProperty, DefaultIgnorableCodePoint, Emoji, EmojiModifier, EnumeratedProperty,
    ExtendedPictographic, Script,
};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use winze_engine::search::{Line, Mark};

const LONGEST_MESSAGE: usize = 2000;

/// Text with nothing hidden in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[schemars(inline, description = "")]
pub struct Shown(String);

impl Shown {
    /// A name or a heading, on one line.
    pub fn name(text: &str) -> Self {
        Self(reveal(text, |_| false, &mut []))
    }

    /// A line of a file.
    pub fn line(text: &str) -> Self {
        Self(reveal(text, |c| c == '\t', &mut []))
    }

    /// A note or an error. It may quote its input, so the middle of a long one is left out.
    pub fn message(text: &str) -> Self {
        let text = reveal(text, |c| matches!(c, '\n' | '\t'), &mut []);
        if text.len() <= LONGEST_MESSAGE {
            return Self(text);
        }
        let head = &text[..text.floor_char_boundary(LONGEST_MESSAGE / 2)];
        let tail = &text[text.ceil_char_boundary(text.len() - LONGEST_MESSAGE / 2)..];
        Self(format!("{head}…{tail}"))
    }
}

/// Whatever another server sent, it is one line with nothing hidden.
impl<'de> Deserialize<'de> for Shown {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer).map(|text| Self::name(&text))
    }
}

impl Deref for Shown {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Shown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A path. In JSON it keeps the control characters that JSON itself spells out, so that a program
/// gets the file's real name.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[schemars(inline, description = "")]
pub struct ShownPath(String);

impl ShownPath {
    pub fn new(path: impl Into<String>) -> Self {
        Self(path.into())
    }

    pub fn raw(&self) -> &str {
        &self.0
    }
}

impl Serialize for ShownPath {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&reveal(&self.0, |c| c < ' ', &mut []))
    }
}

impl fmt::Display for ShownPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Shown::name(&self.0).fmt(f)
    }
}

/// A line of a file, with its matches moved to where they now lie.
#[derive(Clone, Debug)]
pub struct ShownLine {
    pub number: u32,
    /// What follows the number. With none, the number is not shown.
    pub mark: Option<char>,
    pub text: Shown,
    pub matches: Vec<Range<usize>>,
}

impl ShownLine {
    /// At most `bytes` of the line, and `…` if there was more.
    pub fn new(line: &Line, bytes: usize) -> Self {
        let kept = &line.text[..line.text.floor_char_boundary(bytes)];
        let edges = line.matches.iter().flat_map(|found| [found.start, found.end]);
        let mut edges: Vec<usize> = edges.collect();
        let mut text = reveal(kept, |c| c == '\t', &mut edges);
        if kept.len() < line.text.len() {
            text.push('…');
        }
        let matches = edges.chunks(2).map(|edge| edge[0]..edge[1]).collect();
        let mark = match line.mark {
            Mark::Possible => '?',
            Mark::Context => '-',
            Mark::Heading => '=',
            _ => ':',
        };
        Self { number: line.number, mark: Some(mark), text: Shown(text), matches }
    }

    /// A line of a map or an outline, which is about line `number`.
    pub fn bare(number: u32, text: &str) -> Self {
        Self { number, mark: None, text: Shown::name(text), matches: Vec::new() }
    }
}

/// Output that is on its way to a terminal, with its line ends and tabs as they are.
pub fn for_terminal(text: &str) -> String {
    reveal(&text.replace("\r\n", "\n"), |c| matches!(c, '\n' | '\t'), &mut [])
}

/// Undoes the spelling-out, so that a path copied from a reply names its file.
pub fn restore(text: &str) -> Cow<'_, str> {
    let mut pieces = text.split("<U+");
    let mut restored = Cow::Borrowed(pieces.next().unwrap_or_default());
    for piece in pieces {
        let spelled = piece.split_once('>').and_then(|(digits, rest)| {
            Some((char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, rest))
        });
        let _ = match spelled {
            Some((c, rest)) => write!(restored.to_mut(), "{c}{rest}"),
            None => write!(restored.to_mut(), "<U+{piece}"),
        };
    }
    restored
}

/// Spells out the hidden characters that `keep` does not claim, and moves the ascending byte
/// `offsets` along with the text.
fn reveal(text: &str, keep: impl Fn(char) -> bool, offsets: &mut [usize]) -> String {
    let mut shown = String::with_capacity(text.len());
    let mut offsets = offsets.iter_mut().peekable();
    let mut flag_end = 0;
    for (at, c) in text.char_indices() {
        while let Some(offset) = offsets.next_if(|offset| **offset <= at) {
            *offset = shown.len();
        }
        if c == '🏴' {
            flag_end =
                at + FLAGS.iter().find(|f| text[at..].starts_with(**f)).map_or(0, |f| f.len());
        }
        let after = &text[at + c.len_utf8()..];
        if !is_hidden(c) || keep(c) || at < flag_end || shapes_writing(&text[..at], c, after) {
            shown.push(c);
        } else {
            let _ = write!(shown, "<U+{:04X}>", u32::from(c));
        }
    }
    offsets.for_each(|offset| *offset = shown.len());
    shown
}

/// England, Scotland and Wales: the only tag sequences that fonts draw.
const FLAGS: [&str; 3] = [
    "🏴\u{E0067}\u{E0062}\u{E0065}\u{E006E}\u{E0067}\u{E007F}",
    "🏴\u{E0067}\u{E0062}\u{E0073}\u{E0063}\u{E0074}\u{E007F}",
    "🏴\u{E0067}\u{E0062}\u{E0077}\u{E006C}\u{E0073}\u{E007F}",
];

fn is_hidden(c: char) -> bool {
    c.is_control()
        || !c.is_ascii()
            && (DefaultIgnorableCodePoint::for_char(c)
                || matches!(c, '\u{2028}' | '\u{2029}' | '\u{FFF9}'..='\u{FFFB}'))
}

/// Whether the invisible `c` does its ordinary job here. Each case needs a visible neighbour of the
/// right kind, so a run of invisible characters can never carry a message.
fn shapes_writing(before: &str, c: char, after: &str) -> bool {
    let Some(previous) = before.chars().next_back() else { return false };
    let next = after.chars().next();
    let script = if is_hidden(previous) { Script::Unknown } else { Script::for_char(previous) };
    match c {
        '\u{200D}' if next.is_some_and(ExtendedPictographic::for_char) => {
            let base = before.strip_suffix('\u{FE0F}').unwrap_or(before);
            base.ends_with(|c| ExtendedPictographic::for_char(c) || EmojiModifier::for_char(c))
        }
        '\u{200C}' | '\u{200D}' => {
            // Arabic vowel marks belong to no script, so look past the few that a letter can carry.
            let mark = |c: &char| !is_hidden(*c) && Script::for_char(*c) == Script::Inherited;
            let letter = before.chars().rev().take(4).find(|c| !mark(c));
            letter.is_some_and(|c| !is_hidden(c) && JOINING.contains(&Script::for_char(c)))
        }
        '\u{200B}' => [Script::Thai, Script::Lao, Script::Khmer, Script::Myanmar].contains(&script),
        '\u{200E}' | '\u{200F}' | '\u{061C}' => {
            let direction = BidiClass::for_char(previous);
            !is_hidden(previous)
                && [BidiClass::RightToLeft, BidiClass::ArabicLetter].contains(&direction)
        }
        '\u{FE0E}' | '\u{FE0F}' => {
            Emoji::for_char(previous) && (!previous.is_ascii() || next == Some('\u{20E3}'))
        }
        '\u{FE00}'..='\u{FE02}' | '\u{E0100}'..='\u{E011F}' => script == Script::Han,
        '\u{180B}'..='\u{180F}' => script == Script::Mongolian,
        _ => false,
    }
}

/// The scripts whose spelling uses the zero-width joiner and non-joiner.
const JOINING: [Script; 16] = [
    Script::Arabic,
    Script::Syriac,
    Script::Nko,
    Script::Mongolian,
    Script::Devanagari,
    Script::Bengali,
    Script::Gurmukhi,
    Script::Gujarati,
    Script::Oriya,
    Script::Tamil,
    Script::Telugu,
    Script::Kannada,
    Script::Malayalam,
    Script::Sinhala,
    Script::Myanmar,
    Script::Khmer,
];

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn hidden_characters_are_spelled_out() {
        for (text, shown) in [
            ("\x1b[2Jx\x07\r\u{9b}", "<U+001B>[2Jx<U+0007><U+000D><U+009B>"),
            ("a\u{202E}b\u{2066}c\u{2028}", "a<U+202E>b<U+2066>c<U+2028>"),
            ("ok\u{E0068}\u{E0069}", "ok<U+E0068><U+E0069>"),
            ("🏴\u{E0068}\u{E007F}", "🏴<U+E0068><U+E007F>"),
            ("ad\u{200B}m\u{200D}i\u{200C}n\u{3164}", "ad<U+200B>m<U+200D>i<U+200C>n<U+3164>"),
            ("😀\u{FE0F}\u{FE0F}\u{E0101}", "😀\u{FE0F}<U+FE0F><U+E0101>"),
            ("می\u{200C}\u{200C}\u{200D}", "می\u{200C}<U+200C><U+200D>"),
            ("1\u{FE0F}2\u{200F}", "1<U+FE0F>2<U+200F>"),
        ] {
            assert_eq!(&*Shown::name(text), shown);
        }
    }

    #[test]
    fn real_writing_is_left_alone() {
        for text in [
            "👩🏽\u{200D}💻 ❤\u{FE0F}\u{200D}🔥 1\u{FE0F}\u{20E3}",
            FLAGS[1],
            "می\u{200C}خواهم نامهٔ\u{200C}ها",
            "क्\u{200D}ष ശ്രീ അവന്\u{200D}",
            "שלום\u{200F}! ภาษา\u{200B}ไทย 葛\u{E0100}",
        ] {
            assert_eq!(&*Shown::name(text), text);
        }
    }

    #[test]
    fn matches_follow_their_text() {
        let mut line = Line::default();
        (line.text, line.matches) = ("\x1bé\tneedle tail".into(), vec![4..10, 11..15]);
        let shown = ShownLine::new(&line, 13);
        let found: Vec<_> = shown.matches.iter().map(|found| &shown.text[found.clone()]).collect();
        assert_eq!((&*shown.text, found), ("<U+001B>é\tneedle ta…", vec!["needle", "ta"]));
    }

    proptest! {
            #![proptest_config(ProptestConfig {
                rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..ProptestConfig::default()
            })]
            #[test]
            fn nothing_is_lost_and_no_control_is_left(
                text in "[a>é😀می\\x00-\\x1f\\x7f-\\x9f\u{200B}-\u{200F}\u{202E}\u{FE0F}\u{E0041}]{0,20}"
            ) {
                let shown = Shown::name(&text);
                let hidden = |c: char| c.is_control() || "\u{202E}\u{E0041}".contains(c);
    prop_assert!(!shown.contains(hidden));
                prop_assert_eq!(restore(&shown), text);
            }
        }
}
