//! The audit log: one line of JSON for each call.

use std::fmt::Write as _;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use winze_base::lock;
use winze_engine::Budget;
use winze_engine::storage::{FileSystem, Storage};
use winze_secrets::mask_secrets;

use crate::config::without_credentials;

/// How many bytes of the log the arguments may take when nothing was returned for them.
const LONGEST_REFUSED: usize = 4096;
/// The same for a caller who was not identified.
const LONGEST_ANONYMOUS: usize = 400;
const LONGEST_TOOL: usize = 100;
/// A process that was stopped while it wrote a line keeps the lock.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

#[derive(Serialize)]
pub struct Record<'a> {
    /// `None` when the caller could not be identified.
    pub user: Option<&'a str>,
    pub tenant: Option<&'a str>,
    /// How the caller was identified, which tells a configured user from a subject of that name.
    pub via: &'a str,
    pub tool: &'a str,
    pub arguments: &'a Value,
    pub outcome: &'a str,
    pub paths: Vec<&'a str>,
    /// The repository of each path.
    pub repos: Vec<&'a str>,
}

#[derive(Serialize)]
struct Timed<'a> {
    time: String,
    #[serde(flatten)]
    record: Record<'a>,
}

/// Opens the file anew each time, so that it can be rotated by renaming it.
pub fn append(log: &Path, record: Record<'_>) -> io::Result<()> {
    let line = line(record)?;
    let budget = Budget::within(LONGEST_WAIT);
    // The lock is polled for, which this process's own threads need not do.
    static TURN: Mutex<()> = Mutex::new(());
    let _turn = lock(&TURN);
    let _lock = <dyn Storage>::lock(&FileSystem, log, &budget).map_err(io::Error::other)?;
    let mut file = OpenOptions::new().append(true).create(true).open(log)?;
    let length = file.metadata()?.len();
    // Half a line, left by a full disk, would spoil the next one.
    file.write_all(line.as_bytes()).inspect_err(|_| drop(file.set_len(length)))
}

fn line(record: Record<'_>) -> io::Result<String> {
    let mut arguments = masked(record.arguments);
    if record.outcome != "ok" {
        let longest = if record.user.is_some() { LONGEST_REFUSED } else { LONGEST_ANONYMOUS };
        let given = arguments.to_string();
        if cut(&given, longest).len() < given.len() {
            arguments = json!({ "cut": cut(&given, longest) });
        }
    }
    let tool = mask(record.tool);
    let record = Record { arguments: &arguments, tool: cut(&tool, LONGEST_TOOL), ..record };
    let json =
        serde_json::to_string(&Timed { time: format!("{:.3}", jiff::Timestamp::now()), record })?;

    // JSON lets U+2028, U+0085 and direction overrides through, and readers of logs obey them.
    let mut line = String::with_capacity(json.len() + 1);
    for unit in json.encode_utf16() {
        match u8::try_from(unit) {
            Ok(plain @ b' '..=b'~') => line.push(plain.into()),
            _ => drop(write!(line, "\\u{unit:04x}")),
        }
    }
    line.push('\n');
    Ok(line)
}

/// Masks each string by itself. In the JSON text, a mask could break an escape, and an escape could
/// hide a secret.
fn masked(value: &Value) -> Value {
    match value {
        Value::String(text) => mask(text).into(),
        Value::Array(items) => items.iter().map(masked).collect(),
        Value::Object(map) => map.iter().map(|(key, value)| (mask(key), masked(value))).collect(),
        plain => plain.clone(),
    }
}

fn mask(text: &str) -> String {
    mask_secrets(without_credentials(text).into_owned())
}

/// The start of `text` that takes no more than `bytes` in the log, once it is escaped.
fn cut(text: &str, bytes: usize) -> &str {
    let mut taken = 0;
    let end = text.find(|c: char| {
        taken += match c {
            '"' | '\\' => 2,
            ' '..='~' => 1,
            _ => 6 * c.len_utf16(),
        };
        taken > bytes
    });
    &text[..end.unwrap_or(text.len())]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn logged(query: &str, outcome: &str) -> String {
        let arguments = &json!({ "query": query });
        let (paths, repos) = (Vec::new(), Vec::new());
        line(Record {
            user: None,
            tenant: None,
            via: "",
            tool: "t",
            arguments,
            outcome,
            paths,
            repos,
        })
        .unwrap()
    }

    #[test]
    fn a_query_cannot_forge_a_line() {
        let query = "\"}\n{\"user\":\"root\"}\u{2028}\u{85}\u{202E}😀\x7f";
        let line = logged(query, "ok");
        assert!(line.trim_end().bytes().all(|byte| (b' '..=b'~').contains(&byte)));
        assert_eq!(serde_json::from_str::<Value>(&line).unwrap()["arguments"]["query"], query);
    }

    #[test]
    fn secrets_are_masked_and_the_line_stays_json() {
        let secret = format!("ghp_{}", "Zq81xKp0Lm4T".repeat(3));
        for query in ["is {} valid", "line\n{}", "\"{}\\", "https://bot:{}@host/a.git"] {
            let line = logged(&query.replace("{}", &secret), "ok");
            assert!(!line.contains(&secret[8..]), "{line}");
            serde_json::from_str::<Value>(&line).unwrap();
        }
        let nested = masked(&json!({ "a": [{ secret.clone(): [secret] }], "limit": 3 }));
        assert!(!nested.to_string().contains("Zq81") && nested["limit"] == 3, "{nested}");
        // Across two strings of the serialised line, these would look like one URL.
        let apart = json!({ "a": "x://\\", "b": "\\@y" });
        assert_eq!(masked(&apart), apart);
    }

    #[test]
    fn an_anonymous_line_is_short_however_it_is_escaped() {
        for filler in ["x", "\x7f", "\0", "\"", "😀"] {
            let line = logged(&filler.repeat(100_000), "unauthenticated");
            assert!(line.len() < 600 && line.contains("\"cut\":"), "{line}");
        }
    }
}
