//! Indexes a program's own documents, with tags, groups and its own vectors, and searches them.

use winze_engine::access::{Grant, Principal};
use winze_engine::search::{Mode, Query};
use winze_engine::{Document, Index};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let index = Index::options().tenant("acme").open(folder.path())?;

    // Real vectors come from your model. These three numbers stand for money, travel and people.
    let mut writer = index.writer()?;
    for (id, text, tag, group, vector) in [
        ("refunds", "A refund reaches the card in five days.", "faq", "staff", [0.9, 0.0, 0.1]),
        (
            "trains",
            "Book trains early. Form T-12 gets a refund.",
            "policy",
            "staff",
            [0.4, 0.9, 0.0],
        ),
        ("salaries", "Salaries are reviewed each March.", "policy", "hr", [0.8, 0.0, 0.6]),
    ] {
        writer.add(Document::new(id, text).tag(tag).reader(group).vector(vector))?;
    }
    writer.commit()?;

    // She is not in `hr`, so for her the salaries do not exist.
    let searcher = index.searcher(&Grant::to(Principal::new("acme", ["staff"])))?;
    for (name, query) in [
        ("keywords", Query::new("refunds").mode(Mode::Keyword)),
        ("tagged", Query::new("refunds").tag("policy")),
        ("regex", Query::new(r"T-\d+").mode(Mode::Regex)),
        ("vector", Query::nearest([0.8, 0.0, 0.6])),
        ("hybrid", Query::new("book a journey").vector([0.1, 1.0, 0.0])),
    ] {
        let ids: Vec<_> = searcher.search(&query)?.hits.into_iter().map(|hit| hit.path).collect();
        println!("{name}: {ids:?}");
    }

    let mut writer = index.writer()?;
    writer.delete("trains")?;
    Ok(writer.commit()?)
}
