//! Looks terms up.
//!
//! ```text
//! dictionary  an FST from each term to the offset of its entry
//! entries     a TermEntry for each term, in the dictionary's order
//! norms       a section for each field: u8 for each document
//! ```

use winze_base::Result;
use winze_storage::Region;

use super::{FIELDS, Field, TermEntry, dictionary};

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

    pub fn entry(&self, term: &str) -> Result<TermEntry<'a>> {
        Ok(Self::entries(std::slice::from_ref(self), &[term])?[0])
    }

    /// The entries of `terms[0]` in each of `indexes`, then those of `terms[1]`, and so on. A look-up
    /// is mostly waiting for memory, so many at once take little longer than one.
    pub fn entries(indexes: &[Self], terms: &[&str]) -> Result<Vec<TermEntry<'a>>> {
        let keys = (0..terms.len() * indexes.len()).map(|at| {
            (&indexes[at % indexes.len()].dictionary, terms[at / indexes.len()].as_bytes())
        });
        let offsets = dictionary::get_all(keys)?;
        let places = || indexes.iter().cycle().zip(&offsets);
        for (index, offset) in places() {
            offset.inspect(|&offset| index.entries.prefetch(offset as usize));
        }
        let read = |(index, offset): (&Self, &Option<u64>)| match *offset {
            Some(offset) => TermEntry::read(&index.entries, &mut (offset as usize)),
            None => Ok(TermEntry::default()),
        };
        places().map(read).collect()
    }

    #[inline]
    pub fn norms(&self, field: Field) -> &'a [u8] {
        self.norms[field as usize]
    }

    /// Checks that there is an entry for each term, and that every list is well formed.
    pub fn check(&self) -> Result<()> {
        let terms =
            fst::raw::Fst::new(self.dictionary.all()?).map_err(|_| dictionary::malformed())?;
        let (mut at, mut count) = (0, 0);
        while at < self.entries.len() {
            let entry = TermEntry::read(&self.entries, &mut at)?;
            for field in Field::ALL {
                entry.postings(field).check(self.norms(field))?;
            }
            count += 1;
        }
        if count == terms.len() { Ok(()) } else { Err(dictionary::malformed()) }
    }
}
