//! Chooses the gaps that bear on a query. To hear of all of them each time would teach a caller to
//! pass over the note.

use std::cell::LazyCell;

use regex_syntax::hir::{Class, Hir, HirKind};
use winze_base::Result;
use winze_document::Skip;
use winze_secrets::resembles_secret;
use winze_store::Cause;

use super::corpus::Corpus;
use super::{Mode, Query, Response, Strength};
use crate::view::{View, gaps};

/// Adds the gaps to `response`, which then no longer says that there is nothing to find.
pub(super) fn with_gaps(
    mut response: Response,
    views: &[View],
    corpus: &Corpus<'_>,
    query: &Query,
) -> Result<Response> {
    let is_literal = matches!(query.mode, Mode::Exact | Mode::Regex | Mode::References);
    let is_secret = LazyCell::new(|| resembles_secret(&query.text));
    let is_unanswered = response.strength != Strength::Strong;
    let is_in_doubt = || is_unanswered || *is_secret;
    let bears = |cause| match cause {
        // A file without text still has a name, but those in a folder that is left out have none.
        _ if query.mode == Mode::Files => {
            use Skip::{Bare, IgnoredClone, IgnoredRoot, Link, Sparse, Submodule};
            is_unanswered
                && matches!(
                    cause,
                    Cause::Skipped(Bare | IgnoredClone | IgnoredRoot | Link | Sparse | Submodule)
                )
        }
        Cause::Masked | Cause::Skipped(Skip::Binary) => *is_secret,
        Cause::Garbled => (is_literal || is_unanswered) && goes_beyond_ascii(query),
        // Their text is searched under other paths, unless the filters leave those out.
        Cause::Skipped(Skip::InnerLink | Skip::Worktree) => {
            is_unanswered
                && (query.filter.paths.iter().any(|path| !path.starts_with('!'))
                    || corpus.searched().next().is_none())
        }
        // Nobody counts on these for a list of every match.
        Cause::Skipped(
            Skip::Link
            | Skip::IgnoredClone
            | Skip::IgnoredRoot
            | Skip::Sparse
            | Skip::Submodule
            | Skip::LfsPointer
            | Skip::Bare
            | Skip::ScannedPdf,
        ) => is_in_doubt(),
        _ => is_literal || is_in_doubt(),
    };
    response.gaps = gaps(views, corpus.collection, &corpus.narrowing, bears)?;
    if response.strength == Strength::None && !response.gaps.is_empty() {
        response.strength = Strength::Weak;
    }
    Ok(response)
}

/// Whether it asks for a character that a file in a legacy encoding has lost. ASCII survives.
fn goes_beyond_ascii(query: &Query) -> bool {
    !query.text.is_ascii()
        || query.mode == Mode::Regex
            && regex_syntax::parse(&query.text).map_or(true, |hir| needs_other_letters(&hir))
}

fn needs_other_letters(hir: &Hir) -> bool {
    // `\s`, `\d` and ASCII in either case have such members too, which nobody means by them.
    let is_meant = |c: char| {
        !c.is_ascii() && !c.is_whitespace() && !c.is_numeric() && !matches!(c, 'ſ' | '\u{212a}')
    };
    match hir.kind() {
        HirKind::Literal(literal) => !literal.0.is_ascii(),
        HirKind::Class(Class::Unicode(class)) => {
            class.iter().any(|range| is_meant(range.start()) || is_meant(range.end()))
                && !class.iter().any(|range| (range.start()..=range.end()).contains(&'\u{fffd}'))
        }
        other => other.subs().iter().any(needs_other_letters),
    }
}
