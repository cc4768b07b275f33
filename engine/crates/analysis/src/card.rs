//! Cards: what gets embedded of a unit or a file, in the form that suits the model.
//!
//! A unit's card holds no path, so a moved or copied file reuses its vectors.

use foldhash::{HashMap, HashSet};
use winze_document::{Document, Kind, Role, Unit};
use winze_tokens::{parts, words};

/// More words than the model will read.
const WORDS: usize = 44;
/// A card of code ranks no better for being longer than this, and takes longer to embed.
const CODE_WORDS: usize = 24;
/// The most words that a list has of a unit's comments, of its code, and of prose.
const LISTED: [usize; 3] = [40, 64, 96];
/// The most words of comment that stand before a unit's source.
const SOURCE_COMMENT_WORDS: usize = 30;
/// More of a unit's source than a model will read.
const SOURCE_BYTES: usize = 640;
/// How far into a unit its words are looked for.
const SCANNED_BYTES: usize = 4096;
/// A nameless unit shorter than this says too little to be worth a vector.
const MIN_NAMELESS_BYTES: usize = 24;

/// How a card is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// A few plain words. A small sentence model understands names and comments far better than
    /// syntax, and this is a fraction of the tokens.
    Brief,
    /// Four lines of lower-case words: those of the scope, the name, the comments and the code.
    Lists,
    /// Three lines, for a model that reads code: the qualified name, the comments and the source.
    Source,
}

impl Form {
    pub const ALL: [Self; 3] = [Self::Brief, Self::Lists, Self::Source];
}

/// Whether `unit` is worth a vector of its own.
pub fn has_card(document: &Document, unit: &Unit) -> bool {
    // Between its functions and types, C has only includes, prototypes, macros and tables. A device
    // tree has nothing but addresses and pins. Keywords find those better than a model does.
    let is_declarations = unit.role == Role::Block
        && matches!(document.language.as_str(), "c" | "cpp" | "devicetree");
    document.kind != Kind::Generated
        && unit.role != Role::Data
        && !is_declarations
        && (!unit.name.is_empty() || unit.bytes.len() >= MIN_NAMELESS_BYTES)
}

/// The card of a unit, whose own text is `text`.
pub fn unit_card(form: Form, kind: Kind, unit: &Unit, text: &str) -> String {
    match form {
        Form::Brief => brief(kind, unit, text),
        Form::Lists => lists(kind, unit, head(text)),
        Form::Source => source(kind, unit, head(text)),
    }
}

fn brief(kind: Kind, unit: &Unit, text: &str) -> String {
    let mut card = Card::default();
    card.phrase(&unit.scope, 6);
    card.phrase(&unit.name, 12);
    card.stop();
    if is_prose(kind, unit) {
        card.phrase(head(text), WORDS);
    } else {
        card.sentences(comments(head(text)), 18);
        card.distinct(head(text), CODE_WORDS);
    }
    card.text
}

fn lists(kind: Kind, unit: &Unit, text: &str) -> String {
    let [mut scope, mut name, mut said, mut code] = <[Card; 4]>::default();
    scope.phrase(&unit.scope, 12);
    name.phrase(&unit.name, 12);
    if is_prose(kind, unit) {
        said.phrase(text, LISTED[2]);
    } else {
        said.lines(comments(text), LISTED[0]);
        code_lines(text).for_each(|line| code.distinct(line, LISTED[1]));
    }
    [scope, name, said, code].map(|list| list.text).join("\n")
}

fn source(kind: Kind, unit: &Unit, text: &str) -> String {
    let (said, rest): (Vec<_>, Vec<_>) = match is_prose(kind, unit) {
        true => (Vec::new(), text.split_whitespace().collect()),
        false => {
            let said = without_notices(comments(text)).flat_map(str::split_whitespace);
            let said = said.filter(|word| has_word(word)).take(SOURCE_COMMENT_WORDS);
            (said.collect(), code_lines(text).flat_map(str::split_whitespace).collect())
        }
    };
    let title = unit.scope.split_whitespace().chain(unit.name.split_whitespace());
    let mut card = [title.collect(), said, rest].map(|line| line.join(" ")).join("\n");
    card.truncate(card.floor_char_boundary(SOURCE_BYTES));
    card
}

