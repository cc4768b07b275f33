//! What must never reach the index: files that are secrets, and secrets inside other files.

mod query;

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Input, MatchKind};

use super::Skip;
use super::language::{self, Family};
use super::path::{extension, file_name, folders};
pub use query::resembles_secret;

/// Why a file is withheld whatever it holds, so that it need not be opened.
pub fn withheld_by_name(path: &str) -> Option<Skip> {
    const EXAMPLES: &[&str] =
        &["example", "examples", "sample", "template", "tmpl", "tpl", "dist", "schema", "md"];
    let name = file_name(path).to_ascii_lowercase();
    let name = name.trim_matches(['~', '#']);
    let is_code =
        language::family(language::detect(name, "")) == Family::Code && extension(name) != "sh";
    let is_env = [".env.", ".env-", ".env_", ".env ", ".envrc."]
        .iter()
        .any(|prefix| name.starts_with(prefix))
        || matches!(extension(name), "env" | "envrc" | "flaskenv")
        || name.contains(".env.") && !is_code
        || name
            .strip_prefix("env.")
            .is_some_and(|end| matches!(end, "local" | "production" | "staging"))
        || matches!(name, ".dev.vars" | ".netrc" | "_netrc" | ".pgpass" | ".pypirc")
        || folders(path).any(|folder| folder == ".env.d");
    if is_env && !name.split(['.', '-', '_']).any(|part| EXAMPLES.contains(&part)) {
        return Some(Skip::EnvFile);
    }
    let is_key = matches!(name, "id_rsa" | "id_dsa" | "id_ecdsa" | "id_ed25519" | "master.key")
        || matches!(extension(name), "ppk" | "p12" | "pfx" | "jks" | "keystore");
    is_key.then_some(Skip::PrivateKey)
}

/// Whether the file is a private key, as against a file that quotes one.
pub(super) fn is_key_file(path: &str, text: &str) -> bool {
    let start = text.trim_start();
    let is_bundle = start.starts_with("-----BEGIN ")
        || matches!(extension(&path.to_ascii_lowercase()), "pem" | "key" | "p8" | "pk8" | "asc");
    let has_body = |(at, _)| {
        let mut found = Vec::new();
        key_body(text.as_bytes(), at + KEY_MARKER.len(), &mut found);
        !found.is_empty()
    };
    start.starts_with("PuTTY-User-Key-File-")
        || is_bundle && text.match_indices(KEY_MARKER).any(has_body)
}

/// Overwrites each secret with `*`, byte for byte, so that offsets and line numbers stay.
pub fn mask_secrets(text: String) -> String {
    let found = find(text.as_bytes());
    mask(text, found)
}

/// Masks a file's readable view. Undoing escapes and markup can reveal a secret that its text did not
/// show, so whatever is found here is masked in `text` too.
pub(super) fn mask_view(view: String, text: &mut String) -> String {
    /// Anything shorter is told from other words by the `@` that ends a URL's password.
    const DISTINCTIVE: usize = 8;
    let found = find(view.as_bytes());
    let revealed = found
        .iter()
        .map(|range| &view[range.clone()])
        .filter(|secret| secret.bytes().any(|b| b != b'*'));
    let (lengths, needles): (Vec<_>, Vec<_>) = revealed
        .map(|secret| {
            (secret.len(), [secret, if secret.len() < DISTINCTIVE { "@" } else { "" }].concat())
        })
        .unzip();
    if !needles.is_empty()
        && let Ok(secrets) =
            AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(needles)
    {
        let places = secrets
            .find_iter(text.as_bytes())
            .map(|at| at.start()..at.start() + lengths[at.pattern()])
            .collect();
        *text = mask(std::mem::take(text), places);
    }
    mask(view, found)
}

