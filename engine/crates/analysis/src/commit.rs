//! A commit as a document.

use winze_document::{Document, Flaws, Kind, MAX_UNIT_LINES, Role, Unit};
use winze_secrets::mask_secrets;

/// The document of a commit, given its message, author and paths as text, and what flaws that has.
pub fn analyze_commit(text: String, mut flaws: Flaws) -> Document {
    let (text, unmasked) = (mask_secrets(text.clone()), text);
    flaws.masked |= text != unmasked;
    let subject = text.lines().next().unwrap_or_default();
    let subject = &subject[..subject.floor_char_boundary(120)];
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let (mut units, mut start, mut start_line) = (Vec::new(), 0, 1);
    for lines in lines.chunks(MAX_UNIT_LINES as usize) {
        let end = start + lines.iter().map(|line| line.len() as u32).sum::<u32>();
        units.push(Unit {
            bytes: start..end,
            start_line,
            end_line: start_line + lines.len() as u32 - 1,
            heading_line: start_line,
            role: if start == 0 { Role::Section } else { Role::Data },
            name: subject.to_owned(),
            scope: String::new(),
            defines: Vec::new(),
        });
        (start, start_line) = (end, start_line + MAX_UNIT_LINES);
    }
    Document {
        text,
        view: None,
        language: "text".into(),
        kind: Kind::Commit,
        units,
        flaws,
        facts: Vec::new(),
    }
}
