//! winze's kernels, as operators of ONNX Runtime.

use ort::operator::{
    ComputeContext, Kernel, KernelContext, Operator, OperatorDomain, OperatorInput, OperatorOutput,
};
use ort::value::TensorElementType::{self, Float32, Int8, Int64};
use winze_kernels::{attention, linear, pointwise};

pub(super) fn domain() -> ort::Result<OperatorDomain> {
    let domain =
        OperatorDomain::new("winze")?.add(Own(Linear::<false>))?.add(Own(Linear::<true>))?;
    domain.add(Own(Attention))?.add(Own(AddAndNorm))
}

/// What an operator does. Its output has a row for each token of its first input.
trait Step: Copy + Send + Sync + 'static {
    const NAME: &str;
    const INPUTS: &[TensorElementType];

    /// `None` if the inputs do not fit together.
    fn run(context: &ComputeContext) -> Option<()>;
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
        S::run(context)
            .ok_or_else(|| ort::Error::new(format!("the inputs of {} do not fit", S::NAME)))
    }
}

/// Takes the input, the weights from [`linear::pack`] shaped as outputs × inputs, and the
/// [`linear::factors`].
#[derive(Clone, Copy)]
struct Linear<const GELU: bool>;

impl<const GELU: bool> Step for Linear<GELU> {
    const NAME: &str = if GELU { "LinearGelu" } else { "Linear" };
    const INPUTS: &[TensorElementType] = &[Float32, Int8, Float32];

    fn run(context: &ComputeContext) -> Option<()> {
        let argument = |index| context.input(index).ok()?;
        let (input, weights, factors) = (argument(0)?, argument(1)?, argument(2)?);
        let (input_shape, input) = input.try_extract_tensor::<f32>().ok()?;
        let (weights_shape, weights) = weights.try_extract_tensor::<i8>().ok()?;
        let (&[1, tokens, _], &[outputs, _]) = (&input_shape[..], &weights_shape[..]) else {
            return None;
        };
        let layer =
            linear::Layer::new(weights, factors.try_extract_tensor().ok()?.1, outputs as usize)?;
        write(context, tokens, outputs, |output| {
            layer.apply(input, output)?;
            if GELU { pointwise::gelu(output) } else { Some(()) }
        })
    }
}

/// Takes the queries, keys and values side by side, and the number of heads.
#[derive(Clone, Copy)]
struct Attention;

impl Step for Attention {
    const NAME: &str = "Attention";
    const INPUTS: &[TensorElementType] = &[Float32, Int64];

    fn run(context: &ComputeContext) -> Option<()> {
        let (input, heads) = (context.input(0).ok()??, context.input(1).ok()??);
        let (shape, input) = input.try_extract_tensor::<f32>().ok()?;
        let (&[1, tokens, all], &[heads]) = (&shape[..], heads.try_extract_tensor::<i64>().ok()?.1)
        else {
            return None;
        };
        write(context, tokens, all / 3, |output| {
            attention::attend(input, all as usize / 3, heads as usize, output)
        })
    }
}

/// Takes two inputs, and the factors of [`pointwise::add_and_norm`].
#[derive(Clone, Copy)]
struct AddAndNorm;

impl Step for AddAndNorm {
    const NAME: &str = "AddAndNorm";
    const INPUTS: &[TensorElementType] = &[Float32; 3];

    fn run(context: &ComputeContext) -> Option<()> {
        let argument = |index| context.input(index).ok()?;
        let arguments = [argument(0)?, argument(1)?, argument(2)?];
        let [left, right, factors] =
            arguments.each_ref().map(|value| value.try_extract_tensor::<f32>().ok());
        let ((shape, left), (_, right), (_, factors)) = (left?, right?, factors?);
        let &[1, tokens, width] = &shape[..] else { return None };
        write(context, tokens, width, |output| {
            pointwise::add_and_norm(left, right, factors, output)
        })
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
