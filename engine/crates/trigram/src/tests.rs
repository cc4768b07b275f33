use std::ops::Range;

use fastrand::Rng;
use regex::RegexBuilder;
use winze_base::Error;
use winze_storage::Region;

use super::*;

type Found = Vec<(Range<usize>, Range<usize>)>;

const LETTERS: [&str; 16] =
    ["a", "b", "ab", "abk", "B", "k", "K", "\u{212A}", "s", "ſ", "é", "É", "ß", "ẞ", " ", "1"];

fn index_of(blocks: &[impl AsRef<str>]) -> Vec<u8> {
    let mut writer = TrigramWriter::default();
    blocks.iter().for_each(|block| writer.add(&Trigrams::of(block.as_ref().as_bytes())));
    writer.finish()
}

fn candidates(index: &[u8], pattern: &Pattern) -> Vec<u32> {
    TrigramIndex::open(Region::plain(index)).unwrap().candidates(pattern).unwrap()
}

fn found(pattern: &Pattern, text: &str) -> Found {
    let mut all = Vec::new();
    pattern.for_each_line(text.as_bytes(), |line, first| {
        all.push((line, first));
        true
    });
    assert_eq!(pattern.count_lines(text.as_bytes()), all.len() as u64);
    all
}

fn lines<'t>(regex: &str, text: &'t str) -> Vec<&'t str> {
    let all = found(&Pattern::regex(regex, false).unwrap(), text);
    all.into_iter().map(|(line, _)| &text[line]).collect()
}

/// The slow twin: split into lines, and ask the regex library about each.
fn scan(regex: &regex::Regex, text: &str) -> Found {
    let in_line = |line: &str| {
        let (start, first) = (line.as_ptr().addr() - text.as_ptr().addr(), regex.find(line)?);
        Some((start..start + line.len(), start + first.start()..start + first.end()))
    };
    text.lines().filter_map(in_line).collect()
}

fn word(rng: &mut Rng, letters: Range<usize>) -> String {
    (0..rng.usize(letters)).map(|_| LETTERS[rng.usize(..LETTERS.len())]).collect()
}

fn random_text(rng: &mut Rng) -> String {
    let line = |rng: &mut Rng| word(rng, 0..12) + ["\n", "\r\n", ""][rng.usize(..3)];
    (0..rng.usize(..5)).map(|_| line(rng)).collect()
}

fn random_regex(rng: &mut Rng, depth: u32) -> String {
    const ATOMS: [&str; 16] = [
        ".",
        r"\s",
        "[^a]",
        "[ab]",
        "[a-k]",
        "[ksé]",
        "[0-9]",
        "^",
        "$",
        r"\b",
        r"\B",
        r"\A",
        r"\z",
        "(?i:k)",
        "(?-u:[a-c])",
        "",
    ];
    const REPEATS: [&str; 9] = ["?", "*", "+", "+?", "{2}", "{2,}", "{1,3}", "{0,2}", "{5}"];
    let subs = |rng: &mut Rng| -> Vec<_> {
        (0..rng.usize(2..5)).map(|_| random_regex(rng, depth - 1)).collect()
    };
    match rng.u32(..if depth == 0 { 3 } else { 10 }) {
        0 | 1 => word(rng, 1..4),
        2 => ATOMS[rng.usize(..ATOMS.len())].into(),
        3 | 4 => format!("({})", subs(rng).join("|")),
        5 | 6 => {
            format!("({}){}", random_regex(rng, depth - 1), REPEATS[rng.usize(..REPEATS.len())])
        }
        _ => subs(rng).concat(),
    }
}

#[test]
fn indexed_search_equals_a_scan_of_each_line() {
    let mut rng = Rng::with_seed(1);
    let blocks: Vec<String> = (0..300).map(|_| random_text(&mut rng)).collect();
    let index = index_of(&blocks);
    TrigramIndex::open(Region::plain(&index)).unwrap().check().unwrap();
    let mut selective = 0;
    for _ in 0..1500 {
        let (text, ignore_case) = (random_regex(&mut rng, 3), rng.bool());
        let pattern = Pattern::regex(&text, ignore_case).unwrap();
        let twin = RegexBuilder::new(&text).case_insensitive(ignore_case).build().unwrap();
        let chosen = candidates(&index, &pattern);
        assert!(chosen.is_sorted_by(|a, b| a < b));
        let mut any = false;
        for (block, id) in blocks.iter().zip(0..) {
            let ours = if chosen.contains(&id) { found(&pattern, block) } else { Vec::new() };
            assert_eq!(ours, scan(&twin, block), "{text:?} ({ignore_case}) in {block:?}");
            any |= !ours.is_empty();
        }
        selective += usize::from(any && chosen.len() < blocks.len());
    }
    assert!(selective > 200, "only {selective} patterns put the index to the test");
}

