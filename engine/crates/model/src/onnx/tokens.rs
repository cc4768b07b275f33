//! Text as a model reads it.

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

#[derive(Debug, PartialEq)]
pub(super) struct Tokens {
    pub ids: Vec<i64>,
    /// Which text of a pair each token belongs to.
    pub types: Vec<i64>,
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
