//! Namespaces that many files add to. A name in one is found through the files that offer the name.

use winze_document::path::folder;

use super::*;
use crate::Dialect;

impl<'a> Resolver<'a> {
    /// The name of the namespace that `place` is a part of. A Go package is one folder's.
    pub fn namespace_of(&self, place: Place<'a>) -> String {
        let id = place.file.id;
        match place.file.dialect {
            Dialect::Go => format!(
                "{}/{}/{}",
                self.files.repository(id),
                folder(self.files.path(id)),
                place.full_name()
            ),
            _ => place.full_name(),
        }
    }

    /// The declarations of `name` in `namespace` that other files can see. `*` is any namespace.
    pub fn shared(&self, dialect: Dialect, namespace: &str, name: &'a str) -> Rc<[Declared<'a>]> {
        self.known.shared.get((namespace.into(), name, dialect), || {
            let is_near = |&id: &FileId| {
                dialect != Dialect::Go
                    || folder(namespace)
                        == format!("{}/{}", self.files.repository(id), folder(self.files.path(id)))
            };
            let is_in = |it: &Declared<'a>| {
                namespace == "*"
                    || !it.file.is_local(it.scope)
                        && it.place().kind() != ScopeKind::Extension
                        && self.namespace_of(it.place()) == namespace
            };
            self.offered(dialect, name, is_near).into_iter().filter(is_in).collect()
        })
    }

    /// The declarations of `name`, in those of the files that offer it which pass `test`.
    pub(super) fn offered(
        &self,
        dialect: Dialect,
        name: &'a str,
        test: impl Fn(&FileId) -> bool,
    ) -> Vec<Declared<'a>> {
        let files = self.offerers(dialect, name, test).into_iter();
        files
            .flat_map(|file| file.named(name))
            .filter(|it| {
                !matches!(it.kind, Kind::Import | Kind::Module)
                    && (!it.is(Flags::PRIVATE) || dialect.is_c())
            })
            .collect()
    }

    pub(super) fn offerers(
        &self,
        dialect: Dialect,
        name: &'a str,
        test: impl Fn(&FileId) -> bool,
    ) -> Vec<&'a File> {
        let is_kin = |&id: &FileId| {
            Dialect::of(self.files.language(id)).is_some_and(|it| it.reaches(dialect))
        };
        let ids: Vec<_> = self.offering(name).iter().copied().filter(is_kin).filter(test).collect();
        self.preload(&ids);
        ids.into_iter().filter_map(|id| self.load(id)).collect()
    }

    pub(super) fn in_namespace(&self, namespace: &str, lookup: Lookup<'a>) -> Binding<'a> {
        let Lookup { asker, name, spaces } = lookup;
        let all = self.shared(asker.dialect, namespace, name);
        let decls: Vec<_> = all.iter().copied().filter(|it| it.spaces.intersects(spaces)).collect();
        let (decls, is_guess) = match asker.dialect {
            Dialect::C | Dialect::Cpp => self.reachable(asker, decls),
            // Each is a part of one type, an overload, or one for another platform.
            Dialect::Go | Dialect::Ruby | Dialect::CSharp | Dialect::Kotlin => (decls, false),
            _ => {
                let nearest = self.nearest(asker.id, decls, |it| it.file.id);
                let is_guess = nearest.iter().any(|it| it.file != nearest[0].file);
                (nearest, is_guess)
            }
        };
        let found = self.follow(decls, spaces);
        Binding { is_guess: found.is_guess || is_guess, ..found }
    }

    /// The same where `namespace` may be written as seen from one that the asker is in.
    pub(super) fn in_relative_namespace(&self, namespace: &str, lookup: Lookup<'a>) -> Binding<'a> {
        let found = self.in_namespace(namespace, lookup);
        let is_absolute =
            namespace.is_empty() || matches!(lookup.asker.dialect, Dialect::Java | Dialect::Kotlin);
        if !found.is_empty() || is_absolute || self.offering(lookup.name).is_empty() {
            return found;
        }
        let around =
            lookup.asker.all().filter(|it| it.kind == Kind::Module).filter_map(Declared::body);
        Binding::first(
            around
                .take(8)
                .map(|it| self.in_namespace(&format!("{}.{namespace}", it.full_name()), lookup)),
        )
    }

    /// Those of `candidates` that share most folders with `asker`.
    pub(super) fn nearest<T>(
        &self,
        asker: FileId,
        mut candidates: Vec<T>,
        file: impl Fn(&T) -> FileId,
    ) -> Vec<T> {
        let steps = |id| {
            std::iter::once(self.files.repository(id)).chain(folder(self.files.path(id)).split('/'))
        };
        let shared = |it: &T| steps(file(it)).zip(steps(asker)).take_while(|(a, b)| a == b).count();
        let most = candidates.iter().map(shared).max();
        candidates.retain(|it| Some(shared(it)) == most);
        candidates
    }
}
