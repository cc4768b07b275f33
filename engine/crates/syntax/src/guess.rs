//! Guessing definitions from keywords and indentation, where there is no grammar or no budget.

use winze_document::Role;
use winze_document::units::{Definition, Outline, Weight};

/// Definitions nested deeper than this are part of the one around them.
const MAX_DEPTH: usize = 8;

/// What a line seems to define. The name is a slice of the line.
struct Guess<'a> {
    name: &'a str,
    role: Role,
}

pub fn outline(language: &str, text: &str) -> Outline {
    let mut outline = Outline::default();
    // The indentation of each open definition, and its place in the outline.
    let mut open: Vec<(usize, usize)> = Vec::new();
    let mut closer = None;
    for whole in text.lines() {
        let line = whole.trim_ascii();
        if line.is_empty() {
            continue;
        }
        let offset = |part: &str| part.as_ptr().addr() - text.as_ptr().addr();
        let (start, indent) = (offset(line), offset(line) - offset(whole));
        let is_quoted = closer.is_some();
        closer = still_quoted(closer, line);
        let head = &line[..line.floor_char_boundary(240)];
        let mut guess = if is_quoted { None } else { guess(language, head, indent) };

        while let Some(&(depth, index)) = open.last()
            && indent <= depth
        {
            let definition = &outline.definitions[index];
            // Haskell and Erlang define one function by several clauses.
            let name =
                guess.as_ref().map_or_else(|| identifier(language, head), |guess| guess.name);
            let is_clause = has_clauses(language) && name == definition.name;
            if is_quoted || indent == depth && (is_clause || guess.is_none() && continues(head)) {
                guess = None;
                break;
            }
            open.pop();
        }
        for &(_, index) in &open {
            outline.definitions[index].bytes.end = start + line.len();
        }
        let parent = open.last().map(|&(_, index)| &outline.definitions[index]);
        if let Some(Guess { name, role }) = guess
            && parent.is_none_or(|parent| parent.role == Role::Type)
            && (role != Role::Block || indent == 0 || parent.is_some())
            && open.len() < MAX_DEPTH
        {
            let scope = parent.map(Definition::inner_scope).unwrap_or_default();
            let (owner, name) = match name.rsplit_once(['.', ':']) {
                Some((owner, last)) if !last.is_empty() && language != "make" => (owner, last),
                _ => ("", name),
            };
            let owner = owner.trim_end_matches(':');
            let dot = if scope.is_empty() || owner.is_empty() { "" } else { "." };
            open.push((indent, outline.definitions.len()));
            outline.definitions.push(Definition {
                bytes: start..start + line.len(),
                heading: offset(name),
                name: name.to_owned(),
                scope: format!("{scope}{dot}{owner}"),
                role,
                weight: Weight::Lines(match role {
                    Role::Block => 6,
                    Role::Function if indent == 0 => 2,
                    _ => 3,
                }),
            });
        }
    }
    outline
}

/// What will end the block comment or long string that is open after this line.
fn still_quoted(closer: Option<&'static str>, line: &str) -> Option<&'static str> {
    match closer {
        Some(closer) => (!line.contains(closer)).then_some(closer),
        None if line.matches("\"\"\"").count() % 2 == 1 => Some("\"\"\""),
        None => [
            ("/*", "*/"),
            ("{-", "-}"),
            ("(* ", "*)"),
            ("(**", "*)"),
            ("--[[", "]]"),
            ("=head", "=cut"),
        ]
        .into_iter()
        .find(|(open, close)| line.starts_with(open) && !line.contains(close))
        .map(|(_, close)| close),
    }
}

fn has_clauses(language: &str) -> bool {
    matches!(language, "haskell" | "elm" | "purescript" | "erlang")
}

/// Whether a line belongs to the definition above although it is indented no further.
fn continues(line: &str) -> bool {
    let word = line.split(|c: char| !c.is_alphanumeric()).next().unwrap_or("");
    line.starts_with(['}', ')', ']', '|'])
        || line == "{"
        || line.starts_with("{-# INLINE")
        || ["end", "endfunction", "endmacro", "endmodule", "endef", "begin", "where", "rescue"]
            .iter()
            .any(|keyword| keyword.eq_ignore_ascii_case(word))
}

/// The name that `text` begins with, which may be qualified. Empty if there is none.
fn identifier<'a>(language: &str, text: &'a str) -> &'a str {
    let extra = match language {
        "lisp" | "scheme" | "clojure" => "-?!*<>=/+",
        "haskell" | "purescript" | "ocaml" | "fsharp" => "'.",
        "elixir" | "ruby" | "crystal" | "julia" => "?!.",
        "powershell" | "bash" | "fish" | "make" | "cmake" => "-.",
        "lua" | "perl" | "cpp" | "tcl" | "vim" => ".:",
        _ => ".$",
    };
    if !text.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '*' && extra.contains(c)) {
        return &text[..0];
    }
    let end = text.find(|c: char| !c.is_alphanumeric() && c != '_' && !extra.contains(c));
    text[..end.unwrap_or(text.len())].trim_end_matches(['.', ':'])
}

