//! Words for the engine's notes.

use winze_engine::Note;

const MOST_NAMED: usize = 3;

/// The sentence that a caller reads for `note`.
pub fn word(note: &Note) -> String {
    let by_keywords = |why: &str| format!("Searched by keywords alone: {why}.");
    match note {
        Note::Building(name) => {
            format!("{name} is still being indexed, so results may be missing or out of date.")
        }
        Note::Unindexed(name) => format!(
            "{name} has not been fully indexed, so results may be missing; `winze index` does that."
        ),
        Note::Failed(name) => {
            format!("{name} cannot be updated; these results are from its last good index.")
        }
        Note::Polled(name) => {
            format!("{name} is polled rather than watched, so an edit shows after some seconds.")
        }
        Note::Lagging(paths) => {
            let more = if paths.len() > MOST_NAMED { ", …" } else { "" };
            let named = paths[..paths.len().min(MOST_NAMED)].join(", ");
            format!(
                "The newest lines of large files that keep changing are not indexed yet: {named}{more}."
            )
        }

        Note::NoFiles => "No files are indexed, so nothing was searched.".into(),
        Note::NoCommits => "No commits are indexed.".into(),
        Note::NoFilePasses => {
            "No file passes the filters (paths, language, kind), so nothing was searched.".into()
        }
        Note::NoCommitPasses => "No commit passes the filters, so nothing was searched.".into(),

        Note::ScanCutShort => "The deadline passed before all text was searched, so results and \
            totals are incomplete. Narrow the paths, or put more literal text in the pattern."
            .into(),
        Note::RankingCutShort => {
            "The deadline passed, so some steps of ranking were cut short.".into()
        }

        Note::NoVectors => {
            by_keywords("no vectors are built yet; `winze index` or a running server builds them")
        }
        Note::EmbedderNotLoaded => by_keywords("the embedding model is not loaded yet"),
        Note::EmbedderFailed(why) => by_keywords(why),
        Note::SomeVectors(share) => format!(
            "{:.0}% of the vectors are built, so search by meaning is partial; `winze index` or a \
             running server builds the rest.",
            (share * 100.0).floor()
        ),
        Note::ReportNotReranked => {
            "Not reranked: the cross-encoder helps only with a query of one line.".into()
        }
        Note::RerankerFailed(why) => format!("Not reranked: {why}."),

        Note::WeakMatch => "Nothing matches this well, so there may be no answer here. Try other \
            words, an identifier that the code might use, or an exact search."
            .into(),
        Note::NoWordOccurs => {
            "No file holds any of these words. Try other words, or an exact search for part of one."
                .into()
        }
        Note::NameAbsent(name) => format!(
            "{name:?} is no whole name in the searched files, so these results only resemble it. \
             Check the spelling, or search for a part of it."
        ),
        // A note without words is still better than silence.
        other => format!("{other:?}"),
    }
}
