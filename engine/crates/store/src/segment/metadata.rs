//! What is stored for a file besides its text.

use bytemuck::{Pod, Zeroable};
use sha1::{Digest, Sha1};
use winze_document::Skip;
use xxhash_rust::xxh3::xxh3_64;

/// What a segment holds. Each collection has its own names and statistics, and is searched by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Collection {
    /// Files by their path, or documents by their id.
    Files,
    /// Commits by their id.
    Commits,
}

/// Names some bytes. It is the id that git gives them as a blob, so it is the same on every machine.
/// The default names none.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Pod, Zeroable)]
pub struct ContentId([u8; 20]);

impl From<[u8; 20]> for ContentId {
    fn from(id: [u8; 20]) -> Self {
        Self(id)
    }
}

impl ContentId {
    pub fn of(bytes: &[u8]) -> Self {
        let header = Sha1::new_with_prefix(format!("blob {}\0", bytes.len()));
        Self(header.chain_update(bytes).finalize().into())
    }

    /// Stands for the content of a file that was not read, for this reason.
    pub fn of_unread(why: Skip) -> Self {
        Self([why as u8 + 1; 20])
    }
}

/// With its path, all that decides how a file is analysed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Version {
    pub content: ContentId,
    /// What `.gitattributes` says.
    pub generated: Option<bool>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Metadata {
    /// Its name in its collection.
    pub path: String,
    pub version: Version,
    /// Breaks ties, lowest first.
    pub order: u64,
    /// Seconds since 1970.
    pub indexed_at: u64,
    /// For a commit, the paths that decide who sees it.
    pub places: Vec<String>,
    /// For a document, its tags and readers.
    pub labels: Vec<String>,
}

impl Metadata {
    /// The newer commit wins a tie; within one second, the id decides.
    pub fn order_of_commit(id: &str, seconds: i64) -> u64 {
        !((seconds.max(0) as u64) << 24) ^ (xxh3_64(id.as_bytes()) >> 40)
    }

    /// The seconds since 1970 that went into a commit's `order`.
    pub fn time_of_commit(order: u64) -> u64 {
        !order >> 24
    }

    /// That of a file which is indexed now.
    pub fn new(path: String, version: Version) -> Self {
        let indexed_at = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        Self { order: xxh3_64(path.as_bytes()), path, version, indexed_at, ..Self::default() }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_content_id_is_gits_id_of_the_blob() {
        let hex = super::ContentId::of(b"hello\n").0.map(|byte| format!("{byte:02x}")).concat();
        assert_eq!(hex, "ce013625030ba8dba906f756967f9e9ca394464a");
    }
}
