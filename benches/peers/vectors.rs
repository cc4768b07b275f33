//! winze's side of the comparisons of vector search.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use serde_json::{Value, from_value, json};
use winze_analysis::card::Form;
use winze_engine::model::Embedder;
use winze_storage::{Container, ContainerWriter, FileSystem, Layout, Mask, Storage};
use winze_store::SegmentView;
use winze_store::segment::{FileId, Tier};
use winze_vector::{
    AllowedRows, Probe, Quantized, Scope, Strategy, VectorIndex, VectorWriter, nearest,
};

const LAYOUT: Layout = Layout { name: "winzebch", sections: &["index"] };

#[derive(Default)]
pub struct Bench {
    vectors: Vec<Vec<f32>>,
    queries: Vec<Vec<f32>>,
    index: Option<Container>,
}

pub fn units(segment: &SegmentView) -> Result<VectorIndex<'_>> {
    Ok(segment.vectors(Tier::Units).context("the index has no vectors yet")?.index()?)
}

/// A spread of real cards.
pub fn cards(segments: &[Arc<SegmentView>]) -> Result<Value> {
    let mut cards = Vec::new();
    for segment in segments {
        for id in (0..segment.segment().file_count()).step_by(50).map(FileId) {
            cards.extend(
                segment
                    .segment()
                    .cards(id, Tier::Units, Form::Brief)?
                    .into_iter()
                    .step_by(30)
                    .map(|(_, card)| card),
            );
        }
    }
    Ok(json!(cards))
}

impl Bench {
    /// Writes `count` distinct unit vectors, spread over the tree and in path order, and the vectors
    /// of `queries`.
    pub fn export(
        &mut self,
        segments: &[Arc<SegmentView>],
        embedder: &dyn Embedder,
        queries: &[String],
        count: usize,
        scratch: &Path,
    ) -> Result<Value> {
        let (mut rows, mut seen) = (Vec::new(), HashSet::new());
        for segment in segments {
            let index = units(segment)?;
            for row in 0..index.len() {
                rows.extend(Some(index.row(row)?).filter(|(codes, _)| seen.insert(*codes)));
            }
        }
        let spread = (0..count).map(|number| rows[number * rows.len() / count]);
        self.vectors = spread
            .map(|(codes, scale)| codes.iter().map(|&code| f32::from(code) * scale).collect())
            .collect();
        self.queries =
            queries.iter().map(|query| embedder.embed_query(query)).collect::<Result<_, _>>()?;
        for (name, vectors) in [("vectors.f32", &self.vectors), ("queries.f32", &self.queries)] {
            let bytes = vectors.iter().flatten().flat_map(|value| value.to_le_bytes());
            std::fs::write(scratch.join(name), bytes.collect::<Vec<_>>())?;
        }
        Ok(json!({"dimension": embedder.dimension()}))
    }

    /// Returns its size.
    pub fn build(&mut self, scratch: &Path) -> Result<Value> {
        let mut writer = VectorWriter::new(self.queries[0].len());
        for (id, vector) in (0..).zip(&self.vectors) {
            let Quantized { codes, scale } = Quantized::new(vector);
            writer.push(id, &codes, scale);
        }
        let mut file = ContainerWriter::new(LAYOUT);
        file.section(&writer.finish(None, &|| false)?);
        let bytes = file.finish();
        let path = scratch.join("graph");
        FileSystem.write(&path, &bytes)?;
        // As for an index's own vectors.
        self.index.insert(Container::open(&FileSystem, &path, LAYOUT)?).prefer_large_pages();
        Ok(bytes.len().into())
    }

    /// The ten nearest to each query among `rows`, by the graph with a `beam` or by the planner's choice.
    pub fn nearest(&self, request: &Value) -> Result<Value> {
        let index =
            VectorIndex::open(self.index.as_ref().context("nothing is built")?.section(0)?)?;
        let (start, end) = from_value(request["rows"].clone())?;
        let allowed = Mask::from_ranges(self.vectors.len() as u32, std::iter::once(start..end));
        let strategy = match from_value(request["beam"].clone())? {
            Some(beam) => Strategy::Graph { beam },
            None => index.strategy(10, &allowed)?,
        };
        let mut found = Vec::with_capacity(self.queries.len());
        let mut reply = super::timed(|| {
            for query in &self.queries {
                found.push(index.search_with(strategy, &Probe::new(query), 10, &allowed)?);
            }
            Ok(Value::Null)
        })?;
        let ids = |nearest: &Vec<(u32, f32)>| nearest.iter().map(|&(id, _)| id).collect::<Value>();
        reply["found"] = found.iter().map(ids).collect();
        Ok(reply)
    }

    /// Recall@10 against exact search over the real index, with a run of `share` of its units allowed.
    pub fn recall_in_index(&self, segments: &[Arc<SegmentView>], share: f64) -> Result<Value> {
        let total: u32 = segments.iter().map(|segment| segment.segment().unit_count()).sum();
        let (width, mut recalled, mut wanted) = ((f64::from(total) * share) as u32, 0, 0);
        let mut rng = fastrand::Rng::with_seed(1);
        for probe in self.queries.iter().take(100).map(|query| Probe::new(query)) {
            let (mut start, mut masks) = (i64::from(rng.u32(..=total - width)), Vec::new());
            for count in segments.iter().map(|segment| segment.segment().unit_count()) {
                let clamp = |at: i64| at.clamp(0, count.into()) as u32;
                let run = clamp(start)..clamp(start + i64::from(width));
                masks.push((Mask::from_ranges(count, Some(run)), AllowedRows::default()));
                start -= i64::from(count);
            }
            let (mut scopes, mut exact) = (Vec::new(), Vec::new());
            for (segment, (allowed, rows)) in segments.iter().zip(&masks) {
                let index = units(segment)?;
                exact.extend(index.exact(&probe, 10, allowed)?.iter().map(|&(_, cosine)| cosine));
                scopes.push(Scope { index, allowed, rows });
            }
            let fast = nearest(&scopes, &probe, 10, 1)?;
            exact.sort_by(|a, b| b.total_cmp(a));
            exact.truncate(10);
            // By cosine rather than id, since equal cards tie.
            recalled += fast.iter().filter(|near| Some(&near.cosine) >= exact.last()).count();
            wanted += exact.len();
        }
        Ok(json!(recalled as f64 / wanted as f64))
    }
}
