//! Exact and regex search miss nothing, whatever blocks the text is stored in.

use std::time::Duration;

use fastrand::Rng;
use winze_engine::search::{
    MAX_QUERY_BYTES, Mode, Query, Sieve, Strength, candidates, each_match, search,
};
use winze_engine::{Budget, Error, Note};

use crate::fixture::*;

#[test]
fn indexed_search_finds_the_lines_that_a_plain_scan_does_and_pages_through_their_files() {
    let rng = &mut Rng::with_seed(3);
    let file = |number: usize| {
        let text: String = (0..[1, 1, 1, 250][number % 4]).map(|_| random_text(rng)).collect();
        (format!("f{number:02}.txt"), if rng.bool() { text } else { text.replace('\n', "\r\n") })
    };
    let files: Vec<_> = (0..24).map(file).collect();
    let view = view(&Fixture::indexed(files.clone()).repo);
    for _ in 0..40 {
        let [a, b] = [(); 2].map(|()| word(rng));
        let forms = [
            format!("{a}_{b}"),
            format!(r"{a}\.$"),
            format!(r"^\s+return ({a}|{b})"),
            format!(r"(?i){}\b", a.to_uppercase()),
            r"\w{7}\)".into(),
        ];
        let pattern = rng.choice(forms).unwrap();
        let regex = regex::Regex::new(&pattern).unwrap();
        let lines = files.iter().flat_map(|(path, text)| {
            (1..).zip(text.lines()).map(move |(number, line)| (path, number, line))
        });
        let expected: Vec<_> = lines
            .filter(|(.., line)| regex.is_match(line))
            .map(|(path, number, line)| (path.clone(), number, line.to_owned()))
            .collect();

        let (query, mut found) = (query(Mode::Regex, &pattern), Vec::new());
        let mut visit = |_: &str, path: &str, line: &winze_engine::search::Line| {
            found.push((path.to_owned(), line.number, line.text.clone()));
            true
        };
        let total =
            each_match(std::slice::from_ref(&view), &query, &Budget::unlimited(), &mut visit)
                .unwrap()
                .total
                .unwrap();
        assert_eq!((&found, total.lines), (&expected, expected.len() as u64), "{pattern}");

        let (mut offset, mut hits) = (Some(0), Vec::new());
        while let Some(at) = offset {
            let page = ask(&view, &Query { offset: at, limit: 5, ..query.clone() });
            hits.extend(page.hits);
            offset = page.next_offset;
        }
        let firsts: Vec<_> = expected.chunk_by(|a, b| a.0 == b.0).map(|lines| &lines[0]).collect();
        assert_eq!(hits.len(), firsts.len());
        for (path, number, _) in firsts {
            assert!(hits.iter().any(|hit| hit.path == *path && hit.lines.contains(number)));
        }
    }
}

#[test]
fn the_candidates_hold_every_file_in_which_a_plain_scan_finds_a_match() {
    let rng = &mut Rng::with_seed(5);
    let file = |number: usize| {
        let text: String =
            (0..if number == 0 { 200 } else { 1 }).map(|_| random_text(rng)).collect();
        (format!("f{number:02}.txt"), if rng.bool() { text } else { text.replace('\n', "\r\n") })
    };
    let files: Vec<_> = (0..40).map(file).collect();
    let views = [view(&Fixture::indexed(files.clone()).repo)];
    let (mut matched, mut ruled_out) = (0, 0);
    for _ in 0..300 {
        let [a, b] = [(); 2].map(|()| word(rng));
        let starts = [
            format!("_{a}"),
            format!(r"{a}\):"),
            format!(r"of a {a}\."),
            format!(r"^def ({a}|{b})"),
        ];
        let joints = [
            r"\s+",
            r"\r?\n\s*",
            r"\r\n",
            r"\r$",
            "(?s:.*)",
            ".*",
            "[^x]*",
            r"(\n|\()",
            "|",
            r"$\s*",
        ];
        let ends = [
            format!("return {b}"),
            format!("def {b}"),
            format!("(?i:{})", b.to_uppercase()),
            String::new(),
        ];
        let pattern = format!(
            "(?m:{}{}{})",
            rng.choice(starts).unwrap(),
            rng.choice(joints).unwrap(),
            rng.choice(ends).unwrap()
        );
        let regex = regex::Regex::new(&pattern).unwrap();
        for sieve in [Sieve::Lines(&pattern), Sieve::Spanning(&pattern)] {
            let (found, _) = candidates(&views, &query(Mode::Regex, &pattern), sieve).unwrap();
            for (path, text) in &files {
                let is_match = match sieve {
                    Sieve::Lines(_) => text.split('\n').any(|line| regex.is_match(line)),
                    _ => regex.is_match(text),
                };
                let is_candidate = found.iter().any(|(_, it)| it == path);
                assert!(is_candidate || !is_match, "{sieve:?} of {pattern} lacks {path}");
                matched += usize::from(is_match);
                ruled_out += usize::from(!is_candidate);
            }
        }
    }
    assert!(matched > 1000 && ruled_out > 5000, "the cases were too tame: {matched}, {ruled_out}");
}

