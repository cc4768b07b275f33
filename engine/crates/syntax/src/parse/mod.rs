//! Finding definitions with tree-sitter.

mod c;
mod dart;
mod elixir;
mod grammar;
mod lua;
mod meaning;
mod objc;
mod rules;
mod rust_macros;
mod scala;
mod script;
mod skeleton;
mod statements;
mod swift;
#[cfg(test)]
mod tests;
mod walk;

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;

use tree_sitter::{ParseOptions, Parser, Tree};
use winze_document::units::Outline;
use winze_references::{Dialect, Facts};

use crate::component;
use grammar::Grammar;
use skeleton::{MAX_PARSED_BYTES, Skeleton};

/// `None` if the language has no grammar, or the text is beyond the budget.
pub(crate) fn read(path: &str, language: &str, text: &str) -> Option<(Outline, Option<Facts>)> {
    let scripts = component::scripts(language, text);
    let (inner, code) = scripts.as_ref().map_or((language, text), |it| (it.language, &it.text));
    match Dialect::of(language).filter(|dialect| !dialect.is_c()) {
        Some(dialect) => {
            let (outline, tree) = plain_outline(Grammar::of(path, inner)?, code)?;
            Some((outline, winze_references::from_tree(dialect, &tree, code, text)))
        }
        None => Some((outline(path, inner, code)?, None)),
    }
}

fn outline(path: &str, language: &str, text: &str) -> Option<Outline> {
    if language == "objective-c" {
        let objc::Split { outline: mut own, rest, is_cpp } = objc::split(text)?;
        let rest = outline(path, if is_cpp { "cpp" } else { "c" }, &rest).unwrap_or_default();
        own.definitions.extend(rest.definitions);
        own.names.extend(rest.names);
        return Some(own);
    }
    match Grammar::of(path, language).filter(|grammar| grammar.language().is_some())? {
        grammar @ (Grammar::C | Grammar::Cpp) => {
            let skeleton = Skeleton::of(text, grammar == Grammar::Cpp);
            let (outline, _) = plain_outline(grammar, skeleton.text())?;
            Some(skeleton.restore(outline))
        }
        grammar => Some(plain_outline(grammar, text)?.0),
    }
}

fn plain_outline(grammar: Grammar, text: &str) -> Option<(Outline, Tree)> {
    let tree = tree_of(grammar, text)?;
    let outline = walk::outline(grammar, text, &tree);
    // A dialect that the grammar cannot follow at all is better served by a guess.
    (!outline.definitions.is_empty() || !tree.root_node().is_error()).then_some((outline, tree))
}

/// The one tree of `text`, whose offsets are those of `text`.
fn tree_of(grammar: Grammar, text: &str) -> Option<Tree> {
    let parse = |text: &str| parse(grammar, text);
    if grammar == Grammar::Swift {
        return parse(swift::without_conditions(text).as_deref().unwrap_or(text));
    }
    let tree = parse(text)?;
    let mended = match grammar {
        Grammar::Rust => rust_macros::unwrapped(text, &tree, parse),
        Grammar::JavaScript if tree.root_node().has_error() => {
            script::without_reserved_attributes(text)
        }
        _ => None,
    };
    mended.and_then(|text| parse(&text)).or(Some(tree))
}

/// Whether the grammar's hand-written scanner would overrun the 1 KB in which it saves its state,
/// which aborts the process. Ruby's keeps the words of open heredocs, each length in one byte;
/// Python's keeps two bytes for each level of indentation.
fn overruns_scanner(grammar: Grammar, text: &str) -> bool {
    let heredoc_bytes = |rest: &str| {
        let rest = rest.trim_start_matches(['-', '~']);
        let mut word = rest.chars().take(256);
        match word.next() {
            Some(quote @ ('"' | '\'' | '`')) => 4 + word.take_while(|&c| c != quote).count(),
            Some(first) if !first.is_whitespace() => {
                5 + word.take_while(|&c| c.is_alphanumeric() || c == '_').count()
            }
            _ => 0,
        }
    };
    match grammar {
        Grammar::Ruby => text.split_inclusive('\n').any(|line| {
            let start = line.as_ptr().addr() - text.as_ptr().addr();
            let openers = line.match_indices('<').filter(|&(at, _)| line[at..].starts_with("<<"));
            openers.map(|(at, _)| heredoc_bytes(&text[start + at + 2..])).sum::<usize>() > 250
        }),
        Grammar::Python => {
            let indent = |line: &str| {
                let blanks = line.bytes().take_while(|b| matches!(b, b' ' | b'\t'));
                blanks.map(|b| if b == b'\t' { 8 } else { 1 }).sum::<usize>()
            };
            text.lines().map(indent).collect::<foldhash::HashSet<_>>().len() > 300
        }
        _ => false,
    }
}

fn parse(grammar: Grammar, text: &str) -> Option<Tree> {
    if text.len() > MAX_PARSED_BYTES || overruns_scanner(grammar, text) {
        return None;
    }
    parse_within(500 + text.len() / 16, grammar, text)
}

/// The budget counts work and not time, so a file is divided alike on every machine. One step is
/// a hundred parser operations, or a piece of text read.
fn parse_within(steps: usize, grammar: Grammar, text: &str) -> Option<Tree> {
    /// Text is handed over in small pieces, so that a lexer which keeps rereading it is noticed.
    const PIECE: usize = 512;
    thread_local!(static PARSER: RefCell<Parser> = RefCell::new(Parser::new()));

    let steps_left = Cell::new(steps);
    let spend = || steps_left.set(steps_left.get().saturating_sub(1));
    let mut read = |at: usize, _| {
        spend();
        match text.as_bytes().get(at..) {
            // A lexer that skips what it cannot read reports no progress, so end its text instead.
            _ if steps_left.get() == 0 => &[][..],
            // Some grammars need the last line to be ended.
            Some([]) => b"\n",
            Some(rest) => &rest[..rest.len().min(PIECE)],
            None => &[],
        }
    };
    let mut progress = |_: &_| {
        spend();
        if steps_left.get() == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    PARSER.with_borrow_mut(|parser| {
        // This also resets the parser, which would otherwise resume a parse that was cut short.
        parser.set_language(&grammar.language()?).ok()?;
        let options = ParseOptions::new().progress_callback(&mut progress);
        parser.parse_with_options(&mut read, None, Some(options)).filter(|_| steps_left.get() > 0)
    })
}
