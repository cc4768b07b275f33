//! What Objective-C adds to C and C++. It is read from the quick scan and then blanked, which
//! leaves the rest to their grammars.
//!
//! Its own grammar knows no C++, and loses its way at the macros that most headers begin with.

use std::ops::Range;

use winze_document::Role;
use winze_document::units::{Definition, Outline, Weight};

use super::skeleton::{MAX_PARSED_BYTES, is_upper};
use super::statements::{Scanner, Shape, Token};
use crate::blank::Blanked;

/// No declaration is this long once its brackets are closed up.
const MAX_STATEMENT_TOKENS: usize = 256;

pub(super) struct Split {
    /// Classes, protocols, methods, properties and `NS_ENUM`s.
    pub outline: Outline,
    /// The text without them.
    pub rest: String,
    pub is_cpp: bool,
}

/// `None` if the text is too long, or is MATLAB, which has the same extension.
pub(super) fn split(text: &str) -> Option<Split> {
    let first = text.trim_ascii_start();
    if ["%", "function ", "classdef "].iter().any(|opener| first.starts_with(opener)) {
        return None;
    }
    let mut reader =
        Reader { text, rest: Blanked::new(text), outline: Outline::default(), class: None };
    let tokens = reader.tokens()?;
    let (mut at, mut starts_statement, mut is_cpp) = (0, true, false);
    while let Some(token) = tokens.get(at) {
        let taken = reader.read(&tokens[at..], starts_statement);
        for token in &tokens[at..at + taken] {
            reader.rest.blank(token.bytes.clone());
        }
        if taken == 0 {
            is_cpp |=
                matches!(reader.spell(token), "namespace" | "class" | "template" | "using" | ":");
            reader.make_c(token);
        }
        at += taken.max(1);
        starts_statement =
            taken > 0 || matches!(token.shape, Shape::Mark(b';' | b'{' | b'}') | Shape::Braces);
    }
    reader.close(text.len());
    Some(Split { outline: reader.outline, rest: reader.rest.into_text()?, is_cpp })
}

struct Reader<'a> {
    text: &'a str,
    rest: Blanked,
    outline: Outline,
    /// What awaits its `@end`.
    class: Option<Definition>,
}

