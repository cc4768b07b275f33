//! A term's postings lists, one for each field that holds it.
//!
//! ```text
//! │ fields present: u8, a bit each │ a varint for each: bytes << 1 | is long │ the lists │
//! ```

use winze_base::{Error, Result};
use winze_storage::{Region, varint};

use super::{FIELDS, Field, Postings};

/// The most bytes before the lists, none of which reaches 2 GiB.
const MAX_HEAD: usize = 1 + 5 * FIELDS;

/// A term's postings in each field. The default is a term that occurs nowhere.
#[derive(Clone, Copy, Default)]
pub struct TermEntry<'a>(pub(crate) [Postings<'a>; FIELDS]);

impl<'a> TermEntry<'a> {
    #[inline]
    pub fn postings(&self, field: Field) -> Postings<'a> {
        self.0[field as usize]
    }

    pub(crate) fn write(&self, out: &mut Vec<u8>) {
        out.push(self.0.iter().rfold(0, |bits, list| bits << 1 | u8::from(!list.is_empty())));
        for list in self.0.iter().filter(|list| !list.is_empty()) {
            let is_long = matches!(list, Postings::Long(_));
            varint::write(out, (list.bytes().len() as u64) << 1 | u64::from(is_long));
        }
        self.0.iter().for_each(|list| out.extend_from_slice(list.bytes()));
    }

    /// Reads the entry at `*at`, and moves that past it.
    #[inline]
    pub(crate) fn read(entries: &Region<'a>, at: &mut usize) -> Result<Self> {
        let malformed = || Error::corrupt("a term's entry is malformed");
        let end = entries.len().min(at.saturating_add(MAX_HEAD));
        let (present, mut head) = entries.get(*at..end)?.split_first().ok_or_else(malformed)?;
        let mut shapes = [0; FIELDS];
        for field in (0..FIELDS).filter(|field| present >> field & 1 == 1) {
            shapes[field] = varint::take(&mut head).ok_or_else(malformed)? as u32 as usize;
        }
        let start = end - head.len();
        *at = start + shapes.iter().map(|shape| shape >> 1).sum::<usize>();
        let mut lists = entries.get(start..*at)?;
        Ok(Self(shapes.map(|shape| {
            let list;
            (list, lists) = lists.split_at(shape >> 1);
            if shape & 1 == 1 { Postings::Long(list) } else { Postings::Short(list) }
        })))
    }
}
