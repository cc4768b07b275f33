//! Python.

use super::*;

const ANY: Spaces = Spaces::VALUE.union(Spaces::TYPE);

pub(super) fn visit<'t>(w: &mut Walker<'t>, node: Node<'t>, expected: ExprId) -> Option<ExprId> {
    Some(match node.kind() {
        "identifier" => w.name(node, ANY),
        "attribute" => w.select(node, ["object", "attribute"], ANY),
        "dotted_name" => node.parts().into_iter().fold(None, |of, part| {
            Some(match of {
                None => w.name(part, ANY),
                Some(of) => w.member(of, part, ANY),
            })
        })?,
        "member_type" => {
            let of = w.visit(node.part(0));
            w.member(of, node.part(1), ANY)
        }
        "integer" | "float" | "true" | "false" | "none" => PLAIN,
        "string" | "concatenated_string" => {
            w.children(node);
            PLAIN
        }
        "type" => annotation(w, node),
        "parenthesized_expression" | "await" => w.children(node),
        "boolean_operator" | "union_type" => w.either(node.parts()),
        "conditional_expression" => {
            w.visit(node.part(1));
            w.either([node.part(0), node.part(2)].into_iter().flatten().collect())
        }
        "list" | "set" => w.list(node.parts()),
        "tuple" | "expression_list" => w.container("tuple", node.parts()),
        "dictionary" => {
            w.children(node);
            w.container("dict", Vec::new())
        }
        "subscript" => {
            let of = w.visit(node.get("value"));
            w.each(node.all("subscript"));
            if node.has("slice") { of } else { w.push(Expr::Element(of)) }
        }
        "call" => call(w, node),
        "list_comprehension"
        | "set_comprehension"
        | "generator_expression"
        | "dictionary_comprehension" => {
            let mut element = UNKNOWN;
            w.within(ScopeKind::Block, |w| {
                w.except(node, &["body"]);
                element = w.visit(node.get("body"));
            });
            w.list_of(element)
        }
        "lambda" => function(w, node, None, expected),
        "assignment" => assignment(w, node),
        "named_expression" => {
            let value = w.visit(node.get("value"));
            bind(w, node.get("name"), value, false);
            value
        }
        "for_statement" | "for_in_clause" => {
            let each = w.of(Expr::Each, node.get("right"));
            bind(w, node.get("left"), each, false);
            w.branches += 1;
            w.except(node, &["left", "right"]);
            w.branches -= 1;
            UNKNOWN
        }
        "as_pattern" => {
            let mut value = w.visit(node.part(0));
            match node.parent().map(|parent| parent.kind()) {
                Some("with_item") => {
                    let enter = w.member_at(value, "__enter__", line(node), Spaces::VALUE);
                    let entered = w.push(Expr::Call(enter, UNKNOWN));
                    value = w.push(Expr::Either(value, entered));
                }
                _ => value = w.instance(value),
            }
            bind(w, node.part(1), value, false)
        }
        "case_pattern" | "keyword_pattern" | "splat_pattern" => {
            let last = node.parts().pop()?;
            let is_capture = is_identifier(last)
                || last.kind() == "dotted_name" && last.named_child_count() == 1;
            match is_capture && !node.has("_") {
                true => bind(w, last.part(0).or(Some(last)), UNKNOWN, false),
                false => w.visit(last),
            }
        }
        "class_pattern" => {
            let instance = w.typed(node.part(0));
            for part in node.parts().into_iter().skip(1) {
                w.member(instance, part.find("keyword_pattern").part(0), ANY);
                w.visit(part);
            }
            UNKNOWN
        }
        "if_statement" | "while_statement" | "try_statement" | "match_statement" => w.branch(node),
        "return_statement" => {
            let value = w.children(node);
            w.returns(value)
        }
        "global_statement" | "nonlocal_statement" => {
            let names =
                node.parts().into_iter().map(|name| (w.scope, w.spelled(name))).collect::<Vec<_>>();
            w.borrowed.extend(names);
            return None;
        }
        "function_definition" | "class_definition" => definition(w, node, &[]),
        "decorated_definition" => {
            w.except(node, &["definition"]);
            let decorators = node.parts().into_iter().filter(|part| part.kind() == "decorator");
            let decorators: Vec<_> = decorators.map(|it| w.spelled(it).trim_end()).collect();
            definition(w, node.get("definition")?, &decorators)
        }
        "type_alias_statement" => {
            let value = w.visit(node.get("right"));
            let name = node.get("left").part(0)?;
            w.declare(name.find("identifier").unwrap_or(name), node, Kind::Type, ANY, value);
            UNKNOWN
        }
        "import_statement" | "import_from_statement" => import(w, node),
        _ => return None,
    })
}

