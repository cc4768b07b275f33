//! Reads a query: its shape, its terms, and the names and paths that it mentions.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};
use winze_document::Kind;
use winze_tokens as tokens;
use winze_tokens::Piece;

use super::qualified::Qualified;
use super::report::{Frame, MAX_TITLE_WORDS, Report, frames};

/// A longer text, or one of several lines, is a report.
const MAX_QUESTION_WORDS: usize = MAX_TITLE_WORDS;
/// How many distinct terms and names of a report are looked up.
const MAX_LOOKUPS: usize = 400;
/// A longer query is not looked for verbatim.
const MAX_VERBATIM_BYTES: usize = 1000;
/// What two neighbouring words count for when they occur as one identifier.
const JOINED_WEIGHT: f32 = 0.5;

const HOW_TO: [&str; 6] =
    ["how to ", "how do i ", "how do we ", "how can i ", "how should ", "what should "];

/// What sort of query it is, which decides how the signals are weighed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub enum Shape {
    /// One name, perhaps qualified.
    Symbol,
    /// A few words of prose, or a sentence.
    Question,
    /// One line that holds identifiers or punctuation: a commit subject, an error, some code.
    Line,
    /// A title and a body, such as a bug report.
    Report,
}

/// How much something counts in the query's first line, and in all of it.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Weight {
    pub title: f32,
    /// 0 unless the query is a report.
    pub body: f32,
}

#[derive(Clone, Debug)]
pub(super) struct Term {
    pub text: String,
    pub weight: Weight,
    /// It is a word of the query as written, rather than several of them joined.
    pub is_word: bool,
}

pub(super) struct ParsedQuery<'q> {
    pub text: &'q str,
    pub shape: Shape,
    pub title: &'q str,
    /// The title, and then what else a report's author wrote.
    pub lines: Vec<&'q str>,
    /// What a model reads of it.
    pub gist: String,
    pub frames: Vec<Frame<'q>>,
    pub terms: Vec<Term>,
    /// Words that may be the name of a definition.
    pub names: Vec<Term>,
    /// The title's words, folded, and their stems: for matching within file names.
    pub words: Vec<(String, String)>,
    /// Dotted or slashed names, as their lower-case steps.
    pub mentions: Vec<Vec<String>>,
    pub qualified: Option<Qualified<'q>>,
    wanted: Vec<Kind>,
}

impl<'q> ParsedQuery<'q> {
    pub fn new(text: &'q str) -> Self {
        let text = text.trim();
        let shape = shape_of(text);
        let (title, rest, gist) = match (shape == Shape::Report).then(|| Report::read(text)) {
            Some(report) => (report.title, report.lines.clone(), report.gist()),
            None => (text, Vec::new(), text.to_owned()),
        };
        let lines = [vec![title], rest].concat();
        let keeps_all = tokens::words(text).all(is_filler);
        let (mut terms, mut names) = (Tally::default(), Tally::default());
        let mut words = Vec::new();
        let mut previous: Option<&str> = None;
        let all = lines.iter().enumerate().flat_map(|(number, &line)| {
            tokens::word_ranges(line).map(move |range| (line, range, number == 0))
        });
        for (text, range, in_title) in all {
            let word = &text[range.clone()];
            let is_dropped = is_filler(word) && !keeps_all;
            if let Some(previous) = previous.replace(word).filter(|_| in_title && word.is_ascii()) {
                let joined = tokens::parts(previous)
                    .chain(tokens::parts(word))
                    .collect::<Vec<_>>()
                    .join("_");
                tokens::terms(&joined, |term, piece| {
                    if piece == Piece::Whole && !(is_dropped && is_filler(previous)) {
                        terms.add(term, JOINED_WEIGHT, true, false);
                    }
                });
            }
            if is_dropped {
                continue;
            }
            let is_code = is_identifier(word) || is_set_as_code(text, range.start, range.end);
            tokens::pieces(word, |piece, kind| {
                let term = tokens::stem(piece);
                terms.add(&term, 1.0, in_title, kind == Piece::Part);
                if in_title && kind == Piece::Part && words.len() < 2 * MAX_QUESTION_WORDS {
                    words.push((piece.to_owned(), term.into_owned()));
                }
            });
            let is_capitalised = range.start > 0 && word.starts_with(char::is_uppercase);
            let is_in_id = text[range.end..].starts_with('-') || text[..range.start].ends_with('-');
            if !is_in_id && (is_code || is_capitalised || shape == Shape::Symbol) {
                names.add(
                    &tokens::name_term(word),
                    if is_code { 1.0 } else { 0.6 },
                    in_title,
                    is_identifier(word),
                );
            }
        }
        // A record goes by its whole id.
        for id in ids(title).chain((shape == Shape::Symbol).then_some(text)) {
            names.add(&tokens::name_term(id), 1.0, true, true);
        }
        let mut wanted: Vec<_> = tokens::words(title).filter_map(kind_asked_for).collect();
        // Someone who asks how to do a thing wants instructions as much as code.
        let is_how_to = HOW_TO.iter().any(|opening| title.to_lowercase().starts_with(opening));
        wanted.extend(is_how_to.then_some(Kind::Document));
        let (terms, names) = (terms.finish(shape), names.finish(shape));
        let qualified = Qualified::parse(text).filter(|_| shape == Shape::Symbol);
        let frames = if shape == Shape::Question { Vec::new() } else { frames(text) };
        Self {
            lines,
            gist,
            frames,
            text,
            shape,
            title,
            terms,
            names,
            words,
            mentions: mentions(text),
            qualified,
            wanted,
        }
    }

