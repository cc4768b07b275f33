//! How a model's authors mean it to be used: what goes before a text, and how its tokens' states
//! become one vector.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;
use winze_base::Result;
use winze_fetch::{ModelFiles, unusable};

use super::tokens::Rows;

const BGE_INSTRUCTION: &str = "Represent this sentence for searching relevant passages: ";

#[derive(Debug, Default, PartialEq)]
pub(super) struct Recipe {
    pub pooling: Pooling,
    pub query_prefix: String,
    pub card_prefix: String,
    pub lower_case: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Pooling {
    #[default]
    Mean,
    First,
    Last,
    Max,
}

/// An entry of sentence-transformers' `modules.json`.
#[derive(Deserialize)]
struct Module {
    path: String,
    r#type: String,
}

impl Recipe {
    /// What the model's sentence-transformers files say, and where they are silent, its family's
    /// custom. `origin` is the model that this one was exported or tuned from.
    pub fn read(files: &ModelFiles<'_>, origin: &str) -> Result<Self> {
        let mut recipe = match Self::of_family(files.name).or_else(|| Self::of_family(origin)) {
            Some(recipe) => recipe,
            None => Self::of_card(&files.text("README.md")?.unwrap_or_default()),
        };
        let mut pooling_folder = "1_Pooling".to_owned();
        for module in files.json::<Vec<Module>>("modules.json")?.unwrap_or_default() {
            match module.r#type.rsplit('.').next() {
                Some("Transformer" | "Normalize") => {}
                Some("Pooling") => pooling_folder = module.path,
                _ => {
                    let kind = module.r#type;
                    return Err(unusable(format_args!("winze cannot run its module {kind:?}")));
                }
            }
        }
        if let Some(settings) = files.json(&format!("{pooling_folder}/config.json"))? {
            recipe.pooling = Pooling::from_settings(&settings)?;
        }
        if let Some(settings) = files.json::<Value>("config_sentence_transformers.json")? {
            let prompt = |names: &[&str]| {
                let mut prompts =
                    names.iter().filter_map(|name| settings["prompts"][name].as_str());
                prompts.find(|prompt| !prompt.is_empty()).map(String::from)
            };
            let default = settings["default_prompt_name"].as_str().unwrap_or_default();
            recipe.query_prefix = prompt(&["query", default]).unwrap_or(recipe.query_prefix);
            recipe.card_prefix =
                prompt(&["document", "passage", "corpus", default]).unwrap_or(recipe.card_prefix);
        }
        if let Some(settings) = files.json::<Value>("sentence_bert_config.json")? {
            recipe.lower_case = settings["do_lower_case"] == true;
        }
        Ok(recipe)
    }

    /// These families give their prefixes only in prose, and ONNX exports drop the pooling too.
    fn of_family(name: &str) -> Option<Self> {
        let name = name.trim_end_matches('/').rsplit('/').next()?.to_ascii_lowercase();
        let has = |word| name.split(['-', '_', '.']).any(|part| part == word);
        let (pooling, query, card) = if has("e5") && !has("instruct") {
            (Pooling::Mean, "query: ", "passage: ")
        } else if has("bge") {
            (Pooling::First, if has("en") { BGE_INSTRUCTION } else { "" }, "")
        } else if has("nomic") {
            (Pooling::Mean, "search_query: ", "search_document: ")
        } else {
            return None;
        };
        Some(Self {
            pooling,
            query_prefix: query.into(),
            card_prefix: card.into(),
            lower_case: false,
        })
    }

    /// An E5 model in a folder of another name is known only by its model card.
    fn of_card(card: &str) -> Self {
        let is_e5 = card.contains(r#"should start with "query: " or "passage: ""#);
        Self::of_family("e5").filter(|_| is_e5).unwrap_or_default()
    }
}

impl Pooling {
    /// Reads both `"pooling_mode": "cls"` and the older `"pooling_mode_cls_token": true`.
    fn from_settings(settings: &BTreeMap<String, Value>) -> Result<Self> {
        let modes: Vec<_> = match settings.get("pooling_mode").and_then(Value::as_str) {
            Some(mode) => vec![mode],
            None => (settings.iter().filter(|(_, on)| **on == true))
                .filter_map(|(key, _)| key.strip_prefix("pooling_mode_"))
                .collect(),
        };
        match modes[..] {
            // Dividing by the root of the length changes no direction.
            ["mean" | "mean_tokens" | "mean_sqrt_len_tokens"] => Ok(Self::Mean),
            ["cls" | "cls_token"] => Ok(Self::First),
            ["lasttoken"] => Ok(Self::Last),
            ["max" | "max_tokens"] => Ok(Self::Max),
            _ => Err(unusable(format_args!("winze cannot pool by {modes:?}"))),
        }
    }

    /// One row from many, up to a positive factor.
    pub fn pool(self, Rows { values, width }: &Rows) -> Vec<f32> {
        let (first, rest) = values.split_at(*width);
        let mut pooled = first.to_vec();
        for row in rest.chunks_exact(*width) {
            let pairs = pooled.iter_mut().zip(row);
            match self {
                Self::Mean => pairs.for_each(|(sum, value)| *sum += value),
                Self::Max => pairs.for_each(|(most, value)| *most = most.max(*value)),
                Self::Last => pooled.copy_from_slice(row),
                Self::First => break,
            }
        }
        pooled
    }
}
