//! What a file that people wrote is for.

mod testing;

use winze_document::Kind;
use winze_document::language::{Family, family};
use winze_document::path::{extension, file_name, folders, stem};

pub(crate) fn of(path: &str, language: &str, text: &str) -> Kind {
    let lower = path.to_ascii_lowercase();
    let name = file_name(&lower);
    match family(language) {
        _ if testing::is_test(path, language, text) => Kind::Test,
        Family::Code if is_tool_settings(name) => Kind::Config,
        Family::Code => Kind::Code,
        Family::Config if language == "json" && holds_records(text) => Kind::Document,
        Family::Build | Family::Config => Kind::Config,
        Family::Prose if language == "text" && is_plain_settings(&lower) => Kind::Config,
        Family::Prose if language == "html" && is_template(text) => Kind::Code,
        Family::Prose => Kind::Document,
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
