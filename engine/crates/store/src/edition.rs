//! One published state of a repository: its manifests, and what a reader of an object store needs
//! besides.
//!
//! ```text
//! json      the Edition
//! commits   each manifest, after its length: u64
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};
use winze_base::{Error, Result};
use winze_storage::{Container, ContainerWriter, Layout};

use crate::manifest::{SEGMENT, VECTORS};
use crate::segment::{SEGMENT_LAYOUT, VECTORS_LAYOUT};
use crate::{FileRef, Folder, MANIFEST_LAYOUT, Manifest, Writer};

pub const EDITION_LAYOUT: Layout = Layout { name: "winzeedi", sections: &["json", "commits"] };

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Edition {
    /// Its place in the store, so that one which was copied there is known to be foreign.
    pub of: String,
    pub number: u64,
    /// The commit of each branch and tag that is served.
    pub branches: BTreeMap<String, String>,
    /// The patterns that are kept out.
    pub forgotten: BTreeSet<String>,
    /// The files that those match, by which a rule for them is known not to be a mistake.
    pub forgotten_files: Vec<String>,
    /// The patterns of which its files hold no trace.
    pub purged: BTreeSet<String>,
    /// Earlier editions than this one may name such traces, and go at once.
    pub keeps_from: u64,
    /// The size of each file that it names.
    pub sizes: BTreeMap<String, u64>,
    /// The files that it no longer names, each with the time in seconds after which it goes.
    pub retired: BTreeMap<String, u64>,
    /// That of the default branch, and then those of the other revisions.
    #[serde(skip)]
    pub manifests: Vec<Manifest>,
}

impl Edition {
    pub fn encode(&self) -> Vec<u8> {
        let mut file = ContainerWriter::new(EDITION_LAYOUT);
        file.section(&serde_json::to_vec(self).expect("an edition is plain data"));
        let sized = |bytes: Vec<u8>| [&(bytes.len() as u64).to_le_bytes()[..], &bytes].concat();
        file.section(&Vec::from_iter(self.manifests.iter().map(Manifest::encode).flat_map(sized)));
        file.finish()
    }

    pub fn decode(bytes: &[u8]) -> Result<Self> {
        let file = Container::from_bytes(bytes, EDITION_LAYOUT)?;
        file.verify()?;
        let json = serde_json::from_slice(file.section(0)?.all()?);
        let mut edition: Self = json.map_err(|why| Error::corrupt(why.to_string()))?;
        let mut rest = file.section(1)?.all()?;
        while let Some((length, after)) = rest.split_first_chunk() {
            let split = after.split_at_checked(u64::from_le_bytes(*length) as usize);
            let (own, after) = split.ok_or_else(|| Error::corrupt("a manifest is cut short"))?;
            edition
                .manifests
                .push(Manifest::decode(&Container::from_bytes(own, MANIFEST_LAYOUT)?)?);
            rest = after;
        }
        // A commit's id becomes the name of a folder.
        let is_id = |id: &String| id.len() >= 40 && id.bytes().all(|byte| byte.is_ascii_hexdigit());
        let is_sound = !edition.manifests.is_empty()
            && edition.manifests.iter().skip(1).all(|it| it.revision.as_ref().is_some_and(is_id))
            && edition.branches.values().all(is_id)
            && edition.manifests.iter().all(|it| it.tenant.is_none())
            && edition.parts().keys().eq(edition.sizes.keys());
        is_sound
            .then_some(edition)
            .ok_or_else(|| Error::corrupt("it does not describe a repository"))
    }

    /// The files of all its manifests, by name.
    pub fn parts(&self) -> BTreeMap<String, Part> {
        self.manifests.iter().flat_map(Manifest::parts).map(|part| (part.name(), part)).collect()
    }
}

/// A segment or a vector file. Stamps are of one machine, and are not published.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Part {
    file: FileRef,
    is_segment: bool,
}

impl Part {
    fn extension(self) -> &'static str {
        if self.is_segment { SEGMENT } else { VECTORS }
    }

    pub fn name(self) -> String {
        self.file.path(Path::new(""), self.extension()).to_string_lossy().into()
    }

    /// Checks that the file of its name in `folder` is the one that is meant, and is whole.
    pub fn verify(self, folder: &Folder) -> Result<()> {
        self.open(folder)?.verify()
    }

    pub fn open(self, folder: &Folder) -> Result<Container> {
        self.file.open(
            folder,
            self.extension(),
            if self.is_segment { SEGMENT_LAYOUT } else { VECTORS_LAYOUT },
        )
    }
}

impl Manifest {
    pub fn parts(&self) -> impl Iterator<Item = Part> {
        self.segments.iter().chain(&self.outdated).flat_map(|entry| {
            let vectors =
                entry.vectors.iter().flatten().map(|&file| Part { file, is_segment: false });
            vectors.chain([Part { file: entry.file, is_segment: true }])
        })
    }
}

impl Writer<'_> {
    /// Commits `manifest` in place of the current one. The files that are new here are in `from`.
    pub fn install(&mut self, manifest: &Manifest, from: &Folder) -> Result<()> {
        let held: Vec<_> = self.snapshot().manifest.parts().collect();
        for part in manifest.parts().filter(|part| !held.contains(part)) {
            self.link(&part.open(from)?)?;
        }
        self.commit(|current| current.clone_from(manifest))
    }
}
