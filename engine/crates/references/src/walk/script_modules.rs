//! Imports and exports in JavaScript and TypeScript, as ES modules and as CommonJS have them.
//!
//! `module.exports = x` is the export named `default`. Asked for a `default` that it lacks, a module
//! gives itself, so that `require` is one thing.

use super::script::kind_of;
use super::*;

const DEFAULT: &str = "default";

pub(super) fn visit<'t>(w: &mut Walker<'t>, node: Node<'t>) -> Option<ExprId> {
    let source = node.get("source").or(node.find("import_require_clause").get("source"));
    let from = source.map(|source| w.out.module(w.spelled(source.part(0))));
    match node.kind() {
        "program" => {
            w.children(node);
            let is_module = w.facts.decls.iter().any(|decl| {
                decl.scope == FILE
                    && (decl.kind == Kind::Import || decl.flags.contains(Flags::OUTWARD))
            });
            // What a plain script declares is global.
            if is_module || node.has("export_statement") {
                for decl in w.out.facts.decls.iter_mut().filter(|decl| decl.scope == FILE) {
                    decl.flags.set(
                        Flags::PRIVATE,
                        !decl.flags.intersects(Flags::OUTWARD | Flags::EXPORTED),
                    );
                }
            }
        }
        "import_statement" => {
            let clause = node.find("import_clause").or(node.find("import_require_clause"));
            for part in clause.parts() {
                match part.kind() {
                    "identifier" => {
                        let default = w.member_at(from?, DEFAULT, line(part), Spaces::all());
                        w.declare(part, part, Kind::Import, Spaces::all(), default);
                    }
                    "namespace_import" => {
                        w.declare(part.part(0), part, Kind::Import, Spaces::all(), from?);
                    }
                    "named_imports" => specifiers(w, part, from, Flags::empty()),
                    _ => {}
                }
            }
        }
        "export_statement" => export(w, node, from),
        _ => {
            let module = w.within(ScopeKind::Module, |w| w.children(node.get("body")));
            w.declare(node.get("name"), node, Kind::Module, Spaces::TYPE | Spaces::VALUE, module);
        }
    }
    Some(UNKNOWN)
}

fn specifiers<'t>(w: &mut Walker<'t>, list: Node<'t>, from: Option<ExprId>, flags: Flags) {
    for specifier in list.parts() {
        let name = specifier.get("name");
        let value = match from {
            Some(from) => w.member(from, name, Spaces::all()),
            None => w.name(name, Spaces::all()),
        };
        w.declare(specifier.get("alias").or(name), specifier, Kind::Import, Spaces::all(), value)
            .flags = flags;
    }
}

fn export<'t>(w: &mut Walker<'t>, node: Node<'t>, from: Option<ExprId>) {
    w.each(node.all("decorator"));
    if let Some(list) = node.find("export_clause") {
        specifiers(w, list, from, Flags::OUTWARD);
    } else if let Some(from) = from {
        match node.find("namespace_export") {
            Some(alias) => {
                w.declare(alias.part(0), node, Kind::Import, Spaces::all(), from).flags =
                    Flags::OUTWARD
            }
            None => w.link(Relation::Reexport, from),
        }
    } else if let Some(declaration) = node.get("declaration") {
        let (first, scope) = (w.facts.decls.len(), w.scope);
        w.visit(declaration);
        for decl in w.facts.decls[first..].iter_mut().filter(|decl| decl.scope == scope) {
            decl.flags |= Flags::EXPORTED;
        }
        if node.has(DEFAULT) {
            let named = w.name(declaration.get("name"), Spaces::all());
            w.declare_at(DEFAULT, line(node)..=line(node), Kind::Import, Spaces::all(), named)
                .flags = Flags::OUTWARD;
        }
    } else {
        export_value(w, DEFAULT, node, node.parts().pop());
    }
}

fn export_value<'t>(
    w: &mut Walker<'t>,
    name: &str,
    whole: Node<'t>,
    given: Option<Node<'t>>,
) -> ExprId {
    let mut value = w.visit(given);
    let mut kind = kind_of(given);
    // `module.exports = function parse() {}` is known by its own name.
    if let Some(own) = given.get("name").filter(|_| name == DEFAULT && kind != Kind::Variable) {
        w.declare(own, whole, kind, Spaces::VALUE, value);
        value = w.name(own, Spaces::all());
    }
    if w.facts.expr(value).mention().is_some() {
        kind = Kind::Import;
    }
    let decl = w.declare_at(
        name,
        line(whole)..=whole.end_position().row as u32 + 1,
        kind,
        Spaces::all(),
        value,
    );
    (decl.scope, decl.flags) = (FILE, Flags::OUTWARD);
    value
}

/// The value of `require("x")` or `import("x")`.
pub(super) fn required<'t>(w: &mut Walker<'t>, call: Node<'t>) -> Option<ExprId> {
    let function =
        Some(w.spelled(call.get("function"))).filter(|it| matches!(*it, "require" | "import"))?;
    let module = w.out.module(w.spelled(call.get("arguments").find("string")?.part(0)));
    Some(if function == "import" {
        module
    } else {
        w.member_at(module, DEFAULT, line(call), Spaces::all())
    })
}

/// Whether `value` is a module, or taken straight from one.
pub(super) fn is_import(w: &Walker<'_>, mut value: ExprId) -> bool {
    while let Expr::Member { of, .. } = w.facts.expr(value) {
        value = of;
    }
    matches!(w.facts.expr(value), Expr::Module(_))
}

pub(super) fn is_exports<'t>(w: &Walker<'t>, node: Option<Node<'t>>) -> bool {
    matches!(w.spelled(node), "exports" | "module.exports")
}

/// The value of an assignment, if that is to `module.exports` or a member of it.
pub(super) fn assigned<'t>(w: &mut Walker<'t>, node: Node<'t>) -> Option<ExprId> {
    let (left, right) = (node.get("left"), node.get("right"));
    if is_exports(w, left.get("object")) {
        return Some(export_value(w, w.spelled(left.get("property")), node, right));
    }
    if w.spelled(left) != "module.exports" {
        return None;
    }
    let is_list = |it: &Node<'_>| {
        it.kind() == "object" && node.parent().is_some_and(|it| it.kind() == "expression_statement")
    };
    let Some(list) = right.filter(is_list) else {
        return Some(export_value(w, DEFAULT, node, right));
    };
    for part in list.parts() {
        match part.kind() {
            "pair" => _ = export_value(w, w.spelled(part.get("key")), part, part.get("value")),
            "shorthand_property_identifier" => {
                let named = w.name(part, Spaces::VALUE);
                w.declare(part, part, Kind::Import, Spaces::all(), named).flags = Flags::OUTWARD;
            }
            "spread_element" => w.link_each(Relation::Reexport, part.parts()),
            _ => {
                w.visit(part);
                if let Some(method) = w.facts.decls.last_mut() {
                    method.flags |= Flags::OUTWARD;
                }
            }
        }
    }
    Some(UNKNOWN)
}
