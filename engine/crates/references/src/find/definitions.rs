//! Finds the definitions that a query names.

use winze_document::path::{folders, stem};

use super::*;
use crate::Dialect;
use crate::facts::*;
use crate::resolve::{File, Place, Value};

/// The qualifiers of a written name, and its last part.
pub(super) fn split(written: &str) -> (Vec<&str>, &str) {
    let bare = written.trim().trim_end_matches("()");
    let parts = bare.split(['.', ':', '#', '\\', '/', '(', ')', '*']).flat_map(|it| it.split("->"));
    let mut parts: Vec<_> =
        parts.map(str::trim).filter(|it| !matches!(*it, "" | "crate" | "prototype")).collect();
    let name = parts.pop().unwrap_or(bare);
    (parts, name)
}

/// The names of the scopes around a declaration, outermost first. A package's count if `in_full`.
fn scopes<'a>(decl: Declared<'a>, in_full: bool) -> Vec<&'a str> {
    let file = decl.file;
    let name = |place: Place<'a>| match place.linked(Relation::Subject).next() {
        Some(subject) => file.expr(file.head(subject)).mention().map(|(name, _)| file.name(name)),
        None => {
            place.owner().filter(|it| in_full || it.kind != Kind::Module).map(Declared::spelled)
        }
    };
    let mut names: Vec<_> =
        decl.place().outward().filter_map(name).flat_map(|name| name.rsplit('.')).collect();
    names.reverse();
    names
}

pub(super) fn describe(decl: Declared<'_>) -> Definition {
    let (name, scope) = (decl.spelled().into(), scopes(decl, false).join("."));
    Definition {
        file: decl.file.id,
        name,
        scope,
        line: decl.line,
        end_line: decl.line.saturating_add(decl.length),
    }
}

/// Whether `qualifiers` come in that order among the folders, the file and the `scopes` of a definition.
fn is_qualified(files: &dyn Files, file: FileId, scopes: &[&str], qualifiers: &[&str]) -> bool {
    let path = files.path(file);
    let mut around = [files.repository(file)]
        .into_iter()
        .chain(folders(path))
        .chain([stem(path)])
        .chain(scopes.iter().copied());
    qualifiers
        .iter()
        .all(|wanted| around.any(|it| it.replace('-', "_") == wanted.replace('-', "_")))
}

pub(super) fn named<'a>(
    resolver: &Resolver<'a>,
    holders: &[FileId],
    qualifiers: &[&str],
    name: &str,
) -> Targets<'a> {
    let (files, mut targets) = (resolver.files, Targets::default());
    let is_definition = |it: &Declared<'_>| match it.kind {
        Kind::Import | Kind::TypeParameter | Kind::Module => false,
        Kind::Variable => !it.is_local() && it.place().kind() != ScopeKind::Literal,
        // The name that a function expression has for itself.
        _ if it.body() == Some(it.place()) && it.place().owner().is_some() => false,
        _ => true,
    };
    let outlined = |id| {
        let is_asked = move |it: &Definition| {
            it.name == name
                && is_qualified(files, id, &Vec::from_iter(it.scope.split('.')), qualifiers)
        };
        files.outline(id).into_iter().filter(is_asked)
    };
    resolver.preload(holders);
    for &id in holders {
        match resolver.preloaded(id) {
            Some(Some(file)) => targets.resolved.extend(
                file.named(name)
                    .filter(is_definition)
                    .filter(|&it| is_qualified(files, id, &scopes(it, true), qualifiers)),
            ),
            Some(None) => targets.unresolved.extend(outlined(id)),
            None => {}
        }
    }
    if targets.resolved.is_empty() {
        targets.unresolved = holders.iter().flat_map(|&id| outlined(id)).collect();
    }
    // `Type.method` is that type's own, and not that of another in a file of the same name.
    let is_direct = |it: &Declared<'_>| scopes(*it, false).last() == qualifiers.last();
    if !qualifiers.is_empty() && targets.resolved.iter().any(is_direct) {
        targets.resolved.retain(is_direct);
    } else if !qualifiers.is_empty()
        && targets.resolved.iter().any(|it| scopes(*it, false).is_empty())
    {
        targets.resolved.retain(|it| scopes(*it, false).is_empty());
    }
    if let ([], [], [outer @ .., owner], Focus::Free(name) | Focus::Member(name)) =
        (&targets.resolved[..], &targets.unresolved[..], qualifiers, resolver.focus)
    {
        // The type may have inherited it.
        for owner in named(
            resolver,
            &files.holding(owner),
            outer.last().map_or(&[], std::slice::from_ref),
            owner,
        )
        .resolved
        .into_iter()
        .filter_map(Declared::body)
        {
            targets.resolved.extend(
                resolver
                    .member(owner.file, &resolver.object(owner), name, Spaces::all())
                    .declared(),
            );
        }
    }
    targets.with_siblings(resolver)
}

