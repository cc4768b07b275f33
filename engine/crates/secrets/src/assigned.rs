//! The value that a name is given, in any language, format or quoting.

use std::ops::Range;

use super::bytes::{
    ALNUM, Cursor, DOTTED, ENCODED, Found, Quote, base64_escape, contains, is_among, probe,
    run_start,
};
use super::names::{self, Holds};
use super::values::{is_noise, is_secret, looks_random};
use super::{scan, tokens};

/// Reads the name around `at` and its value. Returns the end of the secret, or else of the name.
pub(crate) fn read(text: &[u8], at: usize, found: &mut Found) -> usize {
    let mut cursor = Cursor::new(text, at);
    cursor.run(DOTTED);
    let name_end = cursor.at;
    let Some(link) = link(&mut cursor) else { return name_end };
    let mut value = Value::open(cursor, link);
    // Nearly every name is ruled out here, before the dearer look at its words.
    if value.as_ref().is_none_or(|value| !value.may_be_secret()) {
        return name_end;
    }
    let mut name_start = run_start(text, at, DOTTED);
    name_start += usize::from(name_start < at && text[..name_start].ends_with(b"\\"));
    // A URL's user, such as `x-access-token`, is read with the URL.
    if text[..name_start].ends_with(b"://") {
        return name_end;
    }
    let name = &text[name_start..name_end];
    let Some(mut holds) = names::holds(name).max(spaced_name(text, name_start..name_end)) else {
        return name_end;
    };

    let is_flag = name.starts_with(b"-");
    let in_query =
        ["?", "&", "&amp;"].iter().any(|mark| text[..name_start].ends_with(mark.as_bytes()));
    // In `"?password=" + p` the quote closes a string.
    let is_joined = value.as_ref().is_some_and(|value| {
        value.quote.is_some() && !ALNUM(text.get(value.start).copied().unwrap_or(0))
    });
    let is_parameter = link == Link::Tight
        && !is_joined
        && (is_flag || in_query || is_in_connection_string(text, name_start));
    let last_word = &text[run_start(text, name_end, |b| ALNUM(b) || b == b'_')..name_end];
    holds = match holds {
        Holds::Password if is_parameter => Holds::Login,
        Holds::Anything if is_parameter => Holds::Key,
        // In prose, "pass" is a verb.
        Holds::Password if link == Link::Beside && !is_flag && is_among(last_word, "pass") => {
            Holds::Anything
        }
        holds => holds,
    };

    let mut end = name_end;
    // The secret may come second, as in `auth=("user", "…")` and `token = getenv("T", "…")`.
    let mut is_first = true;
    while let Some(this) = value {
        let taken = this.take(holds, found);
        end = taken.unwrap_or(end);
        let goes_on = std::mem::take(&mut is_first) && this.is_listed && taken.is_none();
        if goes_on && (contains(name, "auth") || contains(name, "credential")) {
            holds = Holds::Password;
        }
        value = taken
            .or(goes_on.then(|| this.end(probe(text, this.start))))
            .and_then(|end| this.next(end));
    }
    end
}

/// The value that starts at `start`, after a parameter's `=`.
pub(crate) fn parameter(text: &[u8], start: usize, found: &mut Found) -> usize {
    let value = Value::at(Cursor::new(text, start), Link::Tight);
    if value.quote.is_some() { start } else { value.take(Holds::Key, found).unwrap_or(start) }
}

/// `API key: …`, where the word before the name is part of it.
fn spaced_name(text: &[u8], name: Range<usize>) -> Option<Holds> {
    let space = name
        .start
        .checked_sub(1)
        .filter(|&at| text[at] == b' ' && is_among(&text[name.clone()], "key"))?;
    names::holds(&text[run_start(text, space, ALNUM)..name.end])
        .filter(|&holds| holds == Holds::Secret)
}

/// Whether a setting such as `Server=db;` or `host=db ` comes before, on the same line.
fn is_in_connection_string(text: &[u8], at: usize) -> bool {
    let before = &text[run_start(text, at, |b| !b"\n\"'(,".contains(&b))..at];
    [
        "server=",
        "host=",
        "source=",
        "id=",
        "user=",
        "database=",
        "dbname=",
        "databasename=",
        "jdbc:",
    ]
    .iter()
    .any(|setting| contains(before, setting))
}

