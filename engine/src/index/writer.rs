//! Adds, replaces and deletes documents, and commits them as one.

use std::collections::BTreeMap;

use winze_analysis::analyze_prose;
use winze_base::{Budget, Error, Result};
use winze_store::access::labels;
use winze_store::segment::{
    CardKey, Collection, ContentId, FileId, Metadata, Prepared, SegmentWriter, VectorFile, Version,
};
use winze_store::{ModelStamp, SEGMENT_BYTES, SegmentEntry, Stored, Writer, weight};
use winze_vector::{Quantized, VectorWriter};

use super::embed::has_callers_vectors;
use super::{Document, Index};

/// The longest id, tag or group.
const MAX_NAME_BYTES: usize = 4096;

/// Changes to an [`Index`]. Searchers see all of them once they are committed, and none before.
/// Dropping it discards them.
///
/// It holds the index's lock, so another writer waits for it, in this process as in any other.
#[must_use = "nothing is stored until `commit` is called"]
pub struct IndexWriter<'i> {
    index: &'i Index,
    writer: Writer<'i>,
    /// That of the caller's vectors, once there are any.
    dimension: Option<usize>,
    /// The documents that are not yet in a segment, and their weight.
    buffered: (BTreeMap<String, Buffered>, u64),
    /// The segments that are written and not yet committed, and where their documents lie.
    written: (Vec<SegmentEntry>, foldhash::HashMap<String, Stored>),
    deleted: foldhash::HashSet<Stored>,
    /// A segment could not be written, so a commit would lack its documents.
    has_failed: bool,
}

struct Buffered {
    prepared: Prepared,
    units: u32,
    /// By tier, each with its number within the document.
    vectors: [Vec<(u32, Quantized)>; 2],
}

impl Index {
    /// Waits until nobody else is writing.
    pub fn writer(&self) -> Result<IndexWriter<'_>> {
        self.writer_within(&Budget::unlimited())
    }

    /// Like [`Index::writer`], but it fails with [`Error::Busy`] once `budget` is spent.
    pub fn writer_within(&self, budget: &Budget) -> Result<IndexWriter<'_>> {
        let writer = self.store.writer(budget)?;
        let snapshot = writer.snapshot();
        self.check_tenant(&snapshot)?;
        let callers = snapshot.manifest.model.as_ref().filter(|_| has_callers_vectors(&snapshot));
        let (buffered, written, deleted) = Default::default();
        let dimension = callers.map(|model| model.dimension);
        Ok(IndexWriter {
            index: self,
            writer,
            dimension,
            buffered,
            written,
            deleted,
            has_failed: false,
        })
    }
}

