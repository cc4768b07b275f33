//! The vectors of one tier of a segment's cards. They lie in a file of their own, so that text is
//! searchable before any model has run.
//!
//! ```text
//! 0  index  the vectors and their graph, by file or unit id
//! 1  keys   the CardKey of each vector, in the same order
//! 2  deep   a byte, if a deeper embedder made them
//! ```

use std::sync::Once;

use bytemuck::{Pod, Zeroable};
use winze_analysis::card::{Form, file_card, unit_card};
use winze_base::{Error, Result};
use winze_storage::{Container, ContainerWriter, Layout, cast};
use winze_vector::VectorIndex;
use xxhash_rust::xxh3::xxh3_128;

use super::{FileId, Segment};

pub const VECTORS_LAYOUT: Layout =
    Layout { name: "winzevec", sections: &["index", "keys", "deep"] };

/// Which cards. File cards are few and say much, so they are embedded first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Tier {
    Files = 0,
    Units = 1,
}

impl Tier {
    pub const ALL: [Self; 2] = [Self::Files, Self::Units];
}

/// The hash of a card's text, by which its vector is kept.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Pod, Zeroable)]
pub struct CardKey([u64; 2]);

impl CardKey {
    pub fn of(card: &str) -> Self {
        Self(bytemuck::cast(xxh3_128(card.as_bytes())))
    }
}

impl Segment {
    /// A file's cards of one tier, each with its file or unit id.
    pub fn cards(&self, id: FileId, tier: Tier, form: Form) -> Result<Vec<(u32, String)>> {
        let file = self.file(id)?;
        if !file.has_card() || tier == Tier::Units && file.cards == 0 {
            return Ok(Vec::new());
        }
        let document = self.document(file)?;
        if tier == Tier::Files {
            return Ok(vec![(id.0, file_card(form, self.path(file)?, &document))]);
        }
        let units = file.units().zip(self.units_of(file)?).zip(&document.units);
        let cards =
            units.filter(|((_, record), _)| record.has_card()).map(|((id, record), unit)| {
                let text = document.readable().get(record.bytes.range()).unwrap_or_default();
                (id, unit_card(form, document.kind, unit, text))
            });
        Ok(cards.collect())
    }
}

/// An open vector file.
pub struct VectorFile {
    file: Container,
    first_use: Once,
}

impl VectorFile {
    /// The bytes of a vector file.
    pub fn write(index: &[u8], keys: &[CardKey], is_deep: bool) -> Vec<u8> {
        let mut file = ContainerWriter::new(VECTORS_LAYOUT);
        file.section(index);
        file.section(keys);
        file.section(&[1u8][..usize::from(is_deep)]);
        file.finish()
    }

    pub fn open(file: Container) -> Self {
        Self { file, first_use: Once::new() }
    }

    pub fn container(&self) -> &Container {
        &self.file
    }

    pub fn index(&self) -> Result<VectorIndex<'_>> {
        VectorIndex::open(self.file.section(0)?)
    }

    /// The same for searches, which read all over it.
    pub fn index_to_search(&self) -> Result<VectorIndex<'_>> {
        self.first_use.call_once(|| self.file.prefer_large_pages());
        self.index()
    }

    pub fn is_deep(&self) -> bool {
        self.file.section(2).is_ok_and(|mark| !mark.is_empty())
    }

    pub fn keys(&self) -> Result<&[CardKey]> {
        cast(self.file.section(1)?.all()?)
    }

    /// Checks every checksum and invariant, given that the segment has `documents` of this tier.
    pub fn check(&self, documents: u32) -> Result<()> {
        let check = || {
            self.file.verify()?;
            let index = self.index()?;
            index.check()?;
            let ids = index.ids()?;
            match ids.len() == self.keys()?.len() && ids.iter().all(|&id| id < documents) {
                true => Ok(()),
                false => Err(Error::corrupt("its vectors do not fit their segment")),
            }
        };
        check().map_err(|error| error.in_file(self.file.path()))
    }
}
