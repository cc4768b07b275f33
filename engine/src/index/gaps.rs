//! The files that a caller may read, and whose text the index lacks in whole or in part.

use std::collections::BTreeMap;

use super::{Sight, View};
use crate::Result;
use crate::access::Narrowing;
use crate::segment::{FileId, Segment};
use crate::text::{Skip, guess_by_name, is_named_as_binary, is_named_as_media};

/// How many paths a gap names.
const NAMED: usize = 3;

/// Why text is missing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// Secrets in the file were overwritten.
    Masked,
    /// None of it is in the index.
    Skipped(Skip),
    /// Some of its bytes are not UTF-8.
    Garbled,
}

/// The files that lack text for one cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    pub cause: Cause,
    pub count: u64,
    /// The repository and path of the first few. A folder's path ends with `/`, and `./` is the root.
    pub paths: Vec<(String, String)>,
}

/// A sight's files by cause, in path order.
pub(super) type Lacking = BTreeMap<Cause, Vec<FileId>>;

impl View {
    /// What has no text in the index. Binary files, which never had any, are not among them.
    pub fn left_out(&self) -> Result<Vec<Gap>> {
        let everything = Narrowing::new(&[], None, None)?;
        let is_skipped = |cause| matches!(cause, Cause::Skipped(skip) if skip != Skip::Binary);
        gaps(std::slice::from_ref(self), false, &everything, is_skipped)
            .map_err(|error| self.noting(error))
    }
}

/// The gaps, among files or among commits, that pass `narrowing`. `is_wanted` is asked once about
/// each cause that occurs.
pub(crate) fn gaps(
    views: &[View],
    of_history: bool,
    narrowing: &Narrowing,
    is_wanted: impl Fn(Cause) -> bool,
) -> Result<Vec<Gap>> {
    let mut gaps = BTreeMap::<Cause, Option<Gap>>::new();
    for view in views {
        for (part, sight) in view.parts().filter(|(p, _)| p.segment.is_history() == of_history) {
            let segment = &*part.segment;
            for (&cause, ids) in sight.lacking(segment)? {
                let empty = || is_wanted(cause).then(|| Gap { cause, count: 0, paths: Vec::new() });
                let Some(gap) = gaps.entry(cause).or_insert_with(empty) else { continue };
                let with_text = match cause {
                    Cause::Skipped(_) => None,
                    _ => Some(sight.allowed.narrow(segment, narrowing)?),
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

impl Sight {
    fn lacking(&self, segment: &Segment) -> Result<&Lacking> {
        if let Some(known) = self.lacking.get() {
            return Ok(known);
        }
        let mut lacking = Lacking::new();
        let flawed = segment.flawed()?.iter().map(|&id| FileId(id));
        for id in self.allowed.skipped().chain(flawed.filter(|&id| self.allowed.contains(id))) {
            let file = segment.file(id)?;
            let causes = [
                file.skip().map(Cause::Skipped),
                file.flaws().masked.then_some(Cause::Masked),
                file.flaws().garbled.then_some(Cause::Garbled),
            ];
            for cause in causes.into_iter().flatten() {
                lacking.entry(cause).or_default().push(id);
            }
        }
        Ok(self.lacking.get_or_init(|| lacking))
    }
}