impl<'a> Reader<'a> {
    fn spell(&self, token: &Token) -> &'a str {
        self.text.get(token.bytes.clone()).unwrap_or("")
    }

    /// All tokens outside braces. Annotations are blanked and left out.
    fn tokens(&mut self) -> Option<Vec<Token>> {
        let (mut scanner, mut tokens) = (Scanner::new(self.text), Vec::<Token>::new());
        let mut annotation_end = None;
        while let Some(mut token) = scanner.next() {
            let is_linkage = tokens.last().is_some_and(|last| self.spell(last) == "\"C\"");
            if token.shape == Shape::Mark(b'{') && !is_linkage {
                token = Token {
                    shape: Shape::Braces,
                    bytes: token.bytes.start..scanner.close(b'{', b'}'),
                };
            }
            if is_annotation(self.spell(&token))
                || token.shape == Shape::Parens && annotation_end == Some(token.bytes.start)
            {
                annotation_end = Some(token.bytes.end);
                self.rest.blank(token.bytes);
            } else if tokens.len() < MAX_PARSED_BYTES {
                tokens.push(token);
            } else {
                return None;
            }
        }
        Some(tokens)
    }

    /// Makes `@"text"` a string, and the block `(^name)` a pointer.
    fn make_c(&mut self, token: &Token) {
        let start = token.bytes.start;
        let inside = self.spell(token).strip_prefix('(').map_or("", str::trim_ascii_start);
        if token.shape == Shape::Mark(b'@') {
            self.rest.blank(token.bytes.clone());
        } else if let Some(name) = block_name(inside).filter(|_| token.shape == Shape::Parens) {
            let name = self.place_of(name);
            self.rest.blank(start + 1..name.start);
            self.rest.write(start + 1, "*");
        }
    }

    /// Reads what `tokens` begin with, if it is not C, and says how many it took.
    fn read(&mut self, tokens: &[Token], starts_statement: bool) -> usize {
        let word = |n: usize| tokens.get(n).map_or("", |token| self.spell(token));
        let is = |n: usize, shape| tokens.get(n).is_some_and(|token| token.shape == shape);
        let in_class = starts_statement && self.class.is_some();
        let typedef = usize::from(word(0) == "typedef");
        match (word(0), word(1)) {
            ("@", "protocol") if matches!(word(3), ";" | ",") => statement(tokens).len(),
            ("@", "interface" | "implementation" | "protocol") if is(2, Shape::Word) => {
                self.open(tokens)
            }
            ("@", "end") => {
                self.close(tokens[1].bytes.end);
                2
            }
            ("@", "optional" | "required") => 2,
            ("@", "property") => self.property(statement(tokens)),
            ("@", "class" | "synthesize" | "dynamic" | "import" | "compatibility_alias") => {
                statement(tokens).len()
            }
            ("-" | "+", _) if in_class => self.method(tokens),
            _ if is_enum_macro(word(typedef)) && is(typedef + 1, Shape::Parens) => {
                self.enumeration(statement(tokens), typedef + 1)
            }
            (name, arguments)
                if in_class && is_upper(name) && is(0, Shape::Word) && is(1, Shape::Parens) =>
            {
                if !is(2, Shape::Braces) {
                    return 2;
                }
                // `EXPORT_METHOD(fetch:(id)key) {` defines what its first argument says.
                if let Some(name) = words(arguments).next() {
                    self.define(&tokens[..3], name, Role::Function, Weight::Always);
                }
                3
            }
            (name, "-" | "+") if in_class && is_upper(name) => 1,
            // It declares what is defined elsewhere, as `extern` does.
            (name, _)
                if starts_statement
                    && is_upper(name)
                    && (name.ends_with("_EXTERN") || name.ends_with("_EXPORT")) =>
            {
                let all = statement(tokens);
                if all.last().is_some_and(|last| last.shape == Shape::Mark(b';'))
                    && !all.iter().any(|token| token.shape == Shape::Mark(b'='))
                {
                    all.len()
                } else {
                    1
                }
            }
            _ => 0,
        }
    }

    /// `@interface Name<T> : Base <Protocols> { variables }`, or a category: `Name (Extras)`.
    fn open(&mut self, tokens: &[Token]) -> usize {
        self.close(tokens[0].bytes.start);
        let (mut taken, mut angles, mut weight) = (3, 0, Weight::Always);
        while let Some(token) = tokens.get(taken) {
            match token.shape {
                Shape::Mark(b'@' | b';' | b'-' | b'+') => break,
                Shape::Mark(b'<') => angles += 1,
                Shape::Mark(b'>') => angles -= 1,
                Shape::Parens => weight = Weight::Scope,
                Shape::Mark(b':') | Shape::Braces => {}
                _ if angles > 0 || tokens[taken - 1].shape == Shape::Mark(b':') => {}
                _ => break,
            }
            taken += 1;
        }
        let role = if weight == Weight::Scope { Role::Block } else { Role::Type };
        self.define(&tokens[..taken], self.spell(&tokens[2]), role, weight);
        self.class = self.outline.definitions.pop();
        taken
    }

    fn close(&mut self, end: usize) {
        if let Some(class) = self.class.take() {
            self.outline.definitions.push(Definition { bytes: class.bytes.start..end, ..class });
        }
    }

    /// `- (Type)first:(Type)a second:(Type)b`, which goes by the first part of its selector.
    fn method(&mut self, tokens: &[Token]) -> usize {
        let mut taken = statement(tokens).len();
        // A `;` may stand before the body.
        let has_body =
            |taken: usize| tokens.get(taken - 1).is_some_and(|last| last.shape == Shape::Braces);
        taken += usize::from(!has_body(taken) && has_body(taken + 1));
        let weight = if has_body(taken) { Weight::Always } else { Weight::Lines(5) };
        let tokens = &tokens[..taken];
        let Some(first) = tokens.iter().position(|token| token.shape == Shape::Word) else {
            return taken;
        };
        self.define(tokens, self.spell(&tokens[first]), Role::Function, weight);
        // A delegate's methods differ only in their later parts: `tableView:didSelectRow:`.
        for pair in tokens[first + 1..].windows(2) {
            if pair[1].shape == Shape::Mark(b':')
                && pair[0].shape == Shape::Word
                && self.spell(&pair[0]).contains(char::is_uppercase)
            {
                self.outline.names.push(pair[0].bytes.clone());
            }
        }
        taken
    }

    /// `@property (copy) Map<A, B> *one, *other;` or `@property void (^done)(void);`
    fn property(&mut self, tokens: &[Token]) -> usize {
        let mut angles = 0;
        let mut name = None;
        for token in &tokens[2..] {
            let spelt = self.spell(token);
            match token.shape {
                Shape::Mark(b'<') => angles += 1,
                Shape::Mark(b'>') => angles -= 1,
                _ if angles > 0 => {}
                Shape::Word if !is_upper(spelt) || !spelt.contains('_') => name = Some(spelt),
                Shape::Parens => name = block_name(spelt[1..].trim_ascii_start()).or(name),
                Shape::Mark(b',' | b';') => {
                    let place = name.take().map(|name| self.place_of(name));
                    self.outline.names.extend(place);
                }
                _ => {}
            }
        }
        tokens.len()
    }

    /// `typedef NS_ENUM(NSInteger, Name) { members }`, whose arguments are at `parens`.
    fn enumeration(&mut self, tokens: &[Token], parens: usize) -> usize {
        let Some(braces) = tokens.get(parens + 1).filter(|it| it.shape == Shape::Braces) else {
            return tokens.len();
        };
        let last = self.spell(&tokens[parens]).rsplit_once(',');
        if let Some(name) = last.and_then(|(_, last)| words(last).next()) {
            self.define(tokens, name, Role::Type, Weight::Always);
        }
        let start = braces.bytes.start;
        let mut scanner = Scanner::new(self.spell(braces));
        let mut previous = Shape::Braces;
        while let Some(Token { shape, bytes }) = scanner.next() {
            if shape == Shape::Word && matches!(previous, Shape::Mark(b'{' | b',')) {
                self.outline.names.push(start + bytes.start..start + bytes.end);
            }
            previous = shape;
        }
        tokens.len()
    }

    /// `name` is a slice of the text.
    fn define(&mut self, tokens: &[Token], name: &str, role: Role, weight: Weight) {
        let class = self.class.as_ref().filter(|_| role == Role::Function);
        self.outline.definitions.push(Definition {
            bytes: tokens[0].bytes.start..tokens[tokens.len() - 1].bytes.end,
            heading: self.place_of(name).start,
            name: name.to_owned(),
            scope: class
                .map_or("", |class| &class.name[..class.name.floor_char_boundary(256)])
                .to_owned(),
            role,
            weight,
        });
    }

    fn place_of(&self, part: &str) -> Range<usize> {
        let start = part.as_ptr().addr() - self.text.as_ptr().addr();
        start..start + part.len()
    }
}

