//! Telling tests from the product: by an ecosystem's conventions where they are firm, and by what
//! the file holds where a name could mean either.

use std::sync::LazyLock;

use regex::bytes::Regex;
use winze_document::language::{Family, family};
use winze_document::path::{extension, file_name, folders, holds_product_code, stem};

/// What a name says about being a test.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Hint {
    No,
    Maybe,
    Yes,
}

pub(super) fn is_test(path: &str, language: &str, text: &str) -> bool {
    let by_folder = by_folders(path, language);
    if family(language) != Family::Code {
        let is_readme = file_name(path).to_ascii_lowercase().starts_with("readme");
        return by_folder == Hint::Yes && !is_readme
            || extension(path) == "feature" && text.contains("Scenario");
    }
    match by_folder.max(by_name(path, language, text)) {
        Hint::No => false,
        Hint::Maybe => holds_tests(language, text),
        Hint::Yes => true,
    }
}

fn by_folders(path: &str, language: &str) -> Hint {
    let folders: Vec<_> = folders(path).collect();
    let mut hint = Hint::No;
    for (at, &folder) in folders.iter().enumerate() {
        let (above, below) = (&folders[..at], folders.get(at + 1).copied());
        let is_jvm = matches!(below, Some("java" | "kotlin" | "scala" | "groovy" | "resources"));
        // Maven and Gradle sort code into source sets. Below one, folders only name packages.
        if above.last() == Some(&"src") {
            if is_jvm && (folder == "main" || folder.ends_with("Main")) {
                break;
            }
            let is_for_tests =
                folder == "it" || folder.starts_with("test") || folder.contains("Test");
            if is_jvm && is_for_tests {
                return Hint::Yes;
            }
        }
        hint = hint.max(by_folder(folder, above, path, language));
    }
    hint
}

fn by_folder(folder: &str, above: &[&str], path: &str, language: &str) -> Hint {
    let firm_if = |is_firm| if is_firm { Hint::Yes } else { Hint::Maybe };
    let is_source = |folder: &&str| matches!(*folder, "src" | "lib" | "include");
    // A site about exams has pages and views of tests.
    let is_subject = above.last().is_some_and(|parent| holds_product_code(parent))
        || above.contains(&"app") && matches!(stem(path), "page" | "layout" | "route");
    let lower = folder.to_ascii_lowercase();
    match &*lower {
        "__tests__" | "__test__" | "__mocks__" | "__snapshots__" | "__fixtures__" | "testdata"
        | "test-data" | "test_data" | "testsuite" | "unittests" | "selftests" | "cypress"
        | "test_driver" | "step_definitions" => Hint::Yes,
        "tests" => firm_if(!is_subject),
        // Inside a library, such a folder is as often what its users import to write their tests.
        "test" => firm_if(match above.split_last() {
            None => true,
            Some((parent, _)) if is_source(parent) => true,
            Some((_, [.., "packages" | "apps" | "crates" | "libs" | "services"])) => true,
            Some(_) => !is_subject && language != "python" && !above.iter().any(is_source),
        }),
        // It is also short for end-to-end encryption.
        "e2e" => firm_if(!above.iter().any(is_source)),
        "t" => firm_if(above.is_empty() && family(language) != Family::Prose),
        // Only RSpec and its kin keep helpers and fixtures here. Elsewhere it is a specification.
        "spec" | "specs" => firm_if(
            matches!(language, "ruby" | "lua" | "crystal") && !above.iter().any(is_source)
                || path.contains("spec/fixtures/"),
        ),
        "testing" => Hint::Maybe,
        _ => {
            let ends = |ends: &[&str]| ends.iter().any(|end| lower.ends_with(end));
            let subject = lower.trim_end_matches('s').strip_suffix("test");
            let level = subject.map(|words| words.trim_end_matches(['-', '_']));
            // The test projects of .NET, and the test targets of Xcode.
            if ends(&[".tests", ".test", ".specs"])
                || folder.ends_with("Tests") && !is_subject && !is_kind_of_test(&lower)
                || level.is_some_and(|words| LEVELS.iter().any(|level| words.ends_with(level)))
                || lower.contains(".tests.")
            {
                Hint::Yes
            } else if subject.is_some_and(|words| words.ends_with(['-', '_'])) {
                firm_if(lower.ends_with('s') && !is_subject && !is_kind_of_test(&lower))
            } else if lower.starts_with("tests-") {
                firm_if(above.is_empty())
            } else {
                Hint::No
            }
        }
    }
}