/// How a value is tied to its name.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Link {
    /// `name=value`
    Tight,
    /// Any other operator.
    Operator,
    /// `<name>value</name>`
    Element,
    /// `set("name", "value")` and `setName("value")`. Only a string counts.
    Argument,
    /// `--name value`
    Beside,
}

/// Moves from the end of a name to where its value may begin.
fn link(cursor: &mut Cursor) -> Option<Link> {
    let name_end = cursor.at;
    let is_quoted = cursor.quote().is_some();
    if cursor.attempt(|c| {
        c.eat("</key>") && {
            c.space();
            c.any(&["<string>", "<data>"]).is_some()
        }
    }) {
        return Some(Link::Element);
    }
    if !cursor.attempt(value_field) && !is_quoted && cursor.attempt(attributes) {
        return Some(Link::Element);
    }
    cursor.attempt(|c| {
        c.eat("[") && {
            c.run(ALNUM);
            c.eat("]")
        }
    });
    cursor.any(&["]", "**"]);
    cursor.attempt(|c| is_quoted && c.eat(")"));
    let is_spaced = cursor.blanks();
    cursor.attempt(declared_type);
    let is_tight = cursor.at == name_end;
    Some(
        match cursor.any(&[
            "::", "===", "==", "=>", ":=", ":-", "?=", "??", "||=", "||", "<-", "=", ":", "%3D",
            ">", "&gt;", ",", "(",
        ]) {
            Some("=" | "%3D") if is_tight && cursor.peek() != Some(b' ') => Link::Tight,
            Some(">" | "&gt;") if !is_spaced && cursor.text[name_end - 1] != b'-' => Link::Element,
            Some(",") if is_quoted => Link::Argument,
            Some("(" | "??" | "||" | "==" | "===") => Link::Argument,
            Some("::" | "," | ">" | "&gt;") => return None,
            Some(_) => Link::Operator,
            None if is_spaced => {
                cursor.any(&["is: ", "is ", "or ", "| "]);
                Link::Beside
            }
            None => return None,
        },
    )
}

/// The rest of an opening tag.
fn attributes(cursor: &mut Cursor) -> bool {
    let attribute = |c: &mut Cursor| {
        c.eat(" ")
            && !c.run(|b| DOTTED(b) || b == b':').is_empty()
            && c.eat("=")
            && c.quote().is_some()
            && {
                c.run(|b| !b"\"'\\\n".contains(&b));
                c.quote().is_some()
            }
    };
    (0..4).take_while(|_| cursor.attempt(attribute)).count() > 0 && cursor.eat(">")
}

/// The name is itself a value, and a field beside it has the secret: `name: TOKEN`, then `value: …`.
fn value_field(cursor: &mut Cursor) -> bool {
    cursor.attempt(|c| c.eat("</") && !c.run(ALNUM).is_empty() && c.eat(">"));
    cursor.run(|b| b" ,:={>".contains(&b));
    cursor.space();
    // Variables and outputs have other fields first.
    for _ in 0..3 {
        let mut next = *cursor;
        next.quote();
        let Some(field) = next.any(&["type", "description", "sensitive"]) else { break };
        next.run(|b| !b"\n}\\".contains(&b) && (b != b',' || field == "description"));
        next.eat(",");
        next.space();
        *cursor = next;
    }
    cursor.eat("<");
    cursor.quote();
    let is_field = cursor.any(&["value", "default", "parametervalue", "content"]).is_some();
    cursor.quote();
    cursor.blanks();
    is_field && matches!(cursor.peek(), Some(b':' | b'=' | b'>'))
}

/// The `: &'static str` or ` string` between a name and its `=`.
fn declared_type(cursor: &mut Cursor) -> bool {
    let has_colon = cursor.eat(":");
    cursor.blanks();
    cursor.any(&["&'static ", "As "]);
    let name = cursor.run(|b| b.is_ascii_alphabetic() || b"&[]<>?.8".contains(&b));
    let is_type = (has_colon || cursor.text[..cursor.at - name.len()].ends_with(b" "))
        && (contains(name, "str")
            || contains(name, "byte")
            || contains(name, "u8")
            || contains(name, "final"));
    cursor.attempt(|c| c.eat(" | ") && !c.run(ALNUM).is_empty());
    cursor.blanks();
    is_type && cursor.eat("=") && matches!(cursor.peek(), Some(b' ' | b'"' | b'\'')) && {
        cursor.at -= 1;
        true
    }
}

