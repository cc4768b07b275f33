//! Vectors by the content of their cards, shared by all the indexes of one tenant.
//!
//! It is what makes embedding resumable, and a moved file, an old branch or a second worktree cheap.
//! Nothing depends on it: a pack that is lost or damaged only has to be computed again.
//!
//! ```text
//! users/HASH          the folder of each index that has used the cache
//! MODEL/ID.pack       entries  PackEntry, in key order
//!                     codes    int8 codes for each of those
//! ```

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use bytemuck::{Pod, Zeroable};
use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64;

use super::Snapshot;
use crate::segment::{CardKey, Tier, VectorFile};
use crate::storage::{
    Container, ContainerWriter, Layout, Lock, RealDisk, cast, create_private_folder, replace,
    unique_id,
};
use crate::vector::Quantized;
use crate::{Budget, Error, Result};

pub const PACK_LAYOUT: Layout = Layout { name: "winzepak", sections: &["entries", "codes"] };
const USERS: &str = "users";
const PACK_ENTRIES: usize = 1 << 16;
/// Packs under half the full size are joined when there are this many.
const MAX_SMALL_PACKS: usize = 16;
/// Dead vectors are kept for branches that may come back: this many, or a tenth of the live ones.
const MIN_SPARE: usize = 16_384;
/// A draft this old belongs to a process that died.
const ABANDONED: Duration = Duration::from_secs(3600);

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct PackEntry {
    key: CardKey,
    scale: f32,
    /// Minutes since 1970.
    made_at: u32,
}

type Row<'a> = (PackEntry, &'a [i8]);

/// One file of the cache.
pub struct Pack(pub Container);

impl Pack {
    fn entries(&self) -> Result<&[PackEntry]> {
        cast(self.0.section(0)?.all()?)
    }

    fn len(&self) -> usize {
        self.0.section(0).map_or(0, |entries| entries.len() / size_of::<PackEntry>())
    }

    fn row(&self, row: usize) -> Result<Row<'_>> {
        let codes = self.0.section(1)?;
        let dimension = codes.len() / self.len().max(1);
        Ok((*self.0.section(0)?.item(row)?, codes.items(row * dimension..(row + 1) * dimension)?))
    }

    fn rows(&self) -> impl Iterator<Item = Row<'_>> {
        (0..self.len()).filter_map(|row| self.row(row).ok())
    }

    /// The codes and scale of the card with this key.
    pub fn get(&self, key: CardKey) -> Result<Option<(&[i8], f32)>> {
        let row = self.entries()?.binary_search_by_key(&key, |entry| entry.key).ok();
        row.map(|row| self.row(row).map(|(entry, codes)| (codes, entry.scale))).transpose()
    }
}

/// The vectors of one model.
pub struct VectorCache {
    folder: PathBuf,
    packs: Vec<Pack>,
}

impl VectorCache {
    /// Opens the vectors of `model` in a tenant's cache, on behalf of the index in `user`.
    pub fn open(cache: &Path, model: u64, user: &Path) -> Result<Self> {
        let user = std::path::absolute(user).map_err(Error::io(user))?;
        let user = user.as_os_str().as_bytes();
        let note = cache.join(USERS).join(format!("{:016x}", xxh3_64(user)));
        if !note.exists() {
            create_private_folder(&cache.join(USERS))?;
            replace(&RealDisk, &note, user)?;
        }
        Self::at(cache.join(format!("{model:016x}")))
    }

    fn at(folder: PathBuf) -> Result<Self> {
        let mut packs = Vec::new();
        for path in children(&folder) {
            let age = path
                .metadata()
                .and_then(|file| file.modified())
                .ok()
                .and_then(|at| at.elapsed().ok());
            match path.extension().and_then(OsStr::to_str) {
                Some("pack") => match Container::open(&path, PACK_LAYOUT) {
                    Ok(file) => packs.push(Pack(file)),
                    Err(Error::Corrupt { .. }) => remove(&path)?,
                    Err(error) => return Err(error),
                },
                Some("draft") if age > Some(ABANDONED) => remove(&path)?,
                _ => {}
            }
        }
        Ok(Self { folder, packs })
    }

    /// The codes and scale of a card. A vector on a damaged page counts as missing.
    pub fn get(&self, key: CardKey) -> Option<(&[i8], f32)> {
        self.packs.iter().find_map(|pack| pack.get(key).ok()?)
    }

    /// Stores vectors durably.
    pub fn add(&mut self, vectors: &[(CardKey, Quantized)]) -> Result<()> {
        self.add_rows(vectors.iter().map(|(key, vector)| (*key, &vector.codes[..], vector.scale)))
    }

    /// Stores the vectors of `file` that it lacks.
    pub fn take_in(&mut self, file: &VectorFile) -> Result<()> {
        let (index, mut rows) = (file.index()?, Vec::new());
        for (row, &key) in file.keys()?.iter().enumerate() {
            if self.get(key).is_none() {
                let (codes, scale) = index.row(row)?;
                rows.push((key, codes, scale));
            }
        }
        self.add_rows(rows.into_iter())
    }

