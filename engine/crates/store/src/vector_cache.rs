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
use std::path::Path;
use std::time::{Duration, SystemTime};

use bytemuck::{Pod, Zeroable};
use foldhash::{HashMap, HashSet};
use winze_analysis::card::Form;
use winze_base::{Budget, Error, Result};
use winze_storage::unix::os_str;
use winze_storage::{Container, ContainerWriter, Layout, cast, unique_id};
use winze_vector::Quantized;
use xxhash_rust::xxh3::xxh3_64;

use super::{Folder, Snapshot};
use crate::segment::{CardKey, Tier, VectorFile};

pub const PACK_LAYOUT: Layout = Layout { name: "winzepak", sections: &["entries", "codes"] };
const USERS: &str = "users";
const TRIM_LOCK: &str = "trim.lock";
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
    folder: Folder,
    packs: Vec<Pack>,
}

impl VectorCache {
    /// Opens the vectors of `model` in a tenant's cache, on behalf of the index at the absolute path
    /// `user`.
    pub fn open(cache: &Folder, model: u64, user: &Path) -> Result<Self> {
        let user = user.as_os_str().as_encoded_bytes();
        let note = cache.path.join(USERS).join(format!("{:016x}", xxh3_64(user)));
        if cache.storage.state(&note).is_err() {
            cache.storage.replace(&note, user)?;
        }
        Self::at(cache.at(format!("{model:016x}")))
    }

    fn at(folder: Folder) -> Result<Self> {
        let mut packs = Vec::new();
        for path in folder.children() {
            let age = || folder.storage.state(&path).ok()?.modified.elapsed().ok();
            match path.extension().and_then(OsStr::to_str) {
                Some("pack") => match folder.open(&path, PACK_LAYOUT) {
                    Ok(file) => packs.push(Pack(file)),
                    Err(Error::Corrupt { .. }) => folder.storage.remove_if_there(&path)?,
                    Err(error) => return Err(error),
                },
                Some("draft") if age() > Some(ABANDONED) => {
                    folder.storage.remove_if_there(&path)?
                }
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
            && let Some(_lock) = self.folder.storage.lock_if_free(&self.folder.path.with_file_name(TRIM_LOCK))?
            // Rows that were dropped since these packs were opened must not come back.
            && small.iter().all(|pack| pack.0.is_unchanged(&*self.folder.storage))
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
            let path = self.folder.path.join(format!("{:016x}.pack", unique_id()));
            self.folder.storage.replace(&path, &file.finish())?;
        }
        Ok(())
    }

    fn rewrite(&self, old: &[&Pack], rows: Vec<Row<'_>>) -> Result<()> {
        self.write(rows)?;
        old.iter().try_for_each(|pack| self.folder.storage.remove_if_there(pack.0.path()))
    }
}

/// Drops the vectors that no index uses from a tenant's cache. With `keep_spare`, some of the newest
/// stay, and nothing is done until enough can go to be worth the rewriting.
pub fn trim_vector_cache(cache: &Folder, keep_spare: bool, budget: &Budget) -> Result<()> {
    let (storage, children) = (&cache.storage, cache.children());
    if children.is_empty() {
        return Ok(());
    }
    let _lock = storage.lock(&cache.path.join(TRIM_LOCK), budget)?;
    let mut users = HashMap::<String, Vec<Snapshot>>::default();
    for note in cache.at(USERS).children().into_iter().filter(|path| path.extension().is_none()) {
        let folder = cache.at(os_str(&storage.read(&note).map_err(Error::io(&note))?));
        let snapshot = Snapshot::load(&folder, &Snapshot::default(), &mut Vec::new())?;
        match &snapshot.manifest.model {
            Some(model) => {
                users.entry(format!("{:016x}", model.identity)).or_default().push(snapshot)
            }
            None => storage.remove_if_there(&note)?,
        }
    }
    for folder in
        children.iter().filter(|path| path.extension().is_none() && !path.ends_with(USERS))
    {
        let model = folder.file_name().and_then(OsStr::to_str).unwrap_or_default();
        let users = users.get(model).map_or(&[][..], Vec::as_slice);
        trim_model(
            &VectorCache::at(Folder { path: folder.clone(), ..cache.clone() })?,
            users,
            keep_spare && !users.is_empty(),
        )?;
    }
    Ok(())
}

fn trim_model(cache: &VectorCache, users: &[Snapshot], keep_spare: bool) -> Result<()> {
    let (mut attached, mut unattached, mut live) = (Vec::new(), 0, HashSet::default());
    for stored in users.iter().flat_map(|user| &user.segments) {
        for tier in Tier::ALL {
            match stored.vectors[tier as usize].as_deref() {
                Some(file) => attached.push(file),
                None if keep_spare => unattached += stored.cards(tier)? as usize,
                None => {
                    for (id, _) in stored.live_files()? {
                        for form in Form::ALL {
                            let cards = stored.segment.cards(id, tier, form)?;
                            live.extend(cards.iter().map(|(_, card)| CardKey::of(card)));
                        }
                    }
                }
            }
        }
    }
    for user in users.iter().filter(|user| user.manifest.is_deepening) {
        for stored in user.segments.iter().filter(|stored| !stored.is_deep()) {
            unattached += stored.cards(Tier::Units)? as usize;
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
