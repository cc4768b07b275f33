//! Runs a converted graph without ONNX Runtime, if it has only winze's steps, look-ups and sums.
//!
//! The default model's graph is such a one wherever the kernels run. Starting the runtime would take
//! longer than all the rest of a search from the shell.

use std::ops::Range;

use foldhash::HashMap;
use prost::Message;
use winze_base::{Result, threads};
use winze_fetch::unusable;
use winze_kernels::Isa;
use winze_storage::Blob;

use super::proto::{Attribute, Element, Model, Node};
use super::steps::{DOMAIN, Step, Tensor};
use super::tokens::{Input, Rows, Run, Tokens};

/// A graph as a list of instructions, each of which makes a row of floats for each token.
pub struct Program {
    isa: Isa,
    weights: Blob,
    instructions: Vec<Instruction>,
    /// From this one on, no token depends on another.
    apart_from: usize,
}

struct Instruction {
    action: Action,
    arguments: Vec<Argument>,
    /// The last instruction that reads its result, if any does.
    needed_until: Option<usize>,
}

#[derive(Clone, Copy)]
enum Action {
    /// For each token, a row of a table.
    LookUp {
        by: Input,
        is_bytes: bool,
    },
    Add,
    /// Multiplies each row by one number.
    Scale,
    Own(Step),
}

#[derive(Clone)]
enum Argument {
    Constant {
        bytes: Range<usize>,
        width: usize,
        element: i32,
    },
    /// That of an earlier instruction.
    Result(usize),
}

impl Program {
    /// `None` for a graph that needs the runtime.
    pub fn new(graph: &[u8], weights: Blob) -> Option<Self> {
        let (isa, graph) = (Isa::detect()?, Model::decode(graph).ok()?.graph);
        let mut named = HashMap::default();
        for constant in &graph.constants {
            let (bytes, width) = (constant.bytes()?, *constant.shape.last()? as usize);
            let fits = (1..=weights.get(bytes.clone())?.len()).contains(&width);
            let argument = Argument::Constant { bytes, width, element: constant.element };
            named.insert(&*constant.name, fits.then_some(argument)?);
        }
        let mut instructions = Vec::<Instruction>::new();
        for node in &graph.nodes {
            let [output] = &node.outputs[..] else { return None };
            let known = node.inputs.iter().filter(|name| Input::named(name).is_none());
            let arguments: Vec<_> =
                known.map(|name| named.get(&**name).cloned()).collect::<Option<_>>()?;
            // A look-up gives floats already.
            if node.operator == "Cast" && node.attributes == [Attribute::to_floats()] {
                named.insert(output, arguments.first()?.clone());
                continue;
            }
            let place = instructions.len();
            for argument in &arguments {
                if let &Argument::Result(earlier) = argument {
                    instructions[earlier].needed_until = Some(place);
                }
            }
            let action = Action::of(node, &arguments)?;
            instructions.push(Instruction { action, arguments, needed_until: None });
            named.insert(output, Argument::Result(place));
        }
        let &Argument::Result(last) = named.get(&*graph.outputs.first()?.name)? else {
            return None;
        };
        instructions.truncate(last + 1);
        let mixes = |it: &Instruction| matches!(it.action, Action::Own(it) if it.mixes_tokens());
        let apart_from = instructions.iter().rposition(mixes).map_or(0, |last| last + 1);
        Some(Self { isa, weights, instructions, apart_from })
    }

    /// The result is the same on any number of threads.
    pub fn run(&self, tokens: &Tokens, run: Run) -> Result<Rows> {
        let _helpers = threads::hold();
        self.try_run(tokens, run)
            .ok_or_else(|| unusable("its tokens and its weights do not fit together"))
    }

