//! The graph of a ModernBERT: rotary positions, a norm before each step, gated layers, and attention
//! that most layers keep to a window.

use winze_base::Result;

use super::config::Rotary;
use super::encoder::Encoder;
use super::products::Then;
use crate::onnx::proto::Attribute;
use crate::onnx::steps::Step;

/// The constants of one kind of attention.
enum Look {
    Own { sizes: String, angles: String },
    Runtime { first: String, cos: String, sin: String, bias: Option<String> },
}

impl Encoder<'_> {
    /// The last layer's states.
    pub(super) fn modern(&mut self, rotary: &Rotary) -> Result<String> {
        let Self { weights, architecture, width, .. } = *self;
        let words = self.words()?;
        let mut normed = self.norm(&words, "embeddings.norm")?;
        let mut states = normed.name.clone();
        let global = self.look(rotary.global_base, None)?;
        let local = self.look(rotary.local_base, Some(rotary.window / 2))?;
        for index in 0..architecture.layers {
            let name = |part| format!("layers.{index}.{part}");
            if index > 0 {
                normed = self.norm(&states, &name("attn_norm"))?;
            }
            let all = weights.linear(&[name("attn.Wqkv")], width)?;
            let all = self.project_normed(&normed, all, Then::Nothing)?;
            let look = if index % rotary.global_every == 0 { &global } else { &local };
            let attended = self.attend_rotated(&all, look);
            let attended = self.project(&attended, &weights.linear(&[name("attn.Wo")], width)?)?;
            states = self.graph.op("Add", &[&states, &attended], &[]);

            let middle = self.norm(&states, &name("mlp_norm"))?;
            let up = weights.linear(&[name("mlp.Wi")], width)?;
            let down = weights.linear(&[name("mlp.Wo")], up.bias.len() / 2)?;
            let wide = self.project_normed(&middle, up, Then::Gate)?;
            let narrow = self.project(&wide, &down)?;
            states = self.graph.op("Add", &[&states, &narrow], &[]);
        }
        Ok(self.norm(&states, "final_norm")?.name)
    }

    /// `base` gives the angles by which each position turns each pair of a head's channels.
    fn look(&mut self, base: f32, reach: Option<usize>) -> Result<Look> {
        let (pairs, tokens) =
            (self.width / self.architecture.heads / 2, self.architecture.max_tokens);
        let angle = |at: usize| (at / pairs) as f32 / base.powf((at % pairs) as f32 / pairs as f32);
        let [cos, sin] =
            [f32::cos, f32::sin].map(|of| Vec::from_iter((0..tokens * pairs).map(angle).map(of)));
        if self.has_own_attention() {
            let both = cos.chunks(pairs).zip(sin.chunks(pairs)).flat_map(<[_; 2]>::from);
            let angles = self.graph.vector(&Vec::from_iter(both).concat())?;
            return Ok(Look::Own { sizes: self.attention_sizes(reach.unwrap_or(tokens))?, angles });
        }
        let window = reach.map(|reach| {
            self.by_distance(1, |_, distance| match distance.unsigned_abs() <= reach as u64 {
                true => 0.0,
                false => -1e4,
            })
        });
        Ok(Look::Runtime {
            bias: window.transpose()?,
            first: self.graph.constant(&[1], &[0_i64])?,
            cos: self.graph.constant(&[tokens, pairs], &cos)?,
            sin: self.graph.constant(&[tokens, pairs], &sin)?,
        })
    }

    fn attend_rotated(&mut self, all: &str, look: &Look) -> String {
        match look {
            Look::Own { sizes, angles } => {
                self.graph.step(Step::RotaryAttention, &[all, sizes, angles])
            }
            Look::Runtime { first, cos, sin, bias } => {
                let [query, key, value] =
                    self.graph.node("Split", &[all], &[Attribute::of_int("axis", 2)]);
                let [query, key] = [query, key].map(|part| {
                    self.graph.op("com.microsoft:RotaryEmbedding", &[&part, first, cos, sin], &[])
                });
                self.attend_apart([&query, &key, &value], bias.as_deref())
            }
        }
    }
}
