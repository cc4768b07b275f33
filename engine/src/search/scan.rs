//! Verifies a pattern on the blocks of stored text that its trigrams point to.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use winze_base::{Budget, Result, threads};
use winze_store::segment::{Block, Collection, Segment};
use winze_trigram::Pattern;

use super::Line;
use super::commits::{self, Picked};
use super::corpus::{Corpus, FileKey};

/// Another thread is worth starting for each this many blocks.
const BLOCKS_A_THREAD: usize = 24;
/// The same for the segments whose trigrams are looked up.
const SEGMENTS_A_THREAD: usize = 7;

/// A block that may match. For a pattern that spans lines, it stands for its whole file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Suspect {
    pub file: FileKey,
    block: u32,
    /// For a commit, the first line to look at and the one after the last, and whether they are of its diff.
    stretch: Option<(u32, u32, bool)>,
}

impl Suspect {
    fn pick(self, block: &Block<'_>, pattern: &Pattern) -> Option<Picked> {
        let (start, end, is_diff) = self.stretch?;
        Some(Picked::new(block, start..end, is_diff, pattern.spans_lines()))
    }
}

/// The blocks that match, in order, each with its number of matching lines.
pub(super) struct Found {
    pub blocks: Vec<(Suspect, u64)>,
    pub cut_short: bool,
}

impl Found {
    /// The matching blocks of each file.
    pub fn by_file(&self) -> impl Iterator<Item = &[(Suspect, u64)]> {
        self.blocks.chunk_by(|a, b| a.0.file == b.0.file)
    }
}

/// The allowed blocks that hold the pattern's trigrams.
pub(super) fn suspects(corpus: &Corpus<'_>, pattern: &Pattern) -> Result<Vec<Suspect>> {
    let targets = Vec::from_iter(corpus.searched());
    let found = threads::map(&targets, targets.len() / SEGMENTS_A_THREAD, |&(target, it)| {
        let mut suspects = Vec::new();
        for block in it.segment.trigrams()?.candidates(pattern)? {
            let id = it.segment.block_owner(block)?.filter(|&id| it.allowed.contains(id));
            suspects.extend(id.map(|id| Suspect {
                file: FileKey { target, id },
                block,
                stretch: None,
            }));
        }
        Ok(suspects)
    });
    let mut suspects = found.into_iter().collect::<Result<Vec<_>>>()?.concat();
    if pattern.spans_lines() {
        suspects.dedup_by_key(|suspect| suspect.file);
    }
    match corpus.collection {
        Collection::Files => Ok(suspects),
        Collection::Commits => in_stretches(corpus, pattern, &suspects),
    }
}

/// Each of the `suspects` among commits, once for each stretch of it that is searched.
fn in_stretches(
    corpus: &Corpus<'_>,
    pattern: &Pattern,
    suspects: &[Suspect],
) -> Result<Vec<Suspect>> {
    let mut parts = Vec::new();
    for blocks in suspects.chunk_by(|a, b| a.file == b.file) {
        let file = corpus.file(blocks[0].file)?;
        let stretches = commits::stretches(corpus, &file)?;
        for suspect in blocks {
            let held = match pattern.spans_lines() {
                true => 0..u32::MAX,
                false => file.segment.block_lines(suspect.block)?,
            };
            let met = stretches.iter().filter(|(it, _)| it.start < held.end && held.start < it.end);
            parts.extend(met.map(|(it, is_diff)| Suspect {
                stretch: Some((it.start, it.end, *is_diff)),
                ..*suspect
            }));
        }
    }
    Ok(parts)
}

/// Counts the matches in `suspects`.
pub(super) fn verify(
    corpus: &Corpus<'_>,
    pattern: &Pattern,
    suspects: &[Suspect],
    budget: &Budget,
) -> Result<Found> {
    let next = AtomicUsize::new(0);
    let work = || {
        let (mut blocks, mut buffer) = (Vec::new(), Vec::new());
        while !budget.is_spent()
            && let Some(&suspect) = suspects.get(next.fetch_add(1, Relaxed))
        {
            let segment = corpus.targets[suspect.file.target].segment;
            let block = load(segment, suspect, pattern, &mut buffer)?;
            let picked = suspect.pick(&block, pattern);
            match pattern.count_lines(picked.as_ref().map_or(block.text, |it| &it.text)) {
                0 => {}
                lines => blocks.push((suspect, lines)),
            }
        }
        Ok(blocks)
    };
    let shares = threads::together(suspects.len() / BLOCKS_A_THREAD, work);
    let mut blocks = shares.into_iter().collect::<Result<Vec<_>>>()?.concat();
    blocks.sort_unstable();
    Ok(Found { blocks, cut_short: next.into_inner() < suspects.len() })
}

/// Calls `visit` with each matching line of one file's `blocks`, until it returns false.
pub(super) fn matching_lines(
    segment: &Segment,
    blocks: &[(Suspect, u64)],
    pattern: &Pattern,
    mut visit: impl FnMut(Line) -> bool,
) -> Result<()> {
    let (mut buffer, mut goes_on) = (Vec::new(), true);
    for &(suspect, _) in blocks {
        let block = load(segment, suspect, pattern, &mut buffer)?;
        let picked = suspect.pick(&block, pattern);
        let text = picked.as_ref().map_or(block.text, |it| &it.text);
        let (mut at, mut counted) = (0, 0);
        pattern.for_each_line(text, |line, first_match| {
            at += memchr::memchr_iter(b'\n', &text[counted..line.start]).count();
            counted = line.start;
            let known = picked.as_ref().and_then(|picked| picked.lines.get(at).copied());
            let (number, sign) =
                known.unwrap_or((block.first_line.saturating_add(at as u32), None));
            let bytes = &text[line.clone()];
            let mut matches = pattern.matches_in(bytes);
            if matches.is_empty() {
                let within = |at: usize| at.clamp(line.start, line.end) - line.start;
                matches.push(within(first_match.start)..within(first_match.end));
            }
            let mut text = String::from_utf8_lossy(bytes).into_owned();
            matches.retain(|range| text.get(range.clone()).is_some());
            if let Some(sign) = sign {
                text.insert(0, sign);
                matches.iter_mut().for_each(|range| *range = range.start + 1..range.end + 1);
            }
            goes_on = visit(Line { number, text, matches, ..Line::default() });
            goes_on
        });
        if !goes_on {
            break;
        }
    }
    Ok(())
}

fn load<'b>(
    segment: &Segment,
    suspect: Suspect,
    pattern: &Pattern,
    buffer: &'b mut Vec<u8>,
) -> Result<Block<'b>> {
    if !pattern.spans_lines() {
        return segment.block(suspect.block, buffer);
    }
    *buffer = segment.text(segment.file(suspect.file.id)?)?.into_bytes();
    Ok(Block { first_line: 1, text: buffer })
}
