//! Finds the words of a text.

use std::ops::Range;

use unicode_normalization::char::is_combining_mark;
use winze_base::cpu;

const ESCAPE: u8 = 0x1b;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Gap,
    Letter,
    Unspaced,
}

/// Whether `c` belongs to a script that is written without spaces between words.
pub(crate) fn is_unspaced(c: char) -> bool {
    matches!(c as u32,
        0x0E00..=0x0EFF | 0x1000..=0x109F | 0x1780..=0x17FF // Thai, Lao, Myanmar, Khmer
        | 0x1100..=0x11FF | 0x3130..=0x318F | 0xAC00..=0xD7AF // Hangul
        | 0x3005 | 0x3040..=0x30FF | 0xFF66..=0xFF9F // kana
        | 0x3400..=0x9FFF | 0xF900..=0xFAFF | 0x20000..=0x3FFFF) // Han
}

#[inline]
fn is_ascii_letter(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10) | (byte == b'_')
}

/// The class and width of the character or colour code at `at`, which is a boundary short of the end.
#[inline(always)]
fn class_at(text: &str, at: usize) -> (Class, usize) {
    let byte = text.as_bytes()[at];
    match byte {
        _ if is_ascii_letter(byte) => (Class::Letter, 1),
        ESCAPE => (Class::Gap, escape_width(&text[at..])),
        ..0x80 => (Class::Gap, 1),
        _ => class_beyond_ascii(text[at..].chars().next().unwrap_or_default()),
    }
}

/// A terminal's colour code is one gap, or it would stick to the word after it, as in `31mERROR`.
fn escape_width(text: &str) -> usize {
    let numbers = text.strip_prefix("\x1b[").unwrap_or_default();
    let end = numbers.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
    end.strip_prefix(['m', 'K']).map_or(1, |rest| text.len() - rest.len())
}

fn class_beyond_ascii(c: char) -> (Class, usize) {
    let class = match c.is_alphanumeric() || is_combining_mark(c) {
        false => Class::Gap,
        true if is_unspaced(c) => Class::Unspaced,
        true => Class::Letter,
    };
    (class, c.len_utf8())
}

const WINDOW: usize = u64::BITS as usize;

/// Passes over plain ASCII by a bit for each byte, since a loop over bytes would mispredict the end
/// of every word and gap.
struct Window<'a> {
    text: &'a [u8],
    /// Which [`WINDOW`] bytes of the text the bits are of.
    number: usize,
    /// The bytes that end a run of each kind.
    ends: [u64; 2],
}

#[derive(Clone, Copy)]
enum Run {
    AsciiLetters,
    AsciiGaps,
}

impl Window<'_> {
    /// Where the `run` that starts at `at` ends.
    #[inline(always)]
    fn pass(&mut self, run: Run, mut at: usize) -> usize {
        loop {
            if at / WINDOW != self.number {
                self.load(at / WINDOW);
            }
            match self.ends[run as usize] >> (at % WINDOW) {
                0 => at = (self.number + 1) * WINDOW,
                ends => return at + ends.trailing_zeros() as usize,
            }
        }
    }

    fn load(&mut self, number: usize) {
        let rest = &self.text[number * WINDOW..];
        let bytes = rest.first_chunk().copied().unwrap_or_else(|| {
            // What is past the text ends both kinds of run.
            let mut bytes = [0x80; WINDOW];
            bytes[..rest.len()].copy_from_slice(rest);
            bytes
        });
        let letters = bits(&bytes, is_ascii_letter);
        let others = bits(&bytes, |byte| !byte.is_ascii() | (byte == ESCAPE));
        (self.number, self.ends) = (number, [!letters, letters | others]);
    }
}

#[inline(always)]
fn bits(bytes: &[u8; WINDOW], test: impl Fn(u8) -> bool) -> u64 {
    let mut flags = [0; WINDOW];
    flags.iter_mut().zip(bytes).for_each(|(flag, &byte)| *flag = test(byte).into());
    cpu::gather_bits(&flags)
}

/// Where the words of `text` lie.
#[inline]
pub fn word_ranges(text: &str) -> impl Iterator<Item = Range<usize>> {
    let (mut window, mut at) =
        (Window { text: text.as_bytes(), number: usize::MAX, ends: [0; 2] }, 0);
    std::iter::from_fn(
        #[inline(always)]
        move || {
            let (start, class) = loop {
                at = window.pass(Run::AsciiGaps, at);
                match (at < text.len()).then(|| class_at(text, at))? {
                    (Class::Gap, width) => at += width,
                    (class, _) => break (at, class),
                }
            };
            loop {
                if class == Class::Letter {
                    at = window.pass(Run::AsciiLetters, at);
                }
                match text
                    .as_bytes()
                    .get(at)
                    .filter(|byte| !byte.is_ascii())
                    .map(|_| class_at(text, at))
                {
                    Some((next, width)) if next == class => at += width,
                    _ => return Some(start..at),
                }
            }
        },
    )
}

/// The words of `text`.
#[inline]
pub fn words(text: &str) -> impl Iterator<Item = &str> {
    word_ranges(text).map(|range| &text[range])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_find_the_words_that_a_look_at_each_character_does() {
        const PIECES: [&str; 12] = [
            " ", "a", "Z_9", "é", "e\u{301}", "库存", "\x1b[1m", "\x1b", "—", "@[`{/:", "\n", "😀",
        ];
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let pieces = 0..rng.usize(..30);
            let piece = |_| PIECES[rng.usize(..12)].repeat([1, 1, 2, 64][rng.usize(..4)]);
            let text: String = pieces.map(piece).collect();
            let (mut slow, mut at, mut last) = (Vec::<Range<usize>>::new(), 0, Class::Gap);
            while at < text.len() {
                let (class, width) = class_at(&text, at);
                match slow.last_mut() {
                    _ if class == Class::Gap => {}
                    Some(word) if class == last => word.end += width,
                    _ => slow.push(at..at + width),
                }
                (at, last) = (at + width, class);
            }
            assert_eq!(Vec::from_iter(word_ranges(&text)), slow, "{text:?}");
        }
        assert!(
            (0..=255).all(|it| is_ascii_letter(it) == (it.is_ascii_alphanumeric() || it == b'_'))
        );
    }
}
