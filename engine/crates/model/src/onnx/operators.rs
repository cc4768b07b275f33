//! winze's kernels, as operators of ONNX Runtime.

use ort::operator::{
    ComputeContext, Kernel, KernelContext, Operator, OperatorDomain, OperatorInput, OperatorOutput,
};
use ort::value::TensorElementType::{self, Float32, Int8, Int64};
use winze_kernels::linear::{Activation, Layer};
use winze_kernels::{Isa, attention, pointwise};

/// The operator for a linear layer with each of [`Activation::ALL`].
pub(super) const LINEAR: [&str; 3] = ["Linear", "LinearGelu", "LinearGatedGelu"];

pub(super) fn domain() -> ort::Result<OperatorDomain> {
    let domain = OperatorDomain::new("winze")?.add(Own(Norm))?;
    let domain = domain.add(Own(Linear::<0>))?.add(Own(Linear::<1>))?.add(Own(Linear::<2>))?;
    domain.add(Own(Attention::<false>))?.add(Own(Attention::<true>))
}

/// What an operator does. Its output has a row for each token of its first input.
trait Step: Copy + Send + Sync + 'static {
    const NAME: &str;
    const INPUTS: &[TensorElementType];

    /// `None` if the inputs do not fit together.
    fn run(isa: Isa, context: &ComputeContext) -> Option<()>;
}

/// A step as the runtime wants it. It must stay without fields of any size: threads that share a
/// session all get `&mut` to the same kernel.
#[derive(Clone, Copy)]
struct Own<S>(S);

impl<S: Step> Operator for Own<S> {
    type Kernel<'attr> = Self;

    fn name(&self) -> &str {
        S::NAME
    }

    fn inputs(&self) -> impl IntoIterator<Item = OperatorInput> {
        S::INPUTS.iter().copied().map(OperatorInput::required)
    }

    fn outputs(&self) -> impl IntoIterator<Item = OperatorOutput> {
        [OperatorOutput::required(Float32)]
    }

    fn create_kernel<'attr>(&self, _: &KernelContext<'attr>) -> ort::Result<Self::Kernel<'attr>> {
        const { assert!(size_of::<Self>() == 0) };
        Ok(*self)
    }
}

impl<S: Step> Kernel for Own<S> {
    fn compute(&mut self, context: &ComputeContext) -> ort::Result<()> {
        Isa::detect()
            .and_then(|isa| S::run(isa, context))
            .ok_or_else(|| ort::Error::new(format!("the inputs of {} do not fit", S::NAME)))
    }
}

/// Takes the input, the packed weights shaped as outputs × inputs, and their factors.
#[derive(Clone, Copy)]
struct Linear<const ACTIVATION: usize>;

impl<const ACTIVATION: usize> Step for Linear<ACTIVATION> {
    const NAME: &str = LINEAR[ACTIVATION];
    const INPUTS: &[TensorElementType] = &[Float32, Int8, Float32];

    fn run(isa: Isa, context: &ComputeContext) -> Option<()> {
        let argument = |index| context.input(index).ok()?;
        let (input, weights, factors) = (argument(0)?, argument(1)?, argument(2)?);
        let (input_shape, input) = input.try_extract_tensor::<f32>().ok()?;
        let (weights_shape, weights) = weights.try_extract_tensor::<i8>().ok()?;
        let (&[1, tokens, _], &[outputs, _]) = (&input_shape[..], &weights_shape[..]) else {
            return None;
        };
        let (outputs, activation) = (outputs as usize, Activation::ALL[ACTIVATION]);
        let layer = Layer::new(weights, factors.try_extract_tensor().ok()?.1, outputs, activation)?;
        let width = activation.leaves(outputs) as i64;
        write(context, tokens, width, |output| layer.apply(isa, input, output))
    }
}

/// Takes the queries, keys and values side by side, the number of heads and the reach, and any angles.
#[derive(Clone, Copy)]
struct Attention<const IS_ROTARY: bool>;

impl<const IS_ROTARY: bool> Step for Attention<IS_ROTARY> {
    const NAME: &str = if IS_ROTARY { "RotaryAttention" } else { "Attention" };
    const INPUTS: &[TensorElementType] =
        if IS_ROTARY { &[Float32, Int64, Float32] } else { &[Float32, Int64] };

    fn run(isa: Isa, context: &ComputeContext) -> Option<()> {
        let argument = |index| context.input(index).ok()?;
        let (input, sizes) = (argument(0)?, argument(1)?);
        let angles = if IS_ROTARY { Some(argument(2)?) } else { None };
        let angles = angles.as_ref().map(|angles| angles.try_extract_tensor::<f32>());
        let (shape, input) = input.try_extract_tensor::<f32>().ok()?;
        let sizes = sizes.try_extract_tensor::<i64>().ok()?.1;
        let (&[1, tokens, all], &[heads, reach]) = (&shape[..], sizes) else { return None };
        let [width, heads, reach] = [all / 3, heads, reach].map(|size| size as usize);
        let angles = angles.transpose().ok()?.map(|(_, angles)| angles);
        write(context, tokens, all / 3, |output| {
            attention::Attention { width, heads, reach, angles }.apply(isa, input, output)
        })
    }
}

/// Takes the input, and the factors of [`pointwise::norm`].
#[derive(Clone, Copy)]
struct Norm;

impl Step for Norm {
    const NAME: &str = "Norm";
    const INPUTS: &[TensorElementType] = &[Float32; 2];

    fn run(isa: Isa, context: &ComputeContext) -> Option<()> {
        let (input, factors) = (context.input(0).ok()??, context.input(1).ok()??);
        let (shape, input) = input.try_extract_tensor::<f32>().ok()?;
        let factors = factors.try_extract_tensor::<f32>().ok()?.1;
        let &[1, tokens, width] = &shape[..] else { return None };
        write(context, tokens, width, |output| pointwise::norm(isa, input, factors, output))
    }
}

fn write(
    context: &ComputeContext,
    tokens: i64,
    width: i64,
    fill: impl FnOnce(&mut [f32]) -> Option<()>,
) -> Option<()> {
    let mut output = context.output(0, [1, tokens, width]).ok()??;
    fill(output.try_extract_tensor_mut().ok()?.1)
}
