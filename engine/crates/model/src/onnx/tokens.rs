//! Text as a model reads it, and what it gives back.

use std::ffi::CStr;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tokenizers::{EncodeOptions, Inputs, TruncationParams};
use winze_base::Result;
use winze_fetch::unusable;

use super::merges::Merges;

/// The most of one text that is tokenized: far more than any token limit lets through. It also
/// keeps a pair under the 8 KiB at which `tokenizers` hands work to a thread pool.
const MAX_BYTES: usize = 4000;

pub(super) struct Tokenizer {
    path: PathBuf,
    library: OnceLock<Result<tokenizers::Tokenizer, String>>,
    merges: Option<Merges>,
}

/// One text, or a pair.
#[derive(Debug, PartialEq)]
pub struct Tokens {
    /// Their numbers in the model's vocabulary.
    pub ids: Vec<i64>,
    /// Which text of a pair each token belongs to.
    pub types: Vec<i64>,
}

/// What a graph takes of each token.
#[derive(Clone, Copy)]
pub(super) enum Input {
    Ids,
    Types,
    Positions,
    Mask,
}

impl Input {
    pub fn named(name: &str) -> Option<Self> {
        let all = [Self::Ids, Self::Types, Self::Positions, Self::Mask];
        all.into_iter().find(|input| input.name().to_bytes() == name.as_bytes())
    }

    pub fn name(self) -> &'static CStr {
        match self {
            Self::Ids => c"input_ids",
            Self::Types => c"token_type_ids",
            Self::Positions => c"position_ids",
            Self::Mask => c"attention_mask",
        }
    }

    pub fn of(self, tokens: &Tokens) -> Vec<i64> {
        match self {
            Self::Ids => tokens.ids.clone(),
            Self::Types => tokens.types.clone(),
            Self::Positions => (0..tokens.ids.len() as i64).collect(),
            Self::Mask => vec![1; tokens.ids.len()],
        }
    }
}

/// What is asked of one run of a graph. The runtime passes over both.
#[derive(Clone, Copy)]
pub struct Run {
    /// Whether only the first token's row is wanted.
    pub first_only: bool,
    /// The most that it may use.
    pub threads: usize,
}

/// What a graph yields for one text, as rows of equal width: one for each token, or one in all.
pub struct Rows {
    pub values: Vec<f32>,
    pub width: usize,
}

impl Tokenizer {
    /// With `merges`, the file is read only once some text needs it.
    pub fn open(path: &Path, merges: Option<Merges>) -> Result<Self> {
        let tokenizer = Self { path: path.into(), library: OnceLock::new(), merges };
        if tokenizer.merges.is_none() {
            tokenizer.library()?;
        }
        Ok(tokenizer)
    }

    fn library(&self) -> Result<&tokenizers::Tokenizer> {
        let read = || tokenizers::from_file(&self.path).map_err(|why| why.to_string());
        let library = self.library.get_or_init(read).as_ref();
        library.map_err(|why| unusable(format_args!("{}: {why}", self.path.display())))
    }

    /// At most `limit` tokens, the model's own markers included.
    pub fn single(&self, prefix: &str, text: &str, limit: usize) -> Result<Tokens> {
        let text = opening(prefix, text, limit);
        match self.merges.as_ref().and_then(|merges| merges.encode(&text, limit)) {
            Some(ids) => Ok(Tokens { types: vec![0; ids.len()], ids }),
            None => self.encode(text.into(), limit),
        }
    }

    /// The same for two texts, of which the longer is cut first.
    pub fn pair(&self, first: &str, second: &str, limit: usize) -> Result<Tokens> {
        self.encode((opening("", first, limit), opening("", second, limit)).into(), limit)
    }

    pub(super) fn encode(&self, inputs: Inputs, limit: usize) -> Result<Tokens> {
        // Some tokenizer files ask for padding, and for a cut of their own. A "[SEP]" in the text
        // stays text.
        let options = EncodeOptions::default()
            .without_padding()
            .with_truncation(TruncationParams::new(limit))
            .with_encode_special_tokens(true);
        let mut encodings = (self.library()?.encode(inputs, &options).wait())
            .map_err(|why| unusable(format_args!("its tokenizer failed: {why}")))?;
        let encoding = encodings.pop().ok_or_else(|| unusable("its tokenizer gave nothing"))?;
        let ids: Vec<_> = encoding.ids().iter().map(|&id| i64::from(id)).collect();
        let types = match encoding.type_ids() {
            Some(types) => types.iter().map(|&kind| i64::from(kind)).collect(),
            None => vec![0; ids.len()],
        };
        Ok(Tokens { ids, types })
    }
}

/// The prefix and the first words of a text. A word is at least a token, so the rest would be cut.
fn opening(prefix: &str, text: &str, words: usize) -> String {
    let mut opening = prefix.to_owned();
    for (index, word) in text.split_whitespace().take(words).enumerate() {
        if index > 0 {
            opening.push(' ');
        }
        let room = MAX_BYTES.saturating_sub(opening.len());
        opening.push_str(&word[..word.floor_char_boundary(room)]);
        if word.len() >= room {
            break;
        }
    }
    opening
}
