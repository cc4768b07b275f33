//! The scripts in a Vue, Svelte or Astro component.

use std::ops::Range;

use crate::blank::Blanked;

/// A component with its markup and styles blanked, so that offsets are still the file's own.
pub(crate) struct Scripts {
    /// `javascript`, `typescript` or `tsx`.
    pub language: &'static str,
    pub text: String,
}

/// `None` if `language` is not that of a component.
pub(crate) fn scripts(language: &str, text: &str) -> Option<Scripts> {
    let (mut dialect, front) = match language {
        "vue" | "svelte" => ("javascript", None),
        "astro" => ("typescript", front_matter(text)),
        _ => return None,
    };
    let mut blocks = Vec::from_iter(front);
    while let Some((tag, body)) = next_script(text, blocks.last().map_or(0, |last| last.end)) {
        let is_code = attribute(tag, "type").is_none_or(|of| {
            ["module", "script", "babel", "jsx"].iter().any(|code| of.ends_with(code))
        });
        match attribute(tag, "lang") {
            Some("tsx") => dialect = "tsx",
            Some("ts" | "typescript") if dialect != "tsx" => dialect = "typescript",
            _ => {}
        }
        blocks.push(if is_code { body } else { body.end..body.end });
    }
    let mut blanked = Blanked::new(&text[..blocks.last().map_or(0, |last| last.end)]);
    let mut done = 0;
    for block in blocks {
        blanked.blank(done..block.start);
        // One script's last statement must not run on into the next script.
        blanked.write(done, if done == 0 { "" } else { ";" });
        done = block.end;
    }
    Some(Scripts { language: dialect, text: blanked.into_text()? })
}

fn front_matter(text: &str) -> Option<Range<usize>> {
    let inside = text.trim_ascii_start().strip_prefix("---")?;
    let start = text.len() - inside.len();
    Some(start..start + inside.find("\n---")? + 1)
}

/// The attributes and the body of the first script element after `at`.
fn next_script(text: &str, mut at: usize) -> Option<(&str, Range<usize>)> {
    loop {
        let open = at + text[at..].find('<')?;
        at = open + 1;
        if text[at..].starts_with("!--") {
            at += text[at..].find("-->")?;
        } else if let Some(rest) = text[at..].strip_prefix("script")
            && rest.starts_with(|c: char| c == '>' || c.is_ascii_whitespace())
            // Anywhere else, it is inside a string.
            && matches!(
                text[..open].trim_end_matches([' ', '\t', '\u{feff}']).bytes().last(),
                None | Some(b'\n' | b'>')
            )
        {
            let tag = &rest[..tag_end(rest)?];
            at = text.len() - rest.len() + tag.len() + 1;
            if !tag.ends_with('/') {
                let length = text[at..].find("</script").unwrap_or(text.len() - at);
                return Some((tag, at..at + length));
            }
        }
    }
}

/// The first `>` outside quotes: `generic="T extends Row<U>"` has one inside.
fn tag_end(tag: &str) -> Option<usize> {
    let mut quote = None;
    tag.bytes().position(|byte| {
        match byte {
            b'"' | b'\'' if quote.is_none() => quote = Some(byte),
            _ if quote == Some(byte) => quote = None,
            _ => {}
        }
        byte == b'>' && quote.is_none()
    })
}

fn attribute<'a>(tag: &'a str, name: &str) -> Option<&'a str> {
    let mut words = tag.split_ascii_whitespace();
    let value = words.find_map(|word| word.strip_prefix(name)?.strip_prefix('='))?;
    Some(value.trim_matches(['"', '\'']))
}
