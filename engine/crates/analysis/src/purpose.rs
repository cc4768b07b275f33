//! What a file says that it is for.

use winze_document::Kind;

use crate::card::{comments, head, without_notices};

const LONGEST: usize = 140;
/// Anything shorter is a title or a directive.
const LEAST_WORDS: usize = 3;

/// The first sentence of a document's prose, or of the comments in `opening`, licences aside.
pub fn purpose(kind: Kind, opening: &str) -> Option<String> {
    let lines: Vec<_> = match kind {
        Kind::Document => prose(head(opening)),
        _ => comments(head(opening))
            .map(|line| line.trim_matches(['/', '*', '!', ' ', '\t']))
            .collect(),
    };
    let lines: Vec<_> = without_notices(lines.into_iter()).map(str::trim).collect();
    let is_break = |line: &&str| !line.contains(char::is_alphabetic) || line.starts_with('@');
    lines.split(is_break).map(|lines| sentence(&lines.join(" "))).find(|sentence| {
        let is_word = |word: &&str| word.chars().all(char::is_alphabetic);
        sentence.split(' ').filter(is_word).count() >= LEAST_WORDS
            || sentence.chars().filter(|c| c.is_alphabetic() && c.len_utf8() > 2).count() > 5
    })
}

/// The lines of a document, with its titles, badges, markup and code left blank.
fn prose(text: &str) -> Vec<&str> {
    let (mut lines, mut is_code): (Vec<_>, _) = (text.lines().collect(), false);
    for at in 0..lines.len() {
        let is_rule = |line: &&str| line.len() > 2 && line.chars().all(|c| "=-~".contains(c));
        let line = lines[at];
        is_code ^= line.starts_with("```");
        let marks = ["#", "<", "[!", "![", "..", ":", "|", "```", "  ", "\t", "- ", "* "];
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
            "The best oven ever\r\n=====\r\n\r\nBakes the **bread** for you.\r\n",
        ] {
            assert_eq!(purpose(Kind::Document, readme), wanted);
        }
        for code in [
            "// Copyright 2020 Some Body and others.\n\n//! Bakes the bread for you.\nuse a;",
            "/*\n * SPDX-License-Identifier: MIT\n *\n * Bakes the bread for you.\n */",
            "#!/bin/python\n\"\"\"Bakes the bread for you.\"\"\"\n",
        ] {
            assert_eq!(purpose(Kind::Code, code), wanted);
        }
        assert_eq!(purpose(Kind::Code, "//go:build linux\nfunc a() {}"), None);
    }
}
