//! Finds the definitions that a query names.

use winze_document::path::{folders, stem};

use super::*;
use crate::facts::*;
use crate::resolve::{File, Lookup, Place, Value};
use crate::{Dialect, words};

/// The qualifiers of a written name, and its last part.
pub(super) fn split(written: &str) -> (Vec<&str>, &str) {
    let bare = written.trim().trim_end_matches("()");
    // A Ruby setter is one symbol with its getter.
    let bare = bare.strip_suffix('=').filter(|it| it.ends_with(words::is_letter)).unwrap_or(bare);
    let parts = bare.split(['.', ':', '#', '\\', '/', '(', ')', '*']).flat_map(|it| it.split("->"));
    let mut parts: Vec<_> =
        parts.map(str::trim).filter(|it| !matches!(*it, "" | "crate" | "prototype")).collect();
    let name = parts.pop().unwrap_or(bare);
    (parts, name)
}

/// The names of the scopes around a declaration, outermost first. A package's count if `in_full`.
fn scopes<'a>(decl: Declared<'a>, in_full: bool) -> Vec<&'a str> {
    let name = |place: Place<'a>| match place.kind() {
        ScopeKind::Extension => place.subject_name(),
        _ => place.owner().filter(|it| in_full || it.kind != Kind::Module).map(Declared::spelled),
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

/// The definitions of `name` in `holders` that lie within `qualifiers`.
pub(super) fn named<'a>(
    resolver: &Resolver<'a>,
    holders: &[FileId],
    qualifiers: &[&str],
    name: &str,
) -> Targets<'a> {
    let (files, mut targets) = (resolver.files, Targets::default());
    let is_definition = |it: &Declared<'_>| match it.kind {
        Kind::Import | Kind::TypeParameter => false,
        Kind::Module => !it.file.dialect.shares_namespaces(),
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
    prefer(&mut targets.resolved, |it| it.kind != Kind::Module);
    if let Some(owner) = qualifiers.last() {
        // `Type.method` is that type's own, and not that of another in a file of the same name.
        prefer(&mut targets.resolved, |it| scopes(*it, false).last().is_none_or(|it| it == owner));
        prefer(&mut targets.resolved, |it| !scopes(*it, false).is_empty());
    }
    let is_firm = |it: &Declared<'_>| !it.is(Flags::PRESUMED | Flags::FORWARD) && !it.is_member();
    if targets.resolved.iter().any(is_firm) {
        targets.resolved.retain(|it| !it.is(Flags::PRESUMED));
    }
    if targets.resolved.is_empty() && targets.unresolved.is_empty() {
        targets.resolved = inherited(resolver, qualifiers);
    }
    targets.with_siblings(resolver)
}

/// Keeps only those that pass `test`, if any do.
fn prefer<T>(items: &mut Vec<T>, test: impl Fn(&T) -> bool) {
    if items.iter().any(&test) {
        items.retain(test);
    }
}

/// What the type that `qualifiers` name has inherited under the name in focus.
fn inherited<'a>(resolver: &Resolver<'a>, qualifiers: &[&str]) -> Vec<Declared<'a>> {
    let ([outer @ .., owner], Focus::Free(name) | Focus::Member(name)) =
        (qualifiers, resolver.focus)
    else {
        return Vec::new();
    };
    let nearest = &outer[outer.len().saturating_sub(1)..];
    let owners = named(resolver, &resolver.files.holding(owner), nearest, owner).resolved;
    let mut found = Vec::new();
    for owner in owners.into_iter().filter_map(Declared::body) {
        let lookup = Lookup { asker: owner.file, name, spaces: Spaces::all() };
        found.extend(resolver.member(&resolver.object(owner), lookup).declared());
    }
    found
}

/// What is defined at a line: by its name there, or else as the definition around it.
pub(super) fn at(files: &dyn Files, id: FileId, line: u32, budget: &Budget) -> Option<Definition> {
    let arena = Arena::new();
    let resolver = Resolver::new(files, Focus::Everything, &arena, budget);
    let outlined = || {
        let outline = files.outline(id).into_iter().filter(|it| it.end_line >= line);
        outline.min_by_key(|it| (it.end_line, it.line.abs_diff(line)))
    };
    let Some(file) = resolver.load(id) else { return outlined() };
    if let Some(decl) = declared_on(file, line) {
        return match decl.kind {
            Kind::Import => resolver.bind(file, decl.value).declared().next().map(describe),
            _ => Some(describe(decl)),
        };
    }
    let around = enclosing(file, &[line]).pop().map(describe);
    // A line above a definition's name is in its comment or its attributes.
    let is_below = |next: &Definition| {
        next.line >= line
            && around.as_ref().is_none_or(|around| {
                let is_type =
                    declared_on(file, around.line).is_some_and(|it| it.kind == Kind::Type);
                is_type && next.end_line <= around.end_line
            })
    };
    let below = outlined().filter(is_below).and_then(|next| {
        // An outline's definition may start at its attributes.
        let named =
            file.named(&next.name).find(|it| (next.line..=next.end_line).contains(&it.line));
        named.map(describe)
    });
    below.or(around)
}

