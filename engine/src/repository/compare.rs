//! Finds what differs between a source and its index: by stamps, and where those differ, by content.

use std::io::ErrorKind;
use std::time::SystemTime;

use foldhash::HashMap;
use rayon::prelude::*;
use winze_base::{Budget, Result};
use winze_document::{MAX_FILE_BYTES, Skip};
use winze_source::{ListedFile, ScanScope, Source};
use winze_store::segment::{Collection, ContentId, FileId, Version};
use winze_store::{Folder, Snapshot, Stamps, Stored};

/// A file that is new or may have changed.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub file: &'a ListedFile,
    /// The stored version that it would replace.
    pub old: Option<(Stored, Version)>,
}

pub(super) struct Difference<'a> {
    pub candidates: Vec<Candidate<'a>>,
    /// The stored files that the source no longer has.
    pub gone: Vec<Stored>,
    /// How many it still has.
    pub kept: usize,
}

/// A file as it is now.
pub(super) struct Content {
    pub bytes: Result<Vec<u8>, Skip>,
    pub version: Version,
    /// 0 if it could not be read for a reason that may pass, so that it is read again.
    pub stamp: u64,
}

impl<'a> Difference<'a> {
    /// Compares the stamps of `files`, which are what `scope` holds, with those in `folder`. Without
    /// one, as for another source's index, every file is a candidate.
    pub fn by_stamps(
        folder: Option<&Folder>,
        snapshot: &Snapshot,
        scope: &ScanScope,
        files: &'a [ListedFile],
    ) -> Result<Self> {
        let mut stored = HashMap::with_capacity_and_hasher(files.len(), Default::default());
        for live in snapshot.segments_of(Collection::Files) {
            let mut ids = Vec::new();
            match scope {
                ScanScope::All => ids.extend(live.live_files()?.map(|(id, _)| id)),
                ScanScope::Paths(paths) => {
                    for path in paths {
                        ids.extend(live.find(path)?);
                        ids.extend(
                            live.places_under(&format!("{path}/"))?.iter().map(|place| place.1),
                        );
                    }
                }
            }
            if ids.is_empty() {
                continue;
            }
            let stamps = folder.map(|folder| Stamps::open(folder, live.entry.file));
            for id in ids {
                stored.insert(
                    live.path(live.record(id)?)?,
                    (stamps.as_ref().map_or(0, |it| it.get(id)), live, id),
                );
            }
        }
        let (mut candidates, all) = (Vec::new(), stored.len());
        for file in files {
            match stored.remove(file.path.as_str()) {
                Some((stamp, ..)) if stamp == file.stamp && stamp != 0 => {}
                Some((_, live, id)) => {
                    candidates.push(Candidate {
                        file,
                        old: Some((live.stored(id), live.record(id)?.version())),
                    });
                }
                None => candidates.push(Candidate { file, old: None }),
            }
        }
        let gone: Vec<_> = stored.into_values().map(|(_, live, id)| live.stored(id)).collect();
        Ok(Self { candidates, kept: all - gone.len(), gone })
    }

    /// Drops the candidates whose content is the stored one, and gives those their new stamps. Returns
    /// the paths of those that are still unreadable for a reason that may pass.
    pub fn confirm(
        &mut self,
        source: &dyn Source,
        folder: &Folder,
        snapshot: &Snapshot,
        budget: &Budget,
    ) -> Result<Vec<String>> {
        let stamp_if_same = |Candidate { file, old }: &Candidate<'_>| {
            budget.check()?;
            let Some((_, stored)) = old.filter(|(_, it)| *it != Version::default()) else {
                return Ok(None);
            };
            Ok(Content::identify(source, file).filter(|it| it.0 == stored).map(|it| it.1))
        };
        let stamps: Vec<_> = match self.candidates.len() {
            // Most passes are about one file, for which the pool's threads need not be started.
            0 | 1 => self.candidates.iter().map(stamp_if_same).collect::<Result<_>>()?,
            _ => self.candidates.par_iter().map(stamp_if_same).collect::<Result<_>>()?,
        };
        let (mut same, mut unread) = (HashMap::<_, Vec<(FileId, u64)>>::default(), Vec::new());
        let mut stamps = stamps.into_iter();
        self.candidates.retain(|Candidate { file, old }| {
            let (Some(stamp), Some(((segment, id), _))) = (stamps.next().flatten(), old) else {
                return true;
            };
            match stamp {
                0 if file.stamp != 0 => unread.push(file.path.clone()),
                _ => same.entry(*segment).or_default().push((*id, stamp)),
            }
            false
        });
        for entry in &snapshot.manifest.segments {
            same.remove(&entry.file)
                .into_iter()
                .for_each(|stamps| Stamps::update(folder, entry, stamps));
        }
        Ok(unread)
    }
}

impl Content {
    /// The version and stamp that [`Content::read`] would give, without reading if the source knows.
    pub fn identify(source: &dyn Source, file: &ListedFile) -> Option<(Version, u64)> {
        match source.content_id(&file.path).filter(|_| Self::skip(file).is_none()) {
            Some(id) => {
                Some((Version { content: id.into(), generated: file.generated }, file.stamp))
            }
            None => Self::read(source, file).map(|it| (it.version, it.stamp)),
        }
    }

    fn skip(file: &ListedFile) -> Option<Skip> {
        let too_large = (file.size > MAX_FILE_BYTES).then_some(Skip::TooLarge);
        file.left_out.or_else(|| winze_secrets::withheld_by_name(&file.path)).or(too_large)
    }

    /// `None` if the file has gone since it was listed.
    pub fn read(source: &dyn Source, file: &ListedFile) -> Option<Self> {
        let skip = Self::skip(file);
        let read = || {
            settle(file.changed);
            source.read(&file.path).map_err(|error| error.kind())
        };
        let (bytes, stamp) = match skip.map_or_else(|| read().map(Ok), |skip| Ok(Err(skip))) {
            Ok(bytes) => (bytes, file.stamp),
            Err(ErrorKind::NotFound) => return None,
            Err(ErrorKind::PermissionDenied) => (Err(Skip::Unreadable), file.stamp),
            Err(_) => (Err(Skip::Unreadable), 0),
        };
        let content =
            bytes.as_deref().map_or_else(|&skip| ContentId::of_unread(skip), ContentId::of);
        Some(Self { bytes, version: Version { content, generated: file.generated }, stamp })
    }
}

/// Waits until the file system's clock has moved on from `changed`. Any write that we do not read
/// then gets a later time, and so another stamp.
fn settle(changed: SystemTime) {
    let tick = winze_storage::clock_tick(changed);
    if let Ok(wait) = (changed + tick).duration_since(SystemTime::now())
        && wait <= 2 * tick
    {
        std::thread::sleep(wait);
    }
}
