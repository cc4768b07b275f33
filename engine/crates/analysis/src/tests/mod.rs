//! Tests of [`analyze`] as a whole.

mod awkward;
mod invariants;
mod kinds;
mod prose;
mod secret_forms;
mod secrets;
mod units;

use winze_document::{Document, Unit};

use super::analyze;

fn document(path: &str, bytes: impl AsRef<[u8]>) -> Document {
    let document = analyze(path, bytes.as_ref(), None).unwrap();
    document.check().unwrap();
    document
}

fn unit_with<'a>(document: &'a Document, word: &str) -> &'a Unit {
    let holds = |unit: &&Unit| {
        document.readable()[unit.bytes.start as usize..unit.bytes.end as usize].contains(word)
    };
    document.units.iter().find(holds).unwrap_or_else(|| panic!("no unit holds {word}"))
}
