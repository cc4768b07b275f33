//! A model's `config.json`, and what tells the members of the BERT family apart.

use serde::Deserialize;
use serde_json::Value;

use crate::onnx::session::Head;

/// The operator of the usual activation.
pub(super) const GELU: &str = "com.microsoft:Gelu";

/// No text that winze gives a model is longer, so later positions are left out of the graph.
const MAX_TOKENS: usize = 256;

/// Kept loose, since a model in ONNX may be of any kind and name its settings as it likes.
#[derive(Deserialize)]
pub struct Config(serde_json::Map<String, Value>);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Family {
    Bert,
    Roberta,
    Mpnet,
    Distilbert,
    Modern,
}

/// What the shapes of a model's weights do not say.
pub struct Architecture {
    pub(super) family: Family,
    pub(super) layers: usize,
    pub(super) heads: usize,
    pub(super) epsilon: f32,
    /// The name of the runtime's operator.
    pub(super) activation: &'static str,
    /// The row of the position table that the first token takes.
    pub(super) first_position: usize,
    pub(super) max_tokens: usize,
    /// Only a ModernBERT has it.
    pub(super) rotary: Option<Rotary>,
}

/// Where a ModernBERT's tokens look.
#[derive(Clone, Copy)]
pub(super) struct Rotary {
    /// Each so many layers see the whole text, and the others only a window.
    pub global_every: usize,
    pub window: usize,
    pub global_base: f32,
    pub local_base: f32,
}

/// The names of a layer's weights.
pub(super) struct LayerNames {
    pub stack: &'static str,
    pub query_key_value: [&'static str; 3],
    pub attended: &'static str,
    pub attended_norm: &'static str,
    pub up: &'static str,
    pub down: &'static str,
    pub down_norm: &'static str,
}

impl Config {
    /// Whether it ends in a classifier, as a cross-encoder does. One that does not say is taken to.
    pub fn classifies(&self) -> bool {
        let first = self.0.get("architectures").and_then(|all| all.get(0)?.as_str());
        first.is_none_or(|name| !name.ends_with("Model"))
    }

    /// The model that this one was exported or tuned from, if it says.
    pub fn origin(&self) -> &str {
        self.text(&["_name_or_path"]).unwrap_or_default()
    }

    /// The most tokens that winze gives this model.
    pub fn max_tokens(&self) -> usize {
        let positions = self.count(&["max_position_embeddings"]).unwrap_or(usize::MAX);
        positions.saturating_sub(self.first_position()).min(MAX_TOKENS)
    }

    /// `Err` says why winze cannot build this model's graph.
    pub fn architecture(&self, head: Head) -> Result<Architecture, String> {
        let family = self.family()?;
        if let (Family::Modern, Head::Logits) = (family, head) {
            return Err("winze cannot build a ModernBERT's classifier".into());
        }
        let activation =
            match self.text(&["hidden_activation", "hidden_act", "activation"]).unwrap_or("gelu") {
                "gelu" => GELU,
                "gelu_new" | "gelu_fast" | "gelu_pytorch_tanh" => "com.microsoft:FastGelu",
                other => return Err(format!("winze cannot build its activation {other:?}")),
            };
        let rotary = (family == Family::Modern).then(|| self.rotary()).transpose()?;
        let positions = self.text(&["position_embedding_type"]).filter(|_| rotary.is_none());
        if let Some(kind) = positions.filter(|&kind| kind != "absolute") {
            return Err(format!("winze cannot build its {kind:?} positions"));
        }
        let needed = |keys: [&str; 2]| {
            let count = self.count(&keys).filter(|&count| count > 0);
            count.ok_or_else(|| format!("its config.json gives no {}", keys[0]))
        };
        Ok(Architecture {
            family,
            layers: needed(["num_hidden_layers", "n_layers"])?,
            heads: needed(["num_attention_heads", "n_heads"])?,
            epsilon: self.number(&["norm_eps", "layer_norm_eps"]).unwrap_or(1e-12),
            activation,
            first_position: self.first_position(),
            max_tokens: self.max_tokens(),
            rotary,
        })
    }