fn mask(text: String, found: Vec<Range<usize>>) -> String {
    if found.is_empty() {
        return text;
    }
    let mut bytes = text.into_bytes();
    for range in found {
        bytes[range].fill(b'*');
    }
    String::from_utf8(bytes).expect("secrets begin and end beside ASCII bytes")
}

/// What follows a telltale prefix.
#[derive(Clone, Copy)]
enum Shape {
    /// At least so many bytes of an alphabet.
    Token(Alphabet, usize),
    /// The same after a prefix that ordinary names have too, so it must also look random.
    Random(Alphabet, usize),
    AwsKeyId,
    /// The value assigned to a name that ends with the prefix.
    Assigned(usize),
    Jwt,
    UrlPassword,
    KeyBody,
}

type Alphabet = fn(u8) -> bool;
const ALNUM: Alphabet = |b| b.is_ascii_alphanumeric();
const HEX: Alphabet = |b| b.is_ascii_hexdigit();
const URL_SAFE: Alphabet = |b| b.is_ascii_alphanumeric() || matches!(b, b'-' | b'_');
const DOTTED: Alphabet = |b| URL_SAFE(b) || b == b'.';
const BASE64: Alphabet = |b| b.is_ascii_alphanumeric() || matches!(b, b'+' | b'/' | b'=');

const KEY_MARKER: &str = "PRIVATE KEY";

const SHAPES: &[(&str, Shape)] = &[
    ("AKIA", Shape::AwsKeyId),
    ("ASIA", Shape::AwsKeyId),
    ("ecret_access_key", Shape::Assigned(40)),
    ("ECRET_ACCESS_KEY", Shape::Assigned(40)),
    ("ecretAccessKey", Shape::Assigned(40)),
    ("AccountKey=", Shape::Token(BASE64, 40)),
    ("ghp_", Shape::Token(ALNUM, 30)),
    ("gho_", Shape::Token(ALNUM, 30)),
    ("ghu_", Shape::Token(ALNUM, 30)),
    ("ghs_", Shape::Token(ALNUM, 30)),
    ("ghr_", Shape::Token(ALNUM, 30)),
    ("github_pat_", Shape::Token(URL_SAFE, 50)),
    ("glpat-", Shape::Token(DOTTED, 20)),
    ("xoxb-", Shape::Token(URL_SAFE, 20)),
    ("xoxp-", Shape::Token(URL_SAFE, 20)),
    ("xoxa-", Shape::Token(URL_SAFE, 20)),
    ("xoxr-", Shape::Token(URL_SAFE, 20)),
    ("xoxs-", Shape::Token(URL_SAFE, 20)),
    ("xapp-", Shape::Random(URL_SAFE, 30)),
    ("hooks.slack.com/services/", Shape::Token(BASE64, 40)),
    ("sk_live_", Shape::Token(ALNUM, 20)),
    ("sk_test_", Shape::Token(ALNUM, 20)),
    ("rk_live_", Shape::Token(ALNUM, 20)),
    ("whsec_", Shape::Token(BASE64, 24)),
    ("sk-ant-", Shape::Token(URL_SAFE, 32)),
    ("sk-proj-", Shape::Token(URL_SAFE, 32)),
    ("sk-", Shape::Random(URL_SAFE, 32)),
    ("AIza", Shape::Token(URL_SAFE, 35)),
    ("ya29.", Shape::Token(DOTTED, 30)),
    ("GOCSPX-", Shape::Token(URL_SAFE, 24)),
    ("npm_", Shape::Token(ALNUM, 36)),
    ("pypi-AgE", Shape::Token(URL_SAFE, 40)),
    ("rubygems_", Shape::Token(HEX, 48)),
    ("dckr_pat_", Shape::Token(URL_SAFE, 24)),
    ("hf_", Shape::Token(ALNUM, 34)),
    ("gsk_", Shape::Token(ALNUM, 48)),
    ("SG.", Shape::Random(DOTTED, 60)),
    ("dop_v1_", Shape::Token(HEX, 64)),
    ("shpat_", Shape::Token(HEX, 32)),
    ("hvs.", Shape::Random(URL_SAFE, 24)),
    ("lin_api_", Shape::Token(ALNUM, 40)),
    ("AGE-SECRET-KEY-1", Shape::Token(ALNUM, 50)),
    ("eyJ", Shape::Jwt),
    ("_authToken=", Shape::Token(|b| DOTTED(b) || BASE64(b), 16)),
    // The opening markers of private keys in base64, as Kubernetes keeps them.
    ("LS0tLS1CRUdJTiBQUklWQVRF", Shape::Token(BASE64, 60)),
    ("LS0tLS1CRUdJTiBSU0EgUFJJVkFURS", Shape::Token(BASE64, 60)),
    ("LS0tLS1CRUdJTiBFQyBQUklWQVRF", Shape::Token(BASE64, 60)),
    ("LS0tLS1CRUdJTiBPUEVOU1NIIFBSSVZBVEU", Shape::Token(BASE64, 60)),
    ("://", Shape::UrlPassword),
    (r":\/\/", Shape::UrlPassword),
    (KEY_MARKER, Shape::KeyBody),
];

