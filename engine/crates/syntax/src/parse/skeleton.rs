//! C and C++ reduced to what declares names, before the parser sees them.
//!
//! Bodies, comments and preprocessor lines are most of a file, so leaving them out saves most of
//! the parse. They also hold the macros that derail a parser which does not preprocess.

use std::ops::Range;

use winze_document::Role;
use winze_document::units::{Definition, Outline, Weight};

use super::statements::{Macro, Scanner, Shape, Token};

/// A tree takes up to a few hundred times the memory of its text.
pub(super) const MAX_PARSED_BYTES: usize = 1 << 20;

/// No declaration is this long once its brackets are closed up, bar a list of enumerators.
const MAX_STATEMENT_TOKENS: usize = 1 << 16;

pub(super) struct Skeleton<'a> {
    source: &'a str,
    text: String,
    /// Where each piece starts in `text`, and what it stands for in `source`.
    pieces: Vec<(usize, Range<usize>)>,
    macros: Vec<Macro>,
    /// Names that a macro such as `DEFINE_MUTEX(lock)` declares.
    names: Vec<Range<usize>>,
}

/// What a `{` would open, judging by the statement so far.
#[derive(Default)]
struct Opening {
    /// The braces hold declarations or enumerators, and so are entered.
    is_entered: bool,
    is_enum: bool,
    angles: usize,
}

impl<'a> Skeleton<'a> {
    pub fn of(source: &'a str, is_cpp: bool) -> Self {
        let mut skeleton = Self {
            source,
            text: String::new(),
            pieces: Vec::new(),
            macros: Vec::new(),
            names: Vec::new(),
        };
        let mut scanner = Scanner::new(source);
        let mut statement: Vec<Token> = Vec::new();
        let mut opening = Opening::default();
        let mut in_enum = false;
        while let Some(mut token) = scanner.next()
            && skeleton.text.len() <= MAX_PARSED_BYTES
        {
            let previous = statement.last().map(|last| (last.shape, skeleton.spelling(last)));
            let mut ends = false;
            match (token.shape, skeleton.spelling(&token)) {
                (Shape::Parens, _) if previous.is_some_and(|(_, word)| is_attribute(word)) => {
                    statement.pop();
                    continue;
                }
                (Shape::Word, "enum") => {
                    opening = Opening { is_entered: true, is_enum: true, angles: 0 }
                }
                (Shape::Word, "class" | "struct" | "union" | "namespace")
                    if is_cpp && !opening.is_enum =>
                {
                    opening = Opening { is_entered: true, ..Opening::default() };
                }
                (Shape::Mark(b'<'), _) => opening.angles += 1,
                (Shape::Mark(b'>'), _) => opening.angles = opening.angles.saturating_sub(1),
                (Shape::Parens | Shape::Mark(b'='), _) if opening.angles == 0 => {
                    opening = Opening::default()
                }
                (Shape::Mark(b'{'), _) if previous.is_some_and(|(_, word)| word == "\"C\"") => {
                    ends = true
                }
                (Shape::Mark(b'{'), _) if opening.is_entered => {
                    (in_enum, ends) = (opening.is_enum, !opening.is_enum);
                    opening = Opening::default();
                }
                (Shape::Mark(b'{'), _) => {
                    token = Token {
                        shape: Shape::Braces,
                        bytes: token.bytes.start..scanner.close(b'{', b'}'),
                    };
                    ends = is_cpp
                        || previous.is_none_or(|(shape, _)| {
                            matches!(shape, Shape::Parens | Shape::Braces)
                        });
                }
                (Shape::Mark(b'}'), _) => ends = !std::mem::take(&mut in_enum),
                (Shape::Mark(b';'), _) => ends = true,
                _ => {}
            }
            statement.push(token);
            if ends || statement.len() >= MAX_STATEMENT_TOKENS {
                let tokens = skeleton.without_leading_macros(&statement);
                if is_cpp {
                    skeleton.push_cpp(tokens)
                } else {
                    skeleton.push_c(tokens)
                }
                statement.clear();
                opening = Opening::default();
            }
        }
        skeleton.macros = scanner.macros;
        skeleton
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Turns an outline of the skeleton into one of the source.
    pub fn restore(self, mut outline: Outline) -> Outline {
        for definition in &mut outline.definitions {
            definition.bytes = self.in_source(definition.bytes.clone());
            definition.heading = self.in_source(definition.heading..definition.heading + 1).start;
            if definition.role == Role::Function {
                name_by_arguments(definition, self.source);
            }
        }
        for name in &mut outline.names {
            *name = self.in_source(name.clone());
        }
        outline.names.extend(self.names);
        for Macro { bytes, name, stands_alone } in self.macros {
            let after = &self.source[name.end..bytes.end];
            if stands_alone && after.starts_with('(') && !name.is_empty() {
                outline.definitions.push(Definition {
                    bytes,
                    heading: name.start,
                    name: self.source[name].to_owned(),
                    scope: String::new(),
                    role: Role::Function,
                    weight: Weight::Lines(4),
                });
            } else {
                outline.names.push(name);
            }
        }
        outline
    }

    /// Nodes begin and end with pieces.
    fn in_source(&self, range: Range<usize>) -> Range<usize> {
        let piece = |at: usize| {
            let index = self.pieces.partition_point(|(start, _)| *start <= at).saturating_sub(1);
            self.pieces.get(index).map_or(0..0, |(_, source)| source.clone())
        };
        piece(range.start).start..piece(range.end.saturating_sub(1).max(range.start)).end
    }

    fn spelling(&self, token: &Token) -> &'a str {
        self.source.get(token.bytes.clone()).unwrap_or("")
    }

