//! What a file that people wrote is for.

use super::Kind;
use super::language::{Family, family};
use super::path::{extension, file_name, folders, stem};

pub(super) fn of(path: &str, language: &str, text: &str) -> Kind {
    let lower = path.to_ascii_lowercase();
    let name = file_name(&lower);
    let in_tests = in_test_folder(&lower);
    match family(language) {
        Family::Code if in_tests || is_named_as_test(path, language, text) => Kind::Test,
        Family::Code if is_tool_settings(name) => Kind::Config,
        Family::Code => Kind::Code,
        _ if in_tests && !name.starts_with("readme") => Kind::Test,
        Family::Config if language == "json" && holds_records(text) => Kind::Document,
        Family::Build | Family::Config => Kind::Config,
        Family::Prose if language == "text" && is_plain_settings(&lower) => Kind::Config,
        Family::Prose if language == "html" && is_template(text) => Kind::Code,
        Family::Prose => Kind::Document,
    }
}

fn in_test_folder(path: &str) -> bool {
    let is_source = |folder| matches!(folder, "src" | "lib" | "app");
    let mut above = None;
    folders(path).any(|folder| {
        let parent = above.replace(folder);
        match folder {
            "tests" | "__tests__" | "__test__" | "__mocks__" | "__snapshots__" | "__fixtures__"
            | "testdata" | "test-data" | "test_data" | "testsuite" | "unittests" | "selftests"
            | "e2e" | "androidtest" | "commontest" | "jvmtest" | "integrationtest" => true,
            // Deeper down, such a folder is as often a library for writing tests, which users
            // import. Its own tests give themselves away by their names.
            "test" => parent.is_none_or(is_source) || is_package_root(path, "/test/"),
            "spec" | "t" => parent.is_none() && !matches!(extension(path), "md" | "yaml" | "json"),
            _ => [".tests", ".test", "_tests", "-tests", ".unittests", ".integrationtests"]
                .iter()
                .any(|end| folder.ends_with(end)),
        }
    })
}

/// Whether `folder` lies directly in a package of a monorepo, as in `packages/core/test/`.
fn is_package_root(path: &str, folder: &str) -> bool {
    let parents = path.split_once(folder).map_or("", |(parents, _)| parents);
    matches!(parents.rsplit('/').nth(1), Some("packages" | "apps" | "crates" | "libs" | "services"))
}

fn is_named_as_test(path: &str, language: &str, text: &str) -> bool {
    const ENDINGS: &[&str] = &[
        "_test",
        "_tests",
        "-test",
        ".test",
        ".spec",
        "_spec",
        "_unittest",
        ".test-d",
        ".e2e",
        ".cy",
    ];
    let stem = stem(path);
    let lower = stem.to_ascii_lowercase();
    let extension = extension(path).to_ascii_lowercase();
    let camel = |end| stem.strip_suffix(end).is_some_and(|rest: &str| !rest.is_empty());
    // Only RSpec and its kin use `_spec`; elsewhere it is a specification.
    let is_specification =
        lower.ends_with("_spec") && !matches!(&*extension, "rb" | "lua" | "cr" | "js");
    matches!(&*lower, "tests" | "conftest")
        || matches!(&*extension, "bats" | "t")
        || lower.starts_with("test_") && holds_tests(language, text)
        || ENDINGS.iter().any(|end| lower.ends_with(end)) && !is_specification
        || camel("Test")
        || camel("Tests")
        || camel("Spec") && matches!(&*extension, "scala" | "hs" | "groovy")
}

/// `test_client.py` may as well be a library's help for its users' tests.
fn holds_tests(language: &str, text: &str) -> bool {
    match language {
        "python" => text.contains("def test"),
        "rust" => text.contains("test]"),
        _ => true,
    }
}

/// Settings that happen to be written in a programming language.
fn is_tool_settings(name: &str) -> bool {
    let is_script = matches!(extension(name), "js" | "cjs" | "mjs" | "ts" | "mts");
    is_script && (name.starts_with('.') || stem(name).ends_with(".config"))
        || matches!(name, "gemfile" | "podfile" | "brewfile" | "jenkinsfile")
        || name.ends_with(".gradle.kts")
        || name.ends_with(".gemspec")
}

fn is_plain_settings(path: &str) -> bool {
    let name = file_name(path);
    let lists_packages = name.contains("requirements")
        || name.starts_with("constraints")
        || folders(path).last() == Some("requirements");
    name.starts_with('.')
        || name.ends_with("defconfig")
        || lists_packages && matches!(extension(name), "txt" | "in")
        || matches!(
            name,
            "go.mod"
                | "go.work"
                | "codeowners"
                | "procfile"
                | "manifest.in"
                | "robots.txt"
                | "build"
                | "config"
                | "py.typed"
        )
}

/// A list of objects is a feed or an export, whether it is the whole file or the bulk of it.
fn holds_records(text: &str) -> bool {
    let head = &text[..text.floor_char_boundary(512)];
    let head: String = head.split_whitespace().collect();
    head.starts_with("[{") || text.len() > 16 << 10 && head.contains("\":[{")
}

fn is_template(text: &str) -> bool {
    text.contains("{%") && text.contains("%}") && !text.contains("<pre") && !text.contains("<code")
}
