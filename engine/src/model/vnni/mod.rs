//! An operator of our own for the layers that take most of a model's time, on CPUs with AVX-512 VNNI.

mod kernel;
#[cfg(test)]
mod tests;

use ort::operator::{
    ComputeContext, Kernel, KernelContext, Operator, OperatorDomain, OperatorInput, OperatorOutput,
};
use ort::value::TensorElementType::{Float32, Int8};

use self::kernel::Layer;
pub(super) use self::kernel::{available, factors, pack, supports};

pub(super) fn domain() -> ort::Result<OperatorDomain> {
    OperatorDomain::new("winze")?.add(PackedLinear)
}

/// Takes the input, the weights from [`pack`] shaped as outputs × inputs, and the [`factors`].
///
/// It must stay without fields: threads that share a session all get `&mut` to the same kernel.
struct PackedLinear;

impl Operator for PackedLinear {
    type Kernel<'attr> = Self;

    fn name(&self) -> &str {
        "PackedLinear"
    }

    fn inputs(&self) -> impl IntoIterator<Item = OperatorInput> {
        [Float32, Int8, Float32].map(OperatorInput::required)
    }

    fn outputs(&self) -> impl IntoIterator<Item = OperatorOutput> {
        [OperatorOutput::required(Float32)]
    }

    fn create_kernel<'attr>(&self, _: &KernelContext<'attr>) -> ort::Result<Self::Kernel<'attr>> {
        Ok(Self)
    }
}

impl Kernel for PackedLinear {
    fn compute(&mut self, context: &ComputeContext) -> ort::Result<()> {
        let misfit = || ort::Error::new("the inputs of a linear layer do not fit together");
        let argument = |index| context.input(index)?.ok_or_else(misfit);
        let (input, weights, factors) = (argument(0)?, argument(1)?, argument(2)?);
        let (input_shape, input) = input.try_extract_tensor::<f32>()?;
        let (weights_shape, weights) = weights.try_extract_tensor::<i8>()?;
        let (&[1, tokens, _], &[outputs, _]) = (&input_shape[..], &weights_shape[..]) else {
            return Err(misfit());
        };
        let layer = Layer::new(weights, factors.try_extract_tensor()?.1, outputs as usize);
        let mut output = context.output(0, [1, tokens, outputs])?.ok_or_else(misfit)?;
        let (_, output) = output.try_extract_tensor_mut()?;
        layer.and_then(|layer| layer.apply(input, output)).ok_or_else(misfit)
    }
}
