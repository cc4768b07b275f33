//! Looks for the query itself in the text, as someone who pasted an error message expects.

use winze_base::{Budget, Result};
use winze_document::Kind;
use winze_lexical::Field;
use winze_tokens as tokens;
use winze_trigram::Pattern;

use super::parse::{ParsedQuery, Shape, ids};
use super::terms::Terms;
use crate::search::corpus::{Corpus, FileKey};
use crate::search::scan::{self, Found, Suspect};

/// A phrase whose rarest word is in more files than this is sought only in the pool, and so is a
/// literal past the second figure. Those counts are of readable files, as a count of blocks is not.
const MAX_HOLDERS: [u64; 2] = [300, 10_000];
/// A longer word may have no term of its own.
const MAX_KNOWN_WORD: usize = 64;
/// How many files that only this search found may join the pool.
const MAX_JOINING: usize = 200;

/// A short phrase in more blocks than this is no particular message.
const MAX_MESSAGE_BLOCKS: usize = 4;

/// The files that hold the query as it was written.
pub(super) struct Verbatim {
    pub pattern: Pattern,
    /// Holding it is no coincidence.
    pub is_literal: bool,
    found: Found,
}

/// The blocks that may hold it.
pub(super) struct Sought {
    pattern: Pattern,
    suspects: Vec<Suspect>,
    is_common: bool,
}

impl Sought {
    pub fn new(
        corpus: &Corpus<'_>,
        parsed: &ParsedQuery<'_>,
        terms: &Terms<'_>,
    ) -> Result<Option<Self>> {
        // The postings already know where one whole word is.
        let is_one_word =
            parsed.shape == Shape::Symbol && tokens::words(parsed.text).eq([parsed.text]);
        let has_terms = parsed.text.len() <= MAX_KNOWN_WORD && !terms.terms.is_empty();
        let is_known_word =
            is_one_word && has_terms && terms.terms.iter().all(|known| known.occurs());
        let Some(text) = parsed.verbatim().filter(|_| !is_known_word) else { return Ok(None) };
        let pattern = Pattern::literal(text, ids(text).eq([text]))?;
        let suspects = scan::suspects(corpus, &pattern)?;
        let words = terms.terms.iter().filter(|known| known.term.is_word);
        let rarest = words.map(|known| known.holders[Field::File as usize]).min().unwrap_or(0);
        let is_common = rarest > MAX_HOLDERS[usize::from(parsed.is_literal())];
        Ok(Some(Self { pattern, suspects, is_common }))
    }

    /// Searches, and adds the files that it finds to `pool`.
    pub fn verify(
        self,
        corpus: &Corpus<'_>,
        parsed: &ParsedQuery<'_>,
        pool: &mut Vec<FileKey>,
        budget: &Budget,
    ) -> Result<Verbatim> {
        let Self { pattern, mut suspects, is_common } = self;
        if is_common {
            suspects.retain(|suspect| pool.binary_search(&suspect.file).is_ok());
        }
        let found = scan::verify(corpus, &pattern, &suspects, budget)?;
        let mut joining = found
            .by_file()
            .map(|blocks| corpus.file(blocks[0].0.file))
            .collect::<Result<Vec<_>>>()?;
        joining.sort_unstable_by_key(|file| (file.record.kind() as u8, file.record.order));
        pool.extend(joining.iter().take(MAX_JOINING).map(|file| file.key));
        pool.sort_unstable();
        pool.dedup();
        let mut verbatim = Verbatim { pattern, is_literal: parsed.is_literal(), found };
        verbatim.is_literal = verbatim.is_literal || verbatim.opens_a_string(corpus)?;
        Ok(verbatim)
    }
}

impl Verbatim {
    /// The matching blocks of a file.
    pub fn in_file(&self, file: FileKey) -> &[(Suspect, u64)] {
        let rest =
            &self.found.blocks[self.found.blocks.partition_point(|(block, _)| block.file < file)..];
        &rest[..rest.partition_point(|(block, _)| block.file == file)]
    }

    /// Whether a phrase is rare, and opens a string in the code. A message does; a remark does not.
    fn opens_a_string(&self, corpus: &Corpus<'_>) -> Result<bool> {
        let mut opens = false;
        for blocks in self.found.by_file().filter(|_| self.found.blocks.len() <= MAX_MESSAGE_BLOCKS)
        {
            let file = corpus.file(blocks[0].0.file)?;
            if file.record.kind() != Kind::Code {
                continue;
            }
            scan::matching_lines(file.segment, blocks, &self.pattern, |line| {
                let before = &line.text[..line.matches.first().map_or(0, |first| first.start)];
                opens |= before.ends_with(['"', '\'']) && !before.ends_with("\"\"\"");
                !opens
            })?;
        }
        Ok(opens)
    }
}

/// Whether a word or id is known to occur nowhere, in any case and however it is hyphenated.
pub(super) fn is_absent(
    corpus: &Corpus<'_>,
    name: &str,
    as_whole: bool,
    budget: &Budget,
) -> Result<bool> {
    let edge = if as_whole && name.is_ascii() { r"(?-u:\b)" } else { "" };
    let name = regex::escape(name).replace(r"\-", "[-_ ]?");
    // One too long to compile is no name.
    let Ok(pattern) = Pattern::regex(&format!("{edge}{name}{edge}"), true) else {
        return Ok(false);
    };
    for suspects in scan::suspects(corpus, &pattern)?.chunks(4) {
        let found = scan::verify(corpus, &pattern, suspects, budget)?;
        if found.cut_short || !found.blocks.is_empty() {
            return Ok(false);
        }
    }
    Ok(true)
}
