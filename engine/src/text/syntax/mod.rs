//! Finding definitions with tree-sitter.

mod c;
mod rules;
mod script;
mod skeleton;
mod statements;
mod walk;

use std::cell::{Cell, RefCell};
use std::ops::ControlFlow;

use tree_sitter::{Language, ParseOptions, Parser, Tree};

use super::path::extension;
use super::units::Outline;
use skeleton::Skeleton;

/// A tree takes up to a few hundred times the memory of its text.
const MAX_PARSED_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Grammar {
    Bash,
    C,
    Cpp,
    CSharp,
    Go,
    Java,
    JavaScript,
    Kotlin,
    Php,
    Python,
    Ruby,
    Rust,
    Tsx,
    TypeScript,
}

impl Grammar {
    fn of(path: &str, language: &str) -> Option<Self> {
        Some(match language {
            "bash" => Self::Bash,
            "c" => Self::C,
            "cpp" => Self::Cpp,
            "csharp" => Self::CSharp,
            "go" => Self::Go,
            "java" => Self::Java,
            "javascript" => Self::JavaScript,
            "kotlin" => Self::Kotlin,
            "php" => Self::Php,
            "python" => Self::Python,
            "ruby" => Self::Ruby,
            "rust" => Self::Rust,
            "typescript" if extension(path).eq_ignore_ascii_case("tsx") => Self::Tsx,
            "typescript" => Self::TypeScript,
            _ => return None,
        })
    }

    fn language(self) -> Language {
        Language::new(match self {
            Self::Bash => tree_sitter_bash::LANGUAGE,
            Self::C => tree_sitter_c::LANGUAGE,
            Self::Cpp => tree_sitter_cpp::LANGUAGE,
            Self::CSharp => tree_sitter_c_sharp::LANGUAGE,
            Self::Go => tree_sitter_go::LANGUAGE,
            Self::Java => tree_sitter_java::LANGUAGE,
            Self::JavaScript => tree_sitter_javascript::LANGUAGE,
            Self::Kotlin => tree_sitter_kotlin_ng::LANGUAGE,
            Self::Php => tree_sitter_php::LANGUAGE_PHP,
            Self::Python => tree_sitter_python::LANGUAGE,
            Self::Ruby => tree_sitter_ruby::LANGUAGE,
            Self::Rust => tree_sitter_rust::LANGUAGE,
            Self::Tsx => tree_sitter_typescript::LANGUAGE_TSX,
            Self::TypeScript => tree_sitter_typescript::LANGUAGE_TYPESCRIPT,
        })
    }
}

/// `None` if the language has no grammar, or the text is beyond the budget.
pub(super) fn outline(path: &str, language: &str, text: &str) -> Option<Outline> {
    match Grammar::of(path, language)? {
        grammar @ (Grammar::C | Grammar::Cpp) => {
            let skeleton = Skeleton::of(text, grammar == Grammar::Cpp);
            let outline = plain_outline(grammar, skeleton.text())?;
            Some(skeleton.restore(outline))
        }
        grammar => plain_outline(grammar, text),
    }
}

fn plain_outline(grammar: Grammar, text: &str) -> Option<Outline> {
    Some(walk::outline(grammar, text, &parse(grammar, text)?))
}

/// The budget counts work and not time, so a file is divided alike on every machine.
fn parse(grammar: Grammar, text: &str) -> Option<Tree> {
    /// Text is handed over in small pieces, so that a lexer which keeps rereading it is noticed.
    const PIECE: usize = 512;
    thread_local!(static PARSER: RefCell<Parser> = RefCell::new(Parser::new()));

    if text.len() > MAX_PARSED_BYTES {
        return None;
    }
    // One step is a piece read or a hundred parser operations. Real code takes one in 100 bytes.
    let steps_left = Cell::new(500 + text.len() / 16);
    let spend = || steps_left.set(steps_left.get().saturating_sub(1));
    let mut read = |at: usize, _| {
        spend();
        match text.as_bytes().get(at..) {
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
        parser.set_language(&grammar.language()).ok()?;
        let options = ParseOptions::new().progress_callback(&mut progress);
        parser.parse_with_options(&mut read, None, Some(options))
    })
}
