//! The files in which another program's regex engine could find something.

use winze_base::Result;
use winze_trigram::Pattern;

use super::corpus::Corpus;
use super::{line_ends, scan};

/// Which files are wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Sieve<'a> {
    /// Those that may match this regex between two LFs.
    Lines(&'a str),
    /// Those that may match it, even across lines.
    Spanning(&'a str),
    /// All that have text.
    Text,
    /// Those too that have none, such as images.
    Names,
}

/// The repository and path of each, in no order.
pub(super) fn list(corpus: &Corpus<'_>, sieve: Sieve<'_>) -> Result<Vec<(String, String)>> {
    let loosen = |regex, spans_lines| {
        Some(line_ends::within_a_line(&regex_syntax::parse(regex).ok()?, spans_lines).to_string())
    };
    let loose = match sieve {
        Sieve::Lines(regex) => loosen(regex, false),
        Sieve::Spanning(regex) => loosen(regex, true),
        Sieve::Text | Sieve::Names => None,
    };
    let mut found = Vec::new();
    // What the planner cannot take rules nothing out.
    if let Some(pattern) = loose.and_then(|regex| Pattern::regex(&regex, false).ok()) {
        let mut suspects = scan::suspects(corpus, &pattern)?;
        suspects.dedup_by_key(|suspect| suspect.file);
        for suspect in suspects {
            let file = corpus.file(suspect.file)?;
            found.push((file.repo.into(), file.path.into()));
        }
        return Ok(found);
    }
    for target in &corpus.targets {
        let mut ids = Vec::from_iter(target.allowed.files().iter());
        if sieve == Sieve::Names {
            ids.extend(corpus.without_text(target)?);
        }
        target.segment.for_each_path(ids.into_iter(), |_, path| {
            found.push((target.view.name().into(), String::from_utf8_lossy(path).into()));
        })?;
    }
    Ok(found)
}
