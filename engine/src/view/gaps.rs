//! The files that a caller may read, and whose text the index lacks in whole or in part.

use std::collections::BTreeMap;

use winze_analysis::{guess_by_name, is_named_as_binary, is_named_as_media};
use winze_base::Result;
use winze_document::Skip;
use winze_store::Cause;
use winze_store::access::Narrowing;
use winze_store::segment::Collection;

use super::View;

/// How many paths a gap names.
const NAMED: usize = 3;

/// The files that lack text for one cause.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gap {
    /// Why.
    pub cause: Cause,
    /// Whether they are commits, whose ids then stand for their paths.
    pub of_commits: bool,
    /// How many.
    pub count: u64,
    /// The repository and path of the first few. A folder's path ends with `/`, and `./` is the root.
    pub paths: Vec<(String, String)>,
}

impl View {
    /// What has no text in the index. Binary files, which never had any, are not among them.
    pub fn left_out(&self) -> Result<Vec<Gap>> {
        let everything = Narrowing::new(&[], None, None)?;
        let is_skipped = |cause| matches!(cause, Cause::Skipped(skip) if skip != Skip::Binary);
        gaps(std::slice::from_ref(self), Collection::Files, &everything, is_skipped)
            .map_err(|error| self.noting(error))
    }
}

/// The gaps, among files or among commits, that pass `narrowing`. `is_wanted` is asked once about
/// each cause that occurs.
pub(crate) fn gaps(
    views: &[View],
    collection: Collection,
    narrowing: &Narrowing,
    is_wanted: impl Fn(Cause) -> bool,
) -> Result<Vec<Gap>> {
    let mut gaps = BTreeMap::<Cause, Option<Gap>>::new();
    for view in views {
        for visible in view.segments(collection) {
            let segment = visible.segment();
            for (&cause, ids) in visible.lacking()? {
                let empty = || {
                    is_wanted(cause).then(|| Gap {
                        cause,
                        of_commits: collection == Collection::Commits,
                        count: 0,
                        paths: Vec::new(),
                    })
                };
                let Some(gap) = gaps.entry(cause).or_insert_with(empty) else { continue };
                let with_text = match cause {
                    Cause::Skipped(_) => None,
                    _ => Some(visible.allowed.narrow(segment, narrowing)?),
                };
                let first = gap.count;
                for &id in ids {
                    let path = segment.path(segment.file(id)?)?;
                    let passes = match cause {
                        Cause::Skipped(skip) => may_hold_wanted_text(path, skip, narrowing),
                        _ => with_text.as_ref().is_some_and(|allowed| allowed.contains(id)),
                    };
                    if passes && gap.count - first < NAMED as u64 {
                        gap.paths.push((view.name().to_owned(), path.to_owned()));
                    }
                    gap.count += u64::from(passes);
                }
                gap.paths.sort_unstable();
                gap.paths.truncate(NAMED);
            }
        }
    }
    Ok(gaps.into_values().flatten().filter(|gap| gap.count > 0).collect())
}

fn may_hold_wanted_text(path: &str, skip: Skip, narrowing: &Narrowing) -> bool {
    let is_no_text = match skip {
        Skip::TooLarge | Skip::Unreadable | Skip::BadName => is_named_as_binary(path),
        Skip::Binary | Skip::LfsPointer | Skip::Link | Skip::InnerLink => is_named_as_media(path),
        _ => false,
    };
    if is_no_text || narrowing.is_empty() {
        return !is_no_text;
    }
    let (language, kind) = guess_by_name(path);
    // A link is not followed, so only its name tells whether it leads to a folder.
    if path.ends_with('/') || matches!(skip, Skip::Link | Skip::InnerLink) && language.is_none() {
        return narrowing.reaches_into(path.trim_end_matches('/'));
    }
    narrowing.admits(path, language.unwrap_or("text"), kind)
}
