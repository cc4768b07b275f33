//! Goes through the files that may use some targets, under each name that those go by.

use foldhash::HashMap;
use winze_document::path::{file_name, folder, stem};

use super::judge::Judge;
use super::*;
use crate::facts::*;
use crate::resolve::File;
use crate::{Dialect, words};

struct Collector<'c, 's, 'a> {
    search: &'c mut Search<'s>,
    judge: Judge<'c, 'a>,
    /// The targets' own name.
    name: &'c str,
    /// The names that are still to be looked for, each with the files that may use it.
    names: Vec<(String, Vec<FileId>)>,
    /// The names of the classes whose constructor is a target.
    classes: HashSet<&'a str>,
}

/// Adds to `search` the uses of `targets`, whose `name` occurs in `holders`.
pub(super) fn collect<'a>(
    search: &mut Search<'_>,
    resolver: &Resolver<'a>,
    targets: &Targets<'a>,
    definitions: &[Definition],
    name: &str,
    mut holders: Vec<FileId>,
) {
    let (files, budget, resolved) = (search.files, search.budget, &targets.resolved[..]);
    let dialects: HashSet<_> = resolved.iter().map(|it| it.file.dialect).collect();
    let is_kin = |id| {
        Dialect::of(files.language(id)).is_none_or(|own| dialects.iter().any(|it| it.reaches(own)))
    };
    let outlined: HashSet<_> = targets.unresolved.iter().map(|it| it.file).collect();
    // With no definition to go by, any word may be a use.
    if !resolved.is_empty() && outlined.is_empty() {
        let is_local = resolved.iter().all(|it| it.is_local());
        holders
            .retain(|&id| is_kin(id) && (!is_local || resolved.iter().any(|it| it.file.id == id)));
    }
    let judge = Judge::new(resolver, resolved);
    let names = vec![(name.into(), holders)];
    let mut collector = Collector { search, judge, name, names, classes: HashSet::default() };
    for &target in resolved.iter().take_while(|_| !budget.is_spent()) {
        collector.start_from(target);
    }
    let mut seen = HashSet::default();
    while let Some((alias, mut ids)) = collector.names.pop() {
        ids.retain(|&id| seen.insert((alias.clone(), id)));
        resolver.preload(&ids);
        for id in ids.into_iter().take_while(|_| !budget.is_spent()) {
            match resolver.load(id) {
                Some(file) if is_kin(id) && !outlined.contains(&id) => collector.file(file, &alias),
                _ if alias == name => collector.words(id),
                _ => {}
            }
        }
    }
    for definition in definitions {
        let is_own = |it: &Use| it.name == name && it.depth == search.depth;
        if search.lines.get(&(definition.file, definition.line)).is_some_and(is_own) {
            search.lines.remove(&(definition.file, definition.line));
        }
    }
}

impl<'a> Collector<'_, '_, 'a> {
    /// Takes up the ways to `target` that do not spell its name.
    fn start_from(&mut self, target: Declared<'a>) {
        if let Some(class) = target.constructs() {
            self.construct(class);
        }
        if self.name == "default" && target.is(Flags::OUTWARD) {
            self.alias(target);
        }
        // In C#, `[Route]` may name `RouteAttribute`.
        if target.file.dialect == Dialect::CSharp
            && let Some(short) = self.name.strip_suffix("Attribute")
        {
            self.names.push((self.name.into(), self.search.files.holding(short)));
        }
        for it in self.judge.implementers(target) {
            self.search.add(it.file.id, it.line, it.spelled(), Standing::MayExtend);
        }
    }

    /// Notes that to call `class` is to call a target.
    fn construct(&mut self, class: Declared<'a>) {
        let name = class.spelled();
        if self.classes.insert(name) {
            self.names.push((name.into(), self.search.files.holding(name)));
        }
    }

    fn words(&mut self, id: FileId) {
        let files = self.search.files;
        for line in words::lines_with(files.language(id), &files.text(id), self.name) {
            self.search.add(id, line, self.name, Standing::MayUse);
        }
    }

    fn file(&mut self, file: &'a File, name: &str) {
        let Some(number) = file.number(name) else { return };
        let (is_alias, budget) = (name != self.name, self.search.budget);
        let bases: HashMap<_, _> = file
            .links
            .iter()
            .filter(|it| it.relation == Relation::Base && file.kind(it.scope) != ScopeKind::Literal)
            .map(|it| (file.head(it.expr), file.place(it.scope)))
            .collect();
        let mentions = (0..).zip(&file.exprs).filter_map(|(id, expr)| Some((id, expr.mention()?)));
        let mentions =
            mentions.filter(|&(_, (it, _))| it == number).take_while(|_| !budget.is_spent());
        // The uses that another name may stand for, and the lines whose users are followed.
        let (mut leads, mut sure) = (HashSet::default(), Vec::new());
        for (id, (_, line)) in mentions {
            if self.judge.constructor(file, id).is_some() {
                leads.insert(id);
                if let Some(heir) = bases.get(&id).and_then(|it| it.owner())
                    && self.judge.constructor(file, heir.value).is_some()
                {
                    self.construct(heir);
                }
            }
            let standing = match self.judge.mention(file, id) {
                Some(Standing::Uses) if bases.contains_key(&id) => Standing::Extends,
                // Under another name, only what is sure is worth showing.
                Some(Standing::MayUse)
                    if is_alias && !matches!(file.expr(id), Expr::Loose { .. }) =>
                {
                    continue;
                }
                Some(standing) => standing,
                None => continue,
            };
            self.search.add(file.id, line, name, standing);
            if standing.is_sure() {
                leads.insert(id);
                sure.push(line);
            }
        }
        for decl in file.all() {
            if decl.kind == Kind::Import && decl.name != number && leads.contains(&decl.value) {
                self.alias(decl);
            } else if decl.name == number
                && !is_alias
                && !budget.is_spent()
                && let Some(standing) = self.judge.declaration(decl)
            {
                self.search.add(file.id, decl.line, name, standing);
            }
        }
        if self.search.depth < self.search.last_depth && !sure.is_empty() {
            definitions::skip_decorators(file, &self.search.files.text(file.id), &mut sure);
            sure.sort_unstable();
            let users = definitions::enclosing(file, &sure);
            self.search.users.extend(users.into_iter().map(definitions::describe));
        }
    }

    /// Notes that `import` gives a target another name.
    fn alias(&mut self, import: Declared<'a>) {
        let (files, file, name) = (self.search.files, import.file, import.spelled());
        let is_exported = import.is(Flags::OUTWARD)
            || matches!(file.dialect, Dialect::Python | Dialect::Rust) && !import.is_local();
        let path = files.path(file.id);
        let users = match (name, stem(path)) {
            _ if !is_exported => vec![file.id],
            // Whoever imports a default names its module instead.
            ("default", "index") if folder(path).is_empty() => {
                [files.holding("require"), files.holding("import")].concat()
            }
            ("default", "index") => files.holding(file_name(folder(path))),
            ("default", module) => files.holding(module),
            _ => files.holding(name),
        };
        self.names.push((name.into(), users));
    }
}
