//! Any edits between any two files give hunks or a reason, and a commit's labels read back as written.
#![no_main]

use winze_analysis::lines_of_change;
use winze_store::access::labels;

libfuzzer_sys::fuzz_target!(|input: (&[u8], &[u8], Vec<[u8; 4]>, &str, &str)| {
    let (before, after, edits, path, name) = input;
    let edits = edits.iter().map(|edit| edit.map(usize::from)).map(|[a, b, c, d]| (a..b, c..d));
    let sides = [Some((path, before)), Some((name, after))];
    for edits in [None, Some(&edits.collect::<Vec<_>>()[..])] {
        let Ok((text, _)) = lines_of_change(sides, edits) else { continue };
        assert!(text.split_terminator('\n').all(|line| line.starts_with(['@', ' ', '+', '-'])));
    }

    let _ = (labels::as_section(path), labels::as_later(path), labels::as_kept_out(path));
    assert_eq!(labels::as_later(&labels::later(path, name)), Some((path, name)));
    assert_eq!(labels::as_section(&labels::section(7, name)), Some((7, name)));
});