pub(crate) struct Value<'a> {
    text: &'a [u8],
    pub start: usize,
    quote: Option<Quote>,
    link: Link,
    /// It follows a bracket or a dash, so more may follow it.
    is_listed: bool,
    /// It follows the scheme of an `Authorization` header.
    has_scheme: bool,
}

impl<'a> Value<'a> {
    /// The value that begins right here, with or without a quote.
    pub fn at(mut cursor: Cursor<'a>, link: Link) -> Self {
        const SCHEMES: &[&str] = &[
            "bearer ",
            "basic ",
            "token ",
            "bot ",
            "apikey ",
            "api-key ",
            "key ",
            "ssws ",
            "oauth ",
            "negotiate ",
            "ntlm ",
            "splunk ",
            "bearer%20",
        ];
        let quote = cursor.quote();
        cursor.attempt(|c| {
            quote.is_some() && c.quote().is_some() && c.quote().is_some() && {
                c.space();
                true
            }
        });
        let has_scheme = cursor.any(SCHEMES).is_some();
        Self { text: cursor.text, start: cursor.at, quote, link, is_listed: false, has_scheme }
    }

    /// Passes what may come between an operator and the value.
    fn open(mut cursor: Cursor<'a>, link: Link) -> Option<Self> {
        let mut is_listed = cursor.text[cursor.at - 1] == b'(';
        if link != Link::Tight {
            cursor.eat("** ");
            cursor.blanks();
            // YAML's anchors, tags and blocks.
            cursor.attempt(|c| {
                c.any(&["&", "!!"]).is_some() && !c.run(DOTTED).is_empty() && c.blanks()
            });
            cursor.attempt(|c| c.any(&["|-", ">-", "|", ">"]).is_some() && { *c }.space());
            if cursor.space() {
                is_listed |= cursor.eat("- ");
                let is_indented = matches!(cursor.text[cursor.at - 1], b' ' | b'\t');
                if link == Link::Beside || link != Link::Element && !is_indented {
                    return None;
                }
            }
            cursor.eat("<![CDATA[");
        }
        // `b"…"`, `("…"`, `["…"`, `[]byte("…"`, `SecretStr("…"`
        cursor.attempt(|c| {
            c.any(&["new ", "[]"]);
            let callee = c.run(|b| DOTTED(b) || b == b':');
            let opens = c.any(&["(", "[", "{"]).is_some();
            if opens {
                c.space();
                c.any(&["b", "r", "default="]);
            }
            let is_prefix = callee.is_empty() && {
                c.any(&["@", "$"]);
                true
            } || is_among(callee, "b r u f l n br rb u8");
            let is_string = (opens || is_prefix) && { *c }.quote().is_some();
            is_listed |= is_string && opens;
            is_string
        });
        let value = Self { is_listed, ..Self::at(cursor, link) };
        (link != Link::Argument || value.quote.is_some()).then_some(value)
    }

    /// The next value of a list, or the next piece of a long string, after this one has ended at `end`.
    fn next(&self, end: usize) -> Option<Self> {
        let mut cursor = Cursor::new(self.text, end);
        cursor.quote();
        let has_comma = cursor.eat(",");
        cursor.space();
        let has_dash = cursor.eat("- ");
        cursor.eat("+");
        cursor.space();
        let next = Self { is_listed: self.is_listed, ..Self::at(cursor, self.link) };
        let is_joined = !has_comma && !has_dash && self.quote.is_some();
        (self.is_listed && has_dash || next.quote.is_some() && (self.is_listed || is_joined))
            .then_some(next)
    }

    /// Where the value ends, within `text`. A secret has no white space.
    pub fn end(&self, text: &[u8]) -> usize {
        let mut at = self.start;
        while let Some(&byte) = text.get(at).filter(|&&b| b > b' ') {
            if ENCODED(byte) {
                at += 1;
                continue;
            }
            let mut next = Cursor::new(text, at);
            if let Some(here) = next.quote() {
                if self.quote.is_none_or(|open| {
                    here.mark == open.mark
                        && (here.escapes <= open.escapes || here.escapes % 2 == 0)
                        || here.escapes < open.escapes
                }) {
                    break;
                }
                at = next.at;
            } else if let Some(length) = base64_escape(&text[at..]) {
                at += length;
            } else if byte == b'\\' && { next }.space()
                || self.quote.is_none() && self.ends_bare(next)
            {
                break;
            } else {
                at += 1;
            }
        }
        while self.quote.is_none() && at > self.start && b",;.)]}\\".contains(&text[at - 1]) {
            at -= 1;
        }
        at
    }