static PREFIXES: LazyLock<AhoCorasick> = LazyLock::new(|| {
    AhoCorasick::builder()
        .match_kind(MatchKind::LeftmostFirst)
        .build(SHAPES.iter().map(|(prefix, _)| prefix))
        .expect("a few short patterns")
});

fn find(text: &[u8]) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let mut at = 0;
    while let Some(prefix) = PREFIXES.find(Input::new(text).range(at..)) {
        let start = prefix.end();
        // Each arm gives the place to resume, past any long run that it read: the scan is linear.
        at = match SHAPES[prefix.pattern()].1 {
            Shape::UrlPassword => {
                found.extend(url_password(text, start));
                start
            }
            Shape::KeyBody => key_body(text, start, &mut found),
            Shape::Assigned(length) => {
                let value = run_end(text, start, |b| b" \t\"'\\:=>".contains(&b));
                let end = run_end(text, value, BASE64);
                if value == start || end - value != length {
                    at = start.max(end.saturating_sub(length));
                    continue;
                }
                found.push(value..end);
                end
            }
            _ if !begins_word(text, prefix.start()) => start,
            Shape::AwsKeyId => {
                let end = run_end(text, start, ALNUM);
                if end - start == 16 && !text[start..end].iter().any(u8::is_ascii_lowercase) {
                    found.push(start..end);
                }
                end
            }
            Shape::Jwt => {
                let end = run_end(text, start, DOTTED);
                let parts = text[start..end].split(|&b| b == b'.');
                if parts.filter(|part| part.len() >= 8).count() >= 3 {
                    found.push(start..end);
                }
                end
            }
            shape @ (Shape::Token(alphabet, least) | Shape::Random(alphabet, least)) => {
                let end = run_end(text, start, alphabet);
                if end - start < least {
                    start
                } else {
                    if matches!(shape, Shape::Token(..)) || looks_random(&text[start..end]) {
                        found.push(start..end);
                    }
                    end
                }
            }
        };
    }
    found
}

fn run_end(text: &[u8], start: usize, alphabet: Alphabet) -> usize {
    start + text[start..].iter().take_while(|&&b| alphabet(b)).count()
}

/// An escape such as `\n`, `%20` or a terminal's `[32m` parts words too.
fn begins_word(text: &[u8], at: usize) -> bool {
    match text[..at] {
        [.., b'\\', _] | [.., b'%', _, _] | [] => true,
        [.., b'[' | b'0'..=b'9', b'm' | b'K'] => true,
        [.., before] => !before.is_ascii_alphanumeric(),
    }
}

/// Names are short words joined by punctuation; keys have long stretches without any.
fn looks_random(token: &[u8]) -> bool {
    token
        .split(|b| !b.is_ascii_alphanumeric())
        .any(|part| part.len() >= 32 || part.len() >= 16 && part.iter().any(u8::is_ascii_digit))
}

