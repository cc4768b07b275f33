//! winze's side of the BM25 comparison.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde_json::{Value, from_value, json};
use winze_engine::access::{Grant, Narrowing};
use winze_engine::index::Part;
use winze_engine::lexical::{
    Clause, Collector, Field, LexicalIndex, Saturation, Scope, collect, idf,
};
use winze_engine::text::tokens::{terms_of, words};

/// Writes each unit's terms for the peer. Returns each top folder's units.
pub fn export(parts: &[Arc<Part>], scratch: &Path) -> Result<Value> {
    let mut out = BufWriter::new(File::create(scratch.join("units.tsv"))?);
    let (mut folders, mut next) = (BTreeMap::<String, [u32; 2]>::new(), 0);
    for part in parts {
        let mut known = HashMap::<String, String>::new();
        for (_, file) in part.live_files()? {
            let document = part.segment.document(file)?;
            let folder = part.segment.path(file)?.split('/').next().unwrap_or_default();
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
                folders.entry(folder.into()).or_insert([next - 1; 2])[1] = next;
            }
        }
    }
    out.flush()?;
    Ok(json!(folders))
}

/// How many postings the queries' terms have in all, and how many bytes those take.
pub fn postings(parts: &[Arc<Part>], request: &Value) -> Result<Value> {
    let queries: Vec<Vec<String>> = from_value(request["queries"].clone())?;
    let (mut postings, mut size) = (0, 0);
    for (part, term) in
        parts.iter().flat_map(|part| queries.iter().flatten().map(move |term| (part, term)))
    {
        let list = part.segment.lexical()?.entry(term)?.postings(Field::Unit);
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
pub fn search(parts: &[Arc<Part>], request: &Value) -> Result<Value> {
    let queries: Vec<Vec<String>> = from_value(request["queries"].clone())?;
    let folder = Vec::from_iter(request["folder"].as_str().map(str::to_owned));
    let sights =
        parts.iter().map(|part| part.sight(&Grant::everything())).collect::<Result<Vec<_>, _>>()?;
    let units: u64 = sights.iter().map(|sight| u64::from(sight.allowed.units().count())).sum();
    let length: u64 = sights.iter().map(|sight| sight.totals.lengths[Field::Unit as usize]).sum();
    super::timed(|| {
        let mut found = 0;
        for terms in &queries {
            let (saturation, narrowing) = (
                Saturation::new(1.2, 0.75, length as f32 / units as f32),
                Narrowing::new(&folder, None, None)?,
            );
            let indexes =
                parts.iter().map(|part| part.segment.lexical()).collect::<Result<Vec<_>, _>>()?;
            let allowed = parts.iter().zip(&sights);
            let allowed =
                allowed.map(|(part, sight)| sight.allowed.narrow(&part.segment, &narrowing));
            let allowed = allowed.collect::<Result<Vec<_>, _>>()?;
            let mut scopes: Vec<_> = allowed
                .iter()
                .map(|allowed| Scope { clauses: Vec::new(), allowed: allowed.units() })
                .collect();
            let terms: Vec<_> = terms.iter().map(String::as_str).collect();
            for entries in LexicalIndex::entries(&indexes, &terms)?.chunks(parts.len()) {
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
