//! The audit log: one line of JSON for each call.

use std::fmt::Write as _;
use std::fs::OpenOptions;
use std::io::{self, Write};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;
use serde_json::Value;

use crate::config::without_credentials;

/// How much of the arguments is kept when nothing was returned for them.
const LONGEST_REFUSED: usize = 4096;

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
    let mut file = OpenOptions::new().append(true).create(true).open(log)?;
    file.lock()?;
    let length = file.metadata()?.len();
    // Half a line, left by a full disk, would spoil the next one.
    file.write_all(line.as_bytes()).inspect_err(|_| drop(file.set_len(length)))
}

fn line(record: Record<'_>) -> io::Result<String> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"winze_[0-9a-f]{64}|eyJ[A-Za-z0-9_-]{8,}\.eyJ[A-Za-z0-9_-]+\.[A-Za-z0-9_-]*")
            .expect("the pattern is valid")
    });
    let given = record.arguments.to_string();
    let given = without_credentials(&given);
    let given = TOKEN.replace_all(&given, "***");
    let arguments = if record.outcome != "ok" && given.len() > LONGEST_REFUSED {
        serde_json::json!({ "cut": given[..given.floor_char_boundary(LONGEST_REFUSED)] })
    } else {
        serde_json::from_str(&given)?
    };
    let tool = &record.tool[..record.tool.floor_char_boundary(100)];
    let record = Record { arguments: &arguments, tool, ..record };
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

#[cfg(test)]
mod tests {
    use serde_json::json;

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
    fn tokens_and_floods_are_left_out() {
        let line = logged(&format!("is winze_{} valid", "ab".repeat(32)), "ok");
        assert!(line.contains("is *** valid"), "{line}");
        assert!(logged(&"x".repeat(100_000), "invalid").len() < 5000);
    }
}
