//! The arguments and bodies of Rust's macros, which are only tokens. They are read as the code that
//! they look like: paths, calls, and the items that a keyword introduces.

use super::rust::segment;
use super::*;

/// Gives the value of the first expression in `tree`.
pub(super) fn read<'t>(w: &mut Walker<'t>, tree: Option<Node<'t>>) -> ExprId {
    w.descend(tree, |w, tree| {
        let tokens: Vec<_> = tree.children(&mut tree.walk()).filter(|it| !it.is_extra()).collect();
        let spelled = |w: &Walker<'t>, at: usize| w.spelled(tokens.get(at).copied());
        let (mut current, mut first) = (UNKNOWN, None);
        // The type that the last `impl` is for, which the next braces add to.
        let (mut introduced, mut subject) = (None, None);
        for (at, &token) in tokens.iter().enumerate() {
            let (before, after) = (spelled(w, at.wrapping_sub(1)), spelled(w, at + 1));
            match token.kind() {
                "token_tree" | "token_repetition" if w.spelled(token).starts_with('{') => {
                    let kind = introduced.take().unwrap_or(ScopeKind::Block);
                    w.within(kind, |w| {
                        if let Some(subject) = subject.take() {
                            w.link(Relation::Subject, subject);
                        }
                        read(w, Some(token));
                    });
                    current = UNKNOWN;
                }
                "token_tree" | "token_repetition" => {
                    let argument = read(w, Some(token));
                    current = match w.spelled(token).starts_with('(') {
                        true => w.push(Expr::Call(current, argument)),
                        false => w.push(Expr::Element(current)),
                    };
                }
                "identifier" | "self" | "super" | "crate" | "metavariable" | "primitive_type"
                | "default" | "union" | "gen" => {
                    if let Some((kind, spaces, body)) =
                        item(before).filter(|_| token.kind() == "identifier")
                    {
                        let value = match body {
                            _ if kind == Kind::Module && after == ";" => {
                                w.out.module(&format!("./{}", w.spelled(token)))
                            }
                            Some(body) => w.within(body, |w| w.link(Relation::Underlying, UNKNOWN)),
                            None => UNKNOWN,
                        };
                        let end = tokens[at..]
                            .iter()
                            .take(64)
                            .find(|&&it| it.kind() == ";" || w.spelled(it).starts_with('{'));
                        w.declare(token, *end.unwrap_or(&token), kind, spaces, value);
                        (current, introduced) = (UNKNOWN, body.map(|_| ScopeKind::Function));
                        continue;
                    }
                    let is_called = after.starts_with('(') || after == "::";
                    current = match (before, after) {
                        ("'", _) => UNKNOWN,
                        (".", _) => w.member(
                            current,
                            token,
                            if is_called { Spaces::VALUE } else { Spaces::FIELD },
                        ),
                        (_, ":") if before != "::" => w.member(UNKNOWN, token, Spaces::FIELD),
                        _ => {
                            let spaces = match after {
                                "::" => Spaces::TYPE,
                                "!" => Spaces::MACRO,
                                _ if token.kind() == "self" => Spaces::VALUE,
                                _ => Spaces::VALUE | Spaces::TYPE | Spaces::MACRO,
                            };
                            segment(w, (before == "::").then_some(current), token, spaces)
                        }
                    };
                    if introduced == Some(ScopeKind::Extension)
                        && matches!(before, "impl" | "for" | ">")
                        && subject.is_none_or(|_| before == "for")
                    {
                        subject = Some(current);
                    }
                }
                "string_literal" => {
                    captures(w, token);
                    current = PLAIN;
                }
                _ => match w.spelled(token) {
                    "." | "::" => {}
                    "await" => current = w.push(Expr::Awaited(current)),
                    "?" => current = w.push(Expr::Each(current)),
                    "impl" if introduced.is_none() => introduced = Some(ScopeKind::Extension),
                    "," | ";" | ")" | "]" | "}" => {
                        first.get_or_insert(std::mem::replace(&mut current, UNKNOWN));
                        introduced = introduced.filter(|_| w.spelled(token) != ";");
                    }
                    _ => current = UNKNOWN,
                },
            }
        }
        first.unwrap_or(UNKNOWN)
    })
}

/// What the name after `keyword` is, and the scope that it has.
fn item(keyword: &str) -> Option<(Kind, Spaces, Option<ScopeKind>)> {
    Some(match keyword {
        "struct" => (Kind::Type, Spaces::TYPE | Spaces::VALUE, Some(ScopeKind::Type)),
        "enum" | "trait" | "type" => (Kind::Type, Spaces::TYPE, Some(ScopeKind::Type)),
        "fn" => (Kind::Function, Spaces::VALUE, Some(ScopeKind::Function)),
        "mod" => (Kind::Module, Spaces::TYPE, None),
        "const" | "static" | "ref" | "let" => (Kind::Variable, Spaces::VALUE, None),
        _ => return None,
    })
}

/// The constants that a format string names, as `{LIMIT}` does.
fn captures<'t>(w: &mut Walker<'t>, string: Node<'t>) {
    for (line, text) in (line(string)..).zip(w.spelled(string).lines()) {
        let names = text.split('{').skip(1).filter_map(|rest| Some(rest.split_once(['}', ':'])?.0));
        for name in names.filter(|name| {
            name.starts_with(char::is_uppercase) && name.chars().all(words::is_letter)
        }) {
            w.name_at(name, line, Spaces::VALUE);
        }
    }
}
