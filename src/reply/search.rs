//! The reply of `search_code`.

use std::fmt::{self, Display};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use winze_engine::Kind;
use winze_engine::search::{self as engine, Ran, Response, Strength};

use super::received::{Word, known_word, plain};
use super::{
    LONGEST_REPLY, Numbered, ROOM, Reply, RepoAge, State, count, most_that_fit, not_searched,
    path_of, word, write_notes,
};
use crate::visible::{Shown, ShownLine, ShownPath};

const LONGEST_SYMBOL: usize = 200;
const LONGEST_LINE: usize = 1000;
const MOST_ALSO: usize = 50;
const MOST_NOTES: usize = 6;
/// Past this many repositories, a reply describes only those that bear on it.
const MOST_REPOS: usize = 20;

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct SearchReply {
    /// How likely it is that the results answer the query.
    #[serde(rename = "match")]
    #[schemars(extend("enum" = ["strong", "weak", "none"]))]
    #[serde(deserialize_with = "known_word")]
    pub strength: Word,
    /// What ran.
    #[schemars(extend("enum" = ["hybrid", "keyword", "semantic", "exact", "regex", "files", "references"]))]
    #[serde(deserialize_with = "known_word")]
    pub mode: Word,
    /// In a search for references, what the query named.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub definitions: Vec<Definition>,
    /// Best first. A ranked search may give several of one file of code.
    pub results: Vec<Hit>,
    /// In exact and regex search, every match that the caller may read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total: Option<Total>,
    /// The `offset` of the next page, when more results exist.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
    /// In exact and regex search, the `cursor` of the next page, when more lines match.
    #[serde(default, deserialize_with = "plain", skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
    /// What could not be searched, was cut, is still building, or matched no file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<Shown>,
    /// The repositories that were searched.
    pub repos: Vec<RepoAge>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Definition {
    pub repo: Shown,
    pub path: ShownPath,
    pub start_line: u32,
    pub end_line: u32,
    pub symbol: Shown,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Hit {
    pub repo: Shown,
    pub path: ShownPath,
    pub start_line: u32,
    pub end_line: u32,
    #[serde(deserialize_with = "known_word")]
    pub kind: Word,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbol: Option<Shown>,
    /// When a commit was made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date: Option<Shown>,
    /// Numbered lines: the unit's heading and the lines that matched. In exact and regex search, the
    /// mark after the number is `:` for a match, `?` for a possible reference, `=` for a heading and `-` for context.
    #[serde(default, skip_serializing_if = "Numbered::is_empty")]
    #[schemars(with = "String")]
    pub snippet: Numbered,
    /// From 0 to 1; comparable only within one query.
    pub score: f64,
    pub scores: Scores,
    /// The first and last line of other matching ranges in the file.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<[u32; 2]>,
    /// The symbol of each of those, or an empty string.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_symbols: Vec<Shown>,
    /// For references: 1 if its lines use the definition, 2 if they use such a user, and so on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub depth: Option<u8>,
}

/// The score of each channel that took part.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Scores {
    #[serde(skip_serializing_if = "Option::is_none")]
    keyword: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    semantic: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    rerank: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Total {
    pub files: u64,
    pub lines: u64,
    /// The deadline passed, so the counts are lower bounds.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cut_short: bool,
}

/// The value of `match`.
pub fn strength_name(strength: Strength) -> &'static str {
    match strength {
        Strength::Strong => "strong",
        Strength::Weak => "weak",
        Strength::None => "none",
    }
}

impl SearchReply {
    /// All of `response`, however long.
    pub fn whole(response: Response, repos: Vec<RepoAge>, notes: Vec<String>) -> Self {
        // It comes first, where no number of other notes can push it out.
        let unseen = not_searched(&response.gaps, repos.len() > 1);
        let notes = unseen.into_iter().chain(response.notes.iter().map(word)).chain(notes);
        Self {
            strength: strength_name(response.strength),
            mode: match response.ran {
                Ran::Keyword => "keyword",
                Ran::Semantic => "semantic",
                Ran::Exact => "exact",
                Ran::Regex => "regex",
                Ran::Files => "files",
                Ran::References => "references",
                _ => "hybrid",
            },
            definitions: response.definitions.iter().map(Definition::new).collect(),
            results: response.hits.iter().map(Hit::new).collect(),
            total: response.total.map(Total::from),
            next_offset: response.next_offset,
            next_cursor: response.next_cursor.map(|cursor| cursor.to_string()),
            notes: notes.map(|note| Shown::message(&note)).collect(),
            repos,
        }
    }

    /// Cuts the page that starts at `offset` to fit.
    pub fn fit(&mut self, offset: usize) {
        let Self { results, notes, repos, .. } = self;
        if notes.len() > MOST_NOTES {
            let left_out = notes.drain(MOST_NOTES - 1..).count();
            notes.push(Shown::message(&format!("{left_out} more notes are left out.")));
        }
        if repos.len() > MOST_REPOS {
            let searched = repos.len();
            let bearing = |repo: &RepoAge| results.iter().any(|hit| hit.repo == repo.name);
            repos.sort_by_key(|repo| (!bearing(repo), repo.state == State::Ready));
            repos.truncate(MOST_REPOS);
            notes.push(Shown::message(&format!(
                "{searched} repositories were searched; list_repos describes them all."
            )));
        }
        // A page of matches is made to fit by the one who asks for it, since a cut would lose lines.
        if self.total.is_none() && self.size() > ROOM {
            self.cut(offset);
        }
    }

    fn cut(&mut self, offset: usize) {
        let all = std::mem::take(&mut self.results);
        let kept = most_that_fit(all.len(), |kept| {
            self.results = all[..kept].to_vec();
            self.size() <= ROOM
        });
        self.results = all[..kept].to_vec();
        // A page always moves on, even past a result that is too long by itself.
        if let (0, Some(first)) = (kept, all.first()) {
            self.results.push(first.clone());
            while self.size() > ROOM && self.results[0].snippet.0.pop().is_some() {}
            if self.size() > ROOM {
                self.results.clear();
            }
        }
        let mut note = format!("The reply was cut to stay under {LONGEST_REPLY} characters");
        if kept.max(1) < all.len() {
            let next = offset + kept.max(1);
            self.next_offset = Some(next);
            note += &format!("; continue with offset {next}");
        }
        self.notes.push(Shown::message(&(note + ".")));
    }
}

fn symbol(name: &str) -> Shown {
    Shown::name(&name[..name.floor_char_boundary(LONGEST_SYMBOL)])
}

impl Definition {
    fn new(defined: &engine::Defined) -> Self {
        let (start_line, end_line) = defined.lines.clone().into_inner();
        let (repo, path) = (Shown::name(&defined.repo), ShownPath::new(&defined.path));
        Self { repo, path, start_line, end_line, symbol: symbol(&defined.symbol) }
    }
}

impl Hit {
    fn new(hit: &engine::Hit) -> Self {
        let round = |score: f32, scale: f64| (f64::from(score) * scale).round() / scale;
        Self {
            repo: Shown::name(&hit.repo),
            path: ShownPath::new(path_of(&hit.path, hit.kind == Kind::Commit)),
            start_line: *hit.lines.start(),
            end_line: *hit.lines.end(),
            kind: hit.kind.name(),
            depth: hit.depth,
            symbol: hit.symbol.as_deref().map(symbol),
            date: hit
                .date
                .and_then(|date| jiff::Timestamp::try_from(date).ok())
                .map(|it| Shown::name(&it.to_string())),
            also_symbols: hit
                .also_symbols
                .iter()
                .take(MOST_ALSO)
                .map(|it| symbol(it.as_deref().unwrap_or_default()))
                .collect(),
            snippet: Numbered(
                hit.snippet.iter().map(|line| ShownLine::new(line, LONGEST_LINE)).collect(),
            ),
            score: round(hit.score, 100.0),
            scores: Scores {
                keyword: hit.scores.keyword.map(|score| round(score, 100.0)),
                semantic: hit.scores.semantic.map(|score| round(score, 100.0)),
                rerank: hit.scores.rerank.map(|score| round(score, 100.0)),
            },
            also: hit
                .also
                .iter()
                .take(MOST_ALSO)
                .map(|lines| [*lines.start(), *lines.end()])
                .collect(),
        }
    }

    /// As in `code`, `code, depth 2` or `commit of 2024-05-01`.
    fn kind_in_full(&self) -> String {
        match (self.depth, self.date.as_ref().and_then(|date| date.split('T').next())) {
            (Some(depth @ 2..), _) => format!("{}, depth {depth}", self.kind),
            (_, Some(day)) => format!("{} of {day}", self.kind),
            _ => self.kind.into(),
        }
    }

    /// Its kind and scores, as in `code, 0.93: keyword 14.2, semantic 0.61`.
    pub fn details(&self) -> String {
        let Scores { keyword, semantic, rerank } = self.scores;
        let mut details = format!("{}, {}", self.kind_in_full(), self.score);
        let mut separator = ':';
        for (channel, score) in [("keyword", keyword), ("semantic", semantic), ("rerank", rerank)] {
            if let Some(score) = score {
                details += &format!("{separator} {channel} {score}");
                separator = ',';
            }
        }
        details
    }

    /// Its other ranges, as in `also 3-9 open, 40-52`.
    pub fn other_ranges(&self) -> Option<String> {
        let ranges: Vec<_> = self
            .also
            .iter()
            .zip(&self.also_symbols)
            .map(|([start, end], symbol)| format!("{start}-{end} {symbol}").trim_end().to_owned())
            .collect();
        (!ranges.is_empty()).then(|| format!("also {}", ranges.join(", ")))
    }
}

impl Total {
    pub fn plus(self, other: Self) -> Self {
        Self {
            files: self.files.saturating_add(other.files),
            lines: self.lines.saturating_add(other.lines),
            cut_short: self.cut_short || other.cut_short,
        }
    }
}

impl From<engine::Total> for Total {
    fn from(total: engine::Total) -> Self {
        Self { files: total.files, lines: total.lines, cut_short: total.cut_short }
    }
}

impl Display for Total {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bound = if self.cut_short { "at least " } else { "" };
        write!(f, "{bound}{} in {}", count(self.lines, "line"), count(self.files, "file"))
    }
}