#[test]
fn a_literal_with_half_a_line_end_counts_the_lines_that_it_shows() {
    for (literal, lines) in [("foo\r", 2), ("\r", 0)] {
        let (pattern, text) = (Pattern::literal(literal, false).unwrap(), b"foo\r\nbar\r\nfoo\n");
        let mut shown = 0;
        pattern.for_each_line(text, |_, _| {
            shown += 1;
            true
        });
        assert_eq!([pattern.count_lines(text), shown], [lines; 2], "{literal:?}");
    }
}

#[test]
fn literals_equal_their_escaped_regex() {
    let mut rng = Rng::with_seed(2);
    for _ in 0..400 {
        let text: String = (0..40).map(|_| random_text(&mut rng)).collect();
        let text = if rng.bool() { text.replace(['\r', '\n'], "") } else { text };
        let length = if rng.bool() { rng.usize(1..6) } else { rng.usize(1..200) };
        let literal: String = text.chars().skip(rng.usize(..100)).take(length).collect();
        let ignore_case = rng.bool();
        let literal = literal.trim_end_matches('\r').replace("\r\n", "\n");
        let literal = if ignore_case { literal.to_lowercase() } else { literal };
        if literal.is_empty() {
            continue;
        }
        let twin = regex::escape(&literal).replace('\n', r"\r?\n");
        let twin = RegexBuilder::new(&twin).case_insensitive(ignore_case).build().unwrap();
        let pattern = Pattern::literal(&literal, ignore_case).unwrap();
        assert_eq!(pattern.spans_lines(), literal.contains('\n'));

        let line_of = |at: usize| text[..at].matches('\n').count();
        let mut expected: Vec<_> = twin.find_iter(&text).map(|found| found.start()).collect();
        expected.dedup_by_key(|at| line_of(*at));
        let starts: Vec<_> = found(&pattern, &text).iter().map(|(_, first)| first.start).collect();
        assert!(!starts.is_empty());
        assert_eq!(starts, expected, "{literal:?} in {text:?}");
        let one_line_each: Vec<_> = text.split_inclusive('\n').collect();
        assert!(!candidates(&index_of(&one_line_each), &pattern).is_empty());
    }
}

#[test]
fn trigrams_equal_those_of_the_folded_text() {
    let mut rng = Rng::with_seed(3);
    for pieces in [0, 1, 2, 50, 2000] {
        let text: String = (0..pieces).map(|_| random_text(&mut rng)).collect();
        let folded = text.replace('\u{212A}', "k").replace('ſ', "s").to_ascii_lowercase();
        let mut trigrams = Trigrams::of(text.as_bytes()).0;
        trigrams.sort_unstable();
        assert_eq!(trigrams, extract::of_folded(folded.as_bytes()));
    }
}

#[test]
fn the_planner_rules_out_near_misses() {
    let cases = [
        ("CVE-20[0-9]{2}-[0-9]+", "CVE-2026-1", "CVE-20xx-1"),
        ("get_(optional|exclusive)", "get_exclusive", "get_other exclusive"),
        (r"struct\s+ops\s+\w+_fops", "struct ops x_fops", "struct ops x"),
        ("(?i)привет", "ПРИВЕТ", "приказ"),
        ("(?i)kiss", "\u{212A}Iſs", "kit"),
        ("ab[cd]e", "abde", "abxe"),
        ("colou?r", "color", "colon"),
        ("(ab)+c", "ababc", "ab c"),
        ("x{3,}", "xxxx", "xx"),
        ("foo.*bar|quux", "quux", "foo"),
    ];
    for (regex, hit, miss) in cases {
        let mut blocks = vec![hit; 40];
        blocks.push(miss);
        let chosen = candidates(&index_of(&blocks), &Pattern::regex(regex, false).unwrap());
        assert_eq!(chosen, (0..40).collect::<Vec<_>>(), "{regex}");
    }
    assert_eq!(candidates(&index_of(&["ab", ""]), &Pattern::regex("a.", false).unwrap()), [0, 1]);
    assert_eq!(candidates(&index_of(&[""; 0]), &Pattern::regex("abc", false).unwrap()), [0; 0]);
}

#[test]
fn long_gaps_survive_coding() {
    let blocks: Vec<_> = (0..40_000).map(|id| if id % 19_999 == 0 { "rare" } else { "" }).collect();
    let pattern = Pattern::literal("rare", false).unwrap();
    assert_eq!(candidates(&index_of(&blocks), &pattern), [0, 19_999, 39_998]);
}

