use proptest::prelude::*;
use proptest::test_runner::RngSeed;

/// Each language, and pieces that its reader acts on.
const PIECES: &[(&str, &str)] = &[
    (
        "sql",
        "CREATE |TABLE |FUNCTION |PACKAGE |BEGIN |END |AS |DO |GO|DELIMITER |FROM stdin|$$|$|`|[|]|/*!|/*|\\.|.|/",
    ),
    ("vue", "<script>|<script |</script>|lang=ts|<!--|-->|>|/|function |class="),
    ("astro", "---|<script>|</script>|function "),
    (
        "objective-c",
        "@interface |@protocol |@end |@property |@|-|typedef |NS_ENUM|A_EXPORT |^|,|:|<|#define ",
    ),
    ("rust", "m!|m!{|if #[a]|else|=>|fn |struct |static |ref |mod "),
    ("swift", "#if |#endif|func |extension |var |#\"|\\("),
    ("scala", "def |given |object |:|=|  |s\"${|<a>"),
    ("elixir", "def |defmodule |A.B|do |end |@|when |#{"),
    ("hcl", "locals |=|${|%{|<<A|A"),
    ("dart", "class |get |=>|${|@"),
    ("lua", "function |end |local |=|[[|."),
    ("protobuf", "message |oneof |=|1"),
];

const COMMON: &str = "a|é| |\n|{|}|(|)|;|'|\"|\\";

fn assert_within_text(language: &str, text: &str) {
    let outline = winze_syntax::outline("", language, text);
    for definition in &outline.definitions {
        assert!(text.get(definition.bytes.clone()).is_some(), "{definition:?} in {text:?}");
        assert!(definition.bytes.contains(&definition.heading), "{definition:?} in {text:?}");
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_jumble_gives_places_in_the_text(picks in prop::collection::vec(0..1000_usize, 0..30)) {
        for (language, own) in PIECES {
            let pieces: Vec<_> = own.split('|').chain(COMMON.split('|')).collect();
            let text: String = picks.iter().map(|pick| pieces[pick % pieces.len()]).collect();
            assert_within_text(language, &text);
        }
    }
}

#[test]
fn deep_nesting_needs_no_deep_stack() {
    for (language, open, close) in [
        ("rust", "m! { struct A: B {", "}}"),
        ("rust", "m! { fn a() {} ", "}"),
        ("swift", "struct A {\n", "}\n"),
        ("scala", "object A {\n", "}\n"),
        ("elixir", "defmodule A do\n", "end\n"),
        ("hcl", "a \"b\" {\n", "}\n"),
        ("dart", "void a() {", "}"),
        ("lua", "function a()\n", "end\n"),
        ("protobuf", "message A {", "}"),
    ] {
        assert_within_text(language, &(open.repeat(5000) + &close.repeat(5000)));
    }
}
