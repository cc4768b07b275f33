//! Tells secrets from names, code, placeholders and digests.

use super::bytes::{ALNUM, Cursor, DOTTED, ENCODED, HEX, contains, is_among};
use super::names::Holds;

/// For each letter, those that commonly follow it in the words of source code.
const FOLLOWERS: [&str; 26] = [
    "bcdfgiklmnprstuvy",
    "aeilorsu",
    "aehiklortu",
    "aeilorsu",
    "acdfgilmnpqrstvwxy",
    "aeilortu",
    "aehinorsu",
    "aeiort",
    "abcdefglmnoprstvxz",
    "e",
    "eis",
    "adeiostuy",
    "abeiopsu",
    "acdefgiklostuv",
    "abcdgiklmnprstuvw",
    "aeilorstu",
    "u",
    "acdefgiklmnostuvy",
    "acehikloptuy",
    "acehilorsuy",
    "abcdegilmnprst",
    "aeio",
    "aehinors",
    "ceipt",
    "inps",
    "e",
];

/// How many pairs of neighbours words would not have, and how many pairs tell either way.
fn odd_pairs(value: &[u8]) -> (usize, usize) {
    let (mut odd, mut all) = (0, 0);
    for (at, &[a, b]) in value.array_windows().enumerate() {
        if !ALNUM(a) || !ALNUM(b) || a.is_ascii_digit() && b.is_ascii_digit() {
            continue;
        }
        let follows = |a: u8, b: u8| {
            let (a, b) = (a.to_ascii_lowercase(), b.to_ascii_lowercase());
            a == b || FOLLOWERS[usize::from(a - b'a')].as_bytes().contains(&b)
        };
        let is_odd = if a.is_ascii_digit() || b.is_ascii_digit() {
            true
        } else if a.is_ascii_lowercase() && b.is_ascii_uppercase() {
            // Unless a word of camel case begins.
            !matches!(value[at + 2..], [c @ b'a'..=b'z', d @ b'a'..=b'z', ..] if follows(b, c) && follows(c, d))
        } else {
            !follows(a, b)
        };
        odd += usize::from(is_odd);
        all += 1;
    }
    (odd, all)
}

/// Whether a machine drew the value, as against words, their abbreviations and numbers.
pub(crate) fn looks_random(value: &[u8]) -> bool {
    let (odd, all) = odd_pairs(value);
    let is_hex = value.len() >= 16 && value.iter().all(|&b| HEX(b) || b == b'-');
    let least = if value.iter().all(u8::is_ascii_lowercase) { 6 } else { 4 };
    odd >= least && (is_hex || odd * 3 >= all + 2) && !is_abbreviated(value)
}

/// Random beyond doubt, so that any brackets and signs in it are there by chance.
pub(crate) fn is_noise(value: &[u8]) -> bool {
    let (odd, all) = odd_pairs(value);
    let is_jumble = || {
        odd >= 3
            && has_both_cases(value)
            && b"!@#%^&*?~;+=|".iter().filter(|sign| value.contains(sign)).count() >= 3
    };
    odd * 2 >= all && (odd >= 8 && !is_abbreviated(value) || is_jumble())
}

/// Abbreviations are odd too, but they come in one case and in short pieces.
fn is_abbreviated(value: &[u8]) -> bool {
    let mut pieces = value.split(|&b| !ALNUM(b));
    pieces.clone().nth(1).is_some()
        && pieces.all(|piece| piece.len() < 10)
        && !mixes_cases(value)
        && value.iter().all(|&b| ENCODED(b) || b == b':')
}

fn cases(value: &[u8]) -> [usize; 2] {
    [u8::is_ascii_lowercase, u8::is_ascii_uppercase]
        .map(|case| value.iter().filter(|b| case(b)).count())
}

fn has_both_cases(value: &[u8]) -> bool {
    !cases(value).contains(&0)
}

/// More than the stray letter of `REV_112x`.
fn mixes_cases(value: &[u8]) -> bool {
    let [small, capital] = cases(value);
    small.min(capital) * 8 > small + capital
}

/// A regular expression, or a format for `printf`.
fn is_pattern(value: &[u8]) -> bool {
    let is_conversion = |rest: &[u8]| {
        let mut cursor = Cursor::new(rest, 0);
        cursor.run(|b| b.is_ascii_digit());
        matches!(cursor.run(ALNUM), b"d" | b"s" | b"u" | b"x" | b"X")
    };
    let conversions =
        value.split(|&b| b == b'%').skip(1).filter(|rest| is_conversion(rest)).count();
    value.contains(&b'[') && (contains(value, "a-z") || contains(value, "0-9"))
        || value.len() < 32 && conversions > usize::from(mixes_cases(value))
}

fn is_alphabet(value: &[u8]) -> bool {
    value.array_windows().filter(|[a, b]| a.wrapping_add(1) == *b).count() * 4 > value.len() * 3
}