#[test]
fn a_match_stays_in_its_line() {
    assert_eq!(lines("a$", "a\r\nab\na"), ["a", "a"]);
    assert_eq!(lines(r"a\r?$", "a\r\nab\n"), ["a"]);
    assert_eq!(lines(r"a\s+b|a[^x]b|(?s)a.b", "a\nb\r\na b"), ["a b"]);
    assert_eq!(lines(r"\s$", "a\r\nb \r\n"), ["b "]);
    assert_eq!(lines(r"\Ab\z", "a\nb\nc"), ["b"]);
    assert_eq!(lines("x*", "a\n\nb\n"), ["a", "", "b"]);
    assert_eq!(lines("^$", "a\r\n\r\n"), [""]);
    assert_eq!(lines(r"\B", "a\r\n"), [""; 0]);
    assert_eq!(lines("", ""), [""; 0]);
}

#[test]
fn highlights_are_the_matches_that_can_be_seen() {
    assert_eq!(Pattern::regex("a*", false).unwrap().matches_in(b"baab a"), [1..3, 5..6]);
    let long = Pattern::literal(&"k".repeat(200), true).unwrap();
    let line = format!("é{}-{}", "\u{212A}".repeat(200), "K".repeat(200));
    assert_eq!(long.matches_in(line.as_bytes()), [2..602, 603..803]);
}

#[test]
fn bad_patterns_are_refused_with_the_cause() {
    let cases = [
        ("open(".to_owned(), "character 5: unclosed group"),
        (r"a\nb".to_owned(), "newline"),
        (r"a[\r\n]b".to_owned(), "line end"),
        (r"(\w{500}){500}".to_owned(), "10 MB"),
        (r"\pL".repeat(501), "500 character classes"),
        ("(".repeat(5000) + &")".repeat(5000), "nested"),
        ("a".repeat(MAX_PATTERN_BYTES + 1), "64 KB"),
    ];
    for (regex, cause) in cases {
        let Err(Error::Invalid(message)) = Pattern::regex(&regex, true) else { panic!("{cause}") };
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn the_largest_patterns_work() {
    let mut rng = Rng::with_seed(4);
    let literal: String = (0..MAX_PATTERN_BYTES).map(|_| rng.alphanumeric()).collect();
    let blocks = [literal[1..].to_owned(), format!("<{}>", literal.to_uppercase()), "x".into()];
    let pattern = Pattern::literal(&literal, true).unwrap();
    assert_eq!(candidates(&index_of(&blocks), &pattern), [0, 1]);
    assert_eq!(blocks.each_ref().map(|block| pattern.count_lines(block.as_bytes())), [0, 1, 0]);

    // The planner runs out of fuel long before the last of these.
    let words: Vec<_> = (0..6000).map(|at| &literal[at * 9..][..9]).collect();
    let pattern = Pattern::regex(&words.join("|"), true).unwrap();
    assert!(candidates(&index_of(&["x", words[5999]]), &pattern).contains(&1));
    assert_eq!(pattern.count_lines(words[5999].as_bytes()), 1);
}

#[test]
fn damaged_bytes_never_panic() {
    let mut rng = Rng::with_seed(5);
    let whole = index_of(&(0..100).map(|_| random_text(&mut rng)).collect::<Vec<_>>());
    let patterns =
        ["abk", "ab[ks1]ab|é1é", "s1 ", "."].map(|text| Pattern::regex(text, true).unwrap());
    let mut caught = 0;
    for _ in 0..3000 {
        let mut bytes = whole.clone();
        for _ in 0..rng.usize(1..20) {
            let reach = if rng.u8(..20) == 0 { 32 } else { bytes.len() };
            bytes[rng.usize(..reach)] = rng.u8(..);
        }
        if rng.u8(..10) == 0 {
            bytes.truncate(rng.usize(..bytes.len()));
        }
        let Ok(index) = TrigramIndex::open(Region::plain(&bytes)) else { continue };
        caught += usize::from(index.check().is_err());
        for pattern in patterns.iter().filter(|_| index.blocks() < 1 << 16) {
            let chosen = index.candidates(pattern).unwrap_or_default();
            assert!(chosen.iter().all(|&block| block < index.blocks()));
        }
    }
    assert!(caught > 2000, "{caught}");
}

#[test]
fn counting_several_stretches_at_once_equals_a_scan_of_each_line() {
    let (mut rng, mut judged) = (Rng::with_seed(9), 0);
    for _ in 0..300 {
        let text = random_regex(&mut rng, 2);
        let Ok(hir) = syntax::parse(&text, false) else { continue };
        let Some(counter) = counter::LineCounter::new(&hir) else { continue };
        let regex = RegexBuilder::new(&text).build().unwrap();
        for _ in 0..5 {
            let lines = Vec::from_iter((0..rng.usize(..60)).map(|_| word(&mut rng, 0..6)));
            let block = lines.join("\n");
            if let Some(count) = counter.count(block.as_bytes()) {
                assert_eq!(count, scan(&regex, &block).len() as u64, "{text:?} in {block:?}");
                judged += 1;
            }
        }
    }
    assert!(judged > 1000, "{judged}");
}
