//! The steps of a graph that winze's kernels take, whoever runs the rest of it.

use bytemuck::Pod;
use winze_kernels::attention::Attention;
use winze_kernels::linear::{Activation, Layer};
use winze_kernels::{Isa, pointwise};

/// That of their operators.
pub(super) const DOMAIN: &str = "winze";

/// An argument of a step.
#[derive(Clone, Copy)]
pub(super) struct Tensor<'a> {
    pub bytes: &'a [u8],
    /// The size of its last dimension.
    pub width: usize,
}

impl<'a> Tensor<'a> {
    pub fn new<T: Pod>(values: &'a [T], width: usize) -> Self {
        Self { bytes: bytemuck::cast_slice(values), width }
    }

    pub fn values<T: Pod>(&self) -> Option<&'a [T]> {
        bytemuck::try_cast_slice(self.bytes).ok()
    }
}

/// The first argument of each, and its output, have a row of floats for each token.
#[derive(Clone, Copy)]
pub(super) enum Step {
    /// Also takes the factors of [`pointwise::norm`].
    Norm,
    /// Also takes the packed weights, shaped as outputs × inputs, and their factors.
    Linear(Activation),
    /// Takes the queries, keys and values side by side, and then the number of heads and the reach.
    Attention,
    /// The same, and the angles.
    RotaryAttention,
}

impl Step {
    pub const ALL: [Self; 6] = [
        Self::Norm,
        Self::Linear(Activation::None),
        Self::Linear(Activation::Gelu),
        Self::Linear(Activation::GatedGelu),
        Self::Attention,
        Self::RotaryAttention,
    ];

    /// That of its operator.
    pub fn name(self) -> &'static str {
        match self {
            Self::Norm => "Norm",
            Self::Linear(Activation::None) => "Linear",
            Self::Linear(Activation::Gelu) => "LinearGelu",
            Self::Linear(Activation::GatedGelu) => "LinearGatedGelu",
            Self::Attention => "Attention",
            Self::RotaryAttention => "RotaryAttention",
        }
    }

    /// Whether a token's output depends on other tokens.
    pub fn mixes_tokens(self) -> bool {
        matches!(self, Self::Attention | Self::RotaryAttention)
    }

    /// That of the output.
    pub fn width(self, arguments: &[Tensor<'_>]) -> Option<usize> {
        match (self, arguments) {
            (Self::Norm, [input, ..]) => Some(input.width),
            (Self::Linear(activation), [_, weights, ..]) => {
                Some(activation.leaves(weights.bytes.len().checked_div(weights.width)?))
            }
            (Self::Attention | Self::RotaryAttention, [input, ..]) => Some(input.width / 3),
            _ => None,
        }
    }

    /// `None` if the arguments and the output do not fit together.
    pub fn apply(
        self,
        isa: Isa,
        arguments: &[Tensor<'_>],
        output: &mut [f32],
        threads: usize,
    ) -> Option<()> {
        let (input, rest) = arguments.split_first()?;
        let attend = |sizes: &Tensor<'_>, angles, output| {
            let [heads, reach] = <[i64; 2]>::try_from(sizes.values()?).ok()?.map(|it| it as usize);
            let shape = Attention { width: input.width / 3, heads, reach, angles };
            shape.apply(isa, input.values()?, output)
        };
        match (self, rest) {
            (Self::Norm, [factors]) => {
                pointwise::norm(isa, input.values()?, factors.values()?, output)
            }
            (Self::Linear(activation), [weights, factors]) => {
                let outputs = weights.bytes.len().checked_div(weights.width)?;
                let layer = Layer::new(weights.values()?, factors.values()?, outputs, activation)?;
                layer.apply(isa, input.values()?, output, threads)
            }
            (Self::Attention, [sizes]) => attend(sizes, None, output),
            (Self::RotaryAttention, [sizes, angles]) => {
                attend(sizes, Some(angles.values()?), output)
            }
            _ => None,
        }
    }
}
