//! Passwords that are known by their place: in URLs, addresses, commands and `.pgpass`.

use std::ops::Range;

use super::assigned::{Link, Value};
use super::bytes::{ALNUM, Alphabet, Cursor, DOTTED, Found, begins_word, contains, probe, run_end};
use super::names::Holds;
use super::scan::is_token;
use super::values::{is_noise, is_secret, looks_random, stands_in};

fn in_url(byte: u8) -> bool {
    byte > b' ' && !matches!(byte, b'"' | b'\'' | b'`' | b'<' | b'>' | b'\\')
}

/// The password of `user:password@host`, or a token in the user's place.
pub(crate) fn url(text: &[u8], start: usize, found: &mut Found) {
    let user_end = run_end(text, start, |b| in_url(b) && !b":/?#[".contains(&b));
    let user = &text[start..user_end];
    let (name, has_host) =
        memchr::memchr(b'@', user).map_or((user, false), |at| (&user[..at], true));
    // What ends a URL in prose or code is part of a password only if that looks random.
    let wide =
        password(text, user, user_end, |b| in_url(b) || b"<>'".contains(&b)).filter(|range| {
            let wide = &text[range.clone()];
            wide.len() <= 64 && (is_noise(wide) || looks_random(wide) && !wide.contains(&b'\''))
        });
    let plain = password(text, user, user_end, in_url);
    let password = plain.clone().filter(|range| !range.is_empty()).or(wide).or(plain);
    let is_unused = |range: &Range<usize>| range.is_empty() || stands_in(&text[range.clone()]);
    let is_alone = password.as_ref().map_or(has_host, is_unused);
    if is_alone && name.len() >= 20 && is_noise(name) && !is_token(name) {
        found.push(start..start + name.len());
    }
    found.extend(password.filter(|range| !is_unused(range) && !is_token(&text[range.clone()])));
}

fn password(text: &[u8], user: &[u8], colon: usize, alphabet: Alphabet) -> Option<Range<usize>> {
    if text.get(colon) != Some(&b':') {
        return None;
    }
    // The next URL ends this one, so that no byte is read twice.
    let start = colon + 1;
    let may_go_on = |&at: &usize| {
        (alphabet(text[at]) || text[at..].starts_with(b"\\/"))
            && !text[at..].starts_with(b"://")
            && !text[at..].starts_with(br":\/\/")
    };
    let rest = &text[start..start + (start..text.len()).take_while(may_go_on).count()];

    // A password may hold `@` too. The one that ends it is the first that a dotted host or a port
    // follows, or else the last that any host does.
    let mut end = None;
    for at in memchr::memchr_iter(b'@', rest) {
        let host_end = run_end(rest, at + 1, |b| DOTTED(b) || b == b':');
        let host = &rest[at + 1..host_end];
        let ends_host = rest.get(host_end).is_none_or(|b| b"/?,;)\\".contains(b));
        if end.is_none()
            || host_end == rest.len()
            || ends_host && !host.is_empty() && rest[at - 1] != b'/'
            || matches!(rest.get(at + 1), Some(b'$' | b'{' | b'['))
        {
            end = Some(at);
        }
        if ends_host && host.len() > 3 && host.iter().any(|b| b".:".contains(b)) {
            break;
        }
    }
    let password = &rest[..end?];
    // `image:tag@sha256:digest`
    if Cursor::new(rest, password.len() + 1).any(&["sha256:", "sha384:", "sha512:"]).is_some() {
        return None;
    }
    let port = password.iter().position(|b| b"/?#,;\\".contains(b)).map(|end| &password[..end]);
    let is_address = port.is_some_and(|port| {
        let is_number = port.len() <= 5 && port.iter().all(u8::is_ascii_digit);
        let is_host = user.contains(&b'.') && !user.contains(&b'@')
            || user == b"localhost"
            || user.len() == 1 && port.is_empty();
        let is_port = is_number && (!port.is_empty() || password[0] == b'/')
            || stands_in(port)
            || port.eq_ignore_ascii_case(b"port");
        is_port
            && (is_host && !port.is_empty()
                || !is_noise(password) && (is_host || !looks_random(password)))
    });
    (!is_address).then_some(start..start + password.len())
}

/// Go's `user:password@tcp(host)` and Oracle's `jdbc:oracle:thin:user/password@host`.
pub(crate) fn address(text: &[u8], literal: Range<usize>, found: &mut Found) {
    // A login ends where the same literal comes again, so that the scan stays linear.
    let is_within =
        |&at: &usize| in_url(text[at]) && !text[at..].starts_with(&text[literal.clone()]);
    if text[literal.start] == b'@' {
        let start = literal.start - (0..literal.start).rev().take_while(is_within).count();
        let start = start + past_url(&text[start..literal.start]);
        after(text, start..literal.start, b':', found);
    } else {
        let end = (literal.end..text.len()).take_while(is_within).find(|&at| text[at] == b'@');
        let login = literal.end..end.unwrap_or(literal.end);
        // With a scheme it is a URL.
        if !contains(&text[login.clone()], "://") {
            after(text, login, b'/', found);
        }
    }
}

