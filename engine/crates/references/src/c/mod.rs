//! C and C++, which no parser follows without their preprocessor. Their facts are read from tokens,
//! and quickly enough that none are stored.

mod declarations;
mod expressions;
mod lexer;
mod statements;

use std::ops::Range;

use lexer::{Lexer, Token};

use crate::Dialect;
use crate::facts::*;

/// Brackets that nest more deeply than this have their names only listed.
const MAX_DEPTH: u32 = 100;

/// The name that is being looked for. What cannot bear on it is passed over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Focus<'a> {
    /// Nothing is passed over.
    Everything,
    /// A member, whose receivers may be declared anywhere. Function bodies that lack it are passed over.
    Member(&'a str),
    /// A function, type, macro or global. In C, every declaration that lacks it is passed over.
    Free(&'a str),
}

/// The facts of a C or C++ file.
pub fn from_text(dialect: Dialect, text: &str, focus: Focus<'_>) -> Facts {
    let spots = match focus {
        Focus::Everything => None,
        Focus::Member(name) | Focus::Free(name) => Some(crate::words::places(text, name)),
    };
    let mut reader = Reader {
        out: Builder::new(dialect),
        text,
        spots,
        tokens: Vec::new(),
        depth: 0,
        counted: (0, 1),
        template: Vec::new(),
    };
    let mut lexer = Lexer::new(text);
    match (&reader.spots, focus, dialect) {
        (Some(spots), Focus::Free(_), Dialect::C) => lexer.statements_at(spots, &mut reader.tokens),
        _ => lexer.tokens(text.len(), &mut reader.tokens),
    }
    reader.read();
    for bytes in lexer.directives {
        reader.directive(bytes);
    }
    reader.out.finish()
}

struct Reader<'t> {
    out: Builder,
    text: &'t str,
    /// Where the focus occurs.
    spots: Option<Vec<usize>>,
    tokens: Vec<Token>,
    depth: u32,
    /// A place in the text and its line, from which the next line is counted.
    counted: (usize, u32),
    /// The names of a template's parameters, until the scope that they belong to opens.
    template: Vec<usize>,
}

impl<'t> Reader<'t> {
    fn read(&mut self) {
        lexer::pair_brackets(&mut self.tokens, self.text);
        self.statements(0..self.tokens.len());
    }

    fn is_cpp(&self) -> bool {
        self.out.facts.dialect == Dialect::Cpp
    }

    /// Empty past the last token.
    fn spelled(&self, at: usize) -> &'t str {
        self.tokens.get(at).and_then(|token| self.text.get(token.bytes())).unwrap_or_default()
    }

    fn is_word(&self, at: usize) -> bool {
        self.tokens.get(at).is_some_and(|token| token.is_word)
    }

    /// What follows the token at `at` and all that it opens.
    fn after(&self, at: usize) -> usize {
        self.tokens.get(at).map_or(at, |token| at.max(token.close as usize)) + 1
    }

    /// What the bracket at `at` encloses.
    fn inside(&self, at: usize) -> Range<usize> {
        at + 1..(self.after(at) - 1).max(at + 1)
    }

    /// The first of `stops` in `range` that is in no bracket, or its end.
    fn until(&self, range: Range<usize>, stops: &[&str]) -> usize {
        let mut at = range.start;
        while at < range.end && !stops.contains(&self.spelled(at)) {
            at = self.after(at);
        }
        at.min(range.end)
    }

    fn line(&mut self, at: usize) -> u32 {
        let place =
            self.tokens.get(at).or(self.tokens.last()).map_or(0, |token| token.bytes().start);
        let (from, line) = self.counted;
        let between =
            memchr::memchr_iter(b'\n', &self.text.as_bytes()[from.min(place)..from.max(place)])
                .count() as u32;
        self.counted = (place, if place < from { line - between } else { line + between });
        self.counted.1
    }

    fn holds_focus(&self, bytes: Range<usize>) -> bool {
        self.spots.as_ref().is_none_or(|spots| {
            spots
                .get(spots.partition_point(|&at| at < bytes.start))
                .is_some_and(|&at| at < bytes.end)
        })
    }

    /// Does `work` on `range`, unless that lies too deep. All recursion goes through here.
    fn descend(
        &mut self,
        range: Range<usize>,
        work: impl FnOnce(&mut Self, Range<usize>) -> ExprId,
    ) -> ExprId {
        if self.depth == MAX_DEPTH {
            for at in range {
                if self.is_word(at) {
                    let line = self.line(at);
                    self.out.loose_at(self.spelled(at), line);
                }
            }
            return UNKNOWN;
        }
        self.depth += 1;
        let expr = work(self, range);
        self.depth -= 1;
        expr
    }

    fn within<T>(&mut self, kind: ScopeKind, work: impl FnOnce(&mut Self) -> T) -> ExprId {
        let outer = self.out.scope;
        let scope = self.out.open(kind);
        for name in std::mem::take(&mut self.template) {
            self.declare(name, name, Kind::TypeParameter, ANY, UNKNOWN);
        }
        work(self);
        self.out.scope = outer;
        self.out.push(Expr::Declared(scope))
    }

    fn declare(
        &mut self,
        name: usize,
        last: usize,
        kind: Kind,
        spaces: Spaces,
        value: ExprId,
    ) -> &mut Decl {
        let lines = self.line(name)..=self.line(last);
        self.out.declare_at(self.spelled(name), lines, kind, spaces, value)
    }

    /// A preprocessor line, less its `#`.
    fn directive(&mut self, bytes: Range<usize>) {
        let text = self.text.get(bytes.clone()).unwrap_or_default().trim_ascii_start();
        if let Some(header) = text.strip_prefix("include").or(text.strip_prefix("import")) {
            let header = self.out.module(header.split(['"', '<', '>']).nth(1).unwrap_or_default());
            return self.out.link(Relation::Include, header);
        }
        if !self.holds_focus(bytes.clone()) {
            return;
        }
        self.tokens.clear();
        Lexer::inside(self.text, bytes.start).tokens(bytes.end, &mut self.tokens);
        lexer::pair_brackets(&mut self.tokens, self.text);
        let end = self.tokens.len();
        match self.spelled(0) {
            "define" if self.is_word(1) => {
                self.declare(1, end - 1, Kind::Macro, ANY, UNKNOWN);
                let has_parameters = self.spelled(2) == "("
                    && self.tokens[1].bytes().end == self.tokens[2].bytes().start;
                let body = if has_parameters { self.after(2).min(end) } else { 2 };
                self.within(ScopeKind::Function, |reader| {
                    for at in (2..body).filter(|&at| reader.is_word(at)).collect::<Vec<_>>() {
                        reader.declare(at, at, Kind::Variable, Spaces::all(), UNKNOWN);
                    }
                    reader.statements(body..end);
                });
            }
            "if" | "elif" | "ifdef" | "ifndef" | "elifdef" | "elifndef" | "undef" => {
                self.expression(1..end);
            }
            _ => {}
        }
    }
}

