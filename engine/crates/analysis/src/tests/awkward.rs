use winze_document::{Kind, MAX_FILE_BYTES, Role, Skip};

use super::{document, unit_with};
use crate::analyze;

#[test]
fn a_byte_order_mark_chooses_the_encoding_and_is_dropped() {
    let text = "function Größe {\r\n  1\r\n}\r\n";
    let units = || "\u{feff}".encode_utf16().chain(text.encode_utf16());
    assert_eq!(
        document("a.ps1", units().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).text,
        text
    );
    assert_eq!(
        document("a.ps1", units().flat_map(u16::to_be_bytes).collect::<Vec<_>>()).text,
        text
    );
    assert_eq!(document("a.ps1", format!("\u{feff}{text}")).text, text);
}

#[test]
fn bytes_that_are_not_utf8_do_not_cost_the_file() {
    let document = document("a.c", b"/* caf\xe9 */\nint price(void) { return 1; }\n");
    assert_eq!((&*document.units[0].name, document.flaws.garbled), ("price", true));
    assert!(!super::document("a.c", "/* \u{fffd} café */").flaws.garbled);
}

#[test]
fn a_stray_nul_is_text_and_one_after_each_letter_is_an_unknown_encoding() {
    let crashed = format!("{}service started again\n", "\0".repeat(4096));
    let notes = format!("{}\0", "plain words\n".repeat(20));
    for (path, text) in [
        ("join.rb", "GLUE = '\0'\n"),
        ("run", "#!/bin/sh\ntr '\0' x\n"),
        ("app.log", &crashed),
        ("NOTES", &notes),
    ] {
        assert_eq!(document(path, text).text, text);
    }
    let wide: Vec<_> = "class Wide {}\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(analyze("Wide.cs", &wide, None), Err(Skip::Undecodable));
}

#[test]
fn an_lfs_pointer_is_not_its_file_but_prose_may_quote_one() {
    let pointer = format!(
        "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize 9\n",
        "ab".repeat(32)
    );
    for end in ["\n", "\r\n"] {
        let saved = pointer.replace('\n', end);
        assert_eq!(analyze("rows.csv", saved.as_bytes(), None), Err(Skip::LfsPointer));
    }
    assert_eq!(document("lfs.md", format!("# Pointers\n\n{pointer}")).kind, Kind::Document);
}

#[test]
fn binary_and_oversized_files_are_skipped() {
    let archive = [&b"notes.txt"[..], &[0; 500], &b"some words\n".repeat(600)].concat();
    let mut rng = fastrand::Rng::with_seed(1);
    let noise: Vec<_> = (0..4000).map(|_| rng.u8(..)).collect();
    for (path, bytes) in [("backup", &archive), ("a.tar", &archive), ("blob", &noise)] {
        assert_eq!(analyze(path, bytes, None), Err(Skip::Binary), "{path}");
    }
    assert_eq!(analyze("a.txt", &vec![0; MAX_FILE_BYTES as usize + 1], None), Err(Skip::TooLarge));
    assert!(document("empty.rs", "").units.is_empty());
}

#[test]
fn only_a_line_feed_ends_a_line() {
    for end in ["\n", "\r\n", "\x0c\n", "\r\r\n"] {
        let text: String =
            (1..=300).map(|n| format!("int f{n}(void) {{ return 0; }}{end}")).collect();
        let document = document("a.c", text);
        let unit = unit_with(&document, "f300");
        assert_eq!((unit.name.as_str(), unit.start_line, unit.end_line), ("f300", 300, 300));
    }
}

#[test]
fn a_huge_line_is_cut_between_words() {
    let text: String = (0..20_000).map(|n| format!("var é{n}=f(1,2);")).collect();
    let document = document("app.js", text);
    assert_eq!(document.kind, Kind::Generated);
    assert!(document.units.len() > 10);
    for unit in &document.units {
        let (before, after) = document.text.split_at(unit.bytes.end as usize);
        assert!(
            !before.ends_with(char::is_alphanumeric) || !after.starts_with(char::is_alphanumeric)
        );
    }
}

#[test]
fn a_huge_word_is_cut_between_characters() {
    for shift in 0..3 {
        let document = document(
            "a.rs",
            format!("// {}{}\nfn main() {{}}\n", "x".repeat(shift), "語".repeat(20_000)),
        );
        assert_eq!(unit_with(&document, "main").role, Role::Function);
    }
}

#[test]
fn deep_nesting_does_not_overflow_the_stack() {
    let nest = format!("{}1{}", "(\n".repeat(30_000), ")\n".repeat(30_000));
    for (path, text) in [
        ("a.c", format!("int n = {nest};\nint after(void) {{ return n; }}\n")),
        ("a.js", format!("{nest};\nfunction after() {{\n  return 1;\n}}\n")),
        ("a.py", format!("n = {nest}\ndef after():\n    n += 1\n    return n\n")),
    ] {
        assert_eq!(unit_with(&document(path, text), "after").name, "after", "{path}");
    }
}

#[test]
fn a_file_too_large_to_parse_still_has_names() {
    let function = |n| format!("def f{n}():\n    return '{}'\n\n", "x".repeat(100));
    let document = document("a.py", (0..10_000).map(function).collect::<String>());
    assert_eq!(unit_with(&document, "f9999").name, "f9999");
}

#[test]
fn a_notebook_is_read_without_its_outputs_at_its_own_lines() {
    let text = r#"{"cells": [
 {"cell_type": "code", "outputs": [{"data": {"image/png": "iVBORw0KGgo"}}],
  "source": ["def tally(rows):\n", "    return 1"]}
], "nbformat": 4}"#;
    let document = document("a.ipynb", text);
    assert!(!document.readable().contains("iVBOR"));
    assert_eq!(unit_with(&document, "tally").end_line, 3);
}

#[test]
fn a_long_section_of_a_document_is_split_too() {
    let document = document("a.md", format!("# Code\n\n```\n{}```\n", "line\n".repeat(500)));
    assert!(document.units.len() >= 3);
    assert!(document.units.iter().all(|unit| unit.name == "Code"));
}
