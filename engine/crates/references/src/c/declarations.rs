//! The declarations of C and C++.
//!
//! Macros may stand anywhere, so no grammar is followed. A statement that starts with two nouns, a
//! type and a name, is a declaration.

use super::expressions::Path;
use super::*;

/// What a statement starts with, up to its first bracket or operator.
#[derive(Default)]
struct Head {
    /// The type, where a keyword has given it.
    known: Option<ExprId>,
    nouns: Vec<Path>,
    flags: Flags,
    is_typedef: bool,
    end: usize,
}

fn is_macro(word: &str) -> bool {
    word.starts_with("__") || word.len() > 2 && !word.contains(char::is_lowercase)
}

/// Whether it starts a statement that is no plain declaration.
fn is_keyword(word: &str) -> bool {
    matches!(
        word,
        "namespace"
            | "template"
            | "using"
            | "public"
            | "private"
            | "protected"
            | "friend"
            | "if"
            | "for"
            | "return"
    )
}

impl Reader<'_> {
    fn head(&mut self, range: Range<usize>, mut head: Head) -> Head {
        let mut at = range.start;
        while at < range.end {
            let mut next = at + 1;
            match self.spelled(at) {
                "static" => head.flags |= Flags::PRIVATE,
                "extern" => head.flags |= Flags::FORWARD,
                "typedef" => head.is_typedef = true,
                "const" | "volatile" | "inline" | "register" | "restrict" | "constexpr"
                | "consteval" | "constinit" | "virtual" | "explicit" | "mutable" | "typename"
                | "thread_local" => {}
                "*" | "&" if head.known.is_some() || !head.nouns.is_empty() => {}
                "void" | "char" | "short" | "int" | "long" | "float" | "double" | "signed"
                | "unsigned" | "bool" | "_Bool" => head.known = Some(PLAIN),
                "auto" | "__auto_type" => head.known = Some(UNKNOWN),
                "[" if self.spelled(next) == "[" => next = self.after(at),
                word @ ("typeof" | "__typeof__" | "decltype" | "__attribute__" | "__attribute"
                | "__declspec" | "alignas")
                    if self.spelled(next) == "(" =>
                {
                    let value = self.expression(self.inside(next));
                    head.known = if word.contains("type") { Some(value) } else { head.known };
                    next = self.after(next);
                }
                word @ ("struct" | "union" | "enum" | "class")
                    if word != "class" || self.is_cpp() =>
                {
                    let (value, end) = self.tagged(at..range.end);
                    (head.known, next) = (Some(value), end);
                }
                word if is_macro(word) && self.annotates(at, &head) => {
                    self.expression(at..self.after(next));
                    next = self.after(next);
                }
                word if is_keyword(word)
                    && (self.is_cpp() || matches!(word, "if" | "for" | "return"))
                    && at > range.start =>
                {
                    break;
                }
                word if self.is_word(at) || matches!(word, "::" | "~") && self.is_cpp() => {
                    let mut path = self.path(at, range.end);
                    if self.spelled(path.last) == "operator" && self.is_cpp() {
                        path.end = self.until(self.after(path.last + 1)..range.end, &["(", ";"]);
                        // The type that it converts to.
                        self.expression(path.last + 1..path.end);
                    }
                    head.nouns.push(path);
                    next = path.end;
                }
                _ => break,
            }
            at = next;
        }
        Head { end: at.min(range.end), ..head }
    }

    /// Whether the macro at `at` is an annotation with arguments, as `__printf(1, 2)` is, and no name.
    fn annotates(&self, at: usize, head: &Head) -> bool {
        let has_type =
            head.known.is_some() || head.nouns.iter().any(|it| !is_macro(self.spelled(it.last)));
        let takes_numbers =
            self.spelled(at + 2).starts_with(|c: char| c.is_ascii_digit() || c == '"');
        let goes_on = self.is_word(self.after(at + 1)) || self.spelled(self.after(at + 1)) == "*";
        self.spelled(at + 1) == "("
            && goes_on
            && (takes_numbers || !has_type)
            && !self.out.kind().is_local()
    }

    /// `struct name`, with its body if it has one. Gives the type and its end.
    fn tagged(&mut self, range: Range<usize>) -> (ExprId, usize) {
        let is_enum = self.spelled(range.start) == "enum";
        let mut at = range.start
            + 1
            + usize::from(is_enum && matches!(self.spelled(range.start + 1), "class" | "struct"));
        let is_scoped = at > range.start + 1;
        // `class EXPORT Widget {`, `struct __attribute__((packed)) header {`
        let past =
            |at: usize| if self.spelled(at + 1) == "(" { self.after(at + 1) } else { at + 1 };
        if is_macro(self.spelled(at))
            && self.is_word(past(at))
            && matches!(self.spelled(past(at) + 1), "{" | ":" | "final")
            && self.spelled(past(at)) != "final"
        {
            at = past(at);
        }
        let name = self.is_word(at).then(|| self.path(at, range.end));
        let after = name.map_or(at, |name| name.end);
        let has_bases = self.is_cpp() && matches!(self.spelled(after), ":" | "final");
        let body = if has_bases { self.until(after..range.end, &["{", ";", ")"]) } else { after };
        if self.spelled(body) != "{" || body >= range.end {
            return (
                name.map_or(UNKNOWN, |name| self.uses(name.start..name.end, None, Spaces::TAG)),
                after,
            );
        }
        let around = self.out.scope;
        if let Some(name) = name {
            self.expression(name.last + 1..name.end);
            // `struct a::B {` is in the namespace `a`, which it does not declare.
            for qualifier in
                (name.start..name.last).filter(|&at| self.is_word(at)).take(16).collect::<Vec<_>>()
            {
                let line = self.line(qualifier);
                self.out.name_at(self.spelled(qualifier), line, Spaces::TYPE);
                self.out.enter_module(self.spelled(qualifier), line..=line).spaces =
                    Spaces::empty();
            }
        }
        let (first, outer) = (self.out.facts.decls.len(), self.out.scope);
        let declared = self.within(ScopeKind::Type, |reader| {
            reader.bases(after..body);
            if is_enum {
                reader.enumerators(reader.inside(body));
            } else {
                reader.statements(reader.inside(body));
            }
        });
        // In C a type has no types or constants of its own.
        let home = if self.is_cpp() { outer } else { self.out.nearest(|kind| !kind.has_members()) };
        if is_enum && !is_scoped {
            for decl in &mut self.out.facts.decls[first..] {
                decl.scope = home;
            }
        }
        let (end, spaces) =
            (self.after(body), if self.is_cpp() { ANY | Spaces::TAG } else { Spaces::TAG });
        match name {
            Some(name) => {
                self.declare(name.last, end - 1, Kind::Type, spaces, declared).scope = home
            }
            None if self.spelled(end) == ";" && !is_enum => {
                self.out.link(Relation::Underlying, declared)
            }
            None => {}
        }
        self.out.scope = around;
        (declared, end)
    }

    fn bases(&mut self, range: Range<usize>) {
        let mut at = range.start;
        while at < range.end {
            let is_modifier = matches!(
                self.spelled(at),
                "public" | "protected" | "private" | "virtual" | "final"
            );
            if is_modifier || !self.is_word(at) {
                at += 1;
                continue;
            }
            let end = self.path(at, range.end).end;
            let named = self.uses(at..end, None, Spaces::TYPE);
            self.out.link(Relation::Base, named);
            at = end;
        }
    }

    fn enumerators(&mut self, range: Range<usize>) {
        let mut at = range.start;
        while at < range.end {
            let is_name = self.is_word(at) && self.spelled(at + 1) != "(";
            let end = self.expression_until(at + usize::from(is_name)..range.end, &[","]);
            if is_name {
                // It is linked to from no other file.
                self.declare(at, at, Kind::Variable, ANY, PLAIN).flags = Flags::PRIVATE;
            }
            at = end + 1;
        }
    }

    pub(super) fn parameters(&mut self, at: usize) {
        self.descend(self.inside(at), |reader, range| {
            let mut at = range.start;
            while at < range.end {
                at = reader.declaration(at..range.end, true).max(at) + 1;
            }
            UNKNOWN
        });
    }

    pub(super) fn declaration(&mut self, range: Range<usize>, is_parameter: bool) -> usize {
        let is_local = self.out.kind().is_local();
        let mut head = self.head(range.clone(), Head::default());
        let opens = self.spelled(head.end);
        let is_pointer = opens == "("
            && self.spelled(head.end + 1) == "*"
            && matches!(self.spelled(self.after(head.end)), "(" | "[");
        let nouns = head.nouns.len() + usize::from(head.known.is_some()) + usize::from(is_pointer);
        let ends_name =
            head.end == range.end || matches!(opens, "(" | "[" | "=" | "," | ";" | ":" | "{");
        let is_special = opens == "("
            && !is_local
            && head
                .nouns
                .last()
                .is_some_and(|&it| self.is_cpp() && !is_macro(self.spelled(it.last)));
        if !ends_name || nouns < 2 && !is_special || head.nouns.is_empty() && !is_pointer {
            return self.undeclared(&head, range, is_parameter);
        }
        // The type is the last noun that is no annotation, or failing that the first.
        let mut name = if is_pointer { None } else { self.take_name(&mut head) };
        let is_plain = |reader: &Self, noun: &Path| !is_macro(reader.spelled(noun.last));
        let chosen = head.nouns.iter().rposition(|it| is_plain(self, it)).unwrap_or(0);
        let mut of = head.known;
        for (index, noun) in std::mem::take(&mut head.nouns).into_iter().enumerate() {
            let named = self.uses(noun.start..noun.end, None, ANY);
            of = of.or((index == chosen).then_some(named));
        }
        loop {
            let end = self.declarator(&head, of.unwrap_or(UNKNOWN), name, range.end, is_parameter);
            if self.spelled(end) != "," || is_parameter || end >= range.end {
                return end;
            }
            head = self
                .head(end + 1..range.end, Head { known: Some(PLAIN), nouns: Vec::new(), ..head });
            name = self.take_name(&mut head);
        }
    }

    /// The declared name, which only annotations follow.
    fn take_name(&mut self, head: &mut Head) -> Option<Path> {
        let first = usize::from(head.known.is_none() && head.nouns.len() > 1);
        let last = head.nouns.len().checked_sub(1)?;
        let has_parameters = self.spelled(head.end) == "("
            && self.spelled(head.end + 1).starts_with(|c: char| !c.is_ascii_digit() && c != '"');
        let plain = (first..last + 1)
            .rev()
            .find(|&at| has_parameters || !self.spelled(head.nouns[at].last).starts_with("__"));
        let mut rest = head.nouns.split_off(plain.unwrap_or(last)).into_iter();
        let name = rest.next();
        for noun in rest {
            self.uses(noun.start..noun.end, None, ANY);
        }
        name
    }

    /// A statement that declares no name in the usual way: an expression, or a macro and its body.
    fn undeclared(&mut self, head: &Head, range: Range<usize>, is_parameter: bool) -> usize {
        let start = head.nouns.first().map_or(head.end, |noun| noun.start);
        // `BEGIN_DECLS` and its like end with no `;`.
        if head.end > range.start && is_keyword(self.spelled(head.end)) {
            return self.expression_until(start..head.end, &[]);
        }
        let after = self.after(head.end);
        let is_call = head.nouns.len() == 1 && self.spelled(head.end) == "(" && !is_parameter;
        if !is_call
            || !self.is_word(after) && self.spelled(after) != "{" && self.out.kind().is_local()
        {
            // What could not be followed outside a function is taken to end with its first body.
            let body = self.until(start..range.end, &["{", if is_parameter { "," } else { ";" }]);
            let end = if self.out.kind().is_local() {
                range.end
            } else {
                self.after(body).min(range.end)
            };
            return self.expression_until(start..end, if is_parameter { &[","] } else { &[";"] });
        }
        let (called, first) = (self.spelled(start), head.end + 1);
        let defines = called.contains("DEFINE")
            && self.is_word(first)
            && matches!(self.spelled(first + 1), "," | ")");
        if !defines || self.out.kind().is_local() {
            self.expression(start..after);
            return after;
        }
        // `DEFINE_MUTEX(lock);` and `SYSCALL_DEFINE1(close, ...) {`
        self.expression(start..head.end);
        self.expression(first + 1..after - 1);
        let (kind, last) = if self.spelled(after) == "{" {
            (Kind::Function, self.after(after) - 1)
        } else {
            (Kind::Variable, after)
        };
        let mut flags = head.flags;
        // In `DEFINE_PER_CPU(type, name)` it is a use.
        if self.spelled(first + 1) == "," {
            self.expression(first..first + 1);
            flags |= Flags::PRESUMED;
        }
        self.declare(first, last, kind, ANY, UNKNOWN).flags = flags;
        after
    }

    /// One name of a declaration, with what follows it. Gives its end.
    fn declarator(
        &mut self,
        head: &Head,
        of: ExprId,
        name: Option<Path>,
        end: usize,
        is_parameter: bool,
    ) -> usize {
        let mut at = head.end;
        let is_local = self.out.kind().is_local();
        let is_function = self.spelled(at) == "("
            && name.is_some_and(|name| name.end == at)
            && !(is_local && self.is_cpp());
        if let Some(name) = name.filter(|_| is_function && !head.is_typedef && !is_parameter) {
            return self.function(head, of, name, end);
        }
        let (mut value, mut last) = (self.out.instance(of), name.map(|name| name.last));
        if name.is_none() && self.spelled(at) == "(" {
            last = self.inside(at).find(|&at| self.is_word(at) && self.spelled(at) != "const");
            at = self.after(at);
        }
        if self.spelled(at) == "(" && (name.is_none() || is_function) {
            value = self.within(ScopeKind::Function, |reader| {
                reader.out.link(Relation::Returns, value);
                reader.parameters(at);
            });
            at = self.after(at);
        }
        let stop = self.until(at..end, &[",", ";"]);
        let given = self.initializer(at..stop, value);
        if of == UNKNOWN {
            value = if self.spelled(at) == ":" { self.out.push(Expr::Each(given)) } else { given };
        }
        if let Some(name) = name.filter(|name| name.start < name.last) {
            self.uses(name.start..name.end, None, ANY);
        } else if let Some(last) = last {
            let (kind, value) = if head.is_typedef {
                (Kind::Type, if is_function || name.is_none() { value } else { of })
            } else {
                (Kind::Variable, value)
            };
            let flags = if is_parameter { Flags::PARAMETER } else { head.flags };
            self.declare(last, stop.min(end - 1), kind, ANY, value).flags = flags;
        }
        stop
    }

    fn function(&mut self, head: &Head, of: ExprId, name: Path, end: usize) -> usize {
        let (parameters, outer) = (head.end, self.out.scope);
        let after = self.after(parameters);
        let mut body = self.until(after..end, &["{", ";", if self.is_cpp() { ":" } else { "," }]);
        // A constructor's initializers, of which some may be in braces.
        while matches!(self.spelled(body), ":" | ",")
            && self.spelled(self.until(after..body + 1, &[":"])) == ":"
            && body < end
        {
            body = self.after(self.until(body..end, &["(", "{", ";"]));
        }
        let has_body = self.spelled(body) == "{" && body < end;
        let returned = self.out.instance(of);
        let qualifier = name.start
            ..name.last - usize::from(name.last > name.start && self.spelled(name.last - 1) == "~");
        if !qualifier.is_empty() {
            let subject = self.uses(qualifier.clone(), None, Spaces::TYPE);
            self.out.open(ScopeKind::Extension);
            self.out.link(Relation::Subject, subject);
        }
        let function = self.within(ScopeKind::Function, |reader| {
            let arrow = reader.until(after..body.min(end), &["->"]);
            reader.parameters(parameters);
            reader.expression(after..arrow);
            let trailing = reader.expression(arrow + 1..body.min(end));
            let returned = if arrow < body { reader.out.instance(trailing) } else { returned };
            reader.out.link(Relation::Returns, returned);
            if has_body {
                reader.block(body);
            }
        });
        let next = if has_body { self.after(body) } else { body };
        let is_constructor =
            of == UNKNOWN && head.known.is_none() && self.spelled(name.last) != "operator";
        if is_constructor {
            self.uses(name.last..name.end, None, Spaces::TYPE);
        } else {
            let is_member = self.out.kind().has_members();
            let decl = self.declare(name.last, next - 1, Kind::Function, ANY, function);
            decl.flags.set(Flags::PRIVATE, head.flags.contains(Flags::PRIVATE) && !is_member);
            decl.flags.set(Flags::FORWARD, !has_body);
        }
        self.out.scope = outer;
        next
    }
}
