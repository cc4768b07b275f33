//! Reads a bug report: what its author wrote, as against its template and its list of versions, and
//! the places in the code that it points at.

use std::sync::LazyLock;

use regex::{Regex, bytes};
use winze_tokens as tokens;

/// How many words make a title, where the first line is none or is too long.
pub(super) const MAX_TITLE_WORDS: usize = 40;
/// How many words of prose are embedded.
const GIST_WORDS: usize = 56;
const MAX_FRAMES: usize = 64;

/// A line that any report might have: a heading, a box to tick, a prompt, a greeting or a version.
static NOISE: LazyLock<bytes::Regex> = LazyLock::new(|| {
    let kinds = [
        r"\#{2,}\ .*",
        r"\*\*[^*]+\*\*:?",
        r"([-*]\ )?\[[\ x]\]\ .*",
        r"_no\ response_ | ```\w* | </?(details|summary)>.*",
        r"(hi|hello|hey|thanks|thank\ you)\b.{0,16}",
        r"([-*]\ )?(please\ (describe|show|include|provide|paste)|tell\ us|steps\ to\ reproduce)\b[^:]*:?",
        r"([-*]\ )?(and\ )?(what|which|did|can|are)\b[^?]{0,80}\b(you|your|expected|actual|actually|this\ (issue|pull\ request))\b[^?]{0,40}\?.{0,60}",
        r"[-*\ ]*[\w./*\ -]{0,30}\b(versions?|environment|os|platform|system)[*\ ]*:.{0,60}",
        r"[-*\ ]*[\w./@*-]+(\ \w+)?[\ :=@*]+v?\d+\.\d+[\w.+-]*(\ +\S+)?",
        r"v?\d+\.\d+[\w.+-]*",
    ];
    bytes::Regex::new(&format!("(?ix-u)^(?:{})$", kinds.join("|"))).expect("it is valid")
});

/// A file's name and a line in it, as tracebacks, compilers and links give them.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)([\w-]+\.[a-zA-Z]{1,5})(?:", line | in line |:|#L|\()(\d{1,6})"#)
        .expect("it is valid")
});

/// A place that a report points at.
pub(super) struct Frame<'q> {
    pub file_name: &'q str,
    pub line: u32,
    /// The report's own line, which may name the function too.
    pub text: &'q str,
    /// How many frames lie between it and where the fault was raised.
    pub depth: usize,
}

pub(super) struct Report<'q> {
    pub title: &'q str,
    /// What else the author wrote, line by line.
    pub lines: Vec<&'q str>,
}

impl<'q> Report<'q> {
    /// `text` is trimmed.
    pub fn read(text: &'q str) -> Self {
        let outside_comments = text.split("<!--").enumerate().map(|(at, part)| match at {
            0 => part,
            _ => part.split_once("-->").map_or(part, |(_, after)| after),
        });
        let lines = outside_comments.flat_map(str::lines).map(str::trim);
        let mut lines: Vec<_> = lines.filter(|line| !line.is_empty()).collect();
        let is_own = |line: &&str| !NOISE.is_match(line.as_bytes());
        if lines.len() > 1 && lines.iter().any(is_own) {
            lines.retain(is_own);
        }
        // Under a template, the first line may be any scrap of an answer.
        let is_headed = lines.first().is_some_and(|first| text.starts_with(first));
        let at = lines.iter().position(|line| is_headed || is_prose(line)).unwrap_or(0);
        let Some(line) = lines.get_mut(at) else { return Self { title: text, lines } };
        let end = tokens::word_ranges(line).nth(MAX_TITLE_WORDS).map_or(line.len(), |it| it.start);
        let (title, rest) = line.split_at(end);
        *line = rest;
        Self { title, lines }
    }

    /// The title and the opening prose, which is what a model can make most of. Other lines fill
    /// what room is left.
    pub fn gist(&self) -> String {
        let (prose, others): (Vec<_>, Vec<_>) = self.lines.iter().partition(|line| is_prose(line));
        let words =
            [self.title].into_iter().chain(prose).chain(others).flat_map(str::split_whitespace);
        words.filter(|word| !word.contains("://")).take(GIST_WORDS).collect::<Vec<_>>().join(" ")
    }
}

pub(super) fn frames(text: &str) -> Vec<Frame<'_>> {
    let mut frames = Vec::new();
    let mut before = 0;
    for line in text.lines() {
        let start = line.as_ptr().addr() - text.as_ptr().addr();
        if let Some((_, [file_name, number])) = PLACE.captures(line).map(|it| it.extract()) {
            // Go and Rust name the function on the line above.
            let is_bare = line.split_whitespace().all(|it| it.contains(['/', '+']) || it == "at");
            let text = &text[if is_bare { before } else { start }..start + line.len()];
            frames.push(Frame { file_name, line: number.parse().unwrap_or(0), text, depth: 0 });
        }
        before = start;
    }
    // Python alone lists the innermost call last.
    if frames.iter().any(|frame| frame.file_name.ends_with(".py")) {
        frames.reverse();
    }
    frames.truncate(MAX_FRAMES);
    frames.iter_mut().enumerate().for_each(|(depth, frame)| frame.depth = depth);
    frames
}

fn is_prose(line: &str) -> bool {
    let is_plain = |word: &&str| {
        word.trim_end_matches([',', '.', '?', '!', ':'])
            .chars()
            .all(|c| c.is_alphabetic() || c == '\'')
    };
    let plain = line.split_whitespace().filter(is_plain).count();
    plain >= 4 && plain * 3 >= line.split_whitespace().count() * 2 && !line.ends_with([';', '{'])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_template_and_versions_are_left_out_and_the_first_prose_is_the_title() {
        let text = "<!-- Thanks for\nreporting! -->\n### Environment\n**Tell us about it**\n\
            - Shop version: 2.1\nnumpy==1.24.0\nWhat parser are you using? default\n- [x] I searched\n\
            \"strict\": true\nPlease describe the problem:\nRefunds of old orders are paid twice.\n\
            ```js\nrefund(order);\n```\nIt began when we moved to https://pay.example in May.\nThanks!";
        let report = Report::read(text);
        assert_eq!(report.title, "Refunds of old orders are paid twice.");
        assert_eq!(report.lines[..3], ["\"strict\": true", "", "refund(order);"]);
        assert_eq!(
            report.gist(),
            "Refunds of old orders are paid twice. It began when we moved to in May. \"strict\": true refund(order);"
        );
        assert_eq!(
            Report::read("Crash in 2.1 on start\nIt dies at once here").title,
            "Crash in 2.1 on start"
        );
        for only_noise in ["### A\n### B", "<!-- a\nb -->"] {
            assert!(!Report::read(only_noise).title.is_empty());
        }
    }

    #[test]
    fn frames_count_from_where_the_fault_was_raised() {
        for (text, expected) in [
            (
                "File \"/a/outer.py\", line 9, in run\nFile \"in.py\", line 3, in step",
                ("in.py", 3, "step"),
            ),
            (
                "at a.Cart.total(Cart.java:12)\nat a.Main.main(Main.java:4)",
                ("Cart.java", 12, "total"),
            ),
            ("shop.(*Cart).Total(0x1)\n\t/src/shop/cart.go:31 +0x1d", ("cart.go", 31, "Total")),
            ("see https://host.example/blob/main/cart.rs#L7", ("cart.rs", 7, "see")),
        ] {
            let Frame { file_name, line, text, depth } = frames(text).remove(0);
            assert_eq!((file_name, line, depth), (expected.0, expected.1, 0));
            assert!(text.contains(expected.2), "{text}");
        }
    }
}