/// Whether the value is a secret, given what its name or place says.
pub(crate) fn is_secret(value: &[u8], holds: Holds) -> bool {
    let shortest = match holds {
        Holds::Login => 1,
        Holds::Password => 8,
        Holds::Secret => 12,
        Holds::Key | Holds::Anything => 20,
    };
    if value.len() < shortest || stands_in(value) {
        return false;
    }
    match holds {
        Holds::Login => true,
        _ if is_public(value) || is_pattern(value) => false,
        Holds::Key | Holds::Anything if is_alphabet(value) => false,
        Holds::Password => looks_random(value) || is_noise(value) || is_chosen(value),
        Holds::Secret => looks_random(value),
        Holds::Key => {
            looks_random(value)
                && !is_uuid(value)
                && (value.iter().all(|&b| ENCODED(b)) || is_noise(value))
        }
        Holds::Anything => {
            has_both_cases(value) && is_noise(value) && value.iter().all(|&b| ENCODED(b))
        }
    }
}

/// What people make to satisfy a form: letters, a digit, and a sign or both cases.
fn is_chosen(value: &[u8]) -> bool {
    let has = |class: fn(&u8) -> bool| value.iter().any(class);
    has(u8::is_ascii_digit)
        && has(u8::is_ascii_alphabetic)
        && value.is_ascii()
        && !has(|b| b"[]{}()\\|<>".contains(b))
        && (has(|b| b"!@#$%^&*?~+".contains(b))
            || has_both_cases(value) && !has(|b| b"./:".contains(b)))
}

fn is_uuid(value: &[u8]) -> bool {
    value.split(|&b| b == b'-').map(<[u8]>::len).eq([8, 4, 4, 4, 12])
}

/// Digests, ciphertext, addresses, public keys and certificates.
pub(crate) fn is_public(value: &[u8]) -> bool {
    const STARTS: &[&str] = &[
        "sha1:",
        "sha1-",
        "sha1$",
        "sha256:",
        "sha256-",
        "sha384-",
        "sha512:",
        "sha512-",
        "md5:",
        "md5$",
        "pbkdf2",
        "argon2",
        "bcrypt",
        "scrypt",
        "$argon2",
        "$pbkdf2",
        "$scrypt",
        "$2a$",
        "$2b$",
        "$2y$",
        "$1$",
        "$5$",
        "$6$",
        "$y$",
        "{SHA}",
        "{SSHA}",
        "ENC[",
        "ENC(",
        "{cipher}",
        "vault:",
        "arn:",
        "urn:",
        "pk_live_",
        "pk_test_",
        "age1",
        "ssh-",
        "AAAAB3Nza",
        "AAAAC3Nza",
        "AAAAE2VjZHNh",
        "MIIBIjANBg",
        "MIICIjANBg",
        "MIGfMA0G",
        "MFkwEwYH",
        "MCowBQYDK2V",
        "LS0tLS1CRUdJTiBDRVJU",
        "LS0tLS1CRUdJTiBQVUJMSUM",
        "-----",
    ];
    // A number, or an address on a blockchain. A private key there has 64 digits.
    let is_number = matches!(value, [b'0', b'x' | b'X', digits @ ..] if digits.len() < 64 && digits.iter().take(2).all(|&b| HEX(b)));
    is_number || Cursor::new(value, 0).any(STARTS).is_some() || contains(value, "://")
}

/// Whether the value only stands for a secret, or was masked already.
pub(crate) fn stands_in(value: &[u8]) -> bool {
    const WORDS: &str =
        "pass passwd password pwd pw token %s %v ? ... null none nil true false x-oauth-basic";
    let is_variable = |name: &[u8]| {
        name.iter().all(|&b| DOTTED(b) || b"$/:".contains(&b))
            && (!looks_random(name) && !is_chosen(name)
                || name.contains(&b'_') && !has_both_cases(name))
    };
    let is_template = match value {
        [b'$', b'{' | b'(', ..]
        | [b'{', b'{' | b'%', ..]
        | [b'%', b'(', ..]
        | [b'<' | b'[' | b'(', ..] => true,
        [b'%', name @ .., b'%']
        | [b'@', name @ .., b'@']
        | [b'_', b'_', name @ .., b'_', b'_']
        | [b'$', name @ ..] => is_variable(name),
        _ => value.split(|&b| b == b'{').skip(1).any(|rest| rest.contains(&b'}')),
    };
    // `${A}` and `$(a)` close what they open, which a drawn password seldom does.
    let is_drawn =
        || is_noise(value) || looks_random(value) && !value.iter().any(|b| b"}])>".contains(b));
    is_template && !is_drawn()
        || contains(value, "***")
        || is_among(value, WORDS)
        || asks_for_a_value(value)
}

/// Such as `your-token-here` and `xxxxxxxx`.
pub(crate) fn asks_for_a_value(value: &[u8]) -> bool {
    const PARTS: &[&str] = &[
        "xxxx",
        "your",
        "changeme",
        "change_me",
        "change-me",
        "placeholder",
        "redacted",
        "replace",
        "000000000000",
    ];
    PARTS.iter().any(|part| contains(value, part))
        && !is_noise(value)
        && !(value.len() < 24 && looks_random(value))
}
