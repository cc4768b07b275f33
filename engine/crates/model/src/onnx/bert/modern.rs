//! The graph of a ModernBERT: rotary positions, a norm before each step, gated layers, and attention
//! that most layers keep to a window.

use winze_base::Result;

use super::builder::Attribute::{Int, Ints};
use super::config::Rotary;
use super::encoder::{Encoder, POSITIONS};

impl Encoder<'_> {
    /// The last layer's states.
    pub(super) fn modern(&mut self, rotary: &Rotary) -> Result<String> {
        let Self { weights, architecture, width, .. } = *self;
        let words = self.words()?;
        let mut normed = self.norm(&words, "embeddings.norm")?;
        let mut states = normed.name.clone();
        let reach = rotary.window as u64 / 2;
        let window = self.by_distance(1, |_, distance| match distance.unsigned_abs() <= reach {
            true => 0.0,
            false => -1e4,
        })?;
        let (global, local) = (self.angles(rotary.global_base)?, self.angles(rotary.local_base)?);
        for index in 0..architecture.layers {
            let name = |part| format!("layers.{index}.{part}");
            if index > 0 {
                normed = self.norm(&states, &name("attn_norm"))?;
            }
            let all = weights.linear(&[name("attn.Wqkv")], width)?;
            let all = self.project_normed(&normed, all, None)?;
            let attended = match index % rotary.global_every {
                0 => self.attend_rotated(&all, &global, None),
                _ => self.attend_rotated(&all, &local, Some(&window)),
            };
            let out = weights.linear(&[name("attn.Wo")], width)?;
            let attended = self.project(&attended, None, &out, None)?;
            states = self.graph.op("Add", &[&states, &attended], &[]);

            let middle = self.norm(&states, &name("mlp_norm"))?;
            let up = weights.linear(&[name("mlp.Wi")], width)?;
            let down = weights.linear(&[name("mlp.Wo")], up.bias.len() / 2)?;
            let both = self.project_normed(&middle, up, None)?;
            let [wide, gate] = self.graph.node("Split", &[&both], &[Int("axis", 2)]);
            let wide = self.graph.op(architecture.activation, &[&wide], &[]);
            let wide = self.graph.op("Mul", &[&wide, &gate], &[]);
            // A few tokens hold values hundreds of times the others', so each gets a scale of its own.
            let size = self.graph.op("Abs", &[&wide], &[]);
            let size = self.graph.op("ReduceMax", &[&size], &[Ints("axes", 2)]);
            let wide = self.graph.op("Div", &[&wide, &size], &[]);
            let narrow = self.project(&wide, None, &down, None)?;
            let narrow = self.graph.op("Mul", &[&narrow, &size], &[]);
            states = self.graph.op("Add", &[&states, &narrow], &[]);
        }
        Ok(self.norm(&states, "final_norm")?.name)
    }

    /// The cosines and sines by which each position turns each pair of a head's channels.
    fn angles(&mut self, base: f32) -> Result<[String; 2]> {
        let (pairs, tokens) =
            (self.width / self.architecture.heads / 2, self.architecture.max_tokens);
        let angle = |at: usize| (at / pairs) as f32 / base.powf((at % pairs) as f32 / pairs as f32);
        let mut table = |of: fn(f32) -> f32| {
            let values: Vec<_> = (0..tokens * pairs).map(angle).map(of).collect();
            self.graph.constant(&[tokens, pairs], &values)
        };
        Ok([table(f32::cos)?, table(f32::sin)?])
    }

    fn attend_rotated(
        &mut self,
        all: &str,
        [cos, sin]: &[String; 2],
        bias: Option<&str>,
    ) -> String {
        let [query, key, value] = self.graph.node("Split", &[all], &[Int("axis", 2)]);
        let [query, key] = [query, key].map(|part| {
            self.graph.op("com.microsoft:RotaryEmbedding", &[&part, POSITIONS, cos, sin], &[])
        });
        self.attend_apart([&query, &key, &value], bias)
    }
}
