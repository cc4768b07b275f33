//! One ONNX Runtime session that any number of threads run at once.
//!
//! `ort` asks for `&mut Session`, because some accelerators' providers are not thread safe. A
//! session for each thread would multiply the memory and the load time, and a bounded pool would
//! make queries wait behind cards. The CPU provider keeps the state of a run in that run, so this
//! module calls the C API's `Run` itself.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::path::Path;
use std::ptr::{self, NonNull};
use std::sync::Mutex;

use ort::AsPointer;
use ort::environment::Environment;
use ort::session::Session;
use ort::session::builder::{GraphOptimizationLevel, SessionBuilder};
use ort::value::{DynValue, Tensor};
use winze_base::{Error, Result, lock};
use winze_fetch::unusable;

use super::tokens::{Input, Rows, Tokens};

/// Held while a session is made. The runtime looks for our operators' domain in a table of the whole
/// process and then adds it, so of two sessions made at once, one can fail.
static OPENING: Mutex<()> = Mutex::new(());

/// Who wrote a graph, which decides how much work is left for load time.
#[derive(Clone, Copy)]
pub(super) enum GraphSource {
    /// Built by [`super::bert`], in its final form.
    Converted,
    Exported,
}

/// What a graph ends in.
#[derive(Clone, Copy)]
pub(super) enum Head {
    /// The last layer's state of each token.
    States,
    /// A classifier over the first token.
    Logits,
}

impl Head {
    /// What exporters call this output, the best first.
    fn outputs(self) -> &'static [&'static str] {
        match self {
            Self::States => &["sentence_embedding", "last_hidden_state", "token_embeddings"],
            Self::Logits => &["logits"],
        }
    }
}

pub(super) struct SharedSession {
    session: Session,
    inputs: Vec<Input>,
    output: CString,
}

/// Options for a session that starts no thread.
fn options(environment: &Environment, origin: GraphSource) -> ort::Result<SessionBuilder> {
    let options = Session::builder(environment)?
        .with_intra_threads(1)?
        .with_inter_threads(1)?
        .with_memory_pattern(false)?
        .with_operators(super::operators::domain()?)?;
    Ok(match origin {
        GraphSource::Converted => {
            options.with_optimization_level(GraphOptimizationLevel::Disable)?
        }
        // Exported weights use all 8 bits, whose products overflow on x86-64 without VNNI.
        GraphSource::Exported => options.with_precise_qmm()?,
    })
}

fn refused(error: ort::Error) -> Error {
    unusable(format_args!("ONNX Runtime refuses it: {}", error.to_string().trim_end()))
}

impl SharedSession {
    pub fn open(
        environment: &Environment,
        graph: &Path,
        origin: GraphSource,
        head: Head,
    ) -> Result<Self> {
        // `malloc` keeps a run's buffers for each thread that ever ran one, and the runtime's arena
        // shares them behind a lock. Cards are small and come from every core; pairs are large.
        let cpu = ort::ep::CPU::default().with_arena_allocator(matches!(head, Head::Logits));
        let _alone = lock(&OPENING);
        let open = || {
            options(environment, origin)?
                .with_execution_providers([cpu.build()])?
                .commit_from_file(graph)
        };
        let session = open().map_err(refused)?;
        let inputs = session.inputs().iter().map(|input| {
            let name = input.name();
            Input::named(name)
                .ok_or_else(|| unusable(format_args!("its graph needs an unknown input {name:?}")))
        });
        let inputs = inputs.collect::<Result<_>>()?;
        let offered: Vec<_> = session.outputs().iter().map(|output| output.name()).collect();
        let output =
            (head.outputs().iter().find(|name| offered.contains(name)).or(offered.first()))
                .and_then(|&name| CString::new(name).ok())
                .ok_or_else(|| unusable("its graph has no output"))?;
        Ok(Self { session, inputs, output })
    }

    /// Runs the graph on the calling thread.
    pub fn run(&self, tokens: &Tokens) -> Result<Rows> {
        let tensors = self
            .inputs
            .iter()
            .map(|input| Tensor::from_array(([1, tokens.ids.len()], input.of(tokens))));
        let tensors = tensors.collect::<ort::Result<Vec<_>>>().map_err(refused)?;
        let values: Vec<_> = tensors.iter().map(AsPointer::ptr).collect();
        let names: Vec<_> = self.inputs.iter().map(|input| input.name().as_ptr()).collect();
        let mut output = ptr::null_mut();
        // SAFETY: ONNX Runtime allows concurrent calls of `Run` on a session of the CPU provider,
        // the only one registered, our own operators have no state, and nothing else touches the session after `open`.
        // `names` and `values` have the same length, and they and what they point to outlive the
        // call. One output is asked for, and `output` has room for one. The status is ours to free.
        unsafe {
            ort::Error::result_from_status((ort::api().Run)(
                self.session.ptr().cast_mut(),
                ptr::null(),
                names.as_ptr(),
                values.as_ptr(),
                values.len(),
                &self.output.as_ptr(),
                1,
                &mut output,
            ))
            .map_err(refused)?;
        }
        let output = NonNull::new(output).ok_or_else(|| unusable("its graph gave no output"))?;
        // SAFETY: `Run` handed us this value, from the session's allocator, which outlives it.
        let output = unsafe { DynValue::from_ptr(output, Some(self.session.allocator())) };
        let (shape, values) = output.try_extract_tensor::<f32>().map_err(refused)?;
        let width = shape.last().map_or(1, |&width| width as usize);
        if values.is_empty() {
            return Err(unusable("its graph gave an empty output"));
        }
        Ok(Rows { values: values.to_vec(), width })
    }
}