#[test]
fn definitions_come_first_and_generated_files_last() {
    let fixture = Fixture::indexed([
        ("a_pb2.py", "# Code generated by protoc. DO NOT EDIT.\ndef open_ledger(): pass\n"),
        ("b.py", "open_ledger()\n"),
        ("c.py", "def open_ledger():\n    pass\n"),
    ]);
    for query in [query(Mode::Exact, "open_ledger"), query(Mode::Regex, r"\bopen_ledger\(")] {
        assert_eq!(paths(&ask(&view(&fixture.repo), &query)), ["c.py", "b.py", "a_pb2.py"]);
    }
}

#[test]
fn a_literal_may_span_lines_and_a_huge_line_is_clipped_around_its_match() {
    let huge = format!("{0} needle {0}", "═".repeat(50_000));
    let fixture =
        Fixture::indexed([("a.txt", "one\r\nfirst half\r\nsecond half\r\n"), ("b.txt", &huge)]);
    let first_line =
        |text| ask(&view(&fixture.repo), &query(Mode::Exact, text)).hits[0].snippet[0].clone();
    assert_eq!(first_line("half\nsecond").number, 2);
    let line = first_line("needle");
    assert!(line.text.len() < 200 && &line.text[line.matches[0].clone()] == "needle");
}

#[test]
fn a_search_that_is_cut_short_says_so_and_bad_input_is_named() {
    let views = [view(&Fixture::indexed([("a.txt", "text")]).repo)];
    let cut = search(&views, &query(Mode::Exact, "text"), &MODELS, &Budget::within(Duration::ZERO))
        .unwrap();
    assert!(
        cut.total.unwrap().cut_short
            && cut.strength != Strength::None
            && cut.notes[0] == Note::ScanCutShort
    );

    let too_long = "x".repeat(MAX_QUERY_BYTES + 1);
    for (mode, text, cause) in
        [(Mode::Auto, " ", "empty"), (Mode::Auto, &too_long, "64 KB"), (Mode::Regex, "(", "regex")]
    {
        let error = search(&views, &query(mode, text), &MODELS, &Budget::unlimited()).unwrap_err();
        assert!(matches!(&error, Error::Invalid(why) if why.contains(cause)), "{error}");
    }
    assert!(
        matches!(views[0].read("a.txt", 5..=6, 100), Err(Error::Invalid(why)) if why.contains("has 1"))
    );
}

#[test]
fn a_match_in_a_one_line_feed_is_given_its_own_record() {
    let records: Vec<_> = (0..20_000)
        .map(|number| format!(r#"{{"id":"T-{number}","text":"entry w{number}x"}}"#))
        .collect();
    let fixture = Fixture::indexed([("feed.json", format!("[{}]", records.join(",")))]);
    let reply = ask(&view(&fixture.repo), &query(Mode::Exact, "w19999x"));
    assert_eq!(reply.hits[0].symbol.as_deref(), Some("T-19999"));
}
