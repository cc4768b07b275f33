//! The uses of names in a stretch of C or C++ tokens.

use super::*;

/// A name with its qualifiers and template arguments, as in `a::B<C>::d`.
#[derive(Clone, Copy)]
pub(super) struct Path {
    pub start: usize,
    /// The token of its last name.
    pub last: usize,
    pub end: usize,
}

impl Reader<'_> {
    /// What follows the template arguments that open at `at`, if they look like any.
    pub(super) fn after_angles(&self, at: usize, end: usize) -> Option<usize> {
        let (mut next, mut open) = (at, 0);
        while next < end.min(at + 256) && self.is_cpp() {
            match self.spelled(next) {
                "<" => open += 1,
                _ if open == 0 => break,
                ">" if open == 1 => return Some(next + 1),
                ">" => open -= 1,
                ";" | "{" | "|" | "?" | "->" | "==" => break,
                "&" if self.spelled(next + 1) == "&" && self.is_word(next + 2) => break,
                _ => {}
            }
            next = self.after(next);
        }
        None
    }

    /// What stands between the commas of `angles`, which starts with `<` and ends with `>`.
    pub(super) fn in_angles(&self, angles: Range<usize>) -> Vec<Range<usize>> {
        let (mut start, mut parts) = (angles.start + 1, Vec::new());
        while start + 1 < angles.end {
            let mut stop = start;
            while stop + 1 < angles.end && self.spelled(stop) != "," {
                stop = self.after_angles(stop, angles.end).unwrap_or(self.after(stop));
            }
            parts.push(start..stop.min(angles.end - 1));
            start = stop + 1;
        }
        parts
    }

    pub(super) fn path(&self, start: usize, end: usize) -> Path {
        let mut last = start + usize::from(self.spelled(start) == "::");
        loop {
            last += usize::from(matches!(self.spelled(last), "~" | "template"));
            let next = self.after_angles(last + 1, end).unwrap_or(last + 1);
            if self.spelled(next) != "::" || next + 1 >= end {
                return Path { start, last, end: next };
            }
            last = next + 1;
        }
    }

    /// Notes the uses in the tokens of a path, which follows `of` if it is a member.
    pub(super) fn uses(
        &mut self,
        range: Range<usize>,
        mut of: Option<ExprId>,
        spaces: Spaces,
    ) -> ExprId {
        let mut at = range.start;
        while at < range.end {
            let (line, next) =
                (self.line(at), self.after_angles(at + 1, range.end).unwrap_or(at + 1));
            if self.is_word(at) && self.spelled(at) != "template" {
                let (name, spaces) = (
                    self.spelled(at),
                    if self.spelled(next) == "::" { Spaces::TYPE } else { spaces },
                );
                let mut named = match of {
                    Some(of) => self.out.member_at(of, name, line, spaces),
                    None if self.template.iter().any(|&it| self.spelled(it) == name) => {
                        self.out.outer(name, &[])
                    }
                    None => self.out.name_at(name, line, spaces),
                };
                for argument in self.in_angles(at + 1..next) {
                    let value = self.expression(argument);
                    named = self.out.push(Expr::Apply(named, value));
                }
                of = Some(named);
            } else if self.spelled(at) == "::" && of.is_none() {
                of = Some(self.out.outer("", &[]));
            }
            at = next;
        }
        of.unwrap_or(UNKNOWN)
    }

    /// Gives the value of the first operand.
    pub(super) fn expression(&mut self, range: Range<usize>) -> ExprId {
        self.initializer(range, UNKNOWN)
    }

    /// An expression that sets up `target`, whose fields it may name as `.field = value` does.
    pub(super) fn initializer(&mut self, range: Range<usize>, target: ExprId) -> ExprId {
        self.descend(range, |reader, range| {
            let (mut at, mut current, mut first) = (range.start, None, None);
            let mut designated = target;
            while at < range.end {
                let mut next = reader.after(at);
                let before = if at == range.start { "" } else { reader.spelled(at - 1) };
                match reader.spelled(at) {
                    "(" => {
                        let inside = reader.inside(at);
                        let value = reader.expression(inside.clone());
                        let is_cast =
                            reader.spelled(inside.end - 1) == "*" || reader.spelled(next) == "{";
                        if current.is_none() && is_cast {
                            designated = reader.out.instance(value);
                            first.get_or_insert(designated);
                        } else {
                            current = Some(current.map_or(value, |callee| {
                                reader.out.push(Expr::Call(callee, value))
                            }));
                        }
                    }
                    "[" if current.is_none()
                        && let Some(end) = reader.lambda(at, range.end) =>
                    {
                        next = end
                    }
                    "[" => {
                        reader.expression(reader.inside(at));
                        current = current.map(|of| reader.out.push(Expr::Element(of)));
                    }
                    "{" if reader.until(reader.inside(at), &[";"]) < next - 1 => {
                        reader.block(at);
                    }
                    "{" => _ = reader.initializer(reader.inside(at), current.unwrap_or(designated)),
                    "." | "->" => {}
                    "this" => current = Some(reader.out.push(Expr::This(reader.out.scope))),
                    "struct" | "union" | "enum" | "new" | "const" | "typename" | "return"
                    | "sizeof" => {}
                    "##" => next += 1,
                    word if (reader.is_word(at) || word == "::")
                        && reader.spelled(next) != "##" =>
                    {
                        let path = reader.path(at, range.end);
                        let of = matches!(before, "." | "->").then(|| current.unwrap_or(target));
                        let spaces = if matches!(before, "struct" | "union" | "enum") {
                            Spaces::TAG
                        } else {
                            ANY
                        };
                        let named = reader.uses(at..path.end, of, spaces);
                        designated = if of.is_some() { named } else { designated };
                        (current, next) = (Some(named), path.end);
                    }
                    mark => {
                        first = first.or(current.take());
                        current = None;
                        designated = if mark == "," { target } else { designated };
                    }
                }
                at = next;
            }
            first.or(current).unwrap_or(UNKNOWN)
        })
    }

    /// Reads `[captures](parameters) { body }` if that is what starts at `at`, and gives its end.
    fn lambda(&mut self, at: usize, end: usize) -> Option<usize> {
        let parameters = self.after(at);
        let body =
            self.until(parameters..end.min(self.after(parameters) + 32), &["{", ";", ",", "="]);
        if !self.is_cpp()
            || self.spelled(body) != "{"
            || !matches!(self.spelled(parameters), "(" | "{")
        {
            return None;
        }
        self.expression(self.inside(at));
        self.within(ScopeKind::Function, |reader| {
            if parameters < body {
                reader.parameters(parameters);
                reader.expression(reader.after(parameters)..body);
            }
            reader.block(body);
        });
        Some(self.after(body))
    }
}
