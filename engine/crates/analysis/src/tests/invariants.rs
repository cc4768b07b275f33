use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use winze_document::language::LANGUAGES;
use winze_secrets::mask_secrets;

use super::document;
use crate::analyze;

/// Fragments of many languages, so that random text reaches the parsers' and guessers' rules.
const FRAGMENTS: &[&str] = &[
    "\n",
    "\n",
    "\n\n",
    "\r\n",
    "\n  ",
    "\n\t",
    " ",
    "\x0c",
    "\u{a0}",
    "{",
    "}",
    "(",
    ")",
    "[",
    "]",
    "<",
    ">",
    ";",
    ",",
    ":",
    "::",
    "=",
    "=>",
    ".",
    "*",
    "\"",
    "'",
    "`",
    "\"\"\"",
    "\\",
    "/*",
    "*/",
    "//",
    "#",
    "--",
    "@",
    "<<",
    "é",
    "語",
    "name",
    "NAME_A",
    "__x",
    "0x1F",
    "def f",
    "fn f() ",
    "func f() ",
    "class C ",
    "struct s ",
    "enum e ",
    "typedef ",
    "int f(void) ",
    "function f() ",
    "const a = ",
    "impl T ",
    "m! {",
    "module M",
    "namespace n ",
    "instance A ",
    "end",
    "(defn ",
    "#define M(a) ",
    "#if 0\n",
    "#else\n",
    "#endif\n",
    "R\"(",
    "<?php ",
    "# Title\n",
    "===\n",
    "<h1>",
    "- ",
    "a://b:c@d",
    "TEST(a, b) ",
    "-----BEGIN PRIVATE KEY-----",
];

fn text() -> impl Strategy<Value = String> {
    let piece = prop_oneof![
        60 => prop::sample::select(FRAGMENTS).prop_map(String::from),
        3 => "[^\0]{0,4}",
        1 => (prop::sample::select(FRAGMENTS), 0..260_usize).prop_map(|(piece, n)| piece.repeat(n)),
    ];
    prop::collection::vec(piece, 0..80).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_in_any_language_keeps_the_invariants(text in text()) {
        let extensions = LANGUAGES.iter().filter_map(|(_, _, all)| all.split(' ').next());
        for extension in extensions.chain(["tsx", "h", "lock"]) {
            let path = format!("a.{extension}");
            let Ok(document) = analyze(&path, text.as_bytes(), None) else { continue };
            prop_assert_eq!(document.check(), Ok(()), "{}", path);
        }
    }

    #[test]
    fn masking_only_turns_bytes_into_stars(text in text()) {
        let masked = mask_secrets(text.clone());
        prop_assert_eq!(masked.len(), text.len());
        prop_assert!(text.bytes().zip(masked.bytes()).all(|(a, b)| a == b || a != b'\n' && b == b'*'));
    }
}

#[test]
fn the_check_notices_each_fault() {
    let sound = document("a.py", "def a():\n    pass\n\ndef b():\n    pass\n");
    let faults: [fn(&mut winze_document::Document); 6] = [
        |d| _ = d.units.remove(0),
        |d| _ = d.units.pop(),
        |d| d.units.swap(0, 1),
        |d| d.units[1].end_line += 1,
        |d| d.units[1].heading_line = 1,
        |d| d.view = Some(d.text.clone() + "\n"),
    ];
    for fault in faults {
        let mut broken = sound.clone();
        fault(&mut broken);
        assert!(broken.check().is_err());
    }
}
