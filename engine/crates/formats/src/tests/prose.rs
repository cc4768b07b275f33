use winze_document::Role;

use super::{outline, pieces, sample};
use crate::markdown::scan_in_windows;

#[test]
fn markdown_sections_have_their_trail() {
    assert_eq!(
        outline(&pieces("markdown", &sample("runbook.md"))),
        [
            "1-6 Payments runbook",
            "8-8 Payments runbook > Failover",
            "10-20 Payments runbook > Failover > Promote the replica",
            "22-27 Payments runbook > Rolling back",
            "29-31 Payments runbook > GET /refunds/{id} times out",
        ]
    );
}

#[test]
fn markdown_read_in_windows_is_read_as_it_is_whole() {
    let text = format!("{}\n", sample("runbook.md")).repeat(20);
    let blocks = |window| {
        let mut blocks = Vec::new();
        scan_in_windows(&text, window, |at, block| blocks.push((at, block)));
        blocks
    };
    let whole = blocks(text.len());
    for window in 700..1200 {
        assert_eq!(blocks(window), whole, "window of {window}");
    }
}

#[test]
fn a_real_markdown_page_is_divided() {
    let units = pieces("markdown", &sample("gin-contributing.md"));
    assert_eq!(outline(&units), ["1-13 Contributing"]);
}

#[test]
fn long_sections_are_split_between_paragraphs_only() {
    let numbered = |each: &dyn Fn(usize) -> String| (1..=30).map(each).collect::<String>();
    let rows = numbered(&|n| format!("| row | {n} |\n"));
    let gaps = numbered(&|n| format!("line {n}\n\n"));
    let indented = numbered(&|n| format!("   line {n}\n\n"));
    let blocks = [
        ("markdown", "# Title", numbered(&|n| format!("{n}. Step\n\n"))),
        ("markdown", "# Title", numbered(&|n| format!("{n}. Step\n\n```\nrun\n```\n"))),
        ("markdown", "# Title", format!("| a | b |\n|---|---|\n{rows}")),
        ("markdown", "# Title", format!("```\n{gaps}```\n")),
        ("restructuredtext", "Title\n=====", numbered(&|n| format!("#. Step {n}\n\n"))),
        ("restructuredtext", "Title\n=====", format!("Run this::\n\n{indented}")),
        (
            "restructuredtext",
            "Title\n=====",
            format!("==== ==\n{}==== ==\n", gaps.trim().to_owned() + "\n"),
        ),
        ("asciidoc", "= Title", numbered(&|n| format!(". Step {n}\n\n"))),
        ("asciidoc", "= Title", format!("|===\n{gaps}|===\n")),
        ("asciidoc", "= Title", format!("[source]\n----\n{gaps}----\n")),
    ];
    for (language, title, block) in blocks {
        for before in (20..70).step_by(7) {
            let prose = |count| "A sentence\nof two lines.\n\n".repeat(count);
            let units =
                pieces(language, &format!("{title}\n\n{}{block}\n{}", prose(before), prose(60)));
            assert!(units.len() > 1 && units.iter().all(|piece| piece.unit.name == "Title"));
            assert!(units[1..].iter().all(|piece| piece.unit.role == Role::Continuation));
            assert!(units.iter().all(|piece| !piece.text.ends_with("A sentence")));
            assert!(units.iter().any(|piece| piece.text.contains(block.trim())), "{block}");
        }
    }
}

#[test]
fn a_list_too_long_for_a_unit_is_split_between_items() {
    let units = pieces("markdown", &"- An item\n  that wraps\n".repeat(300));
    assert!(units.len() > 3);
    assert!(units.iter().all(|piece| piece.text.starts_with('-') && piece.text.ends_with("wraps")));
}

#[test]
fn underlined_text_is_divided_like_restructured_text() {
    let text = sample("django-shortcuts.txt");
    let found = outline(&pieces("text", &text));
    assert_eq!(found, outline(&pieces("restructuredtext", &text)));
    assert_eq!(found.len(), 14);
    assert_eq!(found[0], "1-13 Django shortcut functions");
    assert_eq!(found[10], "184-233 Django shortcut functions > get_object_or_404() > Example");
}

#[test]
fn a_label_belongs_to_the_heading_below_it() {
    let units = pieces("restructuredtext", "One\n===\n\nText.\n\n.. _two:\n\nTwo\n===\n");
    assert_eq!(outline(&units), ["1-4 One", "6-9 Two"]);
    assert_eq!(units[1].unit.heading_line, 8);
}

#[test]
fn asciidoc_ignores_headings_inside_blocks() {
    let found = outline(&pieces("asciidoc", &sample("asciidoctor-syntax.adoc")));
    assert_eq!(found.len(), 19);
    assert_eq!(found[7], "119-131 AsciiDoc Syntax > Lists > Ordered");
    let text = "NAME\n----\ngc\n\n----\n\n== No\n----\n\n[[yes]]\n== Yes\n";
    assert_eq!(outline(&pieces("asciidoc", text)), ["1-8 NAME", "10-11 Yes"]);
}

#[test]
fn html_keeps_its_words_on_their_source_lines() {
    let source = sample("libffi-introduction.html");
    let units = pieces("html", &source);
    let section = &units[1];
    assert_eq!(section.unit.name, "1 What is libffi?");
    assert!(section.text.contains("Compilers for high level languages"));
    let source: Vec<_> = source.lines().skip(section.unit.start_line as usize - 1).collect();
    for (line, source) in section.text.lines().zip(source) {
        let mut words = line.split(|c: char| !c.is_ascii_alphabetic());
        assert!(words.all(|word| source.contains(word)), "{line:?} is not from {source:?}");
    }
    assert!(units.iter().all(|piece| !piece.text.contains('<') && !piece.text.contains("margin")));
}

#[test]
fn a_page_on_one_line_has_several_units() {
    let page = "<style>p{color:red}</style><h1>Caf&eacute; <i>wiki</i><a>¶</a></h1>\
        <p>Re<b>start</b>&#10;it</p><script>let a = '<h2>no</h2>'</script><!-- hidden -->\
        <svg><title>icon</title></svg><h2>Q&amp;A</h2><table><tr><td>one<td>two</table>";
    let units = pieces("html", page);
    assert_eq!(outline(&units), ["1-1 Café wiki", "1-1 Café wiki > Q&A"]);
    assert_eq!([&units[0].text, &units[1].text], ["Café wiki¶ Restart it", "Q&A one two"]);
}

#[test]
fn notebooks_show_sources_without_outputs() {
    let units = pieces("notebook", &sample("nbdime-outputs.ipynb"));
    let cells: Vec<_> = units[1..].iter().map(|p| (p.unit.start_line, p.text.as_str())).collect();
    assert_eq!(cells, [(18, "x = 3"), (40, "x"), (51, "x"), (62, "x = 5"), (73, "x"), (95, "x")]);

    let one_line = serde_json::json!({"cells": [
        {"cell_type": "markdown", "source": "# Churn\nby month"},
        {"cell_type": "code", "outputs": [{"text": "noise"}], "source": ["def load():\n", "\t\"x\""]},
    ]});
    let units = pieces("notebook", &one_line.to_string());
    assert_eq!(outline(&units), ["1-1 Churn", "1-1 Churn > cell 2"]);
    assert_eq!([&units[0].text, &units[1].text], ["# Churn by month", "def load(): \t\"x\""]);
    assert_eq!(units[1].unit.defines, ["load"]);
}