/// A type, where brackets hold arguments and a string holds names.
fn annotation<'t>(w: &mut Walker<'t>, node: impl Into<Option<Node<'t>>>) -> ExprId {
    w.descend(node, |w, node| match node.kind() {
        "type" | "parenthesized_expression" => annotation(w, node.part(0)),
        "subscript" | "generic_type" => {
            let generic = w.visit(node.part(0));

            let mut arguments =
                node.find("type_parameter").map_or_else(|| node.all("subscript"), Family::parts);
            // The other arguments are values, in which a string names nothing.
            let types = match w.spelled(node.part(0)).rsplit('.').next() {
                Some("Literal") => 0,
                Some("Annotated") => 1,
                _ => usize::MAX,
            };
            for value in arguments.split_off(types.min(arguments.len())) {
                w.visit(if value.kind() == "type" { value.part(0) } else { Some(value) });
            }
            if types == 0 {
                return PLAIN;
            }
            arguments.into_iter().fold(generic, |of, argument| {
                let argument = annotation(w, argument);
                w.push(Expr::Apply(of, argument))
            })
        }
        "binary_operator" | "union_type" => {
            let [left, right] = [0, 1].map(|side| annotation(w, node.part(side)));
            w.push(Expr::Either(left, right))
        }
        "string" => {
            let text = w.spelled(node.find("string_content"));
            let paths = text.split(|c: char| !c.is_alphanumeric() && !matches!(c, '_' | '.'));
            let paths =
                paths.filter(|path| path.starts_with(|c: char| c.is_alphabetic() || c == '_'));
            let mut types = Vec::new();
            for mut words in paths.map(|path| path.split('.')) {
                let first = w.name_at(words.next().unwrap_or_default(), line(node), ANY);
                types.push(words.fold(first, |of, word| w.member_at(of, word, line(node), ANY)));
            }
            let join = if text.contains('[') { Expr::Apply } else { Expr::Either };
            types.into_iter().reduce(|a, b| w.push(join(a, b))).unwrap_or(UNKNOWN)
        }
        _ => w.visit(node),
    })
}

fn call<'t>(w: &mut Walker<'t>, node: Node<'t>) -> ExprId {
    let (function, arguments) = (node.get("function"), node.get("arguments"));
    let callee = w.visit(function);
    let arguments = arguments
        .map_or(Vec::new(), |it| if it.kind() == "argument_list" { it.parts() } else { vec![it] });
    let (keywords, arguments): (Vec<_>, Vec<_>) =
        arguments.into_iter().partition(|it| it.kind() == "keyword_argument");
    for keyword in keywords {
        w.member(callee, keyword.get("name"), Spaces::FIELD);
        w.visit(keyword.get("value"));
    }
    match (w.spelled(function), &arguments[..]) {
        ("super", _) => {
            w.each(arguments);
            w.base()
        }
        ("isinstance", &[value, class]) => {
            w.visit(value);
            let classes =
                w.either(if class.kind() == "tuple" { class.parts() } else { vec![class] });
            let instance = w.instance(classes);
            w.narrow(Some(value), instance);
            PLAIN
        }
        ("cast" | "t.cast" | "typing.cast", &[class, value]) => {
            w.visit(value);
            let class = annotation(w, class);
            w.instance(class)
        }
        (name, _) => {
            if name == "cls" {
                w.construct(callee, node);
            }
            w.call(callee, arguments)
        }
    }
}

fn assignment<'t>(w: &mut Walker<'t>, node: Node<'t>) -> ExprId {
    let (left, right) = (node.get("left"), node.get("right"));
    let is_alias = w.spelled(node.get("type")).ends_with("TypeAlias");
    let declared = w.typed(node.get("type"));
    if w.spelled(right.get("function")).ends_with("TypeVar") {
        let bound = right.get("arguments").find("keyword_argument").get("value");
        let bound = annotation(w, bound);
        return w.type_parameter(left, node, bound);
    }
    if w.spelled(left) == "__all__" {
        for name in right.parts().into_iter().filter_map(|it| it.find("string_content")) {
            w.loose(name);
        }
    }
    let is_type = is_alias
        || w.scope == FILE
            && w.spelled(right.get("value"))
                .rsplit('.')
                .next()
                .is_some_and(|name| matches!(name, "Union" | "Optional"));
    let value = if is_type { annotation(w, right) } else { w.visit(right) };
    let is_typed = declared != UNKNOWN && !is_alias;
    let before = w.facts.decls.len();
    bind(w, left, if is_typed { declared } else { value }, is_typed);
    if let [only] = &mut w.facts.decls[before..] {
        only.length = (node.end_position().row as u32 + 1).saturating_sub(only.line);
    }
    value
}

