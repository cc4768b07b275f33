//! Any bytes, in any format, are skipped or divided into well-formed units that have cards.
#![no_main]

use winze_analysis::analyze;
use winze_analysis::card::{Form, file_card, unit_card};

const EXTENSIONS: &str = "c h cpp go java py js ts tsx rs rb php cs kt sh dart ex lua m mm proto scala swift tf vue svelte astro sql hs txt md rst adoc html json jsonl csv tsv yaml ipynb log";

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, bytes)) = input.split_first() else { return };
    let extension = EXTENSIONS.split(' ').cycle().nth(choice.into()).unwrap();
    let path = format!("file.{extension}");
    let Ok(document) = analyze(&path, bytes, None) else { return };
    document.check().unwrap();
    for form in Form::ALL {
        file_card(form, &path, &document);
        for unit in &document.units {
            let text = &document.readable()[unit.bytes.start as usize..unit.bytes.end as usize];
            unit_card(form, document.kind, unit, text);
        }
    }
});
