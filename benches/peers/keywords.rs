//! winze's side of the BM25 comparison.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, from_value, json};
use winze_lexical::{
    Clause, Collector, Field, LexicalIndex, Saturation, SegmentQuery, collect, idf,
};
use winze_store::SegmentView;
use winze_store::access::Narrowing;
use winze_tokens::{terms_of, words};

/// Writes each unit's terms for the peer. Returns the longest range of each top folder's units, since a
/// few lie apart in the segments of data.
pub fn export(segments: &[Arc<SegmentView>], scratch: &Path) -> Result<Value> {
    let mut out = BufWriter::new(File::create(scratch.join("units.tsv"))?);
    let (mut folders, mut next) = (BTreeMap::<String, Vec<[u32; 2]>>::new(), 0);
    for segment in segments {
        let mut known = HashMap::<String, String>::new();
        for file in segment.segment().files()?.iter().filter(|file| file.skip().is_none()) {
            let document = segment.segment().document(file)?;
            let folder = segment.segment().path(file)?.split('/').next().unwrap_or_default();
            for unit in &document.units {
                write!(out, "{folder}\t")?;
                let text = &document.readable()[unit.bytes.start as usize..unit.bytes.end as usize];
                for word in [text, &unit.scope, &unit.name, &unit.name].into_iter().flat_map(words)
                {
                    if !known.contains_key(word) {
                        known.insert(word.into(), terms_of(word).join(" ") + " ");
                    }
                    out.write_all(known[word].as_bytes())?;
                }
                writeln!(out)?;
                next += 1;
                let ranges = folders.entry(folder.into()).or_default();
                match ranges.last_mut().filter(|[_, end]| *end == next - 1) {
                    Some([_, end]) => *end = next,
                    None => ranges.push([next - 1, next]),
                }
            }
        }
    }
    out.flush()?;
    let longest = |ranges: Vec<[u32; 2]>| ranges.into_iter().max_by_key(|[start, end]| end - start);
    Ok(json!(BTreeMap::from_iter(folders.into_iter().map(|(name, all)| (name, longest(all))))))
}

/// How many postings the queries' terms have in all, and how many bytes those take.
pub fn postings(segments: &[Arc<SegmentView>], request: &Value) -> Result<Value> {
    let queries: Vec<Vec<String>> = from_value(request["queries"].clone())?;
    let (mut postings, mut size) = (0, 0);
    for (segment, term) in segments
        .iter()
        .flat_map(|segment| queries.iter().flatten().map(move |term| (segment, term)))
    {
        let list = segment.segment().lexical()?.entry(term)?.postings(Field::Unit);
        (postings, size) = (postings + u64::from(list.len()), size + list.bytes().len());
    }
    Ok(json!({"postings": postings, "bytes": size}))
}

struct TopTen(Vec<u32>);

impl Collector for TopTen {
    fn threshold(&self) -> u32 {
        self.0.get(9).map_or(0, |&tenth| tenth + 1)
    }

    fn offer(&mut self, _: usize, _: u32, score: u32) -> winze_engine::Result<()> {
        self.0.insert(self.0.partition_point(|&held| held > score), score);
        self.0.truncate(10);
        Ok(())
    }
}

/// The top ten units of each query. The filter is compiled anew for each, as a request's is.
pub fn search(segments: &[Arc<SegmentView>], request: &Value) -> Result<Value> {
    let queries: Vec<Vec<String>> = from_value(request["queries"].clone())?;
    let folder = Vec::from_iter(request["folder"].as_str().map(str::to_owned));
    let units: u64 = segments.iter().map(|view| u64::from(view.allowed.units().count())).sum();
    let length: u64 = segments.iter().map(|view| view.totals.lengths[Field::Unit as usize]).sum();
    super::timed(|| {
        let mut found = 0;
        for terms in &queries {
            let (saturation, narrowing) = (
                Saturation::new(1.2, 0.75, length as f32 / units as f32),
                Narrowing::new(&folder, None, None)?,
            );
            let indexes = segments
                .iter()
                .map(|segment| segment.segment().lexical())
                .collect::<Result<Vec<_>, _>>()?;
            let allowed =
                segments.iter().map(|view| view.allowed.narrow(view.segment(), &narrowing));
            let allowed = allowed.collect::<Result<Vec<_>, _>>()?;
            let mut scopes: Vec<_> = allowed
                .iter()
                .map(|allowed| SegmentQuery { clauses: Vec::new(), allowed: allowed.units() })
                .collect();
            let terms: Vec<_> = terms.iter().map(String::as_str).collect();
            for entries in LexicalIndex::entries(&indexes, &terms)?.chunks(segments.len()) {
                let lists = entries.iter().map(|entry| entry.postings(Field::Unit));
                let weight = idf(lists.clone().map(|list| u64::from(list.len())).sum(), units);
                for ((scope, list), index) in scopes.iter_mut().zip(lists).zip(&indexes) {
                    let norms = index.norms(Field::Unit);
                    scope.clauses.push(Clause::new(list, norms, &saturation, weight));
                }
            }
            let mut best = TopTen(Vec::new());
            collect(&scopes, &mut best)?;
            found += best.0.len();
        }
        Ok(found.into())
    })
}