/// Every name but a tag.
const ANY: Spaces = Spaces::VALUE.union(Spaces::TYPE);

#[cfg(test)]
mod tests {
    use super::*;

    /// What the facts say of `name`: the line and kind of each declaration, and the line of each use.
    fn told(facts: &Facts, name: &str) -> Vec<(u32, Option<Kind>)> {
        let decls = facts.decls.iter().map(|it| (it.name, it.line, Some(it.kind)));
        let uses =
            facts.exprs.iter().filter_map(|it| it.mention()).map(|(name, line)| (name, line, None));
        let mut told: Vec<_> = decls
            .chain(uses)
            .filter(|it| facts.name(it.0) == name)
            .map(|it| (it.1, it.2))
            .collect();
        told.sort_unstable();
        told
    }

    #[test]
    fn a_focus_passes_over_nothing_that_bears_on_it() {
        const PIECES: [&str; 12] = [
            "static int A(int B) { return C(B, \"A}\"); }\n",
            "struct A { int B; struct C *next; } D;\n",
            "#define A(B) \\\n  C(B) /* D { */\n",
            "int A[] = { B, '{', C };\n",
            "void A(void)\n{\n#if B\n if (C) {\n#else\n if (D) {\n#endif\n A();\n }\n}\n",
            "typedef void (*A)(B *, C);\n",
            "EXPORT_SYMBOL(A);\n",
            "enum { A, B = C };\n",
            "// A; }\n",
            "#ifdef A\nint B(void);\n#endif\n",
            "static DEFINE_MUTEX(A);\n",
            "int A(void) { struct B *C = D; for (int A = 0; A; ) { C->A++; } }\n",
        ];
        const NAMES: [&str; 6] = ["lock", "unlock", "page", "next", "size", "free"];
        let rng = &mut fastrand::Rng::with_seed(3);
        for _ in 0..300 {
            let mut piece = || {
                let piece = PIECES[rng.usize(..PIECES.len())];
                let placed = piece.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_');
                placed
                    .map(|it| {
                        if it.len() == 2 && it.starts_with(['A', 'B', 'C', 'D']) {
                            format!("{}{}", NAMES[rng.usize(..6)], &it[1..])
                        } else {
                            it.into()
                        }
                    })
                    .collect::<String>()
            };
            let text: String = (0..8).map(|_| piece()).collect();
            let whole = from_text(Dialect::C, &text, Focus::Everything);
            assert_eq!(Facts::decode(&whole.clone().encode()).as_ref(), Some(&whole));
            for name in NAMES {
                for focus in [Focus::Free(name), Focus::Member(name)] {
                    assert_eq!(
                        told(&from_text(Dialect::C, &text, focus), name),
                        told(&whole, name),
                        "{name} in\n{text}"
                    );
                }
            }
        }
    }
}