fn guess<'a>(language: &str, line: &'a str, indent: usize) -> Option<Guess<'a>> {
    let name = identifier(language, line);
    let rest = line[name.len()..].trim_ascii_start();
    let function = Some(Guess { name, role: Role::Function }).filter(|_| !name.is_empty());
    match language {
        "css" | "template" | "dockerfile" => None,
        "make" if line.starts_with("define ") => by_keyword(language, line),
        "make" => function.filter(|_| indent == 0 && rest.starts_with(':') && !rest.contains('=')),
        "assembly" => function.filter(|_| indent == 0 && rest.starts_with(':')).or_else(|| {
            let is_entry = name.contains("ENTRY") || name.contains("FUNC_START");
            let name = identifier(language, rest.strip_prefix('(').filter(|_| is_entry)?);
            (!name.is_empty()).then_some(Guess { name, role: Role::Function })
        }),
        "erlang" => function.filter(|_| indent == 0 && rest.starts_with('(')),
        "haskell" | "purescript" | "elm" => {
            let is_signature = rest.starts_with("::") || language == "elm" && rest.starts_with(':');
            if is_signature || indent == 0 && rest.is_empty() && !continues(line) {
                function
            } else {
                haskell_declaration(line, name, rest)
            }
        }
        "lisp" | "scheme" | "clojure" => {
            let (keyword, rest) =
                line.strip_prefix("(def").filter(|_| indent == 0)?.split_once(' ')?;
            let name = rest.split(' ').find(|word| !word.is_empty() && !word.starts_with('^'))?;
            let name = identifier(language, name.trim_start_matches('('));
            let is_type = matches!(keyword, "class" | "struct" | "record" | "type" | "protocol");
            let role = if is_type { Role::Type } else { Role::Function };
            (!name.is_empty()).then_some(Guess { name, role })
        }
        _ => by_keyword(language, line).or_else(|| {
            let value = ["=", "<-", ":"].iter().find_map(|sign| rest.strip_prefix(sign));
            let is_function =
                value.is_some_and(|value| value.trim_ascii_start().starts_with("function"));
            function.filter(|_| is_function).or_else(|| by_parameters(language, line, indent))
        }),
    }
}

/// `data`, `class` and the like, whose name follows any context: `class Eq a => Ord a`.
fn haskell_declaration<'a>(line: &'a str, keyword: &str, rest: &'a str) -> Option<Guess<'a>> {
    let rest = match keyword {
        "class" | "instance" => rest.split_once("=>").map_or(rest, |(_, head)| head),
        "data" | "newtype" | "type" | "pattern" => rest,
        _ => return None,
    };
    let word = rest.split(' ').find(|word| word.starts_with(char::is_uppercase))?;
    let name = identifier("haskell", word);
    // An instance defines no name, but its head is where one would look for it.
    match keyword {
        "instance" => Some(Guess {
            name: line[keyword.len()..].rsplit("=>").next()?.trim_end_matches("where").trim(),
            role: Role::Block,
        }),
        _ => Some(Guess { name, role: Role::Type }),
    }
    .filter(|guess| !guess.name.is_empty())
}

fn role_of(keyword: &str) -> Option<Role> {
    Some(match keyword {
        "def" | "cdef" | "cpdef" | "fn" | "fun" | "func" | "function" | "proc" | "procedure"
        | "sub" | "subroutine" | "method" | "macro" | "rpc" | "task" | "theorem" | "lemma"
        | "modifier" | "define" => Role::Function,
        "class" | "struct" | "enum" | "union" | "interface" | "trait" | "object" | "protocol"
        | "extension" | "actor" | "mixin" | "record" | "type" | "typealias" | "module"
        | "defmodule" | "contract" | "library" | "message" | "service" | "entity" => Role::Type,
        "const" | "val" | "let" | "var" | "#define" | "config" | "menuconfig" => Role::Block,
        _ => return None,
    })
}