fn has_word(text: &str) -> bool {
    text.contains(char::is_alphanumeric)
}

/// The lines that have a word and no comment of their own.
fn code_lines(text: &str) -> impl Iterator<Item = &str> {
    let lines = text.lines().zip(comments(text));
    lines.filter(|(line, comment)| !has_word(comment) && has_word(line)).map(|(line, _)| line)
}

/// The card of a whole file: its path, what it says about itself and its main definition, and what
/// else it mostly defines.
pub fn file_card(form: Form, path: &str, document: &Document) -> String {
    let brief = brief_of_file(path, document);
    if form != Form::Lists {
        return brief;
    }
    // The path stands for the name, and the last of several sentences for the code.
    let (name, rest) = match document.kind {
        Kind::Commit => ("", &*brief),
        _ => brief.split_once('.').unwrap_or_default(),
    };
    let (said, code) = rest.rsplit_once('.').unwrap_or(("", rest));
    ["", name, said, code].map(|list| list.trim().replace('.', "")).join("\n")
}

fn brief_of_file(path: &str, document: &Document) -> String {
    let text = document.readable();
    let mut card = Card::default();
    if document.kind != Kind::Commit {
        let stem = path.rsplit_once('.').filter(|(_, end)| !end.contains('/'));
        let stem = stem.map_or(path, |(stem, _)| stem);
        let start = stem.rmatch_indices('/').nth(2).map_or(0, |(at, _)| at);
        card.phrase(&stem[start..], 10);
        card.stop();
    }
    if matches!(document.kind, Kind::Document | Kind::Commit) {
        // A commit's diff comes after its units, and later than they do.
        let end = document.units.last().filter(|_| document.kind == Kind::Commit);
        let text = end.and_then(|last| text.get(..last.bytes.end as usize)).unwrap_or(text);
        card.sentences(head(text).lines(), WORDS);
        return card.text;
    }
    let named = || document.units.iter().filter(|unit| !unit.name.is_empty());
    let preamble = named().next().and_then(|unit| text.get(..unit.bytes.start as usize));
    card.sentences(comments(head(preamble.unwrap_or(text))), card.words + 16);
    if let Some(main) = named().max_by_key(|unit| (unit.role == Role::Type, unit.bytes.len())) {
        let main = text.get(main.bytes.start as usize..main.bytes.end as usize);
        card.sentences(comments(head(main.unwrap_or_default())), card.words + 12);
    }
    commonest_name_parts(&document.units).iter().for_each(|part| card.distinct(part, WORDS));
    without_notices(head(text).lines()).for_each(|line| card.distinct(line, CODE_WORDS));
    card.text
}

pub(crate) fn head(text: &str) -> &str {
    &text[..text.floor_char_boundary(SCANNED_BYTES)]
}

fn is_prose(kind: Kind, unit: &Unit) -> bool {
    matches!(kind, Kind::Document | Kind::Commit)
        || matches!(unit.role, Role::Section | Role::Record)
}

fn commonest_name_parts(units: &[Unit]) -> Vec<String> {
    let mut counts: HashMap<String, (usize, usize)> = HashMap::default();
    for unit in units.iter().filter(|unit| unit.role != Role::Continuation) {
        let weight = if unit.role == Role::Type { 6 } else { 3 };
        let names = unit.defines.iter().map(|name| (name, 1));
        for (name, weight) in std::iter::once((&unit.name, weight)).chain(names) {
            for part in words(name).flat_map(parts) {
                let first_seen = counts.len();
                counts.entry(part.to_lowercase()).or_insert((0, first_seen)).0 += weight;
            }
        }
    }
    let mut ranked: Vec<_> = counts.into_iter().collect();
    ranked.sort_unstable_by_key(|&(_, (count, first_seen))| (std::cmp::Reverse(count), first_seen));
    ranked.into_iter().take(2 * WORDS).map(|(part, _)| part).collect()
}