/// Up to and with the first `;` or braces. Where those are missing, up to the next `@`.
fn statement(tokens: &[Token]) -> &[Token] {
    let tokens = &tokens[..tokens.len().min(MAX_STATEMENT_TOKENS)];
    let is_last = |token: &Token| matches!(token.shape, Shape::Mark(b';' | b'@') | Shape::Braces);
    match tokens[1..].iter().position(is_last) {
        Some(before) => {
            &tokens[..before + 1 + usize::from(tokens[before + 1].shape != Shape::Mark(b'@'))]
        }
        None => tokens,
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// The name in `^ _Nullable name)`.
fn block_name(inside: &str) -> Option<&str> {
    words(inside.strip_prefix('^')?).find(|word| !is_annotation(word))
}

fn is_enum_macro(word: &str) -> bool {
    let is_marker = word.contains("_TYPED_") || word.contains("_STRING_");
    (word.ends_with("_ENUM") || word.ends_with("_OPTIONS")) && is_upper(word) && !is_marker
}

/// What Apple's headers give to say more about a declaration.
fn is_annotation(word: &str) -> bool {
    const PREFIXES: &[&str] = &[
        "NS_",
        "CF_",
        "API_",
        "UI_",
        "_Null",
        "_Nonnull",
        "__null",
        "__nonnull",
        "__attribute",
        "__deprecated",
        "__unused",
        "__weak",
        "__strong",
        "__unsafe_unretained",
        "__kindof",
        "DEPRECATED_",
    ];
    PREFIXES.iter().any(|prefix| word.starts_with(prefix)) && !is_enum_macro(word)
}
