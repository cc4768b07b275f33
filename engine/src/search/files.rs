//! Finds files by their paths.

use memchr::memmem::Finder;
use winze_analysis::guess_by_name;
use winze_base::{Result, threads};
use winze_document::Kind;
use winze_store::access::PathPattern;
use winze_store::segment::FileRecord;

use super::corpus::{Corpus, Target};
use super::{Hit, Query, Ran, Response, Strength};
use crate::Note;

/// Another thread is worth starting for each this many files.
const FILES_A_THREAD: usize = 10_000;

/// How a path holds the query, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// It is the end of the path, or the name without its extension.
    Whole,
    StartOfName,
    InName,
    InPath,
    /// With the length of the stretch that holds them.
    LettersInName(usize),
    LettersInPath(usize),
}

struct Found<'a> {
    fit: Fit,
    repo: &'a str,
    path: &'a [u8],
    record: &'a FileRecord,
}

pub(super) fn search(corpus: &Corpus<'_>, query: &Query) -> Result<Response> {
    let text = query.text.trim().to_lowercase().replace('\\', "/");
    let text = text.trim_start_matches("./");
    let (mut found, mut notes) = (Vec::new(), Vec::from_iter(corpus.emptiness()));
    if text.contains(['*', '?', '{']) {
        found = by_glob(corpus, text)?;
    } else if !text.is_empty() {
        let words: Vec<_> = text.split_whitespace().map(Finder::new).collect();
        let worst = |fit: fn(&Finder<'_>, &[u8]) -> Option<Fit>| {
            scan(corpus, |path| {
                words.iter().try_fold(Fit::Whole, |worst, word| Some(worst.max(fit(word, path)?)))
            })
        };
        found = worst(as_part)?;
        // Brackets are more often part of a name, as in `[id].tsx`, than a class.
        if found.is_empty() && text.contains('[') && text.contains(']') {
            found = by_glob(corpus, text)?;
        }
        if found.is_empty() {
            found = worst(as_letters)?;
            notes.extend((!found.is_empty()).then_some(Note::OnlyLettersInOrder));
        }
    }

    let order = |a: &Found<'_>, b: &Found<'_>| {
        let key = |it: &Found<'_>| {
            (
                it.fit,
                it.record.kind() == Kind::Generated,
                it.record.kind() != Kind::Code,
                it.path.len(),
            )
        };
        key(a).cmp(&key(b)).then_with(|| (a.repo, a.path).cmp(&(b.repo, b.path)))
    };
    let wanted = query.offset.saturating_add(query.limit).min(found.len());
    if wanted < found.len() {
        found.select_nth_unstable_by(wanted, order);
    }
    found[..wanted].sort_unstable_by(order);
    let (page, next_offset) = query.page(&found);
    let strength = match found.iter().map(|it| it.fit).min() {
        None => Strength::None,
        Some(Fit::LettersInPath(_)) => Strength::Weak,
        Some(_) => Strength::Strong,
    };
    notes.extend(next_offset.map(|next| Note::MoreFiles((found.len() - next) as u64)));
    Ok(Response {
        hits: page.iter().map(hit).collect(),
        next_offset,
        notes,
        ..Response::new(strength, Ran::Files)
    })
}

fn by_glob<'a>(corpus: &Corpus<'a>, text: &str) -> Result<Vec<Found<'a>>> {
    let depth = if text.starts_with('/') { "" } else { "**/" };
    let glob = PathPattern::new(&format!("{depth}{text}"))?;
    let plain = text.split(['{', '[']).next().unwrap_or_default().split(['*', '?', '/']);
    let needed = Finder::new(plain.max_by_key(|piece| piece.len()).unwrap_or_default());
    scan(corpus, |path| {
        (needed.find(path).is_some() && glob.matches(str::from_utf8(path).ok()?))
            .then_some(Fit::Whole)
    })
}

fn hit(&Found { fit, repo, path, record }: &Found<'_>) -> Hit {
    let path = String::from_utf8_lossy(path);
    let kind = if record.skip().is_some() { guess_by_name(&path).1 } else { record.kind() };
    let score = match fit {
        Fit::Whole => 1.0,
        Fit::StartOfName => 0.8,
        Fit::InName => 0.7,
        Fit::InPath => 0.5,
        Fit::LettersInName(_) => 0.3,
        Fit::LettersInPath(_) => 0.1,
    };
    Hit { lines: 1..=record.lines, score, ..Hit::new(repo, &path, kind) }
}

/// The files to whose path, in lower case, `test` gives a fit.
fn scan<'a>(
    corpus: &Corpus<'a>,
    test: impl Fn(&[u8]) -> Option<Fit> + Sync,
) -> Result<Vec<Found<'a>>> {
    let of_target = |target: &Target<'a>| {
        let (mut found, mut lower, repo) = (Vec::new(), Vec::new(), target.view.name());
        let files = target.allowed.files().iter().chain(corpus.without_text(target)?);
        target.segment.for_each_path(files, |record, path| {
            lower.clear();
            match path.is_ascii() {
                true => lower.extend(path.iter().map(u8::to_ascii_lowercase)),
                false => lower.extend(String::from_utf8_lossy(path).to_lowercase().bytes()),
            }
            found.extend(test(&lower).map(|fit| Found { fit, repo, path, record }));
        })?;
        Ok(found)
    };
    let files: usize = corpus.targets.iter().map(|it| it.allowed.files().count() as usize).sum();
    let shares = threads::map(&corpus.targets, files / FILES_A_THREAD, of_target);
    Ok(shares.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

fn name_of(path: &[u8]) -> &[u8] {
    &path[memchr::memrchr(b'/', path).map_or(0, |slash| slash + 1)..]
}

fn as_part(word: &Finder<'_>, path: &[u8]) -> Option<Fit> {
    word.find(path)?;
    let (name, word_bytes) = (name_of(path), word.needle());
    let is_tail = path.strip_suffix(word_bytes).is_some_and(|rest| matches!(rest, [] | [.., b'/']));
    Some(match name.strip_prefix(word_bytes) {
        _ if is_tail => Fit::Whole,
        Some([b'.', ..]) => Fit::Whole,
        Some(_) => Fit::StartOfName,
        None if word.find(name).is_some() => Fit::InName,
        None => Fit::InPath,
    })
}

fn as_letters(word: &Finder<'_>, path: &[u8]) -> Option<Fit> {
    // From the end, since the name matters more than the folders. Then forward again, to tighten it.
    let (letters, mut rest) = (word.needle(), path.iter());
    letters.iter().rev().try_for_each(|letter| rest.rfind(|&byte| byte == letter).map(drop))?;
    let start = rest.len();
    let mut rest = path[start..].iter();
    letters.iter().try_for_each(|letter| rest.find(|&byte| byte == letter).map(drop))?;
    let length = path.len() - start - rest.len();
    Some(if path.len() - start <= name_of(path).len() {
        Fit::LettersInName(length)
    } else {
        Fit::LettersInPath(length)
    })
}
