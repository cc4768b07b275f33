//! What the standard libraries' containers and wrappers do with the types that they hold.

use super::Value;
use crate::Dialect::{self, *};

fn last(name: &str) -> &str {
    name.rsplit('.').next().unwrap_or(name)
}

fn listed(list: &str, name: &str) -> bool {
    list.split(' ').any(|it| it == name)
}

/// Types whose members are those of their argument, or as good as.
fn wrappers(dialect: Dialect) -> &'static str {
    match dialect {
        Python => {
            "Optional Union Final ClassVar Annotated Awaitable Coroutine Required NotRequired Type type"
        }
        Script => {
            "Promise PromiseLike Awaited Readonly Partial Required NonNullable Omit Pick Extract Exclude"
        }
        Rust => {
            "Box Arc Rc Pin Cow Ref RefMut MutexGuard RwLockReadGuard RwLockWriteGuard ManuallyDrop NonNull LazyLock Future"
        }
        Cpp => "unique_ptr shared_ptr optional reference_wrapper",
        CSharp => "Task ValueTask Nullable",
        _ => "",
    }
}

/// Methods that give a container of the same things.
const KEEPS: &str = "iter iter_mut into_iter as_ref as_mut as_deref as_deref_mut as_slice clone cloned copied rev skip take \
filter peekable chain collect drain to_vec map_err ok ok_or ok_or_else context with_context or or_else inspect by_ref copy \
slice concat sort sorted reverse reversed stream iterator distinct limit subList toList Where OrderBy ToList ToArray Skip Take \
select reject compact uniq dup";
/// Methods that give one of the things, or in Rust an `Option` of one.
const GIVES: &str = "get get_mut first last pop pop_front pop_back next peek remove find lock read write upgrade at shift front back \
poll getFirst getLast getValue First Last Single FirstOrDefault Dequeue Peek Pop setdefault popleft firstOrNull";
/// Methods that give the thing itself.
const OPENS: &str = "unwrap expect unwrap_or unwrap_or_else unwrap_or_default borrow borrow_mut into_inner get_or_insert_with \
get_or_init orElse orElseGet orElseThrow value __enter__";
/// Methods that call back with each of the things.
const VISITS: &str = "map for_each forEach filter find any all some every and_then flat_map flatMap filter_map map_or is_some_and \
position retain inspect findIndex anyMatch allMatch ifPresent each select reject Where Select Any All First ForEach OrderBy";

/// Rust's types whose constructors give the type itself.
const BUILT: &str = "String Vec HashMap HashSet BTreeMap VecDeque PathBuf";

/// Whether a name that no file declares is the language's own, and so cannot be the project's.
pub(super) fn is_standard(dialect: Dialect, name: &str) -> bool {
    listed(wrappers(dialect), name)
        || match dialect {
            Rust => listed(
                "std core alloc Some None Ok Err Option Result Vec String Box Default From Into Iterator Clone Send Sync Fn FnMut FnOnce drop",
                name,
            ),
            Script => listed(
                "Object Array Map Set WeakMap Promise Error Date RegExp JSON Math Number String Symbol Reflect console Record Partial Readonly",
                name,
            ),
            Cpp => listed(
                "std string vector map set unordered_map make_unique make_shared static_cast dynamic_cast reinterpret_cast const_cast",
                name,
            ),
            _ => false,
        }
}

/// Whether a value of this type can be of any other.
pub(super) fn is_anything(dialect: Dialect, name: &str) -> bool {
    match dialect {
        Python => listed("Any object Self", last(name)),
        Go => name == "any",
        Script => listed("ReturnType InstanceType Parameters", name),
        Rust => name == "_",
        // Its declaration may be a template's parameter, or in a header that was not understood.
        C | Cpp => name != "." && !is_standard(Cpp, name.split('.').next().unwrap_or(name)),
        _ => false,
    }
}

/// Whether a generic type of a library is known to keep the members of its arguments to themselves.
pub(super) fn is_container(name: &str) -> bool {
    const CONTAINERS: &str = "[] tuple map set list dict vec vector option result array record sequence iterable iterator mapping collection class stream optional hashmap hashset btreemap vecdeque arraylist dictionary ienumerable";
    listed(CONTAINERS, &last(name).to_lowercase())
}

pub(super) fn is_tuple(value: &Value<'_>) -> bool {
    matches!(value, Value::Outer { name, .. } if last(name).eq_ignore_ascii_case("tuple"))
}

/// The pair that a loop over `value` yields, if that is a map and yields more than its keys.
pub(super) fn entry<'a>(dialect: Dialect, value: &Value<'a>) -> Option<Value<'a>> {
    let Value::Outer { name, arguments, .. } = value else { return None };
    let is_map = matches!(dialect, Script | Rust) && name.ends_with("Map") && arguments.len() == 2;
    is_map.then(|| Value::holding("tuple", arguments.clone()))
}

/// What a wrapper holds.
pub(super) fn unwrapped<'a>(dialect: Dialect, value: &Value<'a>) -> Option<Value<'a>> {
    let Value::Outer { name, arguments, .. } = value else { return None };
    let first = arguments.first().filter(|_| listed(wrappers(dialect), last(name)))?;
    Some(match last(name) {
        "Union" => Value::either(arguments.iter().cloned()),
        "Coroutine" => arguments.last()?.clone(),
        "Type" | "type" => first.map(|it| match it.clone() {
            Value::Object { place, arguments, .. } => {
                Value::Object { place, arguments, is_instance: false }
            }
            other => other,
        }),
        _ => first.clone(),
    })
}

