//! Finds the module that an import spells, by each language's rules for files and packages.

use winze_document::path::{file_name, folder, join, stem};

use super::*;
use crate::Dialect;

const SCRIPTS: [&str; 11] =
    ["", ".ts", ".tsx", ".js", ".jsx", ".d.ts", ".mts", ".mjs", ".cts", ".cjs", ".vue"];

/// The name that the `text` of a `manifest` gives its package.
fn package_name(manifest: &str, text: &str) -> Option<String> {
    match manifest {
        "package.json" => {
            let json: serde_json::Value = serde_json::from_str(text).ok()?;
            Some(json.get("name")?.as_str()?.into())
        }
        "go.mod" => {
            let rest = text.lines().find_map(|line| line.strip_prefix("module"))?;
            Some(rest.split_whitespace().next()?.trim_matches('"').into())
        }
        _ => {
            let name_in = |table| {
                text.split_once(table)?
                    .1
                    .lines()
                    .take_while(|line| !line.starts_with('['))
                    .find(|line| line.starts_with("name"))
            };
            let line = name_in("[lib]").or_else(|| name_in("[package]"))?;
            Some(line.split('"').nth(1)?.replace('-', "_"))
        }
    }
}

impl<'a> Resolver<'a> {
    pub fn module(&self, asker: &'a File, spelled: &'a str) -> Value<'a> {
        let found = match asker.dialect {
            Dialect::Go => return Value::Package(spelled),
            Dialect::Python => return self.python_module(asker, spelled),
            Dialect::Rust => match spelled.strip_prefix("./") {
                Some(name) => self.rust_child(asker, name),
                None if spelled == "crate" => {
                    std::iter::successors(Some(asker), |it| self.rust_parent(it)).take(64).last()
                }
                None => {
                    return self
                        .rust_crate(asker, spelled)
                        .map_or(Value::outer(spelled), Value::Module);
                }
            },
            _ if spelled.starts_with("node:") => return Value::outer(spelled),
            _ => self.script_module(asker, spelled),
        };
        found.map_or(Value::Unknown, |file| Value::Module(file.place(FILE)))
    }

    fn beside(&self, asker: FileId, folder: &str, path: &str) -> Option<&'a File> {
        self.load(self.files.at(asker, &join(folder, path)?)?)
    }

    /// The name of each package that has a `manifest`, and that file.
    fn packages(&self, manifest: &'static str) -> Rc<[(String, FileId)]> {
        self.known.packages.get(manifest, || {
            self.ending(manifest)
                .iter()
                .filter_map(|&id| Some((package_name(manifest, &self.files.text(id))?, id)))
                .collect()
        })
    }

    pub(super) fn python_module(&self, asker: &'a File, spelled: &str) -> Value<'a> {
        let dotted = spelled.trim_start_matches('.');
        let path = dotted.replace('.', "/");
        let ends = ["/__init__.py", ".py", "/__init__.pyi", ".pyi"]
            .map(|end| format!("{path}{end}").trim_start_matches('/').to_owned());
        let found = match spelled.len() - dotted.len() {
            0 => ends.iter().find_map(|end| self.python_absolute(asker, end)),
            dots => ends.iter().find_map(|end| {
                self.beside(
                    asker.id,
                    folder(self.files.path(asker.id)),
                    &("../".repeat(dots - 1) + end),
                )
            }),
        };
        found.map_or(Value::outer(spelled), |file| Value::Module(file.place(FILE)))
    }

    /// The nearest file at `end` below a folder that is not itself in a package.
    fn python_absolute(&self, asker: &'a File, end: &str) -> Option<&'a File> {
        let is_top = |&id: &FileId| {
            let path = self.files.path(id);
            self.files.at(id, &format!("{}__init__.py", &path[..path.len() - end.len()])).is_none()
        };
        let mut found: Vec<_> = self.ending(end).iter().copied().filter(is_top).collect();
        // A repository's root may be a package.
        if let Some((package, rest)) = end.split_once('/') {
            let is_root =
                |&id: &FileId| self.files.repository(id) == package && self.files.path(id) == rest;
            found.extend(self.ending(rest).iter().copied().filter(is_root));
        }
        self.load(*self.nearest(asker.id, found, |&it| it).first()?)
    }

    /// `name` as a module of the package that `module` opens.
    pub(super) fn python_child(&self, module: &'a File, name: &str) -> Option<Value<'a>> {
        let child = (stem(self.files.path(module.id)) == "__init__")
            .then(|| self.python_module(module, &format!(".{name}")));
        child.filter(|it| matches!(it, Value::Module(_)))
    }

    fn script_module(&self, asker: &'a File, spelled: &str) -> Option<&'a File> {
        let file = |beside: FileId, folder: &str, path: &str| {
            // TypeScript imports a file by the name that it is compiled to.
            let bare = [".js", ".mjs", ".cjs", ".jsx"]
                .iter()
                .find_map(|end| path.strip_suffix(end))
                .unwrap_or(path);
            let stems = [bare.to_owned(), format!("{bare}/index")];
            let mut paths = stems.iter().flat_map(|stem| SCRIPTS.map(|end| format!("{stem}{end}")));
            self.beside(beside, folder, path)
                .or_else(|| paths.find_map(|path| self.beside(beside, folder, &path)))
        };
        let own = self.files.path(asker.id);
        if spelled.starts_with('.') {
            return file(asker.id, folder(own), spelled);
        }
        let packages = self.packages("package.json");
        let inside = |name: &str| {
            spelled.strip_prefix(name).filter(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        let named: Vec<_> =
            packages.iter().filter_map(|(name, id)| Some((*id, inside(name)?))).collect();
        if let Some(&(id, rest)) = self.nearest(asker.id, named, |it| it.0).first() {
            return ["src", "lib", "."].iter().find_map(|sources| {
                file(id, folder(self.files.path(id)), &format!("{sources}{rest}"))
            });
        }
        // `@/a/b`, `~/a/b` and `src/a/b` start at some folder above.
        let rest = ["@/", "~/", "#/", "$lib/"]
            .iter()
            .find_map(|alias| spelled.strip_prefix(alias))
            .or(spelled.contains('/').then_some(spelled))?;
        let mut above =
            std::iter::successors(Some(folder(own)), |it| (!it.is_empty()).then(|| folder(it)));
        above.find_map(|above| {
            ["src", ".", "lib"]
                .iter()
                .find_map(|sources| file(asker.id, above, &format!("{sources}/{rest}")))
        })
    }

    fn rust_child(&self, parent: &'a File, name: &str) -> Option<&'a File> {
        let path = self.files.path(parent.id);
        let mut paths = [stem(path), "."]
            .into_iter()
            .flat_map(|below| [format!("{below}/{name}.rs"), format!("{below}/{name}/mod.rs")]);
        paths.find_map(|child| {
            self.beside(parent.id, folder(path), &child).filter(|&it| it != parent)
        })
    }

    /// The file that declares this one as a module.
    pub(super) fn rust_parent(&self, child: &'a File) -> Option<&'a File> {
        let path = self.files.path(child.id);
        let own = match file_name(path) {
            "lib.rs" | "main.rs" => return None,
            "mod.rs" => folder(path),
            _ => path,
        };
        let above = folder(own);
        let named = format!("../{}.rs", file_name(above));
        let parents: Vec<_> = ["mod.rs", &named, "lib.rs", "main.rs"]
            .iter()
            .filter_map(|it| self.beside(child.id, above, it))
            .collect();
        parents
            .iter()
            .find(|it| it.named(stem(own)).any(|it| it.kind == Kind::Module))
            .or(parents.first())
            .copied()
    }

    pub(super) fn rust_crate(&self, asker: &'a File, name: &str) -> Option<Place<'a>> {
        let packages = self.packages("Cargo.toml");
        let roots = packages.iter().filter(|(it, _)| it == name).filter_map(|&(_, id)| {
            self.files.at(id, &join(folder(self.files.path(id)), "src/lib.rs")?)
        });
        let mut roots: Vec<_> = roots.collect();
        // Without a manifest, a crate is named as its folder is.
        if packages.is_empty() {
            let is_named = |&id: &FileId| {
                let folder = self.files.path(id).rsplit('/').skip(1).find(|&it| it != "src");
                folder.unwrap_or(self.files.repository(id)).replace('-', "_") == name
            };
            roots.extend(self.ending("lib.rs").iter().copied().filter(is_named));
        }
        Some(self.load(*self.nearest(asker.id, roots, |&it| it).first()?)?.place(FILE))
    }

    /// Whether a Go file is in the package with this import path.
    fn is_in_package(&self, id: FileId, import: &str) -> bool {
        let (repository, own) = (self.files.repository(id), folder(self.files.path(id)));
        let modules = self.packages("go.mod");
        let near = modules.iter().filter(|(_, it)| self.files.repository(*it) == repository);
        let around = near.filter_map(|(module, manifest)| {
            let rest = own.strip_prefix(folder(self.files.path(*manifest)))?;
            let is_below = rest == own || rest.is_empty() || rest.starts_with('/');
            is_below.then(|| (module, rest.trim_start_matches('/')))
        });
        let Some((module, rest)) = around.min_by_key(|(_, rest)| rest.len()) else {
            // Without a manifest, the end of the path has to do. The standard library's have no host.
            let end = if own.is_empty() { repository } else { own };
            return import.contains('.') && import.ends_with(&format!("/{end}"));
        };
        import == format!("{module}/{rest}").trim_end_matches('/')
            || own.ends_with(&format!("vendor/{import}"))
    }

    /// A name in the Go package with this import path.
    pub(super) fn in_package(&self, import: &str, lookup: Lookup<'a>) -> Binding<'a> {
        let is_exported = |it: &Declared<'_>| {
            it.place().kind() == ScopeKind::Module
                && it.kind != Kind::Module
                && !it.place().full_name().ends_with("_test")
        };
        let mut decls =
            self.offered(Dialect::Go, lookup.name, |&id| self.is_in_package(id, import));
        decls.retain(is_exported);
        self.follow(self.nearest(lookup.asker.id, decls, |it| it.file.id), lookup.spaces)
    }
}
