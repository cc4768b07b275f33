//! Reads a client's arguments generously, wherever they can mean only one thing.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::reply::{Failure, Fault};

/// Gemini CLI adds this to every call.
const ADDED_BY_CLIENTS: [&str; 1] = ["wait_for_previous"];

pub(super) fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T, Failure> {
    let given = arguments.as_object();
    let given =
        given.ok_or_else(|| Fault::Invalid.because("the arguments must be a JSON object"))?;
    let ours = given
        .iter()
        .filter(|(key, _)| !ADDED_BY_CLIENTS.contains(&key.as_str()) && !key.starts_with('_'));
    let mended: Value = ours
        .map(|(key, value)| (key, meant(key, value).unwrap_or_else(|| value.clone())))
        .collect();
    serde_path_to_error::deserialize(mended)
        .map_err(|error| Fault::Invalid.because(format_args!("invalid arguments: {error}")))
}

/// What `value` stands for as the argument `key`, if that is something other than itself.
fn meant(key: &str, value: &Value) -> Option<Value> {
    let text = value.as_str().map(str::trim);
    match key {
        "query" | "without" | "path" | "symbol" | "repo" | "revision" if value.is_number() => {
            Some(value.to_string().into())
        }
        "query" | "path" => None,
        "without" if value != "" => None,
        _ if text == Some("") => Some(Value::Null),
        "limit" | "offset" | "context" | "depth" | "start_line" | "end_line" => {
            let number = value.as_f64().or_else(|| text?.parse().ok())?;
            (number.fract() == 0.0 && (0.0..=u32::MAX.into()).contains(&number))
                .then(|| (number as u32).into())
        }
        "ignore_case" | "rerank" | "outline" => {
            text?.to_ascii_lowercase().parse::<bool>().ok().map(Value::from)
        }
        "mode" | "kind" => Some(text?.to_ascii_lowercase().into()),
        "paths" => {
            let paths: Vec<String> = match text {
                Some(text) => serde_json::from_str(text).unwrap_or_else(|_| vec![text.into()]),
                None => serde_json::from_value(value.clone()).ok()?,
            };
            Some(paths.into_iter().filter(|path| !path.is_empty()).collect())
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::service::SearchArguments;

    fn read(arguments: Value) -> Result<Value, String> {
        parse::<SearchArguments>(&arguments).map(|it| json!(it)).map_err(|it| it.to_string())
    }

    #[test]
    fn what_has_one_meaning_is_taken_and_the_rest_is_named() {
        let clean = read(
            json!({"query": "404", "limit": 5, "rerank": true, "paths": ["[id]"], "mode": "exact"}),
        );
        for sloppy in [
            json!({"query": 404, "limit": "5", "rerank": "True", "paths": "[id]", "mode": "Exact"}),
            json!({"query": "404", "limit": 5.0, "rerank": true, "paths": "[\"[id]\", \"\"]", "mode": "exact",
                   "language": "", "cursor": "", "offset": null, "wait_for_previous": true}),
        ] {
            assert_eq!(read(sloppy).unwrap(), clean.clone().unwrap());
        }
        for (key, value) in [
            ("limit", json!(2.5)),
            ("limit", json!("few")),
            ("limt", json!("")),
            ("rerank", json!(2)),
        ] {
            assert!(read(json!({"query": "a", key: value})).unwrap_err().contains(key));
        }
    }
}
