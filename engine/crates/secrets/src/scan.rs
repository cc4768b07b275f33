//! Finds the literals of the rules in one pass, and hands each to the reader of its shape.

use std::sync::LazyLock;

use super::bytes::Found;
use super::manifests::Manifests;
use super::rules::{RULES, Shape};
use super::{assigned, keys, logins, tokens};

pub(crate) fn find(text: &[u8]) -> Found {
    let literals = &*LITERALS;
    let mut scan = Scan { text, ..Scan::default() };
    let mut at = 0;
    while let Some(start) = literals.candidate(text, at) {
        let resume = literals.at(text, start).find_map(|literal| scan.read(literal, start));
        at = resume.unwrap_or(0).max(start + 1);
    }
    scan.found
}

#[derive(Default)]
struct Scan<'a> {
    text: &'a [u8],
    found: Found,
    // How far the readers that look around them have read, so that they read nothing twice.
    name_end: usize,
    jwk_end: usize,
    jwt_end: usize,
    manifests: Manifests,
}

impl Scan<'_> {
    /// Returns the place to resume, if the literal is part of a secret or leads to one.
    fn read(&mut self, &Literal { bytes, shape }: &Literal, start: usize) -> Option<usize> {
        let (text, found, end) = (self.text, &mut self.found, start + bytes.len());
        match shape {
            Shape::Token(..) | Shape::Random(..) | Shape::Marked(..) | Shape::AwsKeyId => {
                return tokens::read(text, start..end, shape, found);
            }
            Shape::Jwt if start >= self.jwt_end => {
                self.jwt_end = tokens::jwt(text, start..end, found)
            }
            Shape::Name if start >= self.name_end => {
                self.name_end = assigned::read(text, start, found)
            }
            Shape::Parameter if start >= self.name_end => {
                self.name_end = assigned::parameter(text, end, found)
            }
            Shape::Sql => logins::sql(text, end, found),
            Shape::Url => logins::url(text, end, found),
            Shape::Address => logins::address(text, start..end, found),
            Shape::Command(flags) => logins::command(text, start..end, flags, found),
            Shape::Pgpass if start >= self.name_end => {
                self.name_end = logins::pgpass(text, start..end, found).unwrap_or(start)
            }
            Shape::Pem => return Some(keys::pem_body(text, end, found)),
            Shape::KeyLines => return Some(keys::body(text, end, found)),
            Shape::Jwk if start >= self.jwk_end => {
                self.jwk_end = keys::jwk(text, start, self.jwk_end, found)
            }
            Shape::Xml(private) => keys::xml(text, end, private, found),
            Shape::Manifest => self.manifests.read(text, start..end, found),
            Shape::Jwt | Shape::Name | Shape::Parameter | Shape::Pgpass | Shape::Jwk => {}
        }
        None
    }
}

/// Whether a rule masks all of the text but its prefix, which then stays to say what was there.
pub(crate) fn is_token(text: &[u8]) -> bool {
    let mut found = Vec::new();
    for literal in LITERALS.at(text, 0) {
        let prefix = 0..literal.bytes.len();
        if let Shape::Jwt = literal.shape {
            tokens::jwt(text, prefix, &mut found);
        } else {
            tokens::read(text, prefix, literal.shape, &mut found);
        }
    }
    found.iter().any(|secret| secret.end == text.len())
}

struct Literal {
    bytes: &'static [u8],
    shape: Shape,
}

impl Literal {
    fn begins(&self, rest: &[u8]) -> bool {
        rest.get(..self.bytes.len()).is_some_and(|start| {
            start.eq_ignore_ascii_case(self.bytes)
                && (self.shape.ignores_case() || start == self.bytes)
        })
    }
}

/// There are too many literals for a SIMD searcher, and an automaton is slower both to build and to
/// run than one independent look-up for each byte.
struct Literals {
    /// Whether a literal may begin with the four bytes that hash here.
    filter: Box<[bool; 1 << u16::BITS]>,
    /// In the order of their buckets, and then of the table.
    sorted: Vec<Literal>,
    /// Where each bucket begins in `sorted`.
    buckets: [u16; 257],
}

static LITERALS: LazyLock<Literals> = LazyLock::new(Literals::new);

/// Ignores letter case, and half of the last byte, so that a literal of three bytes fills few places.
fn hash(bytes: [u8; 4]) -> usize {
    ((u32::from_le_bytes(bytes) & 0x0FDF_DFDF).wrapping_mul(0x9E37_79B1) >> u16::BITS) as usize
}

fn bucket(bytes: &[u8]) -> usize {
    hash([bytes[0], bytes[1], bytes[2], 0]) >> u8::BITS
}

impl Literals {
    fn new() -> Self {
        let rows = RULES.iter().flat_map(|&(all, shape)| all.iter().map(move |one| (one, shape)));
        let mut sorted: Vec<_> =
            rows.map(|(one, shape)| Literal { bytes: one.as_bytes(), shape }).collect();
        sorted.sort_by_key(|literal| bucket(literal.bytes));
        let buckets = std::array::from_fn(|n| {
            sorted.partition_point(|literal| bucket(literal.bytes) < n) as u16
        });
        let mut filter = Box::new([false; 1 << u16::BITS]);
        for &Literal { bytes, .. } in &sorted {
            for last in bytes.get(3).map_or(0..=15, |&last| last..=last) {
                filter[hash([bytes[0], bytes[1], bytes[2], last])] = true;
            }
        }
        Self { filter, sorted, buckets }
    }

    /// The first place from `at` where a literal may begin.
    #[inline(never)]
    fn candidate(&self, text: &[u8], mut at: usize) -> Option<usize> {
        const STEP: usize = 16;
        let may_begin = |four: &[u8]| self.filter[hash([four[0], four[1], four[2], four[3]])];
        while let Some(block) = text.get(at..).and_then(<[u8]>::first_chunk::<{ STEP + 3 }>) {
            if let Some(n) = (0..STEP).find(|&n| may_begin(&block[n..n + 4])) {
                return Some(at + n);
            }
            at += STEP;
        }
        Some(at + text.get(at..)?.windows(4).position(may_begin)?)
    }

    fn at<'a>(&'a self, text: &'a [u8], start: usize) -> impl Iterator<Item = &'a Literal> {
        let rest = &text[start..];
        let near = rest
            .get(..3)
            .map(bucket)
            .map_or(0..0, |n| self.buckets[n].into()..self.buckets[n + 1].into());
        self.sorted[near].iter().filter(|literal| literal.begins(rest))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_filter_finds_what_trying_every_literal_everywhere_does() {
        let literals = &*LITERALS;
        let mut random = fastrand::Rng::with_seed(7);
        let mut text = Vec::new();
        for literal in literals.sorted.iter().cycle().take(4 * literals.sorted.len()) {
            let flips = random.bool();
            text.extend(
                literal
                    .bytes
                    .iter()
                    .map(|b| if flips && random.bool() { b.to_ascii_uppercase() } else { *b }),
            );
            text.extend((0..random.usize(1..20)).map(|_| random.u8(..)));
        }
        let mut fast = Vec::new();
        let mut at = 0;
        while let Some(start) = literals.candidate(&text, at) {
            fast.extend(literals.at(&text, start).map(|literal| (start, literal.bytes)));
            at = start + 1;
        }
        let mut slow = Vec::new();
        for start in 0..text.len() {
            let here = literals.sorted.iter().filter(|literal| literal.begins(&text[start..]));
            slow.extend(here.map(|literal| (start, literal.bytes)));
        }
        assert!(slow.len() > literals.sorted.len());
        assert_eq!(fast, slow);
    }
}
