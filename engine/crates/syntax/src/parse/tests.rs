use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use winze_document::units::from_outline;

use super::*;

/// Declarations that the plain parse reads rightly too. `@` stands for a name of their own.
const COMMON: &[&str] = &[
    "/* Adds. */\nstatic int @(int a, int b)\n{\n\treturn a + b; /* } */\n}",
    "const char *\n@(void) {\n  if (x) { return \"}\\\"{\"; }\n  return y('}', '\\''); // {\n}",
    "struct point *@(struct point *p, void (*each)(int)) { return p; }",
    "void (*@(int signal))(int) {\n  return 0;\n}",
    "struct @ {\n  int x;\n  char *names[4];\n};",
    "typedef struct {\n  int x;\n} @;",
    "typedef int (*@)(void *, int);",
    "enum @ {\n  @_A = 1 << 2,\n  @_B\n};",
    "static const int @[] = {\n 1,\n 2,\n 3,\n 4,\n 5,\n 6,\n 7,\n};",
    "static unsigned long @ = 3;",
    "int @(int, char **);",
];

const CPP: &[&str] = &[
    "namespace ns {\nclass @ : public Base {\npublic:\n  @(int a) : a_(a) {}\n  int get() const { return a_; }\n  int a_;\n};\n}",
    "template <class T, int N = 2>\nT @(T value) {\n  auto s = R\"x(})\")x\";\n  return value + 1'000;\n}",
    "bool Stack::@(const Stack &other) const {\n  return [&] { return true; }();\n}",
    "enum class @ : int { @_A, @_B };",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn the_skeleton_gives_the_units_of_the_plain_parse(
        picks in prop::collection::vec(0..100_usize, 1..12),
        is_cpp: bool,
        is_crlf: bool,
    ) {
        let (grammar, language) = if is_cpp { (Grammar::Cpp, "cpp") } else { (Grammar::C, "c") };
        let choices = [COMMON, if is_cpp { CPP } else { &[] }].concat();
        let text: String = (picks.iter().enumerate())
            .map(|(n, pick)| choices[pick % choices.len()].replace('@', &format!("n{n}")) + "\n\n")
            .collect();
        let text = if is_crlf { text.replace('\n', "\r\n") } else { text };
        let units = |outline: Option<Outline>| from_outline(&text, language, outline.unwrap());
        prop_assert_eq!(units(outline("", language, &text)), units(plain_outline(grammar, &text).map(|it| it.0)));
    }
}

#[test]
fn a_parse_that_was_cut_short_does_not_affect_the_next() {
    assert!(parse_within(5, Grammar::TypeScript, &"function before() {}\n".repeat(500)).is_none());
    let found = outline("a.ts", "typescript", "function after() {}").unwrap();
    assert_eq!(found.definitions[0].name, "after");
}

#[test]
fn a_lexer_that_keeps_rereading_is_cut_short() {
    assert!(parse(Grammar::Swift, &"#".repeat(300_000)).is_none());
}

#[test]
fn text_that_would_abort_a_scanner_is_not_parsed() {
    let ruby = format!("log = <<\"{}\"\ntext\n", "word ".repeat(60));
    assert!(parse(Grammar::Ruby, &ruby).is_none());
    let python: String = (0..600).map(|depth| format!("{}if 'x':\n", " ".repeat(depth))).collect();
    assert!(parse(Grammar::Python, &python).is_none());
    assert!(parse(Grammar::Ruby, "log = <<~TEXT\n  a << b\nTEXT\n").is_some());
}
