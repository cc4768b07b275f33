//! Makes sure that every request gets a reply. The transport drops a line that is not valid JSON in
//! silence, and its client would wait for ever.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

/// `line` if it is valid. Otherwise what is no character in it becomes U+FFFD. If that is not enough, it
/// becomes a request for an unknown method, whose error names the mistake.
pub fn mended(line: &[u8]) -> Cow<'_, [u8]> {
    #[derive(Deserialize)]
    struct Request {
        id: Value,
        #[serde(rename = "method")]
        _method: IgnoredAny,
    }
    if serde_json::from_slice::<Value>(line).is_ok() {
        return line.into();
    }
    let text = without_lone_surrogates(&String::from_utf8_lossy(line));
    match (serde_json::from_str::<Value>(&text), serde_json::from_str(&text)) {
        (Ok(_), _) => text.into_bytes().into(),
        (Err(why), Ok(Request { id, .. })) => {
            let method = format!("the request cannot be read: {why}");
            let request = json!({ "jsonrpc": "2.0", "id": id, "method": method });
            format!("{request}\n").into_bytes().into()
        }
        _ => line.into(),
    }
}

/// A client that cuts a string in the middle of an emoji sends one.
fn without_lone_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let (mut mended, mut rest) = (String::new(), json);
    while let Some(at) = rest.find('\\') {
        let (before, escape) = rest.split_at(at);
        let (length, is_lone) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xd800..0xdc00), Some(0xdc00..0xe000)) => (12, false),
            (Some(0xd800..0xe000), _) => (6, true),
            _ => (escape.ceil_char_boundary(2), false),
        };
        mended.extend([before, if is_lone { "\u{fffd}" } else { &escape[..length] }]);
        rest = &escape[length..];
    }
    mended + rest
}
