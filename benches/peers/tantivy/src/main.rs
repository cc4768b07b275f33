//! tantivy as a worker of the peer benchmark: a JSON request on each line, a JSON reply to each.

use std::error::Error;
use std::fs::File;
use std::io::{BufRead, BufReader, stdin};
use std::ops::Range;
use std::time::Instant;

use serde_json::{Value, json};
use tantivy::collector::TopDocs;
use tantivy::query::{BooleanQuery, ConstScoreQuery, EnableScoring, Occur, Query, TermQuery};
use tantivy::schema::{Field, IndexRecordOption, STRING, Schema, TextFieldIndexing, TextOptions};
use tantivy::{Index, Searcher, TantivyDocument, Term};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Indexes lines of `folder \t terms` as one segment, which is what tantivy searches fastest.
fn build(units: &str, folder: &str) -> Result<(Searcher, Field, Field)> {
    let mut schema = Schema::builder();
    let indexing = TextFieldIndexing::default().set_tokenizer("whitespace");
    let indexing = indexing.set_index_option(IndexRecordOption::WithFreqs);
    let text = schema.add_text_field("text", TextOptions::default().set_indexing_options(indexing));
    let top = schema.add_text_field("folder", STRING);
    let index = Index::create_in_dir(folder, schema.build())?;
    let mut writer = index.writer_with_num_threads(1, 3 << 30)?;
    for line in BufReader::new(File::open(units)?).lines() {
        let line = line?;
        let (folder, terms) = line.split_once('\t').ok_or("a line has no tab")?;
        let mut document = TantivyDocument::new();
        document.add_text(top, folder);
        document.add_text(text, terms);
        writer.add_document(document)?;
    }
    writer.commit()?;
    let searcher = index.reader()?.searcher();
    assert_eq!(searcher.segment_readers().len(), 1);
    Ok((searcher, text, top))
}

/// Filters by a required clause.
fn with_clause(searcher: &Searcher, query: BooleanQuery, folder: Term) -> Result<usize> {
    let folder =
        ConstScoreQuery::new(Box::new(TermQuery::new(folder, IndexRecordOption::Basic)), 0.0);
    let query = BooleanQuery::new(vec![
        (Occur::Must, Box::new(query) as _),
        (Occur::Must, Box::new(folder)),
    ]);
    Ok(searcher.search(&query, &TopDocs::with_limit(10).order_by_score())?.len())
}

/// Filters while collecting, which keeps block-max pruning.
fn while_collecting(searcher: &Searcher, query: &BooleanQuery, docs: Range<u32>) -> Result<usize> {
    let mut best: Vec<f32> = Vec::new();
    let weight = query.weight(EnableScoring::enabled_from_searcher(searcher))?;
    weight.for_each_pruning(f32::MIN, searcher.segment_reader(0), &mut |doc, score| {
        if docs.contains(&doc) {
            best.insert(best.partition_point(|&held| held > score), score);
            best.truncate(10);
        }
        if doc >= docs.end { f32::MAX } else { best.get(9).copied().unwrap_or(f32::MIN) }
    })?;
    Ok(best.len())
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().collect();
    let (searcher, text, top) = build(&arguments[1], &arguments[2])?;
    for line in stdin().lines() {
        let request: Value = serde_json::from_str(&line?)?;
        let queries: Vec<Vec<String>> = serde_json::from_value(request["queries"].clone())?;
        let (start, end) = serde_json::from_value(request["docs"].clone())?;
        let (started, mut found) = (Instant::now(), 0);
        for terms in &queries {
            let query = BooleanQuery::new_multiterms_query(
                terms.iter().map(|term| Term::from_field_text(text, term)).collect(),
            );
            found += match request["folder"].as_str() {
                None => searcher.search(&query, &TopDocs::with_limit(10).order_by_score())?.len(),
                Some(folder) if request["clause"] == true => {
                    with_clause(&searcher, query, Term::from_field_text(top, folder))?
                }
                Some(_) => while_collecting(&searcher, &query, start..end)?,
            };
        }
        println!("{}", json!({"seconds": started.elapsed().as_secs_f64(), "found": found}));
    }
    Ok(())
}