    fn push(&mut self, text: &str, source: Range<usize>) {
        if self.pieces.last().is_some_and(|(_, last)| last.end != source.start) {
            self.text.push(' ');
        }
        self.pieces.push((self.text.len(), source));
        self.text.push_str(text);
    }

    fn push_token(&mut self, token: &Token) {
        let text = if token.shape == Shape::Braces { "{}" } else { self.spelling(token) };
        self.push(text, token.bytes.clone());
        if token.shape == Shape::Mark(b';') {
            self.text.push('\n');
        }
    }

    /// Drops macros that have a line to themselves and no `;`, as `BEGIN_DECLS` has.
    fn without_leading_macros<'t>(&self, mut tokens: &'t [Token]) -> &'t [Token] {
        loop {
            let (last, rest) = match tokens {
                [word, parens, rest @ ..]
                    if word.shape == Shape::Word && parens.shape == Shape::Parens =>
                {
                    (parens, rest)
                }
                [word, rest @ ..] if word.shape == Shape::Word => (word, rest),
                _ => return tokens,
            };
            let word = self.spelling(&tokens[0]);
            match rest.first() {
                Some(next)
                    if (is_upper(word) && word.contains('_')
                        || last.shape == Shape::Parens && is_keyword(self.spelling(next)))
                        && matches!(next.shape, Shape::Word | Shape::Mark(b'}' | b'~'))
                        && self.source[last.bytes.end..next.bytes.start].contains('\n') =>
                {
                    tokens = rest
                }
                _ => return tokens,
            }
        }
    }

    fn push_cpp(&mut self, tokens: &[Token]) {
        for (index, token) in tokens.iter().enumerate() {
            // `class EXPORT Widget`, `INLINE static int f()`.
            let next = tokens
                .get(index + 1)
                .filter(|next| next.shape == Shape::Word)
                .map(|next| self.spelling(next));
            let previous = index.checked_sub(1).map(|index| self.spelling(&tokens[index]));
            let word = self.spelling(token);
            let is_decoration = token.shape == Shape::Word
                && word.len() > 3
                && is_upper(word)
                && next.is_some_and(|next| match previous {
                    Some("class" | "struct") => next != "final",
                    _ => is_keyword(next) && next != "const",
                });
            if !is_decoration {
                self.push_token(token);
            }
        }
    }

    fn push_c(&mut self, tokens: &[Token]) {
        let has = |shape| tokens.iter().any(|token| token.shape == shape);
        let has_word = |word| tokens.iter().any(|token| self.spelling(token) == word);
        let (Some(first), Some(last)) = (tokens.first(), tokens.last()) else { return };
        let is_plain = !has(Shape::Mark(b'=')) && !has(Shape::Mark(b'{')) && !has_word("typedef");
        if is_plain && let Some(name) = self.function_name(tokens) {
            let (name, parens) = (&tokens[name], &tokens[name + 1]);
            if last.shape == Shape::Braces {
                // Its type, attributes and parameters cannot change its name.
                self.push("int ", first.bytes.start..first.bytes.start);
                self.push_token(name);
                self.push("(){}\n", parens.bytes.start..last.bytes.end);
                return;
            } else if !has(Shape::Braces) {
                if self.spelling(name).contains("DEFINE")
                    && let Some(declared) = first_argument(self.spelling(parens))
                {
                    let start = declared.as_ptr().addr() - self.source.as_ptr().addr();
                    self.names.push(start..start + declared.len());
                }
                return;
            }
        }
        if self.spelling(first) == "extern" && last.shape == Shape::Mark(b';') {
            return;
        }
        // A declaration has a type and a name. Reserved words beyond those two are annotations.
        let (mut words, mut in_value) = (0, false);
        let mut tokens = tokens.iter().peekable();
        while let Some(token) = tokens.next() {
            let word = self.spelling(token);
            let next = tokens.peek().map(|next| next.shape);
            match token.shape {
                Shape::Mark(b'=' | b'{' | b'[') => in_value = true,
                Shape::Mark(b'}') | Shape::Braces => {
                    (words, in_value) = (1 + usize::from(self.spelling(first) != "typedef"), false);
                }
                Shape::Mark(b']') => (words, in_value) = (2, false),
                Shape::Word if in_value => {}
                Shape::Word if is_keyword(word) => {
                    words = words.max(usize::from(is_primitive(word)))
                }
                Shape::Word => {
                    let precedes_name = matches!(next, Some(Shape::Word | Shape::Mark(b'*')));
                    let precedes_type = tokens.peek().is_some_and(|next| {
                        let next = self.spelling(next);
                        is_primitive(next) || matches!(next, "struct" | "union" | "enum")
                    });
                    if precedes_type
                        || word.starts_with("__") && (words > 1 || words == 1 && precedes_name)
                    {
                        tokens.next_if(|next| next.shape == Shape::Parens);
                        continue;
                    }
                    words += 1;
                }
                _ => {}
            }
            self.push_token(token);
        }
    }

    /// The index of the word that the parameters follow, among annotations that have arguments too.
    fn function_name(&self, tokens: &[Token]) -> Option<usize> {
        let mut name: Option<usize> = None;
        for (index, pair) in tokens.windows(2).enumerate() {
            let word = self.spelling(&pair[0]);
            if pair[0].shape != Shape::Word || pair[1].shape != Shape::Parens {
                continue;
            }
            if self.spelling(&pair[1]).strip_prefix('(')?.trim_ascii_start().starts_with('*') {
                return name;
            }
            let trails = name.is_some_and(|name| {
                let has_parameters = self.spelling(&tokens[name + 1]).contains(char::is_alphabetic);
                tokens[index - 1].shape == Shape::Parens
                    && has_parameters
                    && (word.starts_with("__") || is_upper(word))
            });
            if !trails && !is_keyword(word) {
                name = Some(index);
            }
        }
        name
    }
}

