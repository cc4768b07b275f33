//! Folders of other people's code. `vendor` and `external` are words of many businesses too.

use winze_document::path::{folders, holds_product_code, stem};

pub(super) fn is_vendored(path: &str, language: &str, text: &str) -> bool {
    let lower = path.to_ascii_lowercase();
    let folders: Vec<_> = folders(&lower).collect();
    (0..folders.len()).any(|at| {
        let (above, below) = (&folders[..at], &folders[at + 1..]);
        match folders[at] {
            "node_modules" | "bower_components" | "jspm_packages" | "site-packages" | ".yarn"
            | "_vendor" | "vendored" | "_vendored" | "__generated__" | "generated-sources" => true,
            "pods" => {
                path.contains("Pods/") && matches!(above, [] | [.., "ios" | "macos" | "example"])
            }
            "carthage" => below.first() == Some(&"checkouts"),
            "vendor" | "vendors" => holds_libraries("vendor", above, below, &lower, text),
            "third_party" | "third-party" | "thirdparty" | "3rdparty" | "3rd_party"
            | "3rd-party" => holds_libraries("third", above, below, &lower, text),
            // Projects in languages without a package manager keep a folder here for each library.
            name @ ("external" | "externals" | "extern" | "deps") => {
                let is_native = matches!(language, "c" | "cpp" | "assembly")
                    || name == "deps" && matches!(language, "elixir" | "erlang");
                above.is_empty() && !below.is_empty() && is_native
                    || above.len() < 2 && !is_in_application(above) && quotes_licence(text)
            }
            _ => false,
        }
    })
}

/// Whether the folder between `above` and `below`, which has `word` in its name, holds libraries.
fn holds_libraries(word: &str, above: &[&str], below: &[&str], path: &str, text: &str) -> bool {
    let is_above = |names: &[&str]| above.iter().any(|folder| names.contains(folder));
    let inside = below.first().copied().unwrap_or(stem(path));
    // Go names a module after its host.
    if below.len() > 1 && inside.contains('.')
        || is_above(&["static", "assets", "public", "wwwroot"])
    {
        return true;
    }
    // A package of the JVM, a part of an application, or an application of Django's.
    if is_above(&["java", "kotlin", "scala"])
        || above.iter().any(|folder| holds_product_code(folder))
        || holds_product_code(inside)
        || matches!(inside, "migrations" | "components")
    {
        return false;
    }
    // Code about vendors says so, and a library does not know where it was put.
    let head = text[..text.floor_char_boundary(8 << 10)].to_ascii_lowercase();
    let is_about_them = head.contains(word) && !head.contains("vendored");
    match above {
        [] => !below.is_empty() || !is_about_them || quotes_licence(text),
        _ if is_in_application(above) => {
            !is_about_them && (below.len() > 1 || head.contains("copyright"))
                || quotes_licence(text)
        }
        _ => !is_about_them || quotes_licence(text),
    }
}

fn is_in_application(above: &[&str]) -> bool {
    above.iter().any(|folder| {
        holds_product_code(folder)
            || matches!(
                *folder,
                "app"
                    | "api"
                    | "components"
                    | "features"
                    | "modules"
                    | "services"
                    | "domain"
                    | "handlers"
                    | "integrations"
                    | "internal"
                    | "store"
            )
    })
}

/// A file that is meant to be copied carries its terms with it.
fn quotes_licence(text: &str) -> bool {
    const TERMS: &[&str] =
        &["Permission is hereby granted", "Redistribution and use in", "MIT license", "@license"];
    let head = &text[..text.floor_char_boundary(2048)];
    head.starts_with("/*!") && head.contains("(c)")
        || TERMS.iter().any(|terms| head.contains(terms))
}