fn bind<'t>(w: &mut Walker<'t>, target: Option<Node<'t>>, value: ExprId, is_typed: bool) -> ExprId {
    w.descend(target, |w, target| {
        let spaces = ANY | Spaces::FIELD;
        let decl = match target.kind() {
            "identifier" if !w.borrowed.contains(&(w.scope, w.spelled(target))) => {
                w.assign(target, value)
            }
            "attribute" if w.spelled(target.get("object")) == "self" && w.this_type().is_some() => {
                w.visit(target);
                let Some(name) = target.get("attribute") else { return UNKNOWN };
                w.assign_field(name, spaces, value)
            }
            "as_pattern_target" => return bind(w, target.part(0), value, false),
            "list_splat_pattern" => return bind(w, target.part(0), UNKNOWN, false),
            "pattern_list" | "tuple_pattern" | "list_pattern" | "tuple" => {
                for (index, part) in target.parts().into_iter().enumerate() {
                    let nth = w.push(Expr::Nth(value, index as u8));
                    bind(w, Some(part), nth, false);
                }
                return UNKNOWN;
            }
            _ => return w.visit(target),
        };
        decl.spaces = spaces;
        decl.flags.set(Flags::TYPED, is_typed);
        UNKNOWN
    })
}

fn definition<'t>(w: &mut Walker<'t>, node: Node<'t>, decorators: &[&str]) -> ExprId {
    let has = |suffix| decorators.iter().any(|it| it.ends_with(suffix));
    if node.kind() == "class_definition" {
        let mut bases = Vec::new();
        for base in node.get("superclasses").parts() {
            if base.kind() == "keyword_argument" {
                w.visit(base.get("value"));
            } else {
                bases.push(annotation(w, base));
            }
        }
        let class = w.within(ScopeKind::Type, |w| {
            type_parameters(w, node);
            for base in bases {
                w.link(Relation::Base, base);
            }
            w.visit(node.get("body"));
        });
        w.declare(node.get("name"), node, Kind::Type, ANY, class);
        return UNKNOWN;
    }
    let receiver =
        (w.kind() == ScopeKind::Type && !has("staticmethod")).then(|| match has("classmethod") {
            true => w.out.push(Expr::Declared(w.scope)),
            false => w.this(),
        });
    let function = function(w, node, receiver, UNKNOWN);
    let decl = w.declare(node.get("name"), node, Kind::Function, ANY, function);
    decl.flags.set(Flags::PROPERTY, has("property") || has(".setter") || has(".deleter"));
    UNKNOWN
}

fn type_parameters<'t>(w: &mut Walker<'t>, node: Node<'t>) {
    for parameter in node.get("type_parameters").parts().into_iter().filter_map(|it| it.part(0)) {
        let bound = w.visit(parameter.part(1));
        w.type_parameter(parameter.part(0).part(0).unwrap_or(parameter), parameter, bound);
    }
}

fn function<'t>(
    w: &mut Walker<'t>,
    node: Node<'t>,
    mut receiver: Option<ExprId>,
    expected: ExprId,
) -> ExprId {
    // Types and defaults belong to the scope around the function.
    let mut parameters = Vec::new();
    let given =
        node.get("parameters").parts().into_iter().filter(|it| !it.kind().ends_with("separator"));
    for (index, parameter) in given.enumerate() {
        w.visit(parameter.get("value"));
        let name =
            if parameter.kind() == "identifier" { Some(parameter) } else { parameter.part(0) };
        let is_splat = w.spelled(parameter).starts_with('*');
        let value = match w.typed(parameter.get("type")) {
            UNKNOWN => w.push(Expr::Parameter(expected, index as u8)),
            declared if is_splat => w.list_of(declared),
            declared => declared,
        };
        parameters.push((name.find("identifier").or(name), value));
    }
    let returned = node.get("return_type").map(|it| w.typed(it));
    w.within(ScopeKind::Function, |w| {
        type_parameters(w, node);
        for (name, value) in parameters {
            let flags =
                if value == UNKNOWN { Flags::PARAMETER } else { Flags::PARAMETER | Flags::TYPED };
            let (value, flags) = receiver.take().map_or((value, flags), |it| (it, Flags::TYPED));
            w.declare(name, name.unwrap_or(node), Kind::Variable, ANY, value).flags = flags;
        }
        if let Some(returned) = returned {
            w.declare_return(returned);
        }
        w.visit(node.get("body"));
    })
}

fn import<'t>(w: &mut Walker<'t>, node: Node<'t>) -> ExprId {
    let from = node.get("module_name").map(|it| w.out.module(w.spelled(it)));
    if let Some(from) = from.filter(|_| node.has("wildcard_import")) {
        w.link(Relation::Glob, from);
        w.link(Relation::Reexport, from);
    }
    for imported in node.all("name") {
        let (path, alias) = (imported.get("name").unwrap_or(imported), imported.get("alias"));
        let value = match from {
            Some(from) => w.member(from, path, ANY),
            None => w.out.module(w.spelled(alias.map_or(path.part(0), |_| Some(path)))),
        };
        w.declare(alias.or(path.part(0)), imported, Kind::Import, Spaces::all(), value);
    }
    UNKNOWN
}