/// What each line has of a comment or doc string, by the markers that languages have in common.
pub(crate) fn comments<'a>(text: &'a str) -> impl Iterator<Item = &'a str> {
    const BLOCKS: [(&str, &str); 6] = [
        ("/*", "*/"),
        ("\"\"\"", "\"\"\""),
        ("'''", "'''"),
        ("{-", "-}"),
        ("(* ", "*)"),
        ("--[[", "]]"),
    ];
    const LINES: [&str; 7] = ["//", "# ", "## ", "-- ", "---", ";;", "% "];
    let mut closer: Option<&str> = None;
    let comment = move |line: &'a str| {
        let mut line = line.trim_start();
        if closer.is_none() {
            // Elixir's `@doc """`, and Python's `r"""`.
            let bare = line.trim_start_matches("@moduledoc ").trim_start_matches("@doc ");
            let bare = bare.strip_prefix('r').unwrap_or(bare);
            let block =
                BLOCKS.iter().find_map(|(open, close)| Some((bare.strip_prefix(open)?, *close)));
            let Some((rest, close)) = block else {
                return LINES.iter().find_map(|marker| line.strip_prefix(marker));
            };
            (line, closer) = (rest, Some(close));
        }
        if let Some((inside, _)) = line.split_once(closer?) {
            (line, closer) = (inside, None);
        }
        Some(line)
    };
    text.lines().map(comment).map(Option::unwrap_or_default)
}

/// `lines`, less each licence notice or credit from its first line to the end of its paragraph.
fn without_notices<'a>(lines: impl Iterator<Item = &'a str>) -> impl Iterator<Item = &'a str> {
    let mut is_own = own_words();
    lines.filter(move |line| is_own(line))
}

/// A test for each line of a text in turn: whether it has words, and is no part of a notice.
pub(crate) fn own_words() -> impl FnMut(&str) -> bool {
    /// These open a notice.
    const SURE: &[&str] = &[
        "copyright",
        "spdx-",
        "©",
        "rights reserved",
        "licensed under",
        "licensed to",
        "free software",
        "permission is hereby",
        "redistribution and use",
        "mit license",
        "public license",
        "author:",
        "authors:",
        "@author",
    ];
    /// These are ordinary words, but after one of the above they open its further paragraphs.
    const FURTHER: &[&str] = &[
        "licens",
        "licenc",
        "warrant",
        "redistribut",
        "applicable law",
        "you may opt",
        "the software",
        "this software",
        "this program",
        " liab",
        "be used to endorse",
    ];
    let (mut in_notice, mut after_notice) = (false, false);
    move |line| {
        if !has_word(line) {
            in_notice = false;
            return false;
        }
        let line = line.to_lowercase();
        let has = |marks: &[&str]| marks.iter().any(|mark| line.contains(mark));
        in_notice = in_notice || has(SURE) || after_notice && has(FURTHER);
        after_notice |= in_notice;
        !in_notice
    }
}

/// Words that belong to the language rather than to the program.
fn is_keyword(word: &str) -> bool {
    matches!(
        word,
        "and"
            | "as"
            | "bool"
            | "break"
            | "case"
            | "char"
            | "class"
            | "cls"
            | "const"
            | "continue"
            | "def"
            | "define"
            | "do"
            | "elif"
            | "else"
            | "end"
            | "endif"
            | "err"
            | "export"
            | "false"
            | "fi"
            | "final"
            | "fn"
            | "for"
            | "from"
            | "func"
            | "function"
            | "goto"
            | "if"
            | "ifdef"
            | "ifndef"
            | "impl"
            | "import"
            | "in"
            | "include"
            | "inline"
            | "int"
            | "is"
            | "let"
            | "local"
            | "long"
            | "mut"
            | "new"
            | "nil"
            | "none"
            | "not"
            | "null"
            | "of"
            | "or"
            | "param"
            | "private"
            | "protected"
            | "pub"
            | "public"
            | "ret"
            | "return"
            | "self"
            | "sizeof"
            | "static"
            | "str"
            | "struct"
            | "the"
            | "then"
            | "this"
            | "true"
            | "typename"
            | "undefined"
            | "unsigned"
            | "use"
            | "var"
            | "void"
            | "while"
    )
}

