//! Shares segments with the indexes of a repository's other worktrees and revisions.
//!
//! Each worktree's index leaves a note of its folder among the tenant's caches, so no other tenant's
//! is ever found.

use std::sync::OnceLock;

use foldhash::HashMap;
use winze_base::{Budget, Result};
use winze_storage::unix::os_str;
use winze_store::segment::{Collection, FileId};
use winze_store::{Folder, Lenders, LiveSegment, Stamps, Stored, Wanted, Writer};
use xxhash_rust::xxh3::xxh3_64;

use super::compare::{Candidate, Content};
use super::forgotten::Forgotten;
use super::remote::FETCHED;
use super::{Repository, annex};

impl Repository {
    fn family_notes(&self) -> Option<Folder> {
        Some(self.index.vector_cache.at(format!("{:016x}.family", self.source.family()?)))
    }

    /// Lets the other worktrees find this index. If that fails, they only have more to analyse.
    pub(super) fn join_family(&self) {
        let Some(notes) = self.family_notes().filter(|_| self.base.is_none()) else { return };
        let folder = self.store().folder().path.as_os_str().as_encoded_bytes();
        let name = format!("{:016x}", xxh3_64(folder));
        if !notes.has(&name) {
            drop(notes.storage.replace(&notes.path.join(name), folder));
        }
    }

    /// The indexes that may have what this one lacks. What is being pulled comes first, then
    /// worktrees, then revisions.
    pub(super) fn lenders(&self) -> Lenders {
        let own = self.store().folder();
        let mut folders = vec![self.base.as_ref().unwrap_or(own).clone()];
        for note in self.family_notes().iter().flat_map(Folder::children) {
            let Ok(path) = own.storage.read(&note) else { continue };
            let folder = own.at(os_str(&path));
            if folder.children().is_empty() {
                drop(own.storage.remove(&note));
            } else if folder.path != folders[0].path {
                folders.push(folder);
            }
        }
        let annexed: Vec<_> = folders.iter().flat_map(annex::list).map(|it| it.folder).collect();
        let all = std::iter::once(own.at(FETCHED)).chain(folders).chain(annexed);
        Lenders::read(all.filter(|it| it.path != own.path))
    }

    /// Commits those of `changes` whose new versions are stored already, here or by one of `lenders`,
    /// and returns the others. Like each commit of a pass, it deletes what is `gone`.
    pub(super) fn reuse<'a>(
        &self,
        writer: &mut Writer<'_>,
        (changes, gone): (&[Candidate<'a>], &[Stored]),
        lenders: impl FnOnce() -> Lenders,
        forgotten: &Forgotten,
        budget: &Budget,
    ) -> Result<Vec<Candidate<'a>>> {
        let names: Vec<_> = changes.iter().map(|it| it.file.path.as_str()).collect();
        // A file is read for this only if some version of it is stored.
        let identities = vec![OnceLock::new(); changes.len()];
        let identity = |at: usize| {
            let identify = || Content::identify(&*self.source, changes[at].file);
            identities[at].get_or_init(identify).filter(|&(_, stamp)| stamp != 0)
        };
        let wanted = Wanted {
            collection: Collection::Files,
            names: &names,
            admits: &|live| Ok(forgotten.within(live)?.is_empty()),
            fits: &|at, live: &LiveSegment, id| {
                let stored = live.record(id)?.version();
                Ok(identity(at).is_some_and(|(version, _)| version == stored))
            },
        };
        let loans = writer.borrow(&wanted, lenders, budget)?;
        let (mut rest, mut replaced) = (Vec::new(), gone.to_vec());
        let mut stamps = HashMap::<_, Vec<(FileId, u64)>>::default();
        for (at, (change, found)) in changes.iter().zip(&loans.found).enumerate() {
            let Some((segment, id)) = found else {
                rest.push(*change);
                continue;
            };
            stamps.entry(segment).or_default().extend(identity(at).map(|(_, stamp)| (*id, stamp)));
            replaced.extend(change.old.map(|(stored, _)| stored));
        }
        for LiveSegment { entry, .. } in loans.segments.iter().map(AsRef::as_ref) {
            Stamps::update(writer.folder(), entry, stamps.remove(&entry.file).unwrap_or_default());
        }
        if !loans.segments.is_empty() {
            writer.commit(|manifest| {
                loans.apply(manifest);
                manifest.delete(replaced);
            })?;
        }
        Ok(rest)
    }

    /// Takes the vectors that others have built for the segments that it shares with them.
    pub(super) fn borrow_vectors(&self, budget: &Budget) -> Result<()> {
        let snapshot = self.store().snapshot()?;
        if snapshot.manifest.segments.iter().all(|entry| entry.vectors.iter().all(Option::is_some))
        {
            return Ok(());
        }
        let lenders = self.lenders();
        match lenders.have_vectors_for(&snapshot) {
            true => self.store().writer(budget)?.borrow_vectors(&lenders),
            false => Ok(()),
        }
    }
}