    /// Whether the query asks about files of this kind.
    pub fn wants(&self, kind: Kind) -> bool {
        self.shape != Shape::Report && self.wanted.contains(&kind)
    }

    /// The text to look for verbatim, less any quotes around it.
    pub fn verbatim(&self) -> Option<&'q str> {
        let unquoted = ['"', '\'', '`']
            .iter()
            .find_map(|&quote| self.text.strip_prefix(quote)?.strip_suffix(quote));
        Some(unquoted.unwrap_or(self.text))
            .filter(|text| (3..=MAX_VERBATIM_BYTES).contains(&text.len()))
    }

    /// Whether containing the query verbatim is no coincidence, as it may be for a question or a
    /// short phrase.
    pub fn is_literal(&self) -> bool {
        let asks = ["how ", "where ", "what ", "which ", "why "]
            .iter()
            .any(|word| self.text.starts_with(word));
        let is_long = self.text.split_whitespace().nth(3).is_some();
        self.shape != Shape::Question || is_long && !asks || !self.text.is_ascii()
    }

    /// Whether the query is after whatever goes by some name or id.
    pub fn asks_for_a_name(&self) -> bool {
        self.shape == Shape::Symbol
            || self.shape != Shape::Report && ids(self.title).next().is_some()
    }

    /// The identifiers of the title, which must occur as written if the query is to have an answer.
    pub fn identifiers(&self) -> impl Iterator<Item = &'q str> {
        let is_symbol = self.shape == Shape::Symbol;
        tokens::words(self.title).filter(move |word| is_symbol || is_identifier(word))
    }
}

/// Ids such as `CVE-2026-1234` and `BUG-7`.
pub(super) fn ids(text: &str) -> impl Iterator<Item = &str> {
    let tokens = text.split(|c: char| !c.is_ascii_alphanumeric() && c != '-');
    tokens.filter(|token| {
        let Some((prefix, rest)) = token.split_once('-') else { return false };
        let digits = rest.bytes().filter(u8::is_ascii_digit).count();
        let is_ticket = digits == rest.len() && digits > 0 && !prefix.contains(char::is_lowercase);
        prefix.starts_with(char::is_alphabetic) && (digits >= 3 || is_ticket)
    })
}

/// Counts terms, keeping the order in which they first appear.
#[derive(Default)]
struct Tally {
    terms: Vec<Term>,
    places: HashMap<String, usize>,
}

impl Tally {
    fn add(&mut self, text: &str, weight: f32, in_title: bool, is_word: bool) {
        let place = *self.places.entry(text.to_owned()).or_insert_with(|| {
            self.terms.push(Term { text: text.to_owned(), weight: Weight::default(), is_word });
            self.terms.len() - 1
        });
        let term = &mut self.terms[place];
        term.weight.title += if in_title { weight } else { 0.0 };
        term.weight.body += weight;
        term.is_word |= is_word;
    }

