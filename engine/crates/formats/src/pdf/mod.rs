//! PDF: its text, by page.
//!
//! lopdf parses objects, and hayro-font decodes fonts. Pages are walked here, so that every stream
//! inflated and every form entered is paid for from one [`Budget`].

mod excerpt;
mod font;
mod load;
mod page;
#[cfg(test)]
mod tests;
mod writer;

use std::sync::mpsc;
use std::time::{Duration, Instant};

use lopdf::{Dictionary, Document, Object, Stream};
use winze_document::Skip;

use super::outline::Outline;
use super::parts::lines;
use super::{Division, has_extension};

const PAGE_BREAK: &str = "\n\x0c";
/// The most that one stream may inflate to.
const MAX_STREAM_BYTES: usize = 16 << 20;
/// The most that all of a file's streams may inflate to, counting each use.
const MAX_WORK_BYTES: usize = 512 << 20;
const MAX_TEXT_BYTES: usize = 64 << 20;
/// A last resort, for work inside the parser that the budget cannot see.
const DEADLINE: Duration = Duration::from_secs(60);

/// Whether these bytes are a PDF. One that is named so may have a little junk before its header.
pub fn is_pdf(path: &str, bytes: &[u8]) -> bool {
    let head = &bytes[..bytes.len().min(1024)];
    head.starts_with(b"%PDF-")
        || (has_extension(path, "pdf") && memchr::memmem::find(head, b"%PDF-").is_some())
}

/// A PDF's text, with an LF and a form feed between pages.
///
/// U+FFFD stands wherever text could not be read, whether for damage, a limit, a scanned page or a
/// font that does not say what it draws.
pub fn pdf_pages(bytes: &[u8]) -> Result<String, Skip> {
    // On a thread of its own, a panic or a stall in the parser costs this file and no more.
    let (sender, receiver) = mpsc::channel();
    let bytes = bytes.to_vec();
    let thread = std::thread::Builder::new().name("pdf".into()).stack_size(16 << 20);
    let read = move || sender.send(extract(&bytes, Budget::new(MAX_WORK_BYTES)));
    thread.spawn(read).map_err(|_| Skip::Unreadable)?;
    // A reader that meets the deadline itself has a moment to hand over what it has.
    receiver.recv_timeout(DEADLINE + Duration::from_secs(2)).unwrap_or(Err(Skip::BrokenPdf))
}

fn extract(bytes: &[u8], mut budget: Budget) -> Result<String, Skip> {
    let document = load::load(bytes, &mut budget)?;
    let excerpts = typed_arena::Arena::new();
    let mut reader = page::Reader::new(&document, font::Fonts::new(&document, &excerpts), budget);
    let mut seen = foldhash::HashSet::default();
    // A tree that contains itself lists its pages again and again.
    let mut pages = document.page_iter().filter(|&id| seen.insert(id)).enumerate();
    let read =
        pages.try_for_each(|(n, id)| reader.read_page(id, if n > 0 { PAGE_BREAK } else { "" }));
    if read.is_err() || has_more(&document, seen.len()).unwrap_or(true) {
        reader.note_damage();
    }
    reader.finish()
}

/// Whether pages are missing, or only stand in for an XFA form or a portfolio of other files.
fn has_more(document: &Document, pages: usize) -> lopdf::Result<bool> {
    let catalog = document.catalog()?;
    let tree = catalog.get_deref(b"Pages", document)?.as_dict()?;
    let count = tree.get_deref(b"Count", document).and_then(Object::as_i64).unwrap_or(0);
    Ok((pages as i64) < count.max(1)
        || catalog.has(b"Collection")
        || catalog.get(b"NeedsRendering").and_then(Object::as_bool).unwrap_or(false))
}

/// The items of the array under `key`, with references followed.
fn items<'a>(
    document: &'a Document,
    parent: &'a Dictionary,
    key: &[u8],
) -> impl Iterator<Item = &'a Object> + use<'a> {
    let array = parent.get_deref(key, document).and_then(Object::as_array);
    array.into_iter().flatten().filter_map(|item| Some(document.dereference(item).ok()?.1))
}

/// What is left of the work that one file may cause.
struct Budget {
    bytes: usize,
    deadline: Instant,
}

impl Budget {
    fn new(bytes: usize) -> Self {
        Self { bytes, deadline: Instant::now() + DEADLINE }
    }

    fn spend(&mut self, bytes: usize) -> Result<(), Skip> {
        self.bytes = self.bytes.checked_sub(bytes).ok_or(Skip::BrokenPdf)?;
        if Instant::now() < self.deadline { Ok(()) } else { Err(Skip::BrokenPdf) }
    }

    /// A stream's content, or `None` if it is damaged or too large.
    fn inflate(&mut self, stream: &Stream) -> Result<Option<Vec<u8>>, Skip> {
        use lopdf::{DecompressError::MemoryLimitExceeded, Error::Decompress};
        let content = match stream.get_plain_content_with_limit(MAX_STREAM_BYTES) {
            Err(Decompress(MemoryLimitExceeded { .. })) => {
                return self.spend(MAX_STREAM_BYTES).map(|()| None);
            }
            content => content.ok(),
        };
        // Even an empty stream costs something, or forms could call each other for free.
        self.spend(256 + stream.content.len().max(content.as_ref().map_or(0, Vec::len)))?;
        Ok(content)
    }
}

/// Divides what [`pdf_pages`] returned.
pub fn divide(text: &str) -> Option<Division> {
    let mut outline = Outline::default();
    let mut page = 0;
    let mut after_gap = false;
    for (at, line) in lines(text) {
        if at == 0 || text[at..].starts_with('\x0c') {
            page += 1;
            outline.heading(at, at, 1, &format!("page {page}"));
        } else {
            outline.seam(at, !after_gap);
        }
        after_gap = line.is_empty();
    }
    outline.parts(text).divide(text)
}
