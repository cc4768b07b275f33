//! Merges, which keep the number of segments and the dead space in them bounded.

use std::sync::Arc;

use winze_base::{Budget, Result};
use winze_vector::{Base, VectorWriter};

use super::{LiveSegment, SEGMENT_BYTES, Stamps, Store, Writer, build_segment, weight};
use crate::segment::{FileId, FileRecord, Prepared, Tier, VectorFile};

/// A segment is rewritten once this share of it is deleted.
const MAX_DEAD_SHARE: f64 = 0.15;
/// The same for one that another index has too, whose rewriting takes space and frees none.
const MAX_SHARED_DEAD_SHARE: f64 = 0.5;
/// Small segments wait until this many can be merged at once.
const MIN_INPUTS: usize = 4;
/// Segments below this weight all count as the same size.
const TINY: u64 = 256 << 10;

/// The segments that should be merged next, if any, of those merges that write no more than
/// `max_weight`.
pub fn next_merge(store: &Store, max_weight: u64) -> Result<Option<Vec<Arc<LiveSegment>>>> {
    let (snapshot, mut candidates) = (store.snapshot()?, Vec::new());
    for input in &snapshot.segments {
        let weigh = |file: &FileRecord| weight(file.bytes.into());
        let all: u64 = input.segment.files()?.iter().map(weigh).sum();
        let dead = input.entry.deleted.iter().map(|id| input.segment.file(FileId(id)).map(weigh));
        let dead = dead.sum::<Result<u64>>()?;
        let is_over = |share: f64| dead as f64 > share * all as f64;
        let is_shared = || store.folder().storage.is_linked(input.segment.container().path());
        if is_over(MAX_DEAD_SHARE)
            && (is_over(MAX_SHARED_DEAD_SHARE) || !is_shared())
            && all - dead <= max_weight
        {
            return Ok(Some(vec![input.clone()]));
        }
        // Only like merges with like, so that no merge loses vectors that were searchable.
        let has_vectors = input.entry.vectors.map(|file| file.is_some());
        let class = (input.collection(), input.entry.is_bulk, has_vectors, input.is_deep());
        candidates.push((class, all - dead, input));
    }
    candidates.sort_by_key(|&(class, live, _)| (class, live));
    for class in candidates.chunk_by(|a, b| a.0 == b.0) {
        for start in 0..class.len() {
            // No input outweighs twice those before it, so a merge grows each by half at least,
            // and a byte is rewritten a logarithmic number of times.
            let mut total = 0;
            let run = class[start..].iter().take_while(|&&(_, live, _)| {
                let fits = (total == 0 || live <= TINY.max(2 * total))
                    && total + live <= SEGMENT_BYTES.min(max_weight);
                total += live;
                fits
            });
            let run: Vec<_> = run.map(|&(.., input)| input.clone()).collect();
            if run.len() >= MIN_INPUTS {
                return Ok(Some(run));
            }
        }
    }
    Ok(None)
}

/// A live file of an input.
struct Survivor<'a> {
    path: &'a str,
    input: usize,
    id: FileId,
    file: &'a FileRecord,
}

/// One segment of the live files of several, built without the writer's lock.
pub struct Merged {
    inputs: Vec<Arc<LiveSegment>>,
    /// For each of its files, the input and the id that it came from.
    sources: Vec<(usize, FileId)>,
    segment: Vec<u8>,
    vectors: [Option<Vec<u8>>; 2],
}