    fn add_rows<'a>(&mut self, rows: impl Iterator<Item = (CardKey, &'a [i8], f32)>) -> Result<()> {
        let made_at = SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs() / 60) as u32;
        let rows = rows.map(|(key, codes, scale)| (PackEntry { key, scale, made_at }, codes));
        self.write(rows.collect())?;
        self.reload()?;
        let small: Vec<_> =
            self.packs.iter().filter(|pack| pack.len() < PACK_ENTRIES / 2).collect();
        if small.len() >= MAX_SMALL_PACKS
            && let Some(_lock) = lock(self.folder.parent().unwrap_or(&self.folder), true)?
            // Rows that were dropped since these packs were opened must not come back.
            && small.iter().all(|pack| pack.0.is_unchanged())
        {
            self.rewrite(&small, small.iter().flat_map(|pack| pack.rows()).collect())?;
            self.reload()?;
        }
        Ok(())
    }

    /// Takes in what other processes have added or removed.
    pub fn reload(&mut self) -> Result<()> {
        let mut known = std::mem::take(&mut self.packs);
        for pack in Self::at(self.folder.clone())?.packs {
            // One that was open before has its checksums verified already.
            let same = known.iter().position(|old| old.0.state() == pack.0.state());
            self.packs.push(same.map_or(pack, |at| known.swap_remove(at)));
        }
        Ok(())
    }

    fn write(&self, mut rows: Vec<Row<'_>>) -> Result<()> {
        rows.sort_unstable_by_key(|(entry, _)| entry.key);
        rows.dedup_by_key(|(entry, _)| entry.key);
        for rows in rows.chunks(PACK_ENTRIES) {
            let mut file = ContainerWriter::new(PACK_LAYOUT);
            file.section(&rows.iter().map(|(entry, _)| *entry).collect::<Vec<_>>());
            file.section(&rows.iter().flat_map(|(_, codes)| *codes).copied().collect::<Vec<_>>());
            create_private_folder(&self.folder)?;
            replace(
                &RealDisk,
                &self.folder.join(format!("{:016x}.pack", unique_id())),
                &file.finish(),
            )?;
        }
        Ok(())
    }

    fn rewrite(&self, old: &[&Pack], rows: Vec<Row<'_>>) -> Result<()> {
        self.write(rows)?;
        old.iter().try_for_each(|pack| remove(pack.0.path()))
    }
}

/// Drops the vectors that no index uses from a tenant's cache. With `keep_spare`, some of the newest
/// stay, and nothing is done until enough can go to be worth the rewriting.
pub fn trim_vector_cache(cache: &Path, keep_spare: bool) -> Result<()> {
    if !cache.is_dir() {
        return Ok(());
    }
    let Some(_lock) = lock(cache, keep_spare)? else { return Ok(()) };
    let mut users = HashMap::<String, Vec<Snapshot>>::default();
    for note in children(&cache.join(USERS)).filter(|path| path.extension().is_none()) {
        let folder = std::fs::read(&note).map_err(Error::io(&note))?;
        let snapshot = Snapshot::load(
            Path::new(OsStr::from_bytes(&folder)),
            &Snapshot::default(),
            &mut Vec::new(),
        )?;
        match &snapshot.manifest.model {
            Some(model) => {
                users.entry(format!("{:016x}", model.identity)).or_default().push(snapshot)
            }
            None => remove(&note)?,
        }
    }
    for folder in children(cache).filter(|path| path.is_dir() && !path.ends_with(USERS)) {
        let model = folder.file_name().and_then(OsStr::to_str).unwrap_or_default();
        let users = users.get(model).map_or(&[][..], Vec::as_slice);
        trim_model(&VectorCache::at(folder.clone())?, users, keep_spare && !users.is_empty())?;
    }
    Ok(())
}

fn trim_model(cache: &VectorCache, users: &[Snapshot], keep_spare: bool) -> Result<()> {
    let (mut attached, mut unattached, mut live) = (Vec::new(), 0, HashSet::default());
    for part in users.iter().flat_map(|user| &user.parts) {
        for tier in Tier::ALL {
            match part.vectors(tier) {
                Some(file) => attached.push(file),
                None if keep_spare => unattached += part.cards(tier)? as usize,
                None => {
                    for (id, _) in part.live_files()? {
                        live.extend(
                            part.segment.cards(id, tier)?.iter().map(|(_, card)| CardKey::of(card)),
                        );
                    }
                }
            }
        }
    }
    // Vectors that a build in progress has yet to attach are the newest, so sparing as many saves
    // making their cards.
    let spare = |live: usize| if keep_spare { MIN_SPARE.max(live / 10) + unattached } else { 0 };
    let held: usize = cache.packs.iter().map(Pack::len).sum();
    for file in &attached {
        live.extend(file.keys().unwrap_or_default().iter().copied());
        if keep_spare && held <= live.len() + 2 * spare(live.len()) {
            return Ok(());
        }
    }
    let rows = cache.packs.iter().flat_map(Pack::rows);
    let (mut kept, mut dead): (Vec<_>, Vec<_>) =
        rows.partition(|(entry, _)| live.contains(&entry.key));
    if dead.len() <= spare(live.len()) && kept.len() + dead.len() == held {
        return Ok(());
    }
    dead.sort_unstable_by_key(|(entry, _)| std::cmp::Reverse(entry.made_at));
    kept.extend(dead.into_iter().take(spare(live.len())));
    cache.rewrite(&cache.packs.iter().collect::<Vec<_>>(), kept)
}

fn lock(cache: &Path, may_skip: bool) -> Result<Option<Lock>> {
    let path = cache.join("trim.lock");
    if may_skip { Lock::if_free(&path) } else { Lock::wait(&path, &Budget::unlimited()).map(Some) }
}

fn children(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Removes a file that another process may have removed first.
fn remove(path: &Path) -> Result<()> {
    match std::fs::remove_file(path) {
        Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => Err(Error::io(path)(cause)),
        _ => Ok(()),
    }
}