    fn rotary(&self) -> Result<Rotary, String> {
        if self.0.get("mlp_bias").and_then(Value::as_bool) == Some(true) {
            return Err("winze cannot build a ModernBERT with mlp_bias".into());
        }
        let base = |key| self.number(&[key]).ok_or(format!("its config.json gives no {key}"));
        Ok(Rotary {
            global_every: self.count(&["global_attn_every_n_layers"]).unwrap_or(3).max(1),
            window: self.count(&["local_attention"]).unwrap_or(128),
            global_base: base("global_rope_theta")?,
            local_base: base("local_rope_theta")?,
        })
    }

    fn family(&self) -> Result<Family, String> {
        match self.text(&["model_type"]).unwrap_or("bert") {
            "bert" => Ok(Family::Bert),
            "roberta" | "xlm-roberta" | "camembert" => Ok(Family::Roberta),
            "mpnet" => Ok(Family::Mpnet),
            "distilbert" => Ok(Family::Distilbert),
            "modernbert" => Ok(Family::Modern),
            other => Err(format!("its type {other:?} is not of the BERT family")),
        }
    }

    fn first_position(&self) -> usize {
        match self.family() {
            Ok(Family::Roberta | Family::Mpnet) => {
                self.count(&["pad_token_id"]).unwrap_or(1).saturating_add(1)
            }
            _ => 0,
        }
    }

    fn text(&self, keys: &[&str]) -> Option<&str> {
        keys.iter().find_map(|&key| self.0.get(key)?.as_str())
    }

    fn number(&self, keys: &[&str]) -> Option<f32> {
        keys.iter().find_map(|&key| Some(self.0.get(key)?.as_f64()? as f32))
    }

    fn count(&self, keys: &[&str]) -> Option<usize> {
        keys.iter().find_map(|&key| self.0.get(key)?.as_u64()?.try_into().ok())
    }
}

impl Architecture {
    pub(super) fn fingerprint(&self) -> String {
        let Self { family, layers, heads, epsilon, activation, first_position, max_tokens, rotary } =
            *self;
        let (family, epsilon) = (family as u8, epsilon.to_bits());
        let rotary = rotary.map(|Rotary { global_every, window, global_base, local_base }| {
            format!(" {global_every} {window} {global_base} {local_base}")
        });
        format!("{family} {layers} {heads} {epsilon} {activation} {first_position} {max_tokens}")
            + &rotary.unwrap_or_default()
    }
}

impl Family {
    pub(super) fn layer_names(self) -> LayerNames {
        let bert = LayerNames {
            stack: "encoder.layer",
            query_key_value: ["attention.self.query", "attention.self.key", "attention.self.value"],
            attended: "attention.output.dense",
            attended_norm: "attention.output.LayerNorm",
            up: "intermediate.dense",
            down: "output.dense",
            down_norm: "output.LayerNorm",
        };
        match self {
            Self::Bert | Self::Roberta | Self::Modern => bert,
            Self::Mpnet => LayerNames {
                query_key_value: ["attention.attn.q", "attention.attn.k", "attention.attn.v"],
                attended: "attention.attn.o",
                attended_norm: "attention.LayerNorm",
                ..bert
            },
            Self::Distilbert => LayerNames {
                stack: "transformer.layer",
                query_key_value: ["attention.q_lin", "attention.k_lin", "attention.v_lin"],
                attended: "attention.out_lin",
                attended_norm: "sa_layer_norm",
                up: "ffn.lin1",
                down: "ffn.lin2",
                down_norm: "output_layer_norm",
            },
        }
    }

    /// The classifier's first layer, its activation, and its last layer.
    pub(super) fn classifier(self) -> [&'static str; 3] {
        match self {
            Self::Bert | Self::Modern => ["pooler.dense", "Tanh", "classifier"],
            Self::Roberta | Self::Mpnet => ["classifier.dense", "Tanh", "classifier.out_proj"],
            Self::Distilbert => ["pre_classifier", "Relu", "classifier"],
        }
    }
}
