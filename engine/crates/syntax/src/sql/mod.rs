//! What SQL's `CREATE` statements define.
//!
//! Dialects differ too much for one grammar, but they agree on how such a statement begins, and
//! have only a few ways to end it.

mod tokens;

use winze_document::Role;
use winze_document::units::{Definition, Outline, Weight};

use tokens::{Shape, Token, Tokens};

/// Room for `OR REPLACE ALGORITHM = MERGE DEFINER = a@b SQL SECURITY INVOKER` and the like.
const MAX_MODIFIERS: usize = 16;

/// A kind that comes after one of these is not what is created: `CREATE EXTENSION a SCHEMA b`.
const NO_MODIFIERS: &[&str] =
    &["on", "as", "for", "with", "create", "extension", "user", "method", "operator", "server"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Type,
    /// Its body may hold statements.
    Routine,
    /// It holds routines.
    Package,
    /// Seldom more than a line or two.
    Minor,
}

impl Kind {
    fn of(token: &Token) -> Option<Self> {
        const KINDS: &[(Kind, &[&str])] = &[
            (Kind::Type, &["table", "view", "type", "domain"]),
            (
                Kind::Routine,
                &["function", "procedure", "proc", "trigger", "event", "aggregate", "macro"],
            ),
            (Kind::Package, &["package"]),
            (
                Kind::Minor,
                &[
                    "index", "sequence", "schema", "database", "policy", "rule", "role", "synonym",
                    "stream", "task", "stage",
                ],
            ),
        ];
        KINDS.iter().find(|(_, words)| token.is_any(words)).map(|&(kind, _)| kind)
    }
}

/// A statement that has not ended yet.
struct Open {
    definition: Definition,
    kind: Kind,
    parens: usize,
    /// How many `BEGIN` and `CASE` await their `END`.
    blocks: usize,
    /// Its body has statements outside any `BEGIN`, so that a `;` does not end it.
    is_unbracketed: bool,
}

pub(crate) fn outline(text: &str) -> Outline {
    let mut outline = Outline::default();
    let mut open: Option<Open> = None;
    let mut tokens = Tokens::new(text);
    let mut previous = Token { shape: Shape::Separator, start: 0, text: "" };
    while let Some(token) = tokens.next() {
        let is_unindented = text[..token.start].ends_with('\n');
        let mut ends = token.shape == Shape::Separator;
        let mut next = None;
        if token.is_any(&["create"]) && !is_privilege(&previous) {
            next = created(&token, tokens.clone());
            // What a routine creates while it runs is its own business.
            ends = open.as_ref().is_none_or(|open| {
                let is_routine = next.as_ref().is_some_and(|next| next.kind == Kind::Routine);
                !open.is_in_body() || is_unindented && (is_routine || open.blocks == 0)
            });
        } else if let Some(open) = open.as_mut().filter(|_| !ends) {
            // Transact-SQL needs no `;` between statements.
            ends = is_unindented
                && open.parens == 0
                && !matches!(open.kind, Kind::Routine | Kind::Package)
                && token.is_any(&["alter", "drop", "insert", "grant", "exec", "if"]);
            if open.kind == Kind::Package && previous.is_any(&["procedure", "function"]) {
                outline.names.extend(unquoted(&token).map(|(at, name)| at..at + name.len()));
            }
            ends = ends || open.take(&previous, &token, text);
        }
        if ends {
            outline.definitions.extend(std::mem::replace(&mut open, next).map(|o| o.definition));
        }
        previous = token;
    }
    outline.definitions.extend(open.map(|open| open.definition));
    outline
}

impl Open {
    fn is_in_body(&self) -> bool {
        self.blocks > 0 || self.is_unbracketed
    }

    /// Makes `token` part of the statement, and says whether it is the last.
    fn take(&mut self, previous: &Token, token: &Token, text: &str) -> bool {
        self.definition.bytes.end = self.definition.bytes.end.max(token.end());
        match token.shape {
            Shape::Mark(b'(') => self.parens += 1,
            Shape::Mark(b')') => self.parens = self.parens.saturating_sub(1),
            Shape::Word
                if self.parens == 0 && matches!(self.kind, Kind::Routine | Kind::Package) =>
            {
                self.follow_blocks(previous, token, &text[token.end()..]);
            }
            _ => {}
        }
        token.shape == Shape::Mark(b';') && !self.is_in_body()
    }