    /// Whether a tag or the next setting begins here.
    fn ends_bare(&self, mut cursor: Cursor) -> bool {
        if self.link == Link::Element && cursor.any(&["<", "]]>"]).is_some()
            || cursor.any(&["</", "&lt;/", "<br"]).is_some()
        {
            return true;
        }
        let Some(separator) = cursor.any(&["&amp;", "\\u0026", "&", ";", ","]) else {
            return false;
        };
        let name = cursor.run(|b| DOTTED(b) || b == b' ' && separator == ";");
        let is_setting =
            self.link == Link::Tight && cursor.eat("=") || separator == "," && cursor.eat(":");
        is_setting && !name.is_empty() && !looks_random(name)
    }

    fn head(&self) -> &'a [u8] {
        &self.text[self.start..self.end(probe(self.text, self.start))]
    }

    /// A quick test that most code and prose fail.
    fn may_be_secret(&self) -> bool {
        let head = self.head();
        self.is_listed
            || self.link == Link::Tight && !head.is_empty()
            || head.len() >= 8 && (head.iter().any(u8::is_ascii_digit) || looks_random(head))
    }

    /// Notes the value if it is a secret, and returns its end.
    pub fn take(&self, mut holds: Holds, found: &mut Found) -> Option<usize> {
        let head = self.head();
        if self.has_scheme {
            holds = Holds::Password;
        } else if self.link == Link::Beside && self.quote.is_none() && holds == Holds::Key {
            holds = Holds::Anything;
        }
        let mut after = Cursor::new(self.text, self.start + head.len());
        let is_code = match self.quote {
            // The next key of a map.
            Some(_) => self.link == Link::Argument && after.quote().is_some() && after.eat(":"),
            None if self.has_scheme => false,
            // Without a closing tag, the `>` ended a generic type.
            None if self.link == Link::Element => {
                after.run(|b| b",;.)]}".contains(&b)).contains(&b')') && !after.eat("<")
            }
            None => is_code(
                head,
                if self.link == Link::Operator { &self.text[after.at..] } else { b"" },
                holds,
            ),
        };
        // Bytes spelt as escapes are test vectors.
        if is_code || contains(head, "\\x") || !is_secret(head, holds) {
            return None;
        }
        let secret = self.start..self.end(self.text);
        if scan::is_token(&self.text[secret.clone()]) {
            return Some(secret.end);
        }
        found.push(secret.clone());
        Some(tokens::wrapped(self.text, secret, found))
    }
}

/// Whether an unquoted value, which `after` follows, is an expression or a variable.
fn is_code(value: &[u8], after: &[u8], holds: Holds) -> bool {
    let mut cursor = Cursor::new(value, 0);
    cursor.run(|b| b"&*!-@$()".contains(&b));
    let is_signed = cursor.at > 0;
    let name = cursor.run(|b| DOTTED(b) && b != b'-');
    let is_path = name.contains(&b'_') || name.contains(&b'.');
    if contains(value, "->") || contains(value, "::") {
        return !is_noise(value) || is_path && !is_noise(name);
    }
    if cursor.any(&["(", "[", "<", "{", ","]).is_some() {
        let is_callee =
            (name.len() > 3 || after.starts_with(b")")) && !looks_random(name) || is_signed;
        return is_callee && is_path && name.len() > 8
            || !is_noise(value) && (is_callee || is_path || !looks_random(value));
    }
    let ends_statement =
        after.starts_with(b";") && after.get(1).is_none_or(u8::is_ascii_whitespace);
    let is_worded =
        holds == Holds::Login || name.split(|&b| !ALNUM(b)).all(|part| !looks_random(part));
    cursor.at == value.len()
        && (is_path
            && is_worded
            && !is_noise(value)
            && !(holds >= Holds::Password && is_made_up(name))
            || ends_statement
                && holds < Holds::Login
                && !name
                    .split(|&b| b == b'_')
                    .next()
                    .is_some_and(|first| first.len() >= 12 && looks_random(first)))
}

/// A digit and both cases, which a variable with an underscore seldom has.
fn is_made_up(name: &[u8]) -> bool {
    !name.contains(&b'.')
        && [u8::is_ascii_digit, u8::is_ascii_lowercase, u8::is_ascii_uppercase]
            .iter()
            .all(|class| name.iter().any(class))
}
