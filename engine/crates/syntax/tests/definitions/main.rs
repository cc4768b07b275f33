//! What is found in each language. Without a language's feature, its tests are left out.

mod components;
#[cfg(feature = "tree-sitter")]
mod grammars;
mod hostile;
#[cfg(all(feature = "c", feature = "cpp"))]
mod objective_c;
#[cfg(feature = "rust")]
mod rust_macros;
mod sql;

use winze_document::language::detect;

/// Holds what is found to `expected`, in the text's order and joined by commas. A definition is
/// written `1-3 Role Scope.name`, and a bare name `+name`.
#[track_caller]
fn assert_defines(path: &str, text: &str, expected: &str) {
    for text in [text.to_owned(), text.replace('\n', "\r\n")] {
        let outline = winze_syntax::outline(path, detect(path, &text), &text);
        let line = |at: usize| text[..at].matches('\n').count() + 1;
        let definitions = outline.definitions.iter().map(|it| {
            let end = text[..it.bytes.end].trim_ascii_end().len();
            let lines = format!("{}-{}", line(it.bytes.start), line(end));
            (it.heading, format!("{lines} {:?} {}", it.role, it.inner_scope()))
        });
        let names = outline.names.iter().map(|it| (it.start, format!("+{}", &text[it.clone()])));
        let mut found: Vec<_> = definitions.chain(names).collect();
        found.sort();
        let found: Vec<_> = found.into_iter().map(|(_, written)| written).collect();
        assert_eq!(found.join(", "), expected, "{path}");
    }
}