    /// `after` is the text that follows `word`.
    fn follow_blocks(&mut self, previous: &Token, word: &Token, after: &str) {
        let is_before = |words: &[&str]| {
            let next = after
                .trim_start_matches(' ')
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .next();
            next.is_some_and(|next| words.iter().any(|word| word.eq_ignore_ascii_case(next)))
        };
        if word.is_any(&["begin", "case"]) && !is_before(&["tran", "transaction"]) {
            self.blocks += usize::from(!previous.is_any(&["end"]));
        } else if word.is_any(&["end"]) {
            let closes = !is_before(&["if", "loop", "while", "repeat", "for"]);
            self.blocks = self.blocks.saturating_sub(usize::from(closes));
        } else if self.blocks == 0 && (previous.is_any(&["as", "is"]) || word.is_any(&["declare"]))
        {
            self.is_unbracketed = true;
        }
    }
}

/// Whether a `CREATE` after this token is only spoken of, as in `GRANT CREATE TABLE TO ann`.
fn is_privilege(previous: &Token) -> bool {
    previous.shape == Shape::Mark(b',') || previous.is_any(&["grant", "revoke", "deny", "show"])
}

/// Reads `CREATE ... TABLE IF NOT EXISTS schema.name`.
fn created(create: &Token, tokens: Tokens) -> Option<Open> {
    let mut tokens = tokens
        .take_while(|token| !matches!(token.shape, Shape::Separator | Shape::Mark(b';')))
        .take(2 * MAX_MODIFIERS)
        .peekable();
    let mut modifiers =
        (tokens.by_ref().take(MAX_MODIFIERS)).take_while(|token| !token.is_any(NO_MODIFIERS));
    let mut kind = modifiers.find_map(|token| Kind::of(&token))?;
    let mut name = tokens.next()?;
    // `TYPE BODY x`, `EVENT TRIGGER x`: unless that word is the name itself, as in `TABLE event (`.
    while (name.is_any(&["if", "not", "exists", "concurrently", "body", "trigger", "function"]))
        && let Some(next) = tokens.next_if(|next| unquoted(next).is_some() && !next.is_any(&["as"]))
    {
        kind = if name.is_any(&["body"]) { Kind::Package } else { kind };
        name = next;
    }
    let mut scope = Vec::new();
    while tokens.next_if(|dot| dot.shape == Shape::Mark(b'.')).is_some() {
        scope.extend(unquoted(&name).map(|(_, part)| part));
        name = tokens.next()?;
    }
    let (mut heading, mut spelt) = unquoted(&name).filter(|_| !name.is_any(&["on"]))?;
    // BigQuery quotes a whole path at once.
    if let Some((path, last)) = spelt.rsplit_once('.').filter(|_| name.text.starts_with('`')) {
        scope.push(path);
        (heading, spelt) = (heading + path.len() + 1, last);
    }
    let (role, weight) = match kind {
        Kind::Type | Kind::Package => (Role::Type, Weight::Always),
        Kind::Routine => (Role::Function, Weight::Always),
        Kind::Minor => (Role::Block, Weight::Lines(3)),
    };
    let (bytes, scope) = (create.start..name.end(), scope.join("."));
    let definition = Definition { bytes, heading, name: spelt.to_owned(), scope, role, weight };
    Some(Open { definition, kind, parens: 0, blocks: 0, is_unbracketed: false })
}

/// The name that a token spells, and its offset.
fn unquoted<'a>(token: &Token<'a>) -> Option<(usize, &'a str)> {
    let (at, name) = match token.shape {
        Shape::Word => (token.start, token.text),
        // SQLite takes a string for a name.
        Shape::Quoted | Shape::String if !token.text.starts_with('$') => {
            (token.start + 1, token.text.get(1..token.text.len() - 1)?)
        }
        _ => return None,
    };
    ((1..=256).contains(&name.len()) && !name.contains('\n')).then_some((at, name))
}
