//! Loads a PDF's objects within a budget.
//!
//! lopdf bounds each object stream but not their sum, and lets many objects share the same bytes.
//! So they are hidden from it while it loads, and unpacked here.

use lopdf::xref::XrefEntry;
use lopdf::{Document, LoadOptions, Object, ObjectId, ObjectStream, Stream, dictionary};
use winze_document::Skip;

use super::{Budget, MAX_STREAM_BYTES};

/// A parsed value takes over a hundred bytes of memory, however few it was written in.
const BYTES_PER_VALUE: usize = size_of::<Object>();
const MAX_PACKED_OBJECT_BYTES: usize = 2 << 20;

pub fn load(bytes: &[u8], budget: &mut Budget) -> Result<Document, Skip> {
    let options = LoadOptions {
        filter: Some(set_aside),
        max_decompressed_size: Some(MAX_STREAM_BYTES),
        ..LoadOptions::default()
    };
    let mut document = Document::load_mem_with_options(bytes, options).map_err(|_| {
        let encrypted = memchr::memmem::rfind(bytes, b"/Encrypt").is_some();
        if encrypted { Skip::EncryptedPdf } else { Skip::BrokenPdf }
    })?;
    // A file that opens without a password has been decrypted, and has lost this entry.
    if document.trailer.has(b"Encrypt") {
        return Err(Skip::EncryptedPdf);
    }

    let mut unpacked = Vec::new();
    for (&(container, _), object) in &document.objects {
        let Ok([Object::Stream(stream)]) = object.as_array().map(Vec::as_slice) else { continue };
        let is_current = |number| match document.reference_table.get(number) {
            Some(XrefEntry::Compressed { container: holder, .. }) => *holder == container,
            Some(XrefEntry::Normal { .. }) => false,
            _ => true,
        };
        unpack(stream, is_current, budget, &mut unpacked)?;
    }
    document.objects.extend(unpacked);
    Ok(document)
}

pub fn is_image(stream: &Stream) -> bool {
    stream.dict.get(b"Subtype").and_then(Object::as_name).is_ok_and(|name| name == b"Image")
}

/// Drops images, and wraps object streams in an array, where no file can put a stream.
fn set_aside(id: ObjectId, object: &mut Object) -> Option<(ObjectId, Object)> {
    if let Object::Stream(stream) = object {
        if is_image(stream) {
            return None;
        }
        if stream.dict.has_type(b"ObjStm") || stream.dict.has(b"First") {
            *object = Object::Array(vec![std::mem::replace(object, Object::Null)]);
        }
    }
    // The loader keeps `object`, and only asks whether this is `Some`.
    Some((id, Object::Null))
}

/// Parses each object from its own bytes alone.
fn unpack(
    stream: &Stream,
    is_current: impl Fn(u32) -> bool,
    budget: &mut Budget,
    objects: &mut Vec<(ObjectId, Object)>,
) -> Result<(), Skip> {
    let content = budget.inflate(stream)?.unwrap_or_default();
    let first = stream.dict.get(b"First").and_then(Object::as_i64).unwrap_or(0);
    let Some((index, bodies)) = content.split_at_checked(first as usize) else { return Ok(()) };
    let numbers: Vec<u32> =
        String::from_utf8_lossy(index).split_whitespace().map_while(|n| n.parse().ok()).collect();
    let mut entries: Vec<_> = numbers.chunks_exact(2).map(|n| (n[1] as usize, n[0])).collect();
    entries.sort_unstable();
    for (at, &(start, number)) in entries.iter().enumerate() {
        let end = entries.get(at + 1).map_or(bodies.len(), |next| next.0);
        let Some(body) = bodies.get(start..end) else { continue };
        if body.len() > MAX_PACKED_OBJECT_BYTES || !is_current(number) {
            continue;
        }
        let alone = Stream::new(dictionary! { "N" => 1, "First" => 4 }, [b"1 0 ", body].concat());
        let parsed = ObjectStream::new(&alone).ok().and_then(|s| s.objects.into_values().next());
        // Tags and links can be most of a file's objects, and hold none of its text.
        let is_needed = |object: &Object| {
            let subtype = object.as_dict().and_then(|entries| entries.get(b"Subtype")?.as_name());
            !matches!(object.type_name(), Ok(b"StructElem")) && !matches!(subtype, Ok(b"Link"))
        };
        if let Some(object) = parsed.filter(is_needed) {
            budget.spend(values(&object) * BYTES_PER_VALUE)?;
            objects.push(((number, 0), object));
        }
    }
    Ok(())
}

/// The parser bounds the depth.
fn values(object: &Object) -> usize {
    1 + match object {
        Object::Array(items) => items.iter().map(values).sum(),
        Object::Dictionary(members) => members.iter().map(|(_, value)| values(value)).sum(),
        _ => 0,
    }
}
