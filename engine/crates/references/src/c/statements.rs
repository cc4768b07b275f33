//! The statements of C and C++.

use super::*;

impl Reader<'_> {
    pub(super) fn statements(&mut self, range: Range<usize>) -> ExprId {
        self.descend(range, |reader, range| {
            let mut at = range.start;
            while at < range.end {
                let is_template = reader.spelled(at) == "template";
                at = reader.statement(at..range.end).max(at + 1);
                if !is_template {
                    reader.template.clear();
                }
            }
            UNKNOWN
        })
    }

    /// The statements in the braces at `at`, if they bear on the focus.
    pub(super) fn block(&mut self, at: usize) -> usize {
        let next = self.after(at);
        if self.holds_focus(self.tokens[at].bytes().start..self.tokens[next - 1].bytes().end) {
            self.within(ScopeKind::Block, |reader| reader.statements(reader.inside(at)));
        }
        next
    }

    /// Reads the first statement of `range`, and gives its end.
    fn statement(&mut self, range: Range<usize>) -> usize {
        let (at, end) = (range.start, range.end);
        let is_cpp = self.is_cpp();
        match (self.spelled(at), self.spelled(at + 1)) {
            ("{", _) => self.block(at),
            (";" | "}" | "else" | "do" | "try", _) => at + 1,
            ("goto", _) => at + 2,
            // Its braces open no scope, and in C they stand in a branch that is not compiled.
            ("extern", linkage) if linkage.starts_with('"') => {
                at + 2 + usize::from(self.spelled(at + 2) == "{")
            }
            ("for" | "catch", "(") => self.declaring(range),
            ("if" | "while", "(") if is_cpp && self.assigns(self.inside(at + 1)) => {
                self.declaring(range)
            }
            ("if" | "while" | "switch", "(") => {
                self.expression(self.inside(at + 1));
                self.after(at + 1)
            }
            ("case", _) => self.expression_until(at + 1..end, &[":"]),
            ("return", _) => self.expression_until(at + 1..end, &[";"]),
            ("throw" | "delete" | "co_return" | "friend", _) if is_cpp => {
                self.expression_until(at + 1..end, &[";", "{"])
            }
            (_, ":")
                if self.is_word(at)
                    && !matches!(self.spelled(at), "enum" | "struct" | "class")
                    && self.spelled(at + 2).parse::<u8>().is_err() =>
            {
                at + 2
            }
            ("template", "<") if is_cpp => self.template(range),
            ("inline", "namespace") if is_cpp && self.spelled(at + 3) == "{" => at + 4,
            ("namespace", _) if is_cpp => self.namespace(range),
            ("using", _) if is_cpp => self.using(at + 1..self.until(range, &[";"])),
            _ => self.declaration(range, false),
        }
    }

    /// Whether a condition has the `name =` of a declaration.
    fn assigns(&self, condition: Range<usize>) -> bool {
        let sign = self.until(condition.clone(), &["="]);
        sign < condition.end && self.is_word(sign - 1)
    }

    /// A statement such as `for (int i = 0; ...) ...`, whose variables end with its body.
    fn declaring(&mut self, range: Range<usize>) -> usize {
        let (header, body) = (range.start + 1, self.after(range.start + 1));
        let mut end = body;
        loop {
            end = self.after(self.until(end..range.end, &["{", ";"])).min(range.end);
            if self.spelled(end) != "else" || end == range.end {
                break;
            }
        }
        self.within(ScopeKind::Block, |reader| {
            reader.statements(reader.inside(header));
            reader.statements(body..end)
        });
        end
    }

    /// Reads `template <...>`, whose parameters belong to what follows.
    fn template(&mut self, range: Range<usize>) -> usize {
        const MAX_PARAMETERS: usize = 32;
        let end = self.after_angles(range.start + 1, range.end).unwrap_or(range.start + 2);
        for parameter in self.in_angles(range.start + 1..end) {
            let sign = self.until(parameter.clone(), &["="]);
            let is_named = sign > parameter.start + 1
                && self.is_word(sign - 1)
                && self.spelled(sign - 2) != "::";
            self.expression(parameter.start..sign - usize::from(is_named));
            self.expression(sign..parameter.end);
            if is_named && self.template.len() < MAX_PARAMETERS {
                self.template.push(sign - 1);
            }
        }
        end
    }

    pub(super) fn expression_until(&mut self, range: Range<usize>, stops: &[&str]) -> usize {
        let end = self.until(range.clone(), stops);
        self.expression(range.start..end);
        end
    }

    fn namespace(&mut self, range: Range<usize>) -> usize {
        let (body, outer) = (self.until(range.clone(), &["{", ";"]), self.out.scope);
        if self.spelled(body) != "{" {
            // `namespace short = a::b;`
            let named = self.uses(range.start + 3..body, None, Spaces::TYPE);
            self.declare(range.start + 1, body, Kind::Import, Spaces::TYPE, named);
            return body;
        }
        let first = self.out.facts.decls.len();
        for name in
            (range.start + 1..body).filter(|&at| self.is_word(at)).take(16).collect::<Vec<_>>()
        {
            let line = self.line(name);
            self.out.enter_module(self.spelled(name), line..=line);
        }
        self.statements(self.inside(body));
        if self.out.scope == outer {
            for decl in self.out.facts.decls[first..].iter_mut().filter(|decl| decl.scope == outer)
            {
                decl.flags |= Flags::PRIVATE;
            }
        }
        self.out.scope = outer;
        self.after(body)
    }

    /// What follows `using`.
    fn using(&mut self, range: Range<usize>) -> usize {
        let (at, end) = (range.start, range.end);
        if self.spelled(at) == "namespace" {
            let named = self.uses(at + 1..end, None, Spaces::TYPE);
            self.out.link(Relation::Glob, named);
        } else if self.spelled(at + 1) == "=" {
            let named = self.expression(at + 2..end);
            self.declare(at, end, Kind::Type, ANY, named);
        } else {
            let named = self.expression(range);
            self.declare(end - 1, end, Kind::Import, Spaces::all(), named);
        }
        end
    }
}
