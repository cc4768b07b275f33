use winze_document::Role;

use super::{Piece, outline, pieces, sample, try_pieces};

fn records(language: &str, text: &str) -> Vec<Piece> {
    pieces(language, text).into_iter().filter(|piece| piece.unit.role == Role::Record).collect()
}

fn names(language: &str, text: &str) -> Vec<String> {
    records(language, text).into_iter().map(|piece| piece.unit.name).collect()
}

#[test]
fn a_feed_gives_its_records_however_it_is_laid_out() {
    let feed = sample("advisories.json");
    let found = records("json", &feed);
    assert_eq!(
        outline(&found),
        ["5-10 vulnerabilities > CVE-2026-1001", "11-16 vulnerabilities > CVE-2026-1002"]
    );
    assert!(found[0].text.contains("preview. Attackers"));
    assert!(found[1].text.contains("Pufferüberlauf"));

    let array = &feed[feed.find('[').unwrap()..=feed.rfind(']').unwrap()];
    let nested = format!("{{\"data\": {{\"items\": {array}}}}}");
    let bundle = format!("{{\"id\": \"bundle-1\", \"objects\": {array}}}");
    for text in [&feed.replace('\n', ""), array, &nested, &bundle] {
        assert_eq!(names("json", text), ["CVE-2026-1001", "CVE-2026-1002"], "{text}");
    }
}

#[test]
fn one_advisory_is_one_record() {
    let text = r#"{"id": "GHSA-1", "references": [{"url": "https://example.com/a/long/address"}]}"#;
    assert_eq!(outline(&pieces("json", text)), ["1-1 GHSA-1"]);
}

#[test]
fn json_lines_are_named_as_people_cite_them() {
    let text = sample("issues.jsonl")
        + "{\"note\": \"left out of the mean\", \"score\": NaN}\n{\"id\": \"half writ";
    assert_eq!(names("jsonl", &text), ["12", "OPS-7", "SEC-3", "No id at all", ""]);
    assert_eq!(names("json", &text), names("jsonl", &text));
    let found = pieces("jsonl", &text);
    assert_eq!(found[2].unit.defines, ["CVE-2026-1001"]);
    assert!(found[2].text.contains("日本語 in names"));
    assert_eq!((found[5].unit.role, found[5].unit.start_line), (Role::Block, 6));
}

#[test]
fn records_that_python_wrote_keep_their_names() {
    let rows = [
        r#"{"id": "NaN-1", "title": "Lost in a sum", "mean": NaN}"#,
        r#"{"id": "R-2", "title": "Out of all bounds", "range": [-Infinity, Infinity]}"#,
    ];
    assert_eq!(names("jsonl", &rows.join("\n")), ["NaN-1", "R-2"]);
    let list = format!("[{}]", rows.join(",\n"));
    assert_eq!(names("json", &list), ["NaN-1", "R-2"]);
    assert!(pieces("json", &list)[0].text.contains(": NaN}"));
}

#[test]
fn configuration_is_divided_by_key() {
    let package = serde_json::json!({
        "name": "shop",
        "private": true,
        "scripts": {"build": "tsc", "lint": "eslint .", "test": "vitest"},
    });
    let units = pieces("json", &serde_json::to_string_pretty(&package).unwrap());
    assert_eq!(outline(&units), ["1-3", "4-8 scripts"]);

    let job = |name| format!("  # Why.\n  {name}:\n    steps:\n{}", "    - run: make\n".repeat(70));
    let workflow = format!("name: CI\non: push\njobs:\n{}{}", job("lint"), job("test"));
    let units = pieces("yaml", &workflow);
    assert_eq!(outline(&units), ["1-2", "3-3 jobs", "4-76 jobs > lint", "77-149 jobs > test"]);
    assert_eq!(units[3].unit.heading_line, 78);
}

#[test]
fn yaml_gives_a_record_for_each_document_or_listed_rule() {
    let found = records("yaml", &sample("rules.yaml"));
    assert_eq!(outline(&found), ["1-7 win-001", "8-10 net-002", "11-16 detector-settings"]);
    assert!(found[1].text.contains("Accès"));

    let rules = "rules:\n  # Erste Prüfung.\n  - id: no-eval\n    message: Avoid it\n  -\n    id: no-exec\n";
    assert_eq!(outline(&records("yaml", rules)), ["2-4 rules > no-eval", "5-6 rules > no-exec"]);
    assert_eq!(names("yaml", "[{id: é-1}, {id: é-2}]"), ["é-1", "é-2"]);
    assert_eq!(names("yaml", "kind: Service\nmetadata:\n  name: web\n"), ["web"]);
}

#[test]
fn yaml_aliases_are_not_expanded() {
    let level = |n: usize| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let bomb = "a0: &a0 [lol]\n".to_owned() + &(1..40).map(level).collect::<String>();
    assert_eq!(outline(&pieces("yaml", &bomb)), ["1-40"]);
}

