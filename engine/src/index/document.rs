//! What a program adds to an index.

use std::ops::Range;

/// Text under an id, with its tags, its readers and any vectors of the caller's.
#[derive(Clone, Debug)]
pub struct Document {
    pub(super) id: String,
    pub(super) text: String,
    pub(super) tags: Vec<String>,
    pub(super) readers: Vec<String>,
    pub(super) vector: Option<Vec<f32>>,
    /// Each with its place in `text`.
    pub(super) passages: Vec<(Range<usize>, Vec<f32>)>,
}

impl Document {
    /// A document that only the owner may read, until it is given a [reader](Document::reader).
    ///
    /// An extension on the id, such as `.md` or `.py`, says how the text is divided.
    pub fn new(id: impl Into<String>, text: impl Into<String>) -> Self {
        let (tags, readers, passages) = Default::default();
        Self { id: id.into(), text: text.into(), tags, readers, vector: None, passages }
    }

    /// Adds a tag, which a query can ask for. It is matched exactly, and is not searched as text.
    pub fn tag(mut self, tag: impl Into<String>) -> Self {
        self.tags.push(tag.into());
        self
    }

    /// Lets the members of `group` read it.
    pub fn reader(mut self, group: impl Into<String>) -> Self {
        self.readers.push(group.into());
        self
    }

    /// Gives it the caller's vector for all of its text.
    pub fn vector(self, vector: impl Into<Vec<f32>>) -> Self {
        Self { vector: Some(vector.into()), ..self }
    }

    /// Appends a paragraph that has a vector of the caller's. A hit names its nearest passage.
    pub fn passage(mut self, text: &str, vector: impl Into<Vec<f32>>) -> Self {
        if !self.text.is_empty() {
            self.text.push_str("\n\n");
        }
        self.passages.push((self.text.len()..self.text.len() + text.len(), vector.into()));
        self.text.push_str(text);
        self
    }
}
