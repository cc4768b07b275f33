//! What each file of a segment looked like to its source when its content was last seen to be the
//! stored one.
//!
//! A stamp holds an inode and times, so it means nothing on another machine. These files are thus a
//! cache beside the index: a stamp that is lost, damaged or foreign only costs reading its file again.
//!
//! ```text
//! stamps  u64 for each file of the segment; 0 where there is none
//! ```

use winze_storage::{Container, ContainerWriter, Layout};

use crate::manifest::STAMPS;
use crate::segment::FileId;
use crate::{FileRef, Folder, SegmentEntry};

const LAYOUT: Layout = Layout { name: "winzestm", sections: &["stamps"] };

pub struct Stamps(Option<Container>);

impl Stamps {
    pub fn open(folder: &Folder, segment: FileRef) -> Self {
        Self(folder.open(&segment.path(&folder.path, STAMPS), LAYOUT).ok())
    }

    pub fn get(&self, id: FileId) -> u64 {
        let stamp = self.0.as_ref().and_then(|file| file.section(0).ok()?.item(id.0 as usize).ok());
        stamp.copied().unwrap_or(0)
    }

    /// Changes some stamps of a segment, if it can. It needs no lock, since of two who do this at once
    /// each writes only what is true.
    pub fn update(
        folder: &Folder,
        segment: &SegmentEntry,
        changes: impl IntoIterator<Item = (FileId, u64)>,
    ) {
        let known = Self::open(folder, segment.file);
        let mut stamps: Vec<_> = (0..segment.files).map(|id| known.get(FileId(id))).collect();
        for (id, stamp) in changes {
            stamps.get_mut(id.0 as usize).into_iter().for_each(|slot| *slot = stamp);
        }
        if stamps.iter().any(|&stamp| stamp != 0) {
            let mut file = ContainerWriter::new(LAYOUT);
            file.section(&stamps);
            drop(
                folder
                    .storage
                    .replace_without_sync(&segment.file.path(&folder.path, STAMPS), &file.finish()),
            );
        }
    }
}
