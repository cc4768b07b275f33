//! Files that are secrets as a whole.

use winze_document::Skip;
use winze_document::language::{self, Family};
use winze_document::path::{extension, file_name, folders};

use super::keys::{KEY_MARKER, pem_body};
use super::names::{self, Holds};
use super::values;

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
        || matches!(
            name,
            "pgpass" | "pgpass.conf" | ".git-credentials" | ".vault-token" | ".smbcredentials"
        )
        || matches!(extension(name), "htpasswd" | "htdigest" | "pgpass")
        || matches!(name, "htpasswd" | "htdigest") && !folders(path).any(|folder| folder == "bin")
        || folders(path).any(|folder| folder == ".env.d");
    if is_env && !name.split(['.', '-', '_']).any(|part| EXAMPLES.contains(&part)) {
        return Some(Skip::EnvFile);
    }
    let is_key = matches!(name, "id_rsa" | "id_dsa" | "id_ecdsa" | "id_ed25519" | "master.key")
        || matches!(extension(name), "ppk" | "p12" | "pfx" | "jks" | "keystore" | "keytab");
    is_key.then_some(Skip::PrivateKey)
}

/// Whether the file is a key, as against a file that quotes one.
pub fn is_key_file(path: &str, text: &str) -> bool {
    let start = text.trim_start();
    let is_bundle = start.starts_with("-----BEGIN ")
        || matches!(extension(&path.to_ascii_lowercase()), "pem" | "key" | "p8" | "pk8" | "asc");
    let has_body = |(at, _)| {
        let mut found = Vec::new();
        pem_body(text.as_bytes(), at + KEY_MARKER.len(), &mut found);
        !found.is_empty()
    };
    start.starts_with("PuTTY-User-Key-File-")
        || is_bundle && text.match_indices(KEY_MARKER).any(has_body)
        || is_bare_secret(path, start.trim_end().as_bytes())
}

/// One word alone in a file such as `production.key`, `api-token.txt` or `secrets/db`.
fn is_bare_secret(path: &str, word: &[u8]) -> bool {
    if word.len() > 4096 || word.iter().any(u8::is_ascii_whitespace) {
        return false;
    }
    let name = file_name(path);
    let is_plain = matches!(extension(name), "" | "txt");
    let in_secrets =
        folders(path).last().is_some_and(|folder| folder.trim_start_matches('.') == "secrets");
    let holds = match names::holds(name.as_bytes()) {
        _ if language::family(language::detect(name, "")) != Family::Prose => None,
        Some(Holds::Key | Holds::Anything) => Some(Holds::Secret),
        None if is_plain && in_secrets => Some(Holds::Password),
        holds => holds,
    };
    holds.is_some_and(|holds| values::is_secret(word, holds))
}