fn is_modifier(word: &str) -> bool {
    const MODIFIERS: &[&str] = &[
        "pub",
        "public",
        "private",
        "protected",
        "internal",
        "fileprivate",
        "open",
        "static",
        "final",
        "abstract",
        "sealed",
        "override",
        "export",
        "default",
        "async",
        "inline",
        "local",
        "extern",
        "unsafe",
        "case",
        "implicit",
        "lazy",
        "mutating",
        "nonisolated",
        "indirect",
        "data",
        "partial",
        "mutable",
        "rec",
        "suspend",
        "typedef",
    ];
    let bare = word.split(['(', '[']).next().unwrap_or(word);
    MODIFIERS.contains(&bare) || word.starts_with('@')
}

/// Modifiers, a keyword, and a name: `public static func parse(`.
fn by_keyword<'a>(language: &str, line: &'a str) -> Option<Guess<'a>> {
    let ignores_case =
        matches!(language, "fortran" | "pascal" | "visual-basic" | "powershell" | "ada");
    let mut role = None;
    let mut rest = line;
    let name = loop {
        let end = rest.find([' ', '\t']).unwrap_or(rest.len());
        let lower;
        let word = if ignores_case {
            lower = rest[..end].to_ascii_lowercase();
            &lower
        } else {
            &rest[..end]
        };
        let after = rest[end..].trim_ascii_start();
        let goes_on = after.starts_with(|c: char| c.is_alphabetic() || "_\"`(".contains(c));
        match role_of(word) {
            // `class func` and `enum class`: the last keyword counts.
            Some(found) if goes_on && role != Some(Role::Function) => role = Some(found),
            _ if goes_on && is_modifier(word) && role != Some(Role::Function) => {}
            // Go's receiver.
            _ if language == "go" && role.is_some() && rest.starts_with('(') => {
                break identifier(language, rest.split_once(") ")?.1);
            }
            _ => break identifier(language, rest.trim_start_matches(['"', '`'])),
        }
        rest = after;
    };
    let value = rest.split_once('=').map_or("", |(_, value)| value.trim_ascii_start());
    let role = match role? {
        // Zig's `const Point = struct {`.
        Role::Block
            if value.ends_with('{')
                && value
                    .split([' ', '('])
                    .take(2)
                    .any(|word| matches!(word, "struct" | "enum" | "union")) =>
        {
            Role::Type
        }
        Role::Block if value.starts_with("@import") || value.starts_with("require") => return None,
        Role::Block if value.contains("=>") || matches!(language, "ocaml" | "fsharp") => {
            Role::Function
        }
        // In C, `struct point *origin(void)` only uses the type.
        Role::Type | Role::Block
            if is_like_c(language) && !line.starts_with('#') && line.contains(['(', ';', '=']) =>
        {
            return None;
        }
        role => role,
    };
    (!name.is_empty()).then_some(Guess { name, role })
}

fn is_like_c(language: &str) -> bool {
    matches!(language, "c" | "cpp" | "objective-c" | "shader" | "yacc" | "lex")
}

/// A type, a name and parameters, in languages that have no keyword for a function.
fn by_parameters<'a>(language: &str, line: &'a str, indent: usize) -> Option<Guess<'a>> {
    const STATEMENTS: &[&str] = &[
        "if", "else", "for", "foreach", "while", "switch", "return", "catch", "new", "throw",
        "await", "do", "using", "case", "assert",
    ];
    let (before, after) = line.split_once('(')?;
    let name = if language == "cmake" && matches!(before.trim(), "function" | "macro") {
        identifier(language, after)
    } else {
        let has_methods = matches!(language, "java" | "csharp" | "dart" | "d" | "groovy" | "cpp");
        let mut words = before.split([' ', '\t', '*', '&']).filter(|word| !word.is_empty());
        let (first, last) = (words.next()?, words.next_back());
        let is_head = line.starts_with(char::is_alphabetic)
            && !before.contains(['=', '"', '.'])
            && !STATEMENTS.contains(&first)
            && (!line.ends_with(';') || after.contains("=>"))
            && (has_methods && last.is_some()
                || indent == 0 && (is_like_c(language) || language == "bash"));
        identifier(language, last.or(Some(first)).filter(|_| is_head)?)
    };
    (!name.is_empty()).then_some(Guess { name, role: Role::Function })
}
