//! Words for the engine's notes.

use winze_engine::Note;

use super::{COMMIT, count};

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

        Note::DiffsPending(commits) => format!(
            "Not searched: the diffs of {}, which are not indexed yet. `winze index` or a running \
             server indexes them.",
            count(*commits, "commit")
        ),
        Note::DiffsCut(commits, id) => format!(
            "Not searched: parts of the diffs of {}, such as {COMMIT}{}. They are over the limit on \
             size, or this clone lacks their files.",
            count(*commits, "commit"),
            &id[..id.floor_char_boundary(12)]
        ),
        Note::LinesAsCommitted(path) => format!(
            "{path} differs from the last commit, and the range was counted in the committed file."
        ),

        Note::ScanCutShort => "The deadline passed before all text was searched, so results and \
            totals are incomplete. Narrow the paths, or put more literal text in the pattern."
            .into(),
        Note::RankingCutShort => {
            "The deadline passed, so some steps of ranking were cut short.".into()
        }

        Note::MoreMatches { lines, folders } => {
            let named: Vec<_> =
                folders.iter().map(|(folder, lines)| format!("{folder} {lines}")).collect();
            let more =
                if folders.iter().map(|it| it.1).sum::<u64>() < *lines { ", …" } else { "" };
            format!(
                "Not shown yet: {} ({}{more}). Pass next_cursor as `cursor`, or narrow the paths.",
                count(*lines, "line"),
                named.join(", ")
            )
        }
        Note::MoreFiles(files) => format!("Not shown yet: {}.", count(*files, "file")),
        Note::CursorOutdated => {
            "Files on the earlier pages have changed since that cursor was made, so this is \
            the first page again."
                .into()
        }
        Note::RegexStaysInLine => {
            "A regex matches within one line, so no part of this one can match a line end. \
            For text over several lines use mode exact, or search for one of them with `context`."
                .into()
        }
        Note::OnlyLettersInOrder => {
            "No path holds this text, but these have its letters in order.".into()
        }

        Note::ReferencesCutShort => "The deadline passed before all references were found, so results and totals are incomplete. Name one definition as path:line, or lower the depth.".into(),
        Note::NoDefinition => "No such definition was found, so any lines here only hold the name. It may be a library's, or made by a macro.".into(),
        Note::NotResolved => "Names are not resolved in this definition's language, so the lines only hold the name.".into(),
        Note::SeveralDefinitions { found, listed } => {
            let cut = if listed < found { format!(", of which {listed} are listed") } else { String::new() };
            format!("These are the uses of {found} definitions{cut}. To choose one, give its path:line as the query.")
        }
        Note::PossibleReferences(lines) => format!(
            "{} marked `?` could not be resolved, and may mean something else. They come last.",
            count(*lines, "line")
        ),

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
            "Not reranked: a cross-encoder helps only with a query of one line.".into()
        }
        Note::TooBusyToRerank => {
            "Not reranked: the server is busy. Pass `rerank: true` to wait for it.".into()
        }
        Note::RerankerFailed(why) => format!("Not reranked: {why}."),

        Note::WeakMatch => "These results only resemble the query. Most questions with no answer here \
            get this note, and one in five that has one. Check the first results, then try an \
            identifier that the code might use, or an exact search."
            .into(),
        Note::NoWordOccurs => {
            "No file holds any of these words. Try other words, or an exact search for part of one."
                .into()
        }
        Note::NameAbsent(name) => format!(
            "{name:?} is no whole name in the searched files, so these results only resemble it. \
             Check the spelling, or search for a part of it."
        ),
        Note::WordsAbsent(words) => format!("These words occur nowhere: {}.", words.join(", ")),
        // A note without words is still better than silence.
        other => format!("{other:?}"),
    }
}

/// Whether `note` is about the query, rather than about how far the answer can be trusted.
pub fn is_advice(note: &Note) -> bool {
    use Note::*;
    matches!(
        note,
        NoFiles
            | NoCommits
            | NoFilePasses
            | NoCommitPasses
            | OnlyLettersInOrder
            | RegexStaysInLine
            | NoDefinition
            | WeakMatch
            | NoWordOccurs
            | NameAbsent(_)
            | WordsAbsent(_)
    )
}

/// A pointer to the map, for a question about the repository as a whole, which no one unit answers.
pub fn overview_hint(query: &str) -> Option<String> {
    const WHOLE: [&str; 8] = [
        "repo",
        "repository",
        "project",
        "codebase",
        "code base",
        "the code",
        "folder",
        "directory",
    ];
    const SHAPE: [&str; 15] = [
        "main parts",
        "main components",
        "main modules",
        "main packages",
        "key components",
        "top level",
        "architecture",
        "overview",
        "structure",
        "structured",
        "layout",
        "laid out",
        "organized",
        "organised",
        "what does this",
    ];
    let words = query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let words: Vec<_> = words.take(21).collect();
    let text = format!(" {} ", words.join(" ").to_lowercase());
    let has_any = |phrases: &[&str]| phrases.iter().any(|it| text.contains(&format!(" {it} ")));
    (words.len() <= 20 && has_any(&SHAPE) && (has_any(&WHOLE) || words.len() == 1)).then(|| {
        "For the layout, call read_code with the path `.` or a folder: it maps the parts, and \
         says what each is for."
            .into()
    })
}
