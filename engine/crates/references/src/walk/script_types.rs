//! TypeScript's types, and the declarations of them.

use super::*;

pub(super) fn visit<'t>(w: &mut Walker<'t>, node: Node<'t>) -> Option<ExprId> {
    Some(match node.kind() {
        "type_identifier" => w.name(node, Spaces::TYPE),
        "nested_type_identifier" => {
            let module = node
                .get("module")
                .map(|it| if is_identifier(it) { w.name(it, Spaces::TYPE) } else { w.visit(it) })?;
            w.member(module, node.get("name"), Spaces::TYPE)
        }
        "predefined_type" if matches!(w.spelled(node), "any" | "unknown" | "object") => UNKNOWN,
        "predefined_type" | "literal_type" => PLAIN,
        "type_annotation" | "parenthesized_type" | "readonly_type" | "type_query"
        | "constraint" | "optional_type" => w.children(node),
        "generic_type" => {
            let generic = w.visit(node.get("name"));
            w.applied(generic, node.get("type_arguments").parts())
        }
        "union_type" | "intersection_type" => w.either(node.parts()),
        "array_type" => w.list(node.parts()),
        "tuple_type" => w.container("tuple", node.parts()),
        "lookup_type" => {
            let of = w.typed(node.part(0));
            match node.part(1).find("string").part(0) {
                Some(key) => w.member(of, key, Spaces::VALUE),
                None => {
                    w.visit(node.part(1));
                    w.push(Expr::Element(of))
                }
            }
        }
        "conditional_type" => {
            let mut value = UNKNOWN;
            w.within(ScopeKind::Block, |w| {
                w.except(node, &["consequence", "alternative"]);
                value = w.either([node.all("consequence"), node.all("alternative")].concat());
            });
            value
        }
        "type_parameter" | "infer_type" | "mapped_type_clause" => {
            let bound = w.each(node.parts().split_off(1)).first().copied();
            w.type_parameter(
                node.part(0),
                node,
                bound.filter(|_| node.has("constraint")).unwrap_or(UNKNOWN),
            )
        }
        "index_signature" => {
            w.within(ScopeKind::Block, |w| w.except(node, &["name"]));
            w.link(Relation::Underlying, UNKNOWN);
            UNKNOWN
        }
        "object_type" => w.within(ScopeKind::Interface, |w| w.children(node)),
        "interface_declaration" => {
            let interface = w.within(ScopeKind::Interface, |w| w.except(node, &["name"]));
            w.declare(node.get("name"), node, Kind::Type, Spaces::TYPE, interface);
            UNKNOWN
        }
        "type_alias_declaration" => {
            let value = node.get("value")?;
            let has_body = value.kind() == "object_type";
            let alias =
                w.within(if has_body { ScopeKind::Interface } else { ScopeKind::Alias }, |w| {
                    w.visit(node.get("type_parameters"));
                    if has_body {
                        w.children(value);
                    } else {
                        w.link_each(Relation::Underlying, vec![value]);
                    }
                });
            w.declare(node.get("name"), node, Kind::Type, Spaces::TYPE, alias);
            UNKNOWN
        }
        "enum_declaration" => {
            let declared = w.within(ScopeKind::Type, |w| {
                for member in node.get("body").parts() {
                    w.visit(member.get("value"));
                    w.declare(
                        member.get("name").unwrap_or(member),
                        member,
                        Kind::Variable,
                        Spaces::all(),
                        PLAIN,
                    );
                }
            });
            w.declare(node.get("name"), node, Kind::Type, Spaces::TYPE | Spaces::VALUE, declared);
            UNKNOWN
        }
        _ => return None,
    })
}
