//! Reads the facts that references are resolved from.

use winze_base::{Error, Result};
use winze_references::Facts;
use winze_storage::cast;

use super::layout::{FACTS, OFFERED, Offer};
use super::{FileId, FileRecord, Segment};

fn hash(name: &str) -> u32 {
    xxhash_rust::xxh3::xxh3_64(name.as_bytes()) as u32
}

/// The hashes of the names that encoded facts offer, each once.
pub(super) fn offered(facts: &[u8]) -> Vec<u32> {
    let mut hashes: Vec<_> =
        Facts::decode(facts).iter().flat_map(Facts::offered).map(hash).collect();
    hashes.sort_unstable();
    hashes.dedup();
    hashes
}

impl Segment {
    /// `None` if none are stored for the file.
    pub fn facts(&self, file: &FileRecord) -> Result<Option<Facts>> {
        match self.encoded_facts(file)? {
            [] => Ok(None),
            encoded => Facts::decode(encoded)
                .map(Some)
                .ok_or_else(|| Error::corrupt("a file's facts cannot be read")),
        }
    }

    pub(super) fn encoded_facts(&self, file: &FileRecord) -> Result<&[u8]> {
        self.file.section(FACTS)?.get(file.facts.range())
    }

    /// The files whose stored facts offer `name`, and rarely another.
    pub fn offering(&self, name: &str) -> Result<impl Iterator<Item = FileId> + use<'_>> {
        let (offers, wanted) = (self.offers()?, hash(name));
        let first = offers.partition_point(|offer| offer.hash < wanted);
        Ok(offers[first..]
            .iter()
            .take_while(move |offer| offer.hash == wanted)
            .map(|offer| FileId(offer.file)))
    }

    pub(super) fn offers(&self) -> Result<&[Offer]> {
        cast(self.file.section(OFFERED)?.all()?)
    }
}