/// How much of `run` it takes to pass the last scheme, and the host and port after it, whose colons
/// are not a login's.
fn past_url(run: &[u8]) -> usize {
    let Some(scheme) = memchr::memmem::rfind(run, b"://") else { return 0 };
    let start = scheme + "://".len();
    let end = run_end(run, start, |b| !b"/?#,;|&".contains(&b));
    let port = run[start..end].rsplit(|&b| b == b':').next().unwrap_or_default();
    let has_port = (1..=5).contains(&port.len()) && port.iter().all(u8::is_ascii_digit);
    if end < run.len() && has_port { end } else { start }
}

fn after(text: &[u8], login: Range<usize>, separator: u8, found: &mut Found) {
    let start = memchr::memchr(separator, &text[login.clone()]).map(|at| login.start + at + 1);
    let password = start.map(|start| start..login.end);
    found.extend(password.filter(|range| {
        is_secret(&text[range.clone()], Holds::Login) && !is_token(&text[range.clone()])
    }));
}

/// The value of one of the flags, among the arguments that follow a program's name.
pub(crate) fn command(text: &[u8], program: Range<usize>, flags: &[&str], found: &mut Found) {
    const REACH: usize = 512;
    if text[program.start] != b' ' && !begins_word(text, program.start) {
        return;
    }
    let near = &text[..text.len().min(program.end + REACH)];
    let mut at = run_end(probe(text, program.end), program.end - 1, ALNUM);
    if near.get(at) != Some(&b' ') {
        return;
    }
    while let Some(&byte) = near.get(at) {
        let rest = &near[at..];
        let is_continued = || text[..at].trim_ascii_end().ends_with(b"\\");
        if byte == b'\n' && !is_continued()
            || rest.starts_with(b" && ")
            || rest.starts_with(b" | ")
            || rest.starts_with(&text[program.clone()])
        {
            return;
        }
        at += 1;
        let flag = flags.iter().find(|flag| byte <= b' ' && rest[1..].starts_with(flag.as_bytes()));
        let Some(flag) = flag else { continue };
        let mut cursor = Cursor::new(text, at + flag.len());
        let is_apart = cursor.blanks() || cursor.eat("=");
        let value = Value::at(cursor, Link::Operator);
        if flag.contains("-u") {
            // It ends at white space, and so before the next flag: no byte is read twice.
            let login = value.start..value.end(text);
            // `-u token:`
            if let [token @ .., b':'] = &text[login.clone()]
                && is_noise(token)
                && !is_token(token)
            {
                found.push(login.start..login.end - 1);
            }
            after(text, login, b':', found);
        } else if cursor.peek() != Some(b'-') {
            // Apart from the flag it may be a port or a database, and beside it the rest of a longer flag.
            let is_sure = !is_apart
                && text[program.start] == b'm'
                && !cursor.peek().is_some_and(|b| b.is_ascii_digit())
                || &text[program.clone()] == b"sshpass";
            value.take(if is_sure { Holds::Login } else { Holds::Password }, found);
        }
        return;
    }
}

/// The last field of `host:port:database:user:password`. Returns its end.
pub(crate) fn pgpass(text: &[u8], literal: Range<usize>, found: &mut Found) -> Option<usize> {
    let mut cursor = Cursor::new(text, literal.end);
    let fields = if text[literal.start + 1] == b'*' { 1 } else { 2 };
    let is_whole =
        (0..fields).all(|_| !cursor.run(|b| DOTTED(b) || b == b'*').is_empty() && cursor.eat(":"));
    // An IPv6 address has such fields too.
    let is_address = { cursor }.run(|b| b.is_ascii_hexdigit()).len() <= 4 && { cursor }
        .run(|b| b.is_ascii_hexdigit() || b == b':')
        .contains(&b':');
    (is_whole && !is_address)
        .then(|| Value::at(cursor, Link::Operator).take(Holds::Password, found))?
}

/// The string after `IDENTIFIED BY`. In prose, what follows those words is a name.
pub(crate) fn sql(text: &[u8], start: usize, found: &mut Found) {
    if text.get(start) == Some(&b'\'') {
        let is_statement = text[..start].ends_with(b"BY ");
        Value::at(Cursor::new(text, start), Link::Operator)
            .take(if is_statement { Holds::Login } else { Holds::Password }, found);
    }
}