/// Before "test", these leave no doubt.
const LEVELS: &[&str] =
    &["unit", "integration", "functional", "acceptance", "regression", "smoke", "e2e"];

/// Whether a name in lower case is that of a test which products carry out, such as a speed test.
fn is_kind_of_test(name: &str) -> bool {
    const KINDS: &[&str] = &["ab", "split", "self", "speed", "hit", "depth", "lab", "blood"];
    let before = name.trim_end_matches('s').strip_suffix("test").unwrap_or("");
    before
        .trim_end_matches(['-', '_'])
        .rsplit(['-', '_'])
        .next()
        .is_some_and(|w| KINDS.contains(&w))
}

fn by_name(path: &str, language: &str, text: &str) -> Hint {
    let stem = stem(path);
    let lower = stem.to_ascii_lowercase();
    let ends = |name: &str, ends: &[&str]| ends.iter().any(|end| name.ends_with(end));
    let is_script = matches!(language, "javascript" | "typescript");
    let is_firm = match language {
        "go" => lower.ends_with("_test"),
        "python" => lower == "conftest",
        "elixir" => lower.ends_with("_test") && extension(path) == "exs",
        "erlang" => ends(stem, &["_SUITE", "_tests"]),
        _ if matches!(extension(path), "bats" | "t") => true,
        // Tests in these are mostly plain programs, and hold nothing to know them by.
        "c" | "cpp" | "assembly" | "bash" => {
            (lower.starts_with("test_") || ends(&lower, &["_test", "-test", "_tests", "_unittest"]))
                && !is_kind_of_test(&lower)
        }
        _ => false,
    };
    let is_dotted =
        ends(&lower, &[".test", ".tests", ".spec", ".test-d", ".e2e", ".e2e-spec", ".cy"]);
    // `orders.spec.ts` may describe an API, and then it exports that.
    if is_firm || is_dotted && !(is_script && text.contains("export ")) {
        return Hint::Yes;
    }
    let mut words = lower.split(['_', '-', '.']);
    let is_word = |word| matches!(word, "test" | "tests" | "spec" | "unittest" | "kunit" | "tst");
    let is_camel = ends(stem, &["Test", "Tests", "TestCase", "Spec", "Specs", "Suite", "IT"])
        || stem.strip_prefix("Test").is_some_and(|rest| rest.starts_with(char::is_uppercase));
    // Go compiles every other file into the product.
    let is_named = is_dotted || is_camel || words.any(is_word);
    if is_named && language != "go" { Hint::Maybe } else { Hint::No }
}

