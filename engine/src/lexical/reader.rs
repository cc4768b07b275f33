//! Looks terms up.
//!
//! ```text
//! dictionary  an FST from each term to the offset of its entry
//! entries     │ fields present: u8, a bit each │ a postings list for each of those │ …
//! norms       a section for each field: u8 for each document
//! ```

use super::{FIELDS, Field, Postings, dictionary};
use crate::Result;
use crate::storage::Region;

/// A term's postings in each field. The default is a term that occurs nowhere.
#[derive(Clone, Copy, Default)]
pub struct Entry<'a>([Postings<'a>; FIELDS]);

impl<'a> Entry<'a> {
    pub fn postings(&self, field: Field) -> Postings<'a> {
        self.0[field as usize]
    }
}

/// The inverted index of one segment.
pub struct LexicalIndex<'a> {
    dictionary: Region<'a>,
    entries: Region<'a>,
    norms: [&'a [u8]; FIELDS],
}

impl<'a> LexicalIndex<'a> {
    /// Opens the sections that [`super::LexicalWriter::finish`] made; `section` gets them by number.
    pub fn open(section: impl Fn(usize) -> Result<Region<'a>>) -> Result<Self> {
        let mut norms = [&[][..]; FIELDS];
        for (field, norms) in norms.iter_mut().enumerate() {
            *norms = section(2 + field)?.all()?;
        }
        Ok(Self { dictionary: section(0)?, entries: section(1)?, norms })
    }

    pub fn entry(&self, term: &str) -> Result<Entry<'a>> {
        let offset = dictionary::get(&self.dictionary, term.as_bytes())?;
        offset.map_or(Ok(Entry::default()), |offset| self.entry_at(&mut (offset as usize)))
    }

    pub fn norms(&self, field: Field) -> &'a [u8] {
        self.norms[field as usize]
    }

    /// Checks that there is an entry for each term, and that every list is well formed.
    pub fn check(&self) -> Result<()> {
        let terms =
            fst::raw::Fst::new(self.dictionary.all()?).map_err(|_| dictionary::malformed())?;
        let (mut at, mut count) = (0, 0);
        while at < self.entries.len() {
            let entry = self.entry_at(&mut at)?;
            for field in Field::ALL.into_iter().filter(|&field| !entry.postings(field).is_empty()) {
                entry.postings(field).check(self.norms(field))?;
            }
            count += 1;
        }
        if count == terms.len() { Ok(()) } else { Err(dictionary::malformed()) }
    }

    fn entry_at(&self, at: &mut usize) -> Result<Entry<'a>> {
        let present: u8 = *self.entries.item(*at)?;
        *at += 1;
        let mut entry = Entry::default();
        for field in (0..FIELDS).filter(|field| present >> field & 1 == 1) {
            entry.0[field] = Postings::read(&self.entries, at)?;
        }
        Ok(entry)
    }
}