/// What is defined at a line: by its name there, or else as the definition around it.
pub(super) fn at(files: &dyn Files, id: FileId, line: u32, budget: &Budget) -> Vec<Definition> {
    let arena = Arena::new();
    let resolver = Resolver::new(files, Focus::Everything, &arena, budget);
    let is_named = |it: &Declared<'_>| {
        !it.spelled().is_empty() && !it.spelled().starts_with(|c: char| c.is_ascii_digit())
    };
    let on = |line: u32| {
        let decls = resolver.load(id)?.all().filter(is_named).filter(|it| it.line == line);
        decls.min_by_key(|it| {
            (it.is(Flags::PARAMETER), it.kind > Kind::Module, it.place().outward().count(), it.kind)
        })
    };
    let around = || {
        let outline = files.outline(id).into_iter().filter(|it| it.end_line >= line);
        outline.min_by_key(|it| (it.end_line, it.line.abs_diff(line)))
    };
    match on(line) {
        Some(import) if import.kind == Kind::Import => {
            resolver.bind(import.file, import.value).declared().take(1).map(describe).collect()
        }
        Some(decl) => vec![describe(decl)],
        None => {
            // A line above a definition's name is in its comment or its attributes.
            let outlined = around().filter(|it| it.line >= line || resolver.load(id).is_none());
            let enclosing =
                resolver.load(id).and_then(|file| enclosing(file, line).next_back()).map(describe);
            outlined
                .filter(|it| {
                    enclosing.as_ref().is_none_or(|around| {
                        on(around.line).is_some_and(|it| it.kind == Kind::Type)
                            && it.end_line <= around.end_line
                    })
                })
                .or(enclosing)
                .into_iter()
                .collect()
        }
    }
}

/// The definitions around a line that other code can name, outermost first.
pub(super) fn enclosing(file: &File, line: u32) -> impl DoubleEndedIterator<Item = Declared<'_>> {
    let holds = |it: &Declared<'_>| {
        it.line <= line && line - it.line <= it.length && it.kind < Kind::Module
    };
    let mut around: Vec<_> = file
        .all()
        .filter(holds)
        .filter(|it| !file.is_local(it.scope) && !it.spelled().is_empty())
        .collect();
    around.sort_by_key(|it| (it.line, it.place().outward().count()));
    around.into_iter()
}

/// The declarations that some definitions describe.
pub(super) fn again<'a>(resolver: &Resolver<'a>, definitions: &[Definition]) -> Targets<'a> {
    let mut targets = Targets::default();
    for definition in definitions {
        let decls = resolver
            .load(definition.file)
            .into_iter()
            .flat_map(|file| file.named(&definition.name));
        match decls
            .filter(|it| it.line == definition.line)
            .min_by_key(|it| (it.kind, it.place().outward().count()))
        {
            Some(decl) => targets.resolved.push(decl),
            None => targets.unresolved.push(definition.clone()),
        }
    }
    targets.with_siblings(resolver)
}

/// The declarations that are one thing with `decl`: its overloads, prototypes and other parts.
fn siblings<'a>(resolver: &Resolver<'a>, decl: Declared<'a>) -> Vec<Declared<'a>> {
    let (place, name, dialect) = (decl.place(), decl.spelled(), decl.file.dialect);
    if decl.is_local() && decl.kind == Kind::Variable && !dialect.is_dynamic() {
        return Vec::new();
    }
    let is_alike = |it: &Declared<'_>| {
        it.kind != Kind::Import
            && !it.is(Flags::NARROWS)
            && it.is(Flags::STATIC) == decl.is(Flags::STATIC)
    };
    let mut found: Vec<_> = place.own(name, decl.spaces).collect();
    // Kotlin declares an extension both as a member and by its bare name.
    found.extend(
        decl.file
            .named(name)
            .filter(|it| it.value == decl.value && it.line == decl.line && it.kind == decl.kind),
    );
    match resolver.this(place) {
        this @ Value::Object { .. } if place.kind() == ScopeKind::Extension && dialect.is_c() => {
            found.extend(resolver.member(decl.file, &this, name, decl.spaces).declared());
        }
        Value::Outer { name: namespace, .. } if dialect.is_c() => {
            found.extend(resolver.shared(dialect, &namespace, name).iter())
        }
        _ if dialect.is_c()
            && decl.is(Flags::FORWARD)
            && !decl.is(Flags::PRIVATE)
            && !decl.is_member() =>
        {
            let defined = resolver
                .shared(dialect, &place.full_name(), name)
                .iter()
                .copied()
                .filter(|it| it.spaces.intersects(decl.spaces))
                .collect();
            found.extend(resolver.reachable(decl.file, defined).0);
        }
        _ if !decl.is_local()
            && (dialect == Dialect::Go && !decl.is_member()
                || dialect.reopens_types() && decl.kind == Kind::Type) =>
        {
            found.extend(resolver.shared(dialect, &resolver.namespace_of(place), name).iter());
        }
        _ => {}
    }
    found.retain(is_alike);
    found
}

impl<'a> Targets<'a> {
    fn with_siblings(mut self, resolver: &Resolver<'a>) -> Self {
        let (mut seen, asked) = (HashSet::default(), std::mem::take(&mut self.resolved));
        let all = asked.iter().copied().chain(asked.iter().flat_map(|&it| siblings(resolver, it)));
        self.resolved = all.filter(|&it| seen.insert(it)).collect();
        self
    }

    /// What to list as defined. A prototype or a further assignment counts as a use instead.
    pub(super) fn definitions(&self) -> Vec<Definition> {
        let has_body = self.resolved.iter().any(|it| !it.is(Flags::FORWARD));
        let (mut places, mut lines) = (HashSet::default(), HashSet::default());
        let is_listed = |it: &&Declared<'a>| {
            !(has_body && it.is(Flags::FORWARD))
                && (places.insert(it.place()) || it.kind != Kind::Variable)
        };
        let resolved = self.resolved.iter().filter(is_listed).map(|&it| describe(it));
        resolved
            .chain(self.unresolved.iter().cloned())
            .filter(|it| lines.insert((it.file, it.line)))
            .collect()
    }
}
