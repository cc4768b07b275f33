use winze_engine::access::Grant;
use winze_engine::search::{Line, Mode, Query};
use winze_engine::{Document, Index, Searcher};

use super::*;

fn searcher() -> Searcher {
    let index = Index::in_memory();
    let mut writer = index.writer().unwrap();
    writer.add(Document::new("a.py", "def charge(): pass")).unwrap();
    writer.commit().unwrap();
    index.searcher(&Grant::everything()).unwrap()
}

fn lines(count: u32, text: &str) -> Vec<Line> {
    let line = |number| {
        let mut line = Line::default();
        (line.number, line.text) = (number, text.into());
        line
    };
    (1..=count).map(line).collect()
}

fn page(hits: usize, path: &str, snippet: Vec<Line>) -> SearchReply {
    let mut response = searcher().search(&Query::new("charge").mode(Mode::Keyword)).unwrap();
    let mut hit = response.hits.remove(0);
    (hit.repo, hit.path, hit.lines, hit.snippet) = ("r".into(), path.into(), 1..=9, snippet);
    (hit.symbol, hit.score, hit.scores.keyword) = (None, 0.931_234, Some(14.2));
    response.hits = vec![hit; hits];
    let mut reply = SearchReply::whole(response, Vec::new(), Vec::new());
    reply.fit(100);
    reply
}

#[test]
fn scores_are_rounded_and_absent_fields_left_out() {
    assert_eq!(
        serde_json::to_value(page(1, "a", lines(2, "x"))).unwrap(),
        serde_json::json!({"match": "strong", "mode": "keyword", "repos": [], "results": [{
            "repo": "r", "path": "a", "start_line": 1, "end_line": 9, "kind": "code",
            "snippet": "1: x\n2: x", "score": 0.93, "scores": {"keyword": 14.2},
        }]})
    );
}

#[test]
fn a_long_page_is_cut_and_says_where_to_go_on() {
    for text in ["x", "\"", "\x01", "語"] {
        for (path, count) in [("a".to_owned(), 5), ("a".to_owned(), 200), ("\x7f".repeat(4000), 1)]
        {
            let reply = page(50, &path, lines(count, &text.repeat(300)));
            assert!(reply.size() <= LONGEST_REPLY);
            assert_eq!(reply.next_offset, Some(100 + reply.results.len().max(1)));
            assert_eq!(reply.notes.len(), 1);
        }
    }
}

#[test]
fn a_long_read_is_cut_between_lines_or_within_the_only_one() {
    for (count, text) in [(900, "\\".repeat(40)), (900, "\x1b".repeat(40)), (2, "é".repeat(90_000))]
    {
        let mut excerpt = searcher().view().read("a.py", 1..=1, 0).unwrap();
        (excerpt.lines, excerpt.total_lines) = (lines(count, &text), count);
        let mut reply = ReadReply::new("r", "a", "/r", &excerpt);
        reply.fit(&excerpt.lines, u32::MAX);
        assert!((LONGEST_REPLY - 1000..=LONGEST_REPLY).contains(&reply.size()), "{}", reply.size());
        assert_eq!(reply.next_line, Some(reply.text.0.len() as u32 + 1));
        assert_eq!(reply.text.to_string().ends_with('…'), count == 2);
    }
}

#[test]
fn a_long_list_of_repositories_is_cut() {
    let repos = (0..1000).map(|number| RepoStatus::new(&format!("repo-{number}"), None)).collect();
    let mut reply = ReposReply { repos, notes: Vec::new() };
    reply.fit();
    assert!(reply.size() <= LONGEST_REPLY);
    assert!(reply.notes[0].contains(&format!("{} of 1000", reply.repos.len())));
}