    fn try_run(&self, tokens: &Tokens, Run { first_only, threads }: Run) -> Option<Rows> {
        // Memory is used again at once, while it is still in the cache.
        let (mut results, mut spare) = (Vec::<Rows>::new(), Vec::<Vec<f32>>::new());
        let mut count = tokens.ids.len();
        for (place, Instruction { action, arguments, .. }) in self.instructions.iter().enumerate() {
            if first_only && place == self.apart_from {
                count = count.min(1);
            }
            let tensor = |argument: &Argument| match *argument {
                Argument::Constant { ref bytes, width, .. } => {
                    Tensor { bytes: &self.weights[bytes.clone()], width }
                }
                Argument::Result(earlier) => {
                    let Rows { ref values, width } = results[earlier];
                    Tensor::new(&values[..count * width], width)
                }
            };
            let tensors = Vec::from_iter(arguments.iter().map(tensor));
            let width = action.width(&tensors).filter(|&width| width > 0)?;
            let mut values = spare.pop().unwrap_or_default();
            values.resize(values.len().max(count * width), 0.0);
            action.apply(self.isa, tokens, &tensors, &mut values[..count * width], threads)?;
            results.push(Rows { values, width });
            for argument in arguments {
                if let &Argument::Result(earlier) = argument
                    && self.instructions[earlier].needed_until == Some(place)
                {
                    spare.push(std::mem::take(&mut results[earlier].values));
                }
            }
        }
        let mut last = results.pop()?;
        last.values.truncate(count * last.width);
        Some(last)
    }
}

impl Action {
    /// `arguments` are the node's, but for the graph's inputs.
    fn of(node: &Node, arguments: &[Argument]) -> Option<Self> {
        use Argument::{Constant, Result};
        let by = node.inputs.last().and_then(|name| Input::named(name));
        match (&*node.domain, &*node.operator, arguments) {
            _ if !node.attributes.is_empty() => None,
            ("", "Gather", &[Constant { element: element @ (f32::CODE | i8::CODE), .. }]) => {
                Some(Self::LookUp { by: by?, is_bytes: element == i8::CODE })
            }
            ("", "Add", [Result(_), Result(_)]) => Some(Self::Add),
            ("", "Mul", [Result(_), Result(_)]) => Some(Self::Scale),
            (DOMAIN, name, _) => Step::ALL.into_iter().find(|it| it.name() == name).map(Self::Own),
            _ => None,
        }
    }

    fn width(self, arguments: &[Tensor<'_>]) -> Option<usize> {
        match self {
            Self::Own(step) => step.width(arguments),
            _ => Some(arguments.first()?.width),
        }
    }

    fn apply(
        self,
        isa: Isa,
        tokens: &Tokens,
        arguments: &[Tensor<'_>],
        output: &mut [f32],
        threads: usize,
    ) -> Option<()> {
        match (self, arguments) {
            (Self::Own(step), _) => step.apply(isa, arguments, output, threads)?,
            (Self::LookUp { by, is_bytes: true }, [table]) => {
                look_up::<i8>(table, &by.of(tokens), output)?
            }
            (Self::LookUp { by, .. }, [table]) => look_up::<f32>(table, &by.of(tokens), output)?,
            (Self::Add, [left, right]) if left.width == right.width => {
                let pairs = left.values::<f32>()?.iter().zip(right.values::<f32>()?);
                output.iter_mut().zip(pairs).for_each(|(sum, (left, right))| *sum = left + right);
            }
            (Self::Scale, [rows, factors]) if factors.width == 1 => {
                output.copy_from_slice(rows.values()?);
                for (row, factor) in output.chunks_mut(rows.width).zip(factors.values::<f32>()?) {
                    row.iter_mut().for_each(|value| *value *= factor);
                }
            }
            _ => return None,
        }
        Some(())
    }
}

fn look_up<T: Element + Into<f32>>(
    table: &Tensor<'_>,
    numbers: &[i64],
    output: &mut [f32],
) -> Option<()> {
    for (row, &number) in output.chunks_mut(table.width).zip(numbers) {
        let stored = table.values::<T>()?.chunks_exact(table.width).nth(number as usize)?;
        row.iter_mut().zip(stored).for_each(|(value, &stored)| *value = stored.into());
    }
    Some(())
}
