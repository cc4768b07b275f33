//! Pages of an exact or regex search, and the cursors between them.

use std::collections::BTreeMap;

use fastrand::Rng;
use winze_engine::search::{Mark, Mode, Query, Response, search};
use winze_engine::{Budget, Error, Note, View};

use crate::fixture::*;

/// Every page, with each cursor passed on as text.
fn pages(view: &View, query: &Query) -> Vec<Response> {
    let mut pages = vec![ask(view, query)];
    while let Some(cursor) = pages.last().unwrap().next_cursor {
        let cursor = Some(cursor.to_string().parse().unwrap());
        pages.push(ask(view, &Query { cursor, ..query.clone() }));
    }
    pages
}

#[test]
fn following_cursors_gives_each_matching_line_once_for_any_budget() {
    let rng = &mut Rng::with_seed(14);
    let file = |number: usize| {
        // The first is stored in several blocks.
        let text: String =
            (0..if number == 0 { 120 } else { 2 }).map(|_| random_text(rng)).collect();
        (random_path(rng), if rng.bool() { text } else { text.replace('\n', "\r\n") })
    };
    let files: BTreeMap<_, _> = (0..16).map(file).collect();
    let fixture = Fixture::indexed(files.iter().step_by(2));
    files.iter().for_each(|(path, text)| fixture.write(path, text));
    refresh(&fixture.repo);
    let view = view(&fixture.repo);
    let lines: BTreeMap<_, Vec<_>> =
        files.iter().map(|(path, text)| (&**path, text.lines().collect())).collect();

    let mut cuts_within_a_file = 0;
    for _ in 0..40 {
        let [a, b] = [(); 2].map(|()| word(rng));
        let (mode, text) = match rng.u8(..3) {
            0 => (Mode::Exact, format!("{a}_")),
            1 => (Mode::Regex, format!(r"{a}\.$|return {b}")),
            _ => (Mode::Regex, format!(r"{a}_{b}|\({b}\)")),
        };
        let query = Query {
            room: [0, rng.usize(..600), rng.usize(..20_000)][rng.usize(..3)],
            context: [0, 1, rng.u32(..21)][rng.usize(..3)],
            limit: [1, 3, usize::MAX][rng.usize(..3)],
            without: (rng.u8(..3) == 0).then(|| format!("^def|{}", word(rng))),
            ..query(mode, &text)
        };
        let unwanted = query.without.as_ref().map(|it| regex::Regex::new(it).unwrap());
        let regex = regex::Regex::new(&text).unwrap();
        let numbered =
            lines.iter().flat_map(|(&path, lines)| (1..).zip(lines).map(move |it| (path, it)));
        let expected: Vec<_> = numbered
            .filter(|(_, (_, line))| regex.is_match(line))
            .filter(|(_, (_, line))| !unwanted.as_ref().is_some_and(|it| it.is_match(line)))
            .map(|(path, (number, _))| (path, number))
            .collect();

        let (pages, mut found, mut shown) = (pages(&view, &query), Vec::new(), Vec::new());
        for page in &pages {
            for hit in &page.hits {
                assert!(hit.snippet.is_sorted_by(|a, b| a.number < b.number));
                for line in &hit.snippet {
                    assert_eq!(line.text, lines[&*hit.path][line.number as usize - 1]);
                    shown.push((&*hit.path, line.number));
                    found.extend((line.mark == Mark::Wanted).then_some((&*hit.path, line.number)));
                }
            }
            let left = page.notes.iter().find_map(|note| match note {
                Note::MoreMatches { lines, .. } => Some(*lines as usize),
                _ => None,
            });
            assert_eq!(left, page.next_cursor.map(|_| expected.len() - found.len()), "{query:?}");
            assert_eq!(page.total.unwrap().lines as usize, expected.len());
        }
        found.sort_unstable();
        shown.sort_unstable();
        assert_eq!(found, expected, "{query:?}");
        for &(path, number) in &expected {
            let last = (number + query.context).min(lines[path].len() as u32);
            let mut around = number.saturating_sub(query.context).max(1)..=last;
            assert!(around.all(|line| shown.binary_search(&(path, line)).is_ok()), "{query:?}");
        }
        let goes_on = |pair: &&[Response]| paths(&pair[0]).last() == paths(&pair[1]).first();
        cuts_within_a_file += pages.windows(2).filter(goes_on).count();
    }
    assert!(cuts_within_a_file > 100, "the cases were too tame");
}

#[test]
fn a_match_stands_under_its_heading_which_is_shown_once() {
    let text = "def send(a):\n    b = a\n    c = b\n    post(c)\n    post(b)\n\npost(1)\n";
    let view = view(&Fixture::indexed([("a.py", text)]).repo);
    let found = ask(&view, &Query { context: 1, ..query(Mode::Exact, "post(") });
    let marks: Vec<_> = found.hits[0].snippet.iter().map(|line| (line.number, line.mark)).collect();
    use Mark::{Context, Heading, Wanted};
    assert_eq!(
        marks,
        [(1, Heading), (3, Context), (4, Wanted), (5, Wanted), (6, Context), (7, Wanted)]
    );
}

#[test]
fn a_cursor_is_outdated_by_a_change_before_it_and_refused_for_another_query() {
    let fixture = Fixture::indexed(["a.txt", "b.txt", "c.txt"].map(|path| (path, "needle\n")));
    let first = query(Mode::Exact, "needle").limit(1);
    let second = Query { cursor: ask(&view(&fixture.repo), &first).next_cursor, ..first };
    for (changed, wanted, is_outdated) in [("c.txt", "b.txt", false), ("a.txt", "a.txt", true)] {
        fixture.write(changed, "needle\nneedle\n");
        refresh(&fixture.repo);
        let page = ask(&view(&fixture.repo), &second);
        assert_eq!(
            (paths(&page), page.notes.contains(&Note::CursorOutdated)),
            (vec![wanted], is_outdated)
        );
    }
    let other = Query { text: "need".into(), ..second };
    let refused = search(&[view(&fixture.repo)], &other, &MODELS, &Budget::unlimited());
    assert!(matches!(refused, Err(Error::Invalid(why)) if why.contains("another search")));
}

#[test]
fn a_regex_that_is_meant_to_cross_lines_is_told_that_it_cannot() {
    let view = view(&Fixture::indexed([("a.txt", "one\ntwo three\n")]).repo);
    for (regex, is_told) in
        [(r"one\s+two", true), ("(?s)one.*", true), (r"two\s+three", false), ("four", false)]
    {
        let notes = ask(&view, &query(Mode::Regex, regex)).notes;
        assert_eq!(notes.contains(&Note::RegexStaysInLine), is_told, "{regex}");
    }
}