/// The foremost of the declarations whose names are on a line.
fn declared_on(file: &File, line: u32) -> Option<Declared<'_>> {
    let is_named = |it: &Declared<'_>| it.spelled().starts_with(|c: char| !c.is_ascii_digit());
    // A constructor has parameters, and no name but its type's.
    let is_meant = |it: &Declared<'_>| !it.is(Flags::PARAMETER) || it.place().owner().is_some();
    let decls = file.all().filter(|it| it.line == line).filter(is_named).filter(is_meant);
    decls.min_by_key(|it| {
        (it.is(Flags::PARAMETER), it.kind > Kind::Module, it.place().outward().count(), it.kind)
    })
}

/// Moves each of `lines` that is a decorator or an attribute down to the name that it is for.
pub(super) fn skip_decorators(file: &File, text: &str, lines: &mut [u32]) {
    let mark = match file.dialect {
        Dialect::Python | Dialect::Script | Dialect::Java | Dialect::Kotlin => "@",
        Dialect::Rust | Dialect::Php => "#[",
        Dialect::CSharp => "[",
        _ => return,
    };
    let text = Vec::from_iter(text.lines());
    let mut names: Vec<_> = file.all().filter(|it| !it.is_local()).map(|it| it.line).collect();
    names.sort_unstable();
    for line in lines {
        let is_marked = text
            .get(line.wrapping_sub(1) as usize)
            .is_some_and(|it| it.trim_start().starts_with(mark));
        if is_marked && let Some(&next) = names.get(names.partition_point(|it| it < line)) {
            *line = next;
        }
    }
}

/// For those of the ascending `lines` that have one, the innermost definition around it that other
/// code can name.
pub(super) fn enclosing<'a>(file: &'a File, lines: &[u32]) -> Vec<Declared<'a>> {
    let can_be_named = |it: &Declared<'_>| {
        let is_part = it.is_assigned_field()
            || it.kind == Kind::Variable && it.place().kind() == ScopeKind::Literal;
        it.kind < Kind::Module && !file.is_local(it.scope) && !it.spelled().is_empty() && !is_part
    };
    let mut decls: Vec<_> = file.all().filter(can_be_named).collect();
    decls.sort_by_key(|it| (it.line, it.place().outward().count()));
    let (mut decls, mut open, mut found) = (decls.into_iter().peekable(), Vec::new(), Vec::new());
    for &line in lines {
        open.extend(std::iter::from_fn(|| decls.next_if(|it| it.line <= line)));
        while open.pop_if(|it| line - it.line > it.length).is_some() {}
        found.extend(open.last());
    }
    found.dedup();
    found
}

/// The declarations that some definitions of one name describe.
pub(super) fn again<'a>(resolver: &Resolver<'a>, definitions: &[Definition]) -> Targets<'a> {
    let (mut targets, mut by_line) = (Targets::default(), BTreeMap::new());
    for definition in definitions {
        let decls = by_line.entry(definition.file).or_insert_with(|| {
            let file = resolver.load(definition.file).into_iter();
            let mut decls: Vec<_> = file.flat_map(|file| file.named(&definition.name)).collect();
            decls.sort_by_key(|it| (it.line, it.kind, it.place().outward().count()));
            decls
        });
        let first = decls.partition_point(|it| it.line < definition.line);
        match decls.get(first).copied().filter(|it| it.line == definition.line) {
            Some(decl) => targets.resolved.push(decl),
            None => targets.unresolved.push(definition.clone()),
        }
    }
    targets.with_siblings(resolver)
}

/// The declarations that are one thing with `decl`: its overloads, prototypes and other parts.
pub(super) fn siblings<'a>(resolver: &Resolver<'a>, decl: Declared<'a>) -> Vec<Declared<'a>> {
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
    found.extend(decl.twins());
    match resolver.this(place) {
        this @ Value::Object { .. } if place.kind() == ScopeKind::Extension && dialect.is_c() => {
            let lookup = Lookup { asker: decl.file, name, spaces: decl.spaces };
            found.extend(resolver.member(&this, lookup).declared());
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
        // Declarations of one kind in one scope have the same siblings.
        let mut kinds = HashSet::default();
        let firsts = asked
            .iter()
            .filter(|it| kinds.insert((it.place(), it.spaces, it.flags.bits(), it.kind as u8)));
        let all = asked.iter().copied().chain(firsts.flat_map(|&it| siblings(resolver, it)));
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