/// `SYSCALL_DEFINE1(close, ...) {` and `TEST(Stack, pops) {` define what their arguments say.
fn name_by_arguments(definition: &mut Definition, source: &str) {
    let is_test = definition.name.contains("TEST");
    let Some(parens) = source.get(definition.heading + definition.name.len()..) else { return };
    if is_upper(&definition.name)
        && (is_test || definition.name.contains('_'))
        && let Some(first) = first_argument(parens)
    {
        let rest = parens[1..].trim_ascii_start()[first.len()..].strip_prefix(',');
        match rest.and_then(argument).filter(|_| is_test) {
            Some(second) => (definition.scope, definition.name) = (first.into(), second.into()),
            None => definition.name = first.into(),
        }
    }
}

fn first_argument(parens: &str) -> Option<&str> {
    argument(parens.strip_prefix('(')?)
}

/// The next argument, if it is a bare name.
fn argument(text: &str) -> Option<&str> {
    let inside = text.trim_ascii_start();
    let end = inside.find(|c: char| !c.is_alphanumeric() && c != '_')?;
    let is_name = end > 0 && inside[end..].starts_with([',', ')']) && !is_keyword(&inside[..end]);
    is_name.then(|| &inside[..end])
}

pub(super) fn is_upper(word: &str) -> bool {
    word.bytes().all(|b| b.is_ascii_uppercase() || b.is_ascii_digit() || b == b'_')
}

fn is_attribute(word: &str) -> bool {
    matches!(
        word,
        "__attribute__" | "__attribute" | "__declspec" | "alignas" | "_Alignas" | "__aligned"
    )
}

fn is_primitive(word: &str) -> bool {
    matches!(
        word,
        "void"
            | "char"
            | "short"
            | "int"
            | "long"
            | "float"
            | "double"
            | "signed"
            | "unsigned"
            | "bool"
    )
}

fn is_keyword(word: &str) -> bool {
    is_primitive(word)
        || matches!(
            word,
            "static"
                | "const"
                | "volatile"
                | "inline"
                | "extern"
                | "typedef"
                | "struct"
                | "union"
                | "enum"
                | "constexpr"
                | "virtual"
                | "explicit"
                | "template"
                | "namespace"
                | "auto"
        )
}
