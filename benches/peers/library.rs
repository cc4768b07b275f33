//! The tools' calls, made straight to the library.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::{Value, from_value};
use winze_engine::access::Grant;
use winze_engine::model::Models;
use winze_engine::search::{Mode, Query, search};
use winze_engine::{Budget, Repository, Settings};

pub struct Library<'a> {
    pub index: &'a Path,
    pub models: Arc<Models>,
    pub repository: Option<Repository>,
}

impl Library<'_> {
    pub fn call(&mut self, request: &Value) -> Result<Value> {
        let text =
            |name: &str| request[name].as_str().with_context(|| format!("{name} is missing"));
        let repository = match &mut self.repository {
            Some(repository) => repository,
            none => {
                let settings = Settings::within(self.index, Path::new(text("tree")?));
                let settings = Settings { index: self.index.into(), ..settings };
                none.insert(Repository::open(settings, self.models.clone())?)
            }
        };
        super::timed(|| {
            let view = repository.view(&Grant::everything())?;
            match (text("path"), request["outline"] == true) {
                (Ok("."), _) => drop(view.map("")?),
                (Ok(path), true) => drop(view.outline(path)?),
                (Ok(path), false) => drop(view.read(path, 1..=u32::MAX, usize::MAX)?),
                (Err(_), _) => {
                    let query = query(text("query")?, request)?;
                    search(&[view], &query, &self.models, &Budget::unlimited())?;
                }
            }
            Ok(Value::Null)
        })
    }
}

fn query(text: &str, request: &Value) -> Result<Query> {
    let mut query = Query::new(text).mode(match request["mode"].as_str() {
        Some("keyword") => Mode::Keyword,
        Some("exact") => Mode::Exact,
        Some("regex") => Mode::Regex,
        Some("references") => Mode::References,
        Some("files") => Mode::Files,
        _ => Mode::Auto,
    });
    query.filter.paths = from_value::<Option<_>>(request["paths"].clone())?.unwrap_or_default();
    if request["rerank"] == true {
        (query.rerank_depth, query.always_rerank) = (16, true);
    }
    Ok(query)
}
