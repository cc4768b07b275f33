//! winze's [steps](Step), as operators of ONNX Runtime.

use ort::operator::{
    ComputeContext, Kernel, KernelContext, Operator, OperatorDomain, OperatorInput, OperatorOutput,
};
use ort::value::DynValue;
use ort::value::TensorElementType::{self, Float32, Int8, Int64};
use winze_kernels::Isa;

use super::steps::{DOMAIN, Step, Tensor};

pub(super) fn domain() -> ort::Result<OperatorDomain> {
    const { assert!(Step::ALL.len() == 6) };
    let domain = OperatorDomain::new(DOMAIN)?.add(Own::<0>)?.add(Own::<1>)?.add(Own::<2>)?;
    domain.add(Own::<3>)?.add(Own::<4>)?.add(Own::<5>)
}

/// One of [`Step::ALL`]. It must stay without fields: threads that share a session all get `&mut` to
/// the same kernel.
#[derive(Clone, Copy)]
struct Own<const STEP: usize>;

fn inputs(step: Step) -> &'static [TensorElementType] {
    match step {
        Step::Norm => &[Float32, Float32],
        Step::Linear(_) => &[Float32, Int8, Float32],
        Step::Attention => &[Float32, Int64],
        Step::RotaryAttention => &[Float32, Int64, Float32],
    }
}

impl<const STEP: usize> Operator for Own<STEP> {
    type Kernel<'attr> = Self;

    fn name(&self) -> &str {
        Step::ALL[STEP].name()
    }

    fn inputs(&self) -> impl IntoIterator<Item = OperatorInput> {
        inputs(Step::ALL[STEP]).iter().copied().map(OperatorInput::required)
    }

    fn outputs(&self) -> impl IntoIterator<Item = OperatorOutput> {
        [OperatorOutput::required(Float32)]
    }

    fn create_kernel<'attr>(&self, _: &KernelContext<'attr>) -> ort::Result<Self::Kernel<'attr>> {
        const { assert!(size_of::<Self>() == 0) };
        Ok(*self)
    }
}

impl<const STEP: usize> Kernel for Own<STEP> {
    fn compute(&mut self, context: &ComputeContext) -> ort::Result<()> {
        run(Step::ALL[STEP], context)
            .ok_or_else(|| ort::Error::new(format!("the inputs of {} do not fit", self.name())))
    }
}

fn run(step: Step, context: &ComputeContext) -> Option<()> {
    let values = (0..inputs(step).len()).map(|index| context.input(index).ok()?);
    let values = values.collect::<Option<Vec<_>>>()?;
    let arguments = values.iter().zip(inputs(step)).map(|(value, &element)| tensor(value, element));
    let arguments = arguments.collect::<Option<Vec<_>>>()?;
    let &[1, tokens, _] = &values[0].shape()[..] else { return None };
    let mut output = context.output(0, [1, tokens, step.width(&arguments)? as i64]).ok()??;
    step.apply(Isa::detect()?, &arguments, output.try_extract_tensor_mut().ok()?.1, 1)
}

fn tensor(value: &DynValue, element: TensorElementType) -> Option<Tensor<'_>> {
    let width = *value.shape().last()? as usize;
    Some(match element {
        Int8 => Tensor::new(value.try_extract_tensor::<i8>().ok()?.1, width),
        Int64 => Tensor::new(value.try_extract_tensor::<i64>().ok()?.1, width),
        _ => Tensor::new(value.try_extract_tensor::<f32>().ok()?.1, width),
    })
}
