//! Any graph is left to the runtime or runs without a panic, on any tokens.
#![no_main]

use winze_model::{Program, Run, Tokens};
use winze_storage::Blob;

/// A field of a message of Protocol Buffers that holds bytes.
fn field(number: u8, bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut field = vec![number << 3 | 2];
    winze_storage::varint::write(&mut field, bytes.as_ref().len() as u64);
    [&field, bytes.as_ref()].concat()
}

/// Its type, width, start and length.
type Constant = (u8, u8, u8, u16);
/// Its operator and its inputs.
type Node = (u8, Vec<u8>);

/// A graph whose names all lead somewhere, which chance alone would seldom give.
fn graph(constants: &[Constant], nodes: &[Node]) -> Vec<u8> {
    const STANDARD: [&str; 3] = ["Gather", "Add", "Mul"];
    const OWN: [&str; 6] =
        ["Norm", "Linear", "LinearGelu", "LinearGatedGelu", "Attention", "RotaryAttention"];
    let (mut graph, mut names) = (Vec::new(), vec!["input_ids".to_owned()]);
    for &(element, width, start, length) in constants {
        let mut tensor = vec![2 << 3, [1, 3, 7][usize::from(element % 3)], 1 << 3];
        winze_storage::varint::write(&mut tensor, width.into());
        for (key, value) in [("offset", 8 * usize::from(start)), ("length", length.into())] {
            tensor.extend(field(13, [field(1, key), field(2, value.to_string())].concat()));
        }
        names.push(names.len().to_string());
        graph.extend(field(5, [tensor, field(8, &names[names.len() - 1])].concat()));
    }
    for (operator, inputs) in nodes {
        let mut node = match usize::from(*operator) % (STANDARD.len() + OWN.len()) {
            at if at < STANDARD.len() => field(4, STANDARD[at]),
            at => [field(4, OWN[at - STANDARD.len()]), field(7, "winze")].concat(),
        };
        node.extend(inputs.iter().flat_map(|&at| field(1, &names[usize::from(at) % names.len()])));
        names.push(names.len().to_string());
        graph.extend(field(1, [node, field(2, &names[names.len() - 1])].concat()));
    }
    graph.extend(field(12, field(1, &names[names.len() - 1])));
    field(7, graph)
}

libfuzzer_sys::fuzz_target!(|input: (Vec<Constant>, Vec<Node>, Vec<u8>, &[u8])| {
    let (constants, nodes, ids, bytes) = input;
    // Small numbers come first, for the sizes of attention.
    let mut weights = Vec::from_iter([1, 2, 1, 0, 4, -1].into_iter().flat_map(i64::to_le_bytes));
    weights.extend(bytes.iter().chain(&[1]).cycle().take(1 << 16));
    let ids = Vec::from_iter(ids.into_iter().take(20).map(i64::from));
    let tokens = Tokens { types: vec![0; ids.len()], ids };
    for graph in [&graph(&constants, &nodes), bytes] {
        let Some(program) = Program::new(graph, Blob::copy(&weights).unwrap()) else { continue };
        for first_only in [false, true] {
            drop(program.run(&tokens, Run { first_only, threads: 1 }));
        }
    }
});
