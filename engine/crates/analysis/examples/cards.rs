//! Prints the cards of files, for `benches/train/distil.py`.
//!
//! Usage: `cards MOST < PATHS`. Each line of the output is a JSON array: the path, the first and last
//! line, the card as lists, and the card as source. A file's own card has the lines 0 and 0. It stops
//! after the file that brings the count to `MOST`.

use std::error::Error;
use std::io::{BufWriter, Write, stdin, stdout};

use serde_json::json;
use winze_analysis::analyze;
use winze_analysis::card::{Form, file_card, has_card, unit_card};

const FORMS: [Form; 2] = [Form::Lists, Form::Source];

fn main() -> Result<(), Box<dyn Error>> {
    let most: usize = std::env::args().nth(1).ok_or("usage: cards MOST < PATHS")?.parse()?;
    let (mut out, mut count) = (BufWriter::new(stdout().lock()), 0);
    for path in stdin().lines() {
        let path = path?;
        let Ok(document) = analyze(&path, &std::fs::read(&path)?, None) else { continue };
        let [lists, source] = FORMS.map(|form| file_card(form, &path, &document));
        writeln!(out, "{}", json!([path, 0, 0, lists, source]))?;
        for unit in document.units.iter().filter(|unit| has_card(&document, unit)) {
            let text = &document.readable()[unit.bytes.start as usize..unit.bytes.end as usize];
            let [lists, source] = FORMS.map(|form| unit_card(form, document.kind, unit, text));
            writeln!(out, "{}", json!([path, unit.start_line, unit.end_line, lists, source]))?;
            count += 1;
        }
        if count >= most {
            break;
        }
    }
    Ok(out.flush()?)
}