impl IndexWriter<'_> {
    /// Adds a document, in place of any that has its id. If it is refused, nothing changes.
    pub fn add(&mut self, document: Document) -> Result<()> {
        let (id, bytes) = (document.id.clone(), document.text.len());
        let refused = |why| {
            Error::Invalid(format!("document {:?}: {why}", &id[..id.floor_char_boundary(200)]))
        };
        let dimension = self.check(&document).map_err(refused)?;
        let buffered = prepare(document).map_err(refused)?;
        if self.buffered.1 >= SEGMENT_BYTES {
            self.flush()?;
        }
        self.delete(&id)?;
        self.dimension = dimension;
        self.buffered.0.insert(id, buffered);
        self.buffered.1 += weight(bytes as u64) + 4 * dimension.unwrap_or(0) as u64;
        Ok(())
    }

    /// Deletes the document with this id, and returns whether there was one.
    pub fn delete(&mut self, id: &str) -> Result<bool> {
        let snapshot = self.writer.snapshot();
        let found =
            snapshot.find(Collection::Files, id).map_err(|it| self.index.store.noting(it))?;
        let stored = self.written.1.remove(id).or(found.map(|(live, id)| live.stored(id)));
        let was_stored = stored.is_some_and(|stored| self.deleted.insert(stored));
        Ok(self.buffered.0.remove(id).is_some() || was_stored)
    }

    /// Makes the changes durable and searchable. It then embeds the new text, if the index has an
    /// embedder, and merges small segments.
    ///
    /// An [`Error::Model`] means that the changes are committed but lack vectors, which the next
    /// commit or [`Index::embed`] adds.
    pub fn commit(self) -> Result<()> {
        let (index, budget) = (self.index, Budget::unlimited());
        self.commit_text()?;
        let embedded = index.models.has_embedder().then(|| index.embed(&budget, &|_| {}));
        index.compact(&budget).and(embedded.transpose().map(drop))
    }

    /// Only makes the changes durable and searchable, and leaves [`Index::embed`] and
    /// [`Index::compact`] for later.
    pub fn commit_text(mut self) -> Result<()> {
        self.flush()?;
        let model = self.dimension.map(|dimension| ModelStamp {
            name: "the caller's vectors".into(),
            identity: ModelStamp::CALLERS,
            dimension,
            floor: 0.0,
        });
        self.writer.commit(|manifest| {
            (manifest.tenant, manifest.complete) = (Some(self.index.tenant.clone()), true);
            manifest.model =
                model.or(manifest.model.take().filter(|it| it.identity != ModelStamp::CALLERS));
            manifest.segments.extend(self.written.0);
            manifest.delete(self.deleted);
        })
    }

    /// The dimension of the caller's vectors once `document` is added, or what is wrong with it.
    fn check(&self, document: &Document) -> Result<Option<usize>, String> {
        let Document { id, tags, readers, vector, passages, .. } = document;
        let is_bad =
            |name: &String| name.is_empty() || name.len() > MAX_NAME_BYTES || name.contains('\0');
        if [id].into_iter().chain(tags).chain(readers).any(is_bad) {
            return Err(format!(
                "an id, a tag or a group has 1 to {MAX_NAME_BYTES} bytes, and no NUL"
            ));
        }
        let mut dimension = self.dimension;
        for vector in vector.iter().chain(passages.iter().map(|(_, vector)| vector)) {
            winze_vector::check(vector).map_err(|why| why.to_string())?;
            let expected = *dimension.get_or_insert(vector.len());
            if vector.len() != expected {
                return Err(format!(
                    "it has a vector of {} dimensions, and the index {expected}",
                    vector.len()
                ));
            }
        }
        let model = self.writer.snapshot().manifest.model.as_ref().map(|it| it.identity);
        let is_embedded =
            self.index.models.has_embedder() || model.is_some_and(|it| it != ModelStamp::CALLERS);
        if dimension != self.dimension && is_embedded {
            return Err("an index has its embedder's vectors or the caller's, and not both".into());
        }
        Ok(dimension)
    }

    /// Writes what is buffered as a segment. If that fails, the writer can only be dropped.
    fn flush(&mut self) -> Result<()> {
        if self.has_failed {
            return Err(Error::Invalid(
                "an earlier write failed; start again with a new writer".into(),
            ));
        }
        let (buffered, _) = std::mem::take(&mut self.buffered);
        if buffered.is_empty() {
            return Ok(());
        }
        self.has_failed = true;
        let (mut segment, mut ids, mut units) = (SegmentWriter::default(), Vec::new(), 0);
        let mut rows = [Vec::new(), Vec::new()];
        for (id, document) in buffered {
            let firsts = [ids.len() as u32, units];
            for ((rows, first), vectors) in rows.iter_mut().zip(firsts).zip(document.vectors) {
                rows.extend(vectors.into_iter().map(|(number, vector)| (first + number, vector)));
            }
            segment.add(document.prepared);
            ids.push(id);
            units += document.units;
        }
        let mut entry = self.writer.add_segment(&segment.finish(), ids.len())?;
        if let Some(dimension) = self.dimension {
            for (slot, rows) in entry.vectors.iter_mut().zip(rows) {
                *slot = Some(self.writer.add_vectors(&vector_file(dimension, &rows)?)?);
            }
        }
        self.written.1.extend(ids.into_iter().zip((0..).map(|id| (entry.file, FileId(id)))));
        self.written.0.push(entry);
        self.has_failed = false;
        Ok(())
    }
}

fn prepare(document: Document) -> Result<Buffered, String> {
    let Document { id, text, tags, readers, vector, passages } = document;
    let version = Version { content: ContentId::of(text.as_bytes()), generated: None };
    // What comes before the first passage is a unit too.
    let opening = passages.first().map(|(first, _)| 0..first.start);
    let ranges: Vec<_> =
        opening.into_iter().chain(passages.iter().map(|(range, _)| range.clone())).collect();
    let content = analyze_prose(&id, text, &ranges).map_err(|skip| format!("it is {skip}"))?;
    let mut of_units = Vec::new();
    for (range, vector) in passages {
        let number =
            content.units.partition_point(|unit| (unit.bytes.start as usize) < range.start);
        if content.units.get(number).is_none_or(|unit| unit.bytes.start as usize >= range.end) {
            return Err("it has a passage with no text".into());
        }
        of_units.push((number as u32, Quantized::new(&vector)));
    }
    let of_file = vector.map(|vector| (0, Quantized::new(&vector))).into_iter().collect();
    let labels =
        tags.iter().map(|it| labels::tag(it)).chain(readers.iter().map(|it| labels::reader(it)));
    let metadata = Metadata { labels: labels.collect(), ..Metadata::new(id, version) };
    let units = content.units.len() as u32;
    Ok(Buffered {
        prepared: Prepared::new(metadata, Ok(content)),
        units,
        vectors: [of_file, of_units],
    })
}

fn vector_file(dimension: usize, rows: &[(u32, Quantized)]) -> Result<Vec<u8>> {
    let mut index = VectorWriter::new(dimension);
    rows.iter().for_each(|(id, vector)| index.push(*id, &vector.codes, vector.scale));
    // They were made from no card.
    Ok(VectorFile::write(
        &index.finish(None, &|| false)?,
        &vec![CardKey::of(""); rows.len()],
        false,
    ))
}