/// Whether the text declares test cases in the way of one of its language's frameworks.
fn holds_tests(language: &str, text: &str) -> bool {
    macro_rules! has {
        ($text:expr, $pattern:literal) => {{
            static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
                Regex::new(concat!("(?mx-u)", $pattern)).expect("a constant pattern")
            });
            PATTERN.is_match($text.as_bytes())
        }};
    }
    match language {
        // `def test_significance(a, b)` alone may be statistics.
        "python" | "cython" => {
            has!(text, r"^\s*(?:async\ )?def\ test\w")
                && has!(text, r"^\s*assert\b|\bassert\w+\(|\bpytest\b|^def\ test\w*\(\)")
                || has!(text, r"^class\ \w+Tests?\([\w.,\ ]*(?:TestCase|Tests?)[,)]")
        }
        // The product keeps its unit tests in a module at the end of the file.
        "rust" => {
            let product = text.split("#[cfg(test)]").next().unwrap_or(text);
            has!(product, r"^\s*(?:\#\[[\w:]*test(?:_case)?[\](]|\#!\[cfg\(test|proptest!)")
                || product.len() < text.len() && !product.contains("fn ")
        }
        "go" => has!(text, r"^func\ (?:Test|Benchmark|Fuzz)\w*\(\w+\ \*testing\."),
        "java" | "kotlin" | "scala" | "groovy" => has!(
            text,
            r#"^\s*@(?:\w*Test|TestFactory|RunWith|Suite)\b
            | ^import\ (?:static\ )?(?:junit|org\.junit|org\.testng|kotlin\.test|io\.kotest|spock
                |org\.scalatest|org\.specs2|org\.scalacheck|org\.spekframework|munit|utest|zio\.test)\b
            | (?:extends|:)\ [\w.]*(?:TestCase|TestBase|BaseTest|Abstract\w*Test|FunSuite|(?:Flat|Word|Fun|String)Spec)\b"#
        ),
        "csharp" | "fsharp" | "visual-basic" => has!(
            text,
            r"^\s*[\[<]+(?:Fact|Theory|Test|TestCase|TestMethod|TestClass|TestFixture|Tests)\b
            | ^(?:using|open|Imports)\ (?:Xunit|NUnit|Expecto)\b"
        ),
        "swift" | "objective-c" => {
            has!(text, r"XCTestCase|QuickSpec|^\s*@(?:testable|Test|Suite)\b")
        }
        "php" => has!(
            text,
            r#"extends\ [\w\\]*(?:TestCase|ObjectBehavior)|function\ test\w*\(\)|^(?:it|test)\(['"]"#
        ),
        "c" | "cpp" => has!(
            text,
            r"^\s*(?:\w*TEST(?:_[FP]|_CASE\w*|_SUITE\w*)?|SCENARIO|QTEST_\w+|TEST_ASSERT\w*|KUNIT_CASE\w*
                |(?:EXPECT|ASSERT)_(?:EQ|NE|TRUE|FALSE)|ck_assert\w*|CU_ASSERT\w*)\ ?\(
            | ^\#\s*include\ *.(?:gtest|gmock|catch2?|doctest|cmocka|criterion|unity|boost/test)\b
            | ^(?:static\ )?(?:int|void|bool)\ (?:__init\ )?test_?\w*\((?:void)?\)
            | \bassert\ ?\((?s:.*)\bmain\ ?\( | \bmain\ ?\((?s:.*)\bassert\ ?\("
        ),
        "javascript" | "typescript" | "coffeescript" | "dart" => has!(
            text,
            r#"^\s*(?:await\ )?(?:describe|it|test|testWidgets|suite|group|Deno\.test|QUnit\.\w+)(?:\.\w+)*[(\ ]\s*['"`\[]
            | ^\s*(?:expect\w*|assert[\w.]*)[(<](?s:.*)\btest | (?:from\ |require\()['"](?:node:test|ava|tape?|uvu)['"]
            | ^import\ .package:(?:flutter_)?test/(?s:.*)\bmain\("#
        ),
        "ruby" | "crystal" | "lua" | "elixir" => has!(
            text,
            r#"^\s*(?:RSpec\.\w+|describe|context|it|test)[(\ ]\s*['"A-Z] | ^\s*use\ ExUnit\.Case\b
            | <\ [\w:]*(?:TestCase|Minitest::\w+|IntegrationTest)\b | (?:test|spec|rails)_helper | luaunit"#
        ),
        // Where no framework is known, a test still checks something.
        _ => has!(
            text,
            r"(?i)assert|expect|should|\bfail|deftest|test_?(?:that|case|group|set)|hspec|\bok\b"
        ),
    }
}