impl Reply for SearchReply {
    fn files(&self) -> Vec<(&str, &str)> {
        let defined = self.definitions.iter().map(|it| (&*it.repo, it.path.raw()));
        defined.chain(self.results.iter().map(|hit| (&*hit.repo, hit.path.raw()))).collect()
    }
}

impl Display for SearchReply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "match: {}; mode: {}", self.strength, self.mode)?;
        if let Some(total) = self.total {
            write!(f, "; total: {total}")?;
        }
        match (&self.next_cursor, self.next_offset) {
            (Some(cursor), _) => write!(f, "; next_cursor: {cursor}")?,
            (None, Some(offset)) => write!(f, "; next_offset: {offset}")?,
            (None, None) => {}
        }
        self.repos.iter().try_for_each(|repo| write!(f, "\nrepo {repo}"))?;
        write_notes(f, &self.notes)?;
        for Definition { repo, path, start_line, end_line, symbol } in &self.definitions {
            let repo = if self.repos.len() > 1 { format!("[{repo}] ") } else { String::new() };
            write!(f, "\ndefinition: {repo}{path}:{start_line}-{end_line} {symbol}")?;
        }
        for hit in &self.results {
            f.write_str(if hit.snippet.is_empty() { "\n" } else { "\n\n" })?;
            if self.repos.len() > 1 {
                write!(f, "[{}] ", hit.repo)?;
            }
            if self.mode == "files" {
                write!(f, "{} ({}, {})", hit.path, hit.kind, count(hit.end_line, "line"))?;
                continue;
            } else if self.total.is_some() {
                let subject = hit.symbol.as_ref().filter(|_| hit.date.is_some());
                let subject = subject.map(|it| format!(" {it}")).unwrap_or_default();
                write!(f, "{}{subject} ({})\n{}", hit.path, hit.kind_in_full(), hit.snippet)?;
                continue;
            }
            write!(f, "{}:{}-{}", hit.path, hit.start_line, hit.end_line)?;
            if let Some(symbol) = &hit.symbol {
                write!(f, " {symbol}")?;
            }
            write!(f, " ({})\n{}", hit.details(), hit.snippet)?;
            if let Some(ranges) = hit.other_ranges() {
                write!(f, "\n{ranges}")?;
            }
        }
        Ok(())
    }
}