impl Merged {
    pub fn build(inputs: Vec<Arc<LiveSegment>>, budget: &Budget) -> Result<Self> {
        let mut kept = Vec::new();
        for (input, live) in inputs.iter().enumerate() {
            for (id, file) in live.live_files()? {
                kept.push(Survivor { path: live.path(file)?, input, id, file });
            }
        }
        kept.sort_unstable_by_key(|kept| kept.path);
        let prepare = |Survivor { input, file, .. }: &Survivor<'_>| {
            let segment = &inputs[*input].segment;
            let content = match file.skip() {
                Some(skip) => Err(skip),
                None => Ok(segment.document(file)?),
            };
            Ok(Some(Prepared::new(segment.metadata(file)?, content)))
        };
        let (segment, _) =
            build_segment(&kept, |kept| weight(kept.file.bytes.into()), prepare, budget)?;
        let [files, units] = Tier::ALL.map(|tier| merge_vectors(&inputs, &kept, tier, budget));
        let sources = kept.iter().map(|kept| (kept.input, kept.id)).collect();
        Ok(Self { inputs, sources, segment, vectors: [files?, units?] })
    }

    /// Puts it in the place of its inputs, unless they have changed in more than further deletions.
    pub fn commit(self, mut writer: Writer<'_>) -> Result<()> {
        let snapshot = writer.snapshot();
        let current = |input: &Arc<LiveSegment>| {
            let mut entries = snapshot.manifest.segments.iter();
            entries.find(|now| {
                (now.file, now.vectors) == (input.entry.file, input.entry.vectors)
                    && input.entry.deleted.is_subset(&now.deleted)
            })
        };
        let Some(current) = self.inputs.iter().map(current).collect::<Option<Vec<_>>>() else {
            return Ok(());
        };
        let mut entry = writer.add_segment(&self.segment, self.sources.len())?;
        entry.is_bulk = current.iter().all(|input| input.is_bulk);
        for (slot, bytes) in entry.vectors.iter_mut().zip(self.vectors) {
            *slot = bytes.map(|bytes| writer.add_vectors(&bytes)).transpose()?;
        }
        let stamps: Vec<_> =
            current.iter().map(|input| Stamps::open(writer.folder(), input.file)).collect();
        let stamps = self.sources.iter().map(|&(input, id)| stamps[input].get(id));
        Stamps::update(writer.folder(), &entry, (0..).map(FileId).zip(stamps));
        let gone = (0..)
            .zip(self.sources)
            .filter(|(_, (input, id))| current[*input].deleted.contains(id.0));
        entry.deleted = gone.map(|(id, _): (u32, _)| id).collect();
        writer.commit(|manifest| {
            manifest.segments.retain(|entry| current.iter().all(|input| input.file != entry.file));
            manifest.segments.push(entry);
        })
    }
}

/// The inputs' vectors under their new ids, on the largest of their graphs.
fn merge_vectors(
    inputs: &[Arc<LiveSegment>],
    kept: &[Survivor<'_>],
    tier: Tier,
    budget: &Budget,
) -> Result<Option<Vec<u8>>> {
    let Some(files) = inputs
        .iter()
        .map(|input| input.vectors[tier as usize].as_deref())
        .collect::<Option<Vec<_>>>()
    else {
        return Ok(None);
    };
    let indexes = files.iter().map(|file| file.index()).collect::<Result<Vec<_>>>()?;
    let Some((largest, base)) = indexes.iter().enumerate().max_by_key(|(_, index)| index.len())
    else {
        return Ok(None);
    };
    let (mut writer, mut keys) = (VectorWriter::new(base.dimension()), Vec::new());
    let (mut moved, mut first) = (foldhash::HashMap::default(), 0);
    for Survivor { input, id, file, .. } in kept {
        let old = if tier == Tier::Files { id.0..id.0 + 1 } else { file.units() };
        let (ids, old_keys) = (indexes[*input].ids()?, files[*input].keys()?);
        let rows =
            ids.iter().zip(old_keys).enumerate().skip(ids.partition_point(|&id| id < old.start));
        for (row, (&id, &key)) in rows.take_while(|(_, (id, _))| old.contains(id)) {
            let (codes, scale) = indexes[*input].row(row)?;
            writer.push(first + id - old.start, codes, scale);
            keys.push(key);
            if *input == largest {
                moved.insert(id, first + id - old.start);
            }
        }
        first += old.len() as u32;
    }
    let base = Base { index: base, new_id: &|id| moved.get(&id).copied() };
    let index = writer.finish(Some(base), &|| budget.is_spent())?;
    Ok(Some(VectorFile::write(&index, &keys, files.iter().all(|file| file.is_deep()))))
}
