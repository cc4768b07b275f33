//! What a call returns, as JSON and as compact text. Each form is complete by itself.

mod failure;
mod gaps;
mod map;
mod notes;
mod read;
pub mod received;
mod repos;
mod search;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fmt::{self, Display};

use serde::{Serialize, Serializer};

pub use failure::{Failure, Fault};
pub use gaps::{left_out, not_searched};
pub use notes::{is_advice, overview_hint, word};
pub use read::ReadReply;
pub use repos::{Access, Place, RepoAge, RepoStatus, ReposReply, RuleStatus, State};
pub use search::{Hit, SearchReply, Total, strength_name};

use crate::visible::{Shown, ShownLine};

/// The most characters in either form of a reply.
pub const LONGEST_REPLY: usize = 30_000;
/// The most in one that the caller has not asked to be long.
pub const USUAL_REPLY: usize = 8_000;

/// Callers name a commit as they name a file: by a path, which is this and its id.
pub const COMMIT: &str = "commit:";

/// The path by which callers know a file or a commit.
pub fn path_of(name: &str, is_commit: bool) -> Cow<'_, str> {
    if is_commit { format!("{COMMIT}{name}").into() } else { name.into() }
}

/// What fitting leaves free for the note and the field that say where a reply was cut.
pub const ROOM: usize = LONGEST_REPLY - 500;

/// A reply's `Serialize` is its structured form, and its `Display` is its text form.
pub trait Reply: Serialize + Display {
    /// The repository and path of each file whose text it holds.
    fn files(&self) -> Vec<(&str, &str)>;

    /// The longer form's size on the wire. It counts bytes, which are never fewer than characters
    /// and follow a model's tokens more closely.
    fn size(&self) -> usize {
        json_size(self).max(json_size(&self.to_string()))
    }
}

pub fn json_size(value: &(impl Serialize + ?Sized)) -> usize {
    serde_json::to_vec(value).map_or(usize::MAX, |json| json.len())
}

/// The greatest count up to `most` that `fits`, where fewer always fit too; 0 if none does.
fn most_that_fit(most: usize, mut fits: impl FnMut(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, most);
    while low < high {
        let middle = (low + high).div_ceil(2);
        if fits(middle) { low = middle } else { high = middle - 1 }
    }
    low
}

/// Lines, written as `78: text`.
#[derive(Clone, Debug, Default)]
pub struct Numbered(pub Vec<ShownLine>);

impl Numbered {
    fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Display for Numbered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (at, line) in self.0.iter().enumerate() {
            f.write_str(if at == 0 { "" } else { "\n" })?;
            line.mark.map_or(Ok(()), |mark| write!(f, "{}{mark} ", line.number))?;
            f.write_str(&line.text)?;
        }
        Ok(())
    }
}

impl Serialize for Numbered {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

fn write_notes(f: &mut fmt::Formatter<'_>, notes: &[Shown]) -> fmt::Result {
    notes.iter().try_for_each(|note| write!(f, "\nnote: {note}"))
}

/// `1 file`, `2 files`.
pub fn count<N: Display + PartialEq + From<u8>>(number: N, noun: &str) -> String {
    format!("{number} {noun}{}", if number == N::from(1) { "" } else { "s" })
}