/// The password of `user:password@host`, unless it only stands for one.
fn url_password(text: &[u8], start: usize) -> Option<Range<usize>> {
    const STAND_INS: &[&str] = &["pass", "passwd", "password", "pwd", "pw", "token", "%s", "%v"];
    let end = run_end(text, start, |b| b > b' ' && !b"/\"'`<>\\".contains(&b));
    let authority = &text[start..end];
    let colon = memchr::memchr(b':', authority)?;
    let password = authority.get(colon + 1..memchr::memrchr(b'@', authority)?)?;
    let after_digits = password.iter().find(|b| !b.is_ascii_digit());
    let is_port =
        password.first()?.is_ascii_digit() && after_digits.is_some_and(|b| b"?#,;".contains(b));
    let stands_in = b"$[(".contains(&password[0])
        || password.starts_with(b"%(")
        || password.contains(&b'{') && password.contains(&b'}')
        || STAND_INS.iter().any(|word| word.as_bytes().eq_ignore_ascii_case(password));
    let in_user = !authority[..colon].iter().any(|b| b"?#[".contains(b));
    let first = start + colon + 1;
    (in_user && !is_port && !stands_in).then_some(first..first + password.len())
}

/// Finds the base64 that follows a key's opening marker, however it is quoted, escaped, indented
/// or commented out. Returns the place where it stopped reading.
fn key_body(text: &[u8], start: usize, found: &mut Vec<Range<usize>>) -> usize {
    /// No word of a header or of code is this long.
    const FULL_LINE: usize = 60;
    /// Nor this long, with digits in it.
    const LINE: usize = 32;
    /// Right below the marker, less is convincing.
    const FIRST_LINE: usize = 16;
    /// Room for headers before the body, and for quotes and indentation between its lines.
    const GAP: usize = 256;

    let rest = &text[start..];
    let rest = rest.strip_prefix(b" BLOCK").unwrap_or(rest);
    let label = &text[start.saturating_sub(48)..start];
    let opens = label
        .rsplit(|&b| b == b'-')
        .next()
        .is_some_and(|label| label.trim_ascii_start().starts_with(b"BEGIN "));
    if !opens || !rest.trim_ascii_start().starts_with(b"----") {
        return start;
    }
    let mut at = run_end(text, text.len() - rest.len(), |b| b == b'-' || b == b' ');
    let mut last_line = at;
    let (mut in_body, mut after_line, mut adjoins_marker) = (false, false, true);
    while at < text.len() && at - last_line <= GAP && !text[at..].starts_with(b"----") {
        if text[at] == b'\\' {
            at = run_end(text, at, |b| b == b'\\');
            at += usize::from(matches!(text.get(at), Some(b'n' | b'r' | b't')));
        } else if BASE64(text[at]) {
            let mut end = run_end(text, at, BASE64);
            while text[end..].starts_with(b"\\/") {
                end = run_end(text, end + 1, BASE64);
            }
            let is_line = match end - at {
                FULL_LINE.. => true,
                FIRST_LINE.. if adjoins_marker => true,
                LINE.. => in_body || text[at..end].iter().any(u8::is_ascii_digit),
                _ => false,
            };
            let is_word = text[at..end].iter().any(u8::is_ascii_alphanumeric) && end - at > 1;
            // The last line is short, so whatever word follows a full line goes too.
            if is_line || is_word && (after_line || in_body && text[end - 1] == b'=') {
                found.push(at..end);
            }
            if is_line {
                (in_body, last_line) = (true, end);
            }
            if is_word {
                (after_line, adjoins_marker) = (is_line, false);
            }
            at = end;
        } else {
            adjoins_marker &= text[at].is_ascii_whitespace();
            at += 1;
        }
    }
    if in_body { last_line } else { start }
}
