//! What a file says that it is for.

use winze_document::Kind;

use crate::card::{comments, head, own_words};

const LONGEST: usize = 140;
/// Anything shorter is a title or a directive. A full stop counts as one.
const LEAST_WORDS: usize = 3;
/// Code that may stand above the comment on a whole file.
const PREAMBLE: [&str; 5] = ["#!", "<?", "#ifndef", "#define", "#pragma"];
/// Tags that introduce the very sentence that is wanted.
const LEADS: [&str; 4] = ["@brief ", "\\brief ", "@fileoverview ", "@description "];
/// Lines of a comment that are for tools, or are headings.
const NOT_PROSE: [&str; 8] = ["@", "#", "-*-", "go:", "+build", "eslint", "pylint:", "<reference"];

/// The first sentence of a document's prose, or of the comments that open code, licences aside.
pub fn purpose(kind: Kind, opening: &str) -> Option<String> {
    let text = head(opening);
    let lines = if kind == Kind::Document { prose(text) } else { leading_comments(text) };
    let mut is_own = own_words();
    let lines = lines.into_iter().map(|line| if is_own(line) { line.trim() } else { "" });
    let lines: Vec<_> = lines.collect();
    let is_drawing = |line: &&str| {
        let letters = line.chars().filter(|c| c.is_alphanumeric()).count();
        2 * letters <= line.chars().filter(|c| !c.is_whitespace()).count()
    };
    lines.split(is_drawing).map(|lines| sentence(&lines.join(" "))).find(|sentence| {
        let words = sentence.split(' ').filter(|word| word.starts_with(char::is_alphabetic));
        words.count() + usize::from(sentence.ends_with('.')) >= LEAST_WORDS
            || sentence.chars().filter(|c| c.is_alphabetic() && c.len_utf8() > 2).count() > 5
    })
}

/// The comments above the first line of code. Any further down are about something in the file.
fn leading_comments(text: &str) -> Vec<&str> {
    // Rust marks them, and lets attributes come first.
    let from = text.match_indices("//!").find(|&(at, _)| at == 0 || text[..at].ends_with('\n'));
    let text = &text[from.map_or(0, |(at, _)| at)..];
    let is_code = |line: &str| {
        line.contains(char::is_alphabetic) && !PREAMBLE.iter().any(|it| line.starts_with(it))
    };
    let leading = text
        .lines()
        .zip(comments(text))
        .take_while(|(line, said)| !said.is_empty() || !is_code(line));
    let plain = leading.map(|(_, said)| {
        let said = said.trim_matches(['/', '*', '!', ' ', '\t']);
        let said = said.trim_start_matches("<summary>").trim_end_matches("</summary>");
        let said = LEADS.iter().find_map(|lead| said.strip_prefix(lead)).unwrap_or(said);
        if NOT_PROSE.iter().any(|mark| said.starts_with(mark)) { "" } else { said }
    });
    plain.collect()
}

/// The lines of a document, with its titles, badges, markup and code left blank.
fn prose(text: &str) -> Vec<&str> {
    let (mut lines, mut is_code): (Vec<_>, _) = (text.lines().collect(), false);
    for at in 0..lines.len() {
        let is_rule = |line: &&str| line.len() > 2 && line.chars().all(|c| "=-~".contains(c));
        let line = lines[at];
        is_code ^= line.starts_with("```");
        let marks = ["#", "<", ">", "[!", "![", "..", ":", "|", "```", "  ", "\t", "- ", "* "];
        let is_link = line.starts_with('[')
            && (line.contains("]: ") || !line.contains(". ") && line.ends_with([')', ']', '|']));
        if is_code
            || is_link
            || marks.iter().any(|mark| line.starts_with(mark))
            || lines.get(at + 1).is_some_and(is_rule)
        {
            lines[at] = "";
        }
    }
    lines
}

/// The first sentence of `paragraph`, without the targets of its links.
fn sentence(paragraph: &str) -> String {
    let mut pieces = paragraph.split("](");
    let first = pieces.next().unwrap_or_default();
    let rest = pieces.map(|piece| piece.split_once(')').map_or(piece, |(_, after)| after));
    let text = [first].into_iter().chain(rest).collect::<String>().replace(['[', ']'], "");
    // Javadoc's `{@link Name}`.
    let mut pieces = text.split("{@");
    let first = pieces.next().unwrap_or_default().to_owned();
    let rest =
        pieces.map(|piece| piece.split_once(' ').map_or(piece, |it| it.1).replacen('}', "", 1));
    let text: String = [first].into_iter().chain(rest).collect();
    let text = text.replace("**", "").split_whitespace().collect::<Vec<_>>().join(" ");
    let ends = text.match_indices(". ").map(|(at, _)| at + 1);
    let end =
        { ends }.find(|&end| !text[..end].ends_with("e.g.") && !text[..end].ends_with("i.e."));
    match &text[..end.unwrap_or(text.len())] {
        whole if whole.len() <= LONGEST => whole.to_owned(),
        long => {
            let kept = &long[..long.floor_char_boundary(LONGEST)];
            format!("{}…", kept.rsplit_once(' ').map_or(kept, |(words, _)| words))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_found_behind_titles_badges_and_licences() {
        let wanted = Some("Bakes the bread for you.".to_owned());
        for readme in [
            "# The best oven ever\n\n[![a b c](x)](y)\n\nBakes the [bread](http://a.b) for\nyou. More.",
            "The best oven ever\r\n=====\r\n\r\n> We are hiring now.\r\n\r\nBakes the **bread** for you.\r\n",
        ] {
            assert_eq!(purpose(Kind::Document, readme), wanted);
        }
        for code in [
            "// Copyright 2020 Some Body and others.\n\n//! Bakes the bread for you.\nuse a;",
            "/*\n * SPDX-License-Identifier: MIT\n *\n * Bakes the {@code bread} for you.\n */",
            "#!/bin/python\n\"\"\"Bakes the bread for you.\"\"\"\n",
            "#![allow(\n  // As it should be.\n  a,\n)]\n\n//! Bakes the bread for you.\n",
            "#ifndef A\n#define A\n/* The __| | |_ \\| |\n * @brief Bakes the bread for you.\n */",
        ] {
            assert_eq!(purpose(Kind::Code, code), wanted);
        }
        for code in
            ["//go:build linux || darwin\nfunc a() {}", "import a\n# This is how many.\nB = 3"]
        {
            assert_eq!(purpose(Kind::Code, code), None);
        }
    }
}