/// A member that a type has without declaring it, as a derived `clone` or a wrapper's `as_ref`.
pub(super) fn implied<'a>(dialect: Dialect, of: &Value<'a>, name: &'a str) -> Option<Value<'a>> {
    let names = match dialect {
        Rust => "clone default to_owned as_ref as_mut get_mut get_ref borrow borrow_mut deref",
        Cpp => "get value",
        Ruby => "dup clone freeze",
        _ => "",
    };
    let Value::Object { place, arguments, .. } = of else { return None };
    let own = Value::Object { place: *place, arguments: arguments.clone(), is_instance: true };
    match dialect {
        // A scope function calls back with its receiver.
        Kotlin if listed("let also takeIf takeUnless", name) => {
            Some(Value::Method(Value::holding("own", [own]).into(), "each"))
        }
        _ if !listed(names, name) => None,
        Ruby => Some(own),
        _ => Some(Value::Method(Value::holding("own", [own]).into(), "unwrap")),
    }
}

/// What a library's function returns, given its first argument.
pub(super) fn result<'a>(
    dialect: Dialect,
    callee: &Value<'a>,
    first: &dyn Fn() -> Value<'a>,
) -> Value<'a> {
    match callee {
        Value::Method(of, name) => method_result(dialect, of, name),
        Value::Outer { name, arguments, .. } => function_result(dialect, name, arguments, first),
        _ => Value::Unknown,
    }
}

fn method_result<'a>(dialect: Dialect, of: &Value<'a>, name: &str) -> Value<'a> {
    let Some(held) = of.arguments().last() else {
        return if dialect == Go { Value::plain() } else { Value::Unknown };
    };
    let [key, held] = [of.arguments()[0].clone(), held.clone()];
    match name {
        _ if listed(KEEPS, name) => of.clone(),
        _ if listed(OPENS, name) => key,
        _ if listed(GIVES, name) && dialect == Rust => Value::holding("Option", [held]),
        _ if listed(GIVES, name) => held,
        "values" | "values_mut" | "into_values" => Value::holding("[]", [held]),
        "keys" | "keySet" => Value::holding("[]", [key]),
        "items" | "entries" | "entrySet" => {
            Value::holding("[]", [Value::holding("tuple", [key, held])])
        }
        "enumerate" => Value::holding("[]", [Value::holding("tuple", [Value::plain(), held])]),
        _ => Value::Unknown,
    }
}

fn function_result<'a>(
    dialect: Dialect,
    name: &str,
    arguments: &[Value<'a>],
    first: &dyn Fn() -> Value<'a>,
) -> Value<'a> {
    let (owner, own) = name.rsplit_once('.').map_or(("", name), |(owner, own)| (last(owner), own));
    match (dialect, own) {
        (Rust, "Some" | "Ok") => Value::holding("Option", [first()]),
        (Rust, "new" | "pin" | "clone") if listed(wrappers(Rust), owner) => first(),
        (Rust, "new") if listed("Mutex RwLock RefCell", owner) => Value::holding(owner, [first()]),
        (Python, "list" | "set" | "sorted" | "reversed" | "iter" | "copy" | "deepcopy")
        | (Java, "requireNonNull")
        | (Cpp, "move")
        | (Script, "freeze") => first(),
        (Python, "enumerate") => Value::holding(
            "[]",
            [Value::holding(
                "tuple",
                [Value::plain(), first().arguments().first().cloned().unwrap_or_default()],
            )],
        ),
        (Python, "Callable") => arguments.last().cloned().unwrap_or_default(),
        (Java | Kotlin, "asList" | "singletonList" | "listOf" | "mutableListOf") => {
            Value::holding("[]", [first()])
        }
        (
            Cpp,
            "make_unique" | "make_shared" | "static_cast" | "dynamic_cast" | "reinterpret_cast"
            | "const_cast",
        ) => arguments.first().cloned().unwrap_or_default(),
        // A library cannot name the project's types, and Go's hardly have type parameters.
        (Go, _) if !listed("slices maps", owner) => Value::plain(),
        (Python | Kotlin, _) if own.starts_with(char::is_uppercase) => {
            Value::holding(name, arguments)
        }
        (Python, "open" | "str" | "bytes" | "int" | "len" | "repr") => Value::holding(owner, []),
        (Rust, "new" | "with_capacity" | "from") if listed(BUILT, owner) => {
            Value::holding(owner, [])
        }
        _ => Value::Unknown,
    }
}

/// What a library's method takes: for one that visits a container, a function of what that holds.
pub(super) fn parameter<'a>(callee: &Value<'a>, index: usize) -> Value<'a> {
    match callee {
        Value::Method(of, name) if listed(VISITS, name) && of.arguments().len() == 1 => {
            Value::holding("Consumer", of.arguments())
        }
        Value::Outer { name, arguments, .. }
            if listed("Consumer BiConsumer Function Predicate Action Func", last(name)) =>
        {
            arguments.get(index).cloned().unwrap_or_default()
        }
        _ => Value::Unknown,
    }
}