#[derive(Default)]
struct Card {
    text: String,
    words: usize,
    seen: HashSet<String>,
}

impl Card {
    /// Adds the words of `text` in order, until the card has `limit`.
    fn phrase(&mut self, text: &str, limit: usize) {
        let room = limit.saturating_sub(self.words);
        Self::plain_words(text).take(room).for_each(|word| self.push(word));
    }

    /// Adds the words of `lines` that are no legal notice, and ends the sentence.
    fn sentences<'a>(&mut self, lines: impl Iterator<Item = &'a str>, limit: usize) {
        self.lines(lines, limit);
        self.stop();
    }

    fn lines<'a>(&mut self, lines: impl Iterator<Item = &'a str>, limit: usize) {
        for line in without_notices(lines) {
            self.phrase(line, limit);
            if self.words >= limit {
                break;
            }
        }
    }

    /// Adds those words of `text` that say something new, until the card has `limit`.
    fn distinct(&mut self, text: &str, limit: usize) {
        for word in Self::plain_words(text) {
            if self.words >= limit {
                break;
            }
            if word.len() > 1 && !is_keyword(&word) && !self.seen.contains(&word) {
                self.push(word);
            }
        }
    }

    fn plain_words(text: &str) -> impl Iterator<Item = String> {
        let is_word = |part: &&str| {
            !part.starts_with(|c: char| c.is_ascii_digit())
                && (part.len() <= 24 || !part.is_ascii())
        };
        words(text).flat_map(parts).filter(is_word).map(str::to_lowercase)
    }

    fn push(&mut self, word: String) {
        if !self.text.is_empty() {
            self.text.push(' ');
        }
        self.text.push_str(&word);
        self.words += 1;
        self.seen.insert(word);
    }

    fn stop(&mut self) {
        if !self.text.is_empty() && !self.text.ends_with('.') {
            self.text.push('.');
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analyze;

    #[test]
    fn cards_are_names_and_comments_in_plain_words_without_the_licence() {
        let text = "/*\n * Spreads load over workers.\n * Copyright 2020 Acme. You can find the\n * full terms nearby.\n */\n\n\
                    /* Picks the most reliable license. */\nstatic int pickWorker(struct pool *the_pool) {\n    return the_pool->idle_count;\n}\n";
        let document = analyze("a/b/net/balance.c", text.as_bytes(), None).unwrap();
        let unit = document.units.last().unwrap();
        let own = &text[unit.bytes.start as usize..];
        assert_eq!(
            Form::ALL.map(|form| unit_card(form, document.kind, unit, own)),
            [
                "pick worker. picks the most reliable license. pool idle count",
                "\npick worker\npicks the most reliable license\npick worker pool idle count",
                "pickWorker\nPicks the most reliable license.\n\
                 static int pickWorker(struct pool *the_pool) { return the_pool->idle_count;",
            ]
        );
        let lists = file_card(Form::Lists, "a/b/net/balance.c", &document);
        assert!(lists.starts_with("\nb net balance\nspreads load over workers picks"), "{lists}");
        let card = file_card(Form::Brief, "a/b/net/balance.c", &document);
        assert!(
            card.starts_with(
                "b net balance. spreads load over workers. picks the most reliable license. pick worker"
            ),
            "{card}"
        );
        assert!(!card.contains("acme") && !card.contains("terms"));
    }
}
