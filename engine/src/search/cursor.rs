//! Where a page of matches ended.

use std::fmt;
use std::str::FromStr;

use winze_base::Error;

/// A place among the matches of one query. It holds no state and confers no right, so it can be given
/// to a client as text and parsed again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cursor {
    /// A hash of the query.
    pub(super) query: u16,
    /// A hash of the matches before it.
    pub(super) passed: u32,
    /// How many files are done with.
    pub(super) files: usize,
    /// How many matches of the next one are.
    pub(super) lines: u64,
}

impl fmt::Display for Cursor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // It starts with a letter, so that no client takes it for a number.
        write!(f, "c{:04x}{:08x}-{}-{}", self.query, self.passed, self.files, self.lines)
    }
}

impl FromStr for Cursor {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let parse = || {
            let [hashes, files, lines] =
                text.trim().strip_prefix('c')?.split('-').collect::<Vec<_>>()[..]
            else {
                return None;
            };
            Some(Self {
                query: u16::from_str_radix(hashes.get(..4)?, 16).ok()?,
                passed: u32::from_str_radix(hashes.get(4..)?, 16).ok()?,
                files: files.parse().ok()?,
                lines: lines.parse().ok()?,
            })
        };
        parse().ok_or_else(|| {
            Error::Invalid("the cursor is malformed; give a reply's next_cursor as it is".into())
        })
    }
}