#[test]
fn yaml_that_the_parser_would_hold_whole_is_left_as_text() {
    let list = |items| format!("[{}]", format!("{},", "a".repeat(999)).repeat(items));
    assert_eq!(records("yaml", &list(100)).len(), 100);
    assert!(try_pieces("yaml", &list(2200)).is_none());
}

#[test]
fn a_row_reads_by_itself() {
    let found = records("csv", &sample("tickets.csv"));
    assert_eq!(outline(&found), ["2-2 PAY-101", "3-4 PAY-102", "5-5 PAY-103"]);
    assert_eq!(
        found[1].text,
        "Ticket ID: PAY-102 | Title: Refund stuck | Opened: 2026-01-09 | Hours: 12.25 | \
         Description: The worker logs \"lock timeout\"\nand then gives up"
    );
    let releases = records("csv", &sample("debian-releases.csv"));
    assert_eq!(releases.len(), 22);
    assert!(releases[16].text.starts_with("version: 12 | codename: Bookworm"));
}

#[test]
fn spreadsheets_give_the_same_rows() {
    let texts = |text: &str| -> Vec<_> {
        records("csv", text).into_iter().map(|piece| (piece.unit.name, piece.text)).collect()
    };
    let expected = texts("Title,ID\n\"Slow, then down\",T-1\nNo mail,T-2\n");
    assert_eq!(expected[0], ("T-1".into(), "Title: Slow, then down | ID: T-1".into()));
    for saved in [
        "Title;ID\r\nSlow, then down;T-1\r\nNo mail;T-2",
        "Title\tID\nSlow, then down\tT-1\nNo mail\tT-2\n",
        "sep=^\r\nTitle^ID\r\nSlow, then down^T-1\r\nNo mail^T-2\r\n",
        "Open tickets, March;\n;\nTitle;ID\n\nSlow, then down;T-1\n;\nNo mail;T-2\n;\n",
        "Open tickets\nTitle;ID;;\nSlow, then down;T-1;;\nNo mail;T-2;;\n",
        "Exported;2026-01-04\nSource;Helpdesk\n\nTitle;ID\nSlow, then down;T-1\nNo mail;T-2\n",
        "\"Title\";\"ID\"\n\" Slow, then down \";\"T-1\"\n\"No mail\";\"T-2\"\n",
    ] {
        assert_eq!(texts(saved), expected, "{saved:?}");
    }
}

#[test]
fn rows_survive_a_missing_header_and_a_stray_quote() {
    assert_eq!(names("csv", "T-1,Slow start\nT-2,No mail\n"), ["T-1", "T-2"]);
    assert_eq!(names("tsv", "id\tsays\nT-1\t\"Slow start\nT-2\tNo mail\n"), ["T-1", "T-2"]);
}

#[test]
fn numbers_are_grouped_as_data() {
    for (language, text) in [
        ("csv", "a;b;c;d;species\n".to_owned() + &"5,1;3,5;1e-3;NA;setosa\n".repeat(500)),
        ("jsonl", "{\"time\": \"2026-01-04T10:00:00Z\", \"load\": [0.5, 1]}\n".repeat(500)),
        ("json", format!("[{}0]", "1.5,\n".repeat(500))),
    ] {
        let units = pieces(language, &text);
        assert!((5..20).contains(&units.len()), "{language}: {}", units.len());
        assert!(units.iter().all(|piece| piece.unit.role == Role::Data), "{language}");
    }
}

#[test]
fn stack_traces_stay_with_their_first_line() {
    let units = pieces("log", &sample("service.log"));
    assert_eq!(outline(&units), ["1-1", "2-6", "7-11", "12-12", "13-18"]);
    assert_eq!(units[3].unit.role, Role::Data, "it repeats the first but for its numbers");
}

#[test]
fn common_log_layouts_are_recognised() {
    for line in [
        "Mar  1 10:00:00 web sshd[81]: Accepted publickey",
        "192.0.2.7 - - [01/Mar/2026:10:00:00 +0000] \"GET / HTTP/1.1\" 200",
        "[    1.204511] usb 1-1: new device",
        "E0301 10:00:00.000001 1 sync.go:9] failed",
        "{\"level\":\"warn\",\"msg\":\"slow\"}",
        "WARNING:root:disk is full",
        "\u{1b}[31mERROR\u{1b}[0m disk is full",
    ] {
        let units = pieces("log", &format!("{line}\nError: boom\n    at run (a.js:1:1)\n{line}\n"));
        assert_eq!(outline(&units), ["1-3", "4-4"], "{line}");
        assert!(!units[0].text.contains("31m"));
    }
}

#[test]
fn escaped_colour_codes_leave_a_records_words_whole() {
    let line = "{\"id\": \"T-1\", \"note\": \"\\u001b[32mrefund is overdue\\u001b[0m\"}\n";
    let units = pieces("jsonl", &line.repeat(2));
    assert!(units[0].text.contains("\"refund is overdue\""), "{}", units[0].text);
}