    fn finish(mut self, shape: Shape) -> Vec<Term> {
        self.terms.truncate(MAX_LOOKUPS);
        // Saying a thing again adds less each time.
        let damp = |count: f32| if count > 1.0 { 1.0 + 0.5 * count.ln() } else { count };
        for Term { weight, .. } in &mut self.terms {
            let body = if shape == Shape::Report { damp(weight.body) } else { 0.0 };
            *weight = Weight { title: damp(weight.title), body };
        }
        self.terms
    }
}

fn shape_of(text: &str) -> Shape {
    let is_name_char = |c: char| c.is_alphanumeric() || r"_.:#$->\".contains(c);
    let is_prose_char = |c: char| c.is_alphanumeric() || c.is_whitespace() || ",-'’/?".contains(c);
    // A sentence may quote a name or two. Code and commit subjects have few of its small words.
    let is_sentence = || {
        let (words, fillers) =
            (tokens::words(text), tokens::words(text).filter(|it| is_filler(it)));
        fillers.count() * 4 >= words.count().max(8)
            && text.chars().all(|c| is_prose_char(c) || ".;!\"_=".contains(c))
    };
    if text.contains('\n') || tokens::words(text).nth(MAX_QUESTION_WORDS).is_some() {
        Shape::Report
    } else if text.trim_end_matches("()").chars().all(is_name_char) && text.is_ascii() {
        Shape::Symbol
    } else if text.chars().all(is_prose_char) || is_sentence() {
        Shape::Question
    } else {
        Shape::Line
    }
}

/// Whether a word cannot be one of prose.
pub(super) fn is_identifier(word: &str) -> bool {
    word.contains('_') && word.len() > 2 || tokens::parts(word).nth(1).is_some()
}

/// Whether the punctuation around a word marks it as code: `a.word`, `word(`, or backticks.
pub(super) fn is_set_as_code(text: &str, start: usize, end: usize) -> bool {
    let (before, after) = (&text[..start], &text[end..]);
    let is_member = before
        .strip_suffix('.')
        .is_some_and(|before| before.ends_with(|c: char| c.is_alphanumeric() || c == ')'));
    is_member || before.ends_with("::") || before.ends_with('`') || after.starts_with('(')
}

fn mentions(text: &str) -> Vec<Vec<String>> {
    let tokens = text.split(|c: char| !c.is_alphanumeric() && !"_-./\\".contains(c));
    let steps = |token: &str| {
        token
            .split(['.', '/', '\\'])
            .filter(|step| !step.is_empty())
            .map(str::to_lowercase)
            .collect()
    };
    tokens
        .map(steps)
        .filter(|steps: &Vec<String>| (2..32).contains(&steps.len()))
        .take(MAX_LOOKUPS)
        .collect()
}

fn kind_asked_for(word: &str) -> Option<Kind> {
    match word.to_lowercase().as_str() {
        "test" | "tests" | "tested" | "testing" | "fixture" | "fixtures" | "mock" | "mocks" => {
            Some(Kind::Test)
        }
        "doc" | "docs" | "documentation" | "documented" | "readme" | "guide" | "tutorial"
        | "manual" | "changelog" | "runbook" | "playbook" | "ticket" | "advisory"
        | "postmortem" | "faq" | "wiki" => Some(Kind::Document),
        "config" | "configuration" | "configured" | "settings" | "workflow" | "dockerfile"
        | "makefile" | "dependencies" | "yaml" | "toml" | "ci" => Some(Kind::Config),
        "generated" | "vendored" | "lockfile" | "minified" => Some(Kind::Generated),
        _ => None,
    }
}

/// Words that hold a question together and say nothing of its subject.
pub(super) fn is_filler(word: &str) -> bool {
    const FILLERS: &str = "a about an and are as at be been but by can could did do does doesn don for from has \
        have how i if in into is isn it its me my of on or our s should so t than that the their \
        them then there these they this those to via was we were what when where which who why \
        will with would you your";
    static CODES: LazyLock<HashSet<u64>> = LazyLock::new(|| FILLERS.split(' ').map(code).collect());
    fn code(word: &str) -> u64 {
        word.bytes().fold(0, |code, letter| code << 8 | u64::from(letter.to_ascii_lowercase()))
    }
    word.len() < size_of::<u64>() && CODES.contains(&code(word))
}
