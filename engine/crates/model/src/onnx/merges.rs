//! The code model's tokenizer for ASCII text. The library takes a tenth of a second to read its
//! vocabulary, which a search in the shell would wait for. This reads a table of the merges alone.
//!
//! ```text
//! u32 each:  │ the first marker │ the last │ the token of each ASCII byte │ Merge, sorted │ checksum │
//! ```

use std::path::Path;

use bytemuck::cast_slice;
use foldhash::HashMap;
use serde::Deserialize;
use winze_base::Result;
use winze_fetch::cache::{Cache, FILES};
use winze_fetch::{ModelFiles, unusable};
use xxhash_rust::xxh3::xxh3_64;

const MARKERS: [&str; 2] = ["[CLS]", "[SEP]"];
const HEAD: usize = MARKERS.len() + 128;
/// Every token that was added to the vocabulary has one of these, or is a marker.
const ADDED: [&str; 3] = ["|||", "[unused", "  "];
const CONTRACTIONS: [&str; 7] = ["'s", "'t", "'re", "'ve", "'m", "'ll", "'d"];
/// Merging takes time by the square of a piece's length.
const LONGEST_PIECE: usize = 200;

/// Two tokens, the rank of their merge, and the token that it makes.
type Merge = [u32; 4];

/// The table.
pub struct Merges(Vec<u32>);

#[derive(Deserialize)]
struct File {
    added_tokens: Vec<Added>,
    model: Model,
}

#[derive(Deserialize)]
struct Added {
    id: u32,
    content: String,
}

#[derive(Deserialize)]
struct Model {
    vocab: HashMap<String, u32>,
    merges: Vec<(String, String)>,
}

fn checksum(table: &[u32]) -> u32 {
    xxh3_64(cast_slice(table)) as u32
}

impl Merges {
    /// Makes the table from `tokenizer`, unless the cache has it.
    pub fn open(cache: &Cache, tokenizer: &Path) -> Result<Self> {
        let path = cache.path(&format!("graphs/{}.merges", cache.digest(tokenizer)?));
        if let Some(known) = Self::read(&FILES.read(&path).unwrap_or_default()) {
            return Ok(known);
        }
        let table = Self::table(ModelFiles::parse(tokenizer)?)
            .ok_or_else(|| unusable("its tokenizer lacks a token that it names"))?;
        let sealed = [&table[..], &[checksum(&table)]].concat();
        // In a cache that cannot be written, it is made at each start.
        drop(FILES.replace_without_sync(&path, cast_slice(&sealed)));
        Ok(Self(table))
    }

    /// `None` if it is damaged.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let mut table =
            Vec::from_iter(bytes.as_chunks().0.iter().map(|&it| u32::from_ne_bytes(it)));
        (table.pop() == Some(checksum(&table)) && table.len() >= HEAD).then_some(Self(table))
    }

    fn table(File { added_tokens, model: Model { vocab, merges } }: File) -> Option<Vec<u32>> {
        let mut table = Vec::new();
        for marker in MARKERS {
            table.push(added_tokens.iter().find(|token| token.content == marker)?.id);
        }
        // The vocabulary writes a space as Ġ. No other byte that it spells so is ever looked up.
        let letter = |byte: u8| if byte == b' ' { 'Ġ' } else { char::from(byte) };
        table.extend((0..128).map(|byte| vocab.get(&letter(byte).to_string()).map_or(0, |&id| id)));
        let merge = |((left, right), rank): (&(String, String), u32)| -> Option<Merge> {
            Some([
                *vocab.get(left)?,
                *vocab.get(right)?,
                rank,
                *vocab.get(&format!("{left}{right}"))?,
            ])
        };
        let mut merges = merges.iter().zip(0..).map(merge).collect::<Option<Vec<_>>>()?;
        merges.sort_unstable();
        table.extend(merges.as_flattened());
        Some(table)
    }

    /// At most `limit` tokens, the markers included. `None` for a text that needs the library.
    pub fn encode(&self, text: &str, limit: usize) -> Option<Vec<i64>> {
        let is_plain = text.bytes().all(|byte| byte == b' ' || byte.is_ascii_graphic())
            && !text.ends_with(' ')
            && !ADDED.iter().any(|added| text.contains(added));
        let (mut rest, mut ids) = (Some(text).filter(|_| is_plain)?, vec![self.0[0]]);
        while !rest.is_empty() && ids.len() < limit {
            let piece;
            (piece, rest) =
                rest.split_at(Some(piece_length(rest)).filter(|&it| it <= LONGEST_PIECE)?);
            ids.extend(self.merged(piece));
        }
        ids.truncate(limit.saturating_sub(1).max(1));
        Some(ids.into_iter().chain([self.0[1]]).map(i64::from).collect())
    }

    fn merged(&self, piece: &str) -> Vec<u32> {
        let merges: &[Merge] = self.0[HEAD..].as_chunks().0;
        let mut ids =
            Vec::from_iter(piece.bytes().map(|it| self.0[MARKERS.len() + usize::from(it)]));
        loop {
            let possible = ids.windows(2).enumerate().filter_map(|(at, pair)| {
                let found = merges.binary_search_by(|merge| merge[..2].cmp(pair)).ok()?;
                Some((merges[found][2], at, merges[found][3]))
            });
            let Some((_, at, id)) = possible.min() else { return ids };
            ids.remove(at);
            ids[at] = id;
        }
    }
}

/// A piece is a contraction, or a run of letters, digits or punctuation with any space before it.
fn piece_length(text: &str) -> usize {
    if let Some(contraction) = CONTRACTIONS.iter().find(|it| text.starts_with(**it)) {
        return contraction.len();
    }
    let class = |byte: &u8| (byte.is_ascii_alphabetic(), byte.is_ascii_digit(), *byte == b' ');
    let space = usize::from(text.starts_with(' '));
    let run = &text.as_bytes()[space..];
    space + run.iter().take_while(|byte| class(byte) == class(&run[0])).count()
}
