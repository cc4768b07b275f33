//! What a name such as `DB_PASSWORD`, `apiKey` or `token_url` says about its value.

use super::bytes::is_among;

/// From the most doubtful to the most certain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Holds {
    /// A bare `key`, which is as often a digest or an id.
    Anything,
    /// The key of something unknown.
    Key,
    /// A secret that a machine made.
    Secret,
    /// A secret that a person may have chosen.
    Password,
    /// A place where nothing but a password can stand.
    Login,
}

/// A word that ends with one of these counts too, as in `PGPASSWORD`.
const PASSWORDS: &str = "password passwd passphrase pwd";
const SHORT_PASSWORDS: &str =
    "pass pw psk requirepass masterauth storepass keypass dbpass sshpass passin passout passcode";
const SECRETS: &str = "secret token credential authorization bearer";
const SHORT_SECRETS: &str = "auth cred pat pepper basicauth";
/// Before `key`, these make it a secret.
const SECRET_KEYS: &str = "api app application secret private priv access account auth master admin root shared preshared sign signing \
    encryption encrypt decryption crypto cipher aes hmac jwt session license licence subscription service client consumer \
    webhook write deploy validation storage integration functions";
/// Before `key`, these make it an identifier.
const PLAIN_KEYS: &str = "cache idempotency partition sort row range object foreign routing lookup index hash unique dedup \
    message map item entry translation project issue site host gpg pgp recv verify verification socket websocket";
/// Before the secret's word, these make the value public or a mere position.
const PUBLIC: &str = "public pub publishable page next continuation cursor sync";
/// After it, these name something about the secret.
const ABOUT: &str = "id ids uuid guid sid arn name names ref path file filename dir url uri endpoint type kind \
    hash digest checksum sha md fingerprint thumbprint etag length len size count version format regex pattern \
    chars alphabet charset prefix suffix label field address algorithm alg method mode public pub commit revision";

pub(crate) fn holds(name: &[u8]) -> Option<Holds> {
    let (mut holds, mut previous) = (None, None);
    let mut is_public = false;
    for word in words(name) {
        if is_among(word, "hashed") {
            return None;
        }
        let singular = match word {
            [stem @ .., before, b's' | b'S'] if !before.eq_ignore_ascii_case(&b's') => {
                &word[..stem.len() + 1]
            }
            _ => word,
        };
        match word_holds(singular, previous) {
            Some(here) => holds = holds.max(Some(here)),
            None if holds.is_some() && is_among(word, ABOUT) => holds = None,
            // `password_hint` is less sure to be a password than `hint_password`.
            None => holds = holds.min(Some(Holds::Secret)),
        }
        // A public word spares only the key or token that follows it directly.
        is_public = is_among(word, PUBLIC) || is_public && is_among(singular, "key token");
        previous = Some(word);
    }
    holds.filter(|_| !is_public)
}

fn word_holds(word: &[u8], previous: Option<&[u8]>) -> Option<Holds> {
    let before = |end: &str| {
        let (start, rest) = word.split_at_checked(word.len().checked_sub(end.len())?)?;
        rest.eq_ignore_ascii_case(end.as_bytes()).then_some(start)
    };
    let ends_among = |list: &str| list.split(' ').any(|end| before(end).is_some());
    if let Some(start) = before("key") {
        let qualifier = if start.is_empty() { previous } else { Some(start) };
        return match qualifier {
            None => Some(Holds::Anything),
            Some(word) if is_among(word, SECRET_KEYS) => Some(Holds::Secret),
            Some(word) if is_among(word, PLAIN_KEYS) || is_among(word, PUBLIC) => None,
            Some(_) => Some(if start.is_empty() { Holds::Key } else { Holds::Anything }),
        };
    }
    if ends_among(PASSWORDS) || is_among(word, SHORT_PASSWORDS) {
        Some(Holds::Password)
    } else if ends_among(SECRETS) || is_among(word, SHORT_SECRETS) {
        Some(Holds::Secret)
    } else {
        is_among(word, "salt").then_some(Holds::Anything)
    }
}

/// Divides at whatever is no letter, and at changes of case: `myAPIKey2` has `my`, `API` and `Key`.
fn words(name: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut rest = name;
    std::iter::from_fn(move || {
        rest = &rest[rest.iter().position(u8::is_ascii_alphabetic)?..];
        let capitals = rest.iter().take_while(|b| b.is_ascii_uppercase()).count();
        let small = rest[capitals..].iter().take_while(|b| b.is_ascii_lowercase()).count();
        let length = if capitals > 1 && small > 0 { capitals - 1 } else { capitals + small };
        rest.split_off(..length)
    })
}
