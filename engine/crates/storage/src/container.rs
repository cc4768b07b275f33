//! The envelope of every stored file: a version, tagged sections and checksums.
//!
//! ```text
//! ┌──────────────────────────── body ────────────────────────────┐
//! │ Header │ section 0 │ section 1 │ …   each padded to 64 bytes │ table │ sums │ Footer │
//!
//! table  (tag: 8 bytes, start: u64, end: u64) for each section
//! sums   a CRC-32 for each 16 KiB page of the body
//! ```
//!
//! The header keeps its shape in every version and has a checksum of its own, which is how a newer
//! file is told from a damaged one. Opening checks the header, and the footer's checksum over the
//! table and the sums; pages are checked as they are read.
//!
//! A reader names the sections that it knows in a [`Layout`], and passes over any others. Version 1
//! has no tags in its table, so its sections are taken in the order of the layout.

use std::io;
use std::ops::Range;
use std::path::Path;

use bytemuck::{Pod, Zeroable, bytes_of, cast_slice, pod_read_unaligned};
use winze_base::{Error, Result};

use super::region::{PAGE, Pages, Region, Verified, cast};
use super::{Blob, FileState, Storage};

/// The version of everything that winze stores in a container.
const FORMAT_VERSION: u32 = 2;

const ALIGNMENT: usize = 64;

const _: () = assert!(cfg!(target_endian = "little"), "stored numbers are read in place");

/// A name, padded with zeros.
type Tag = [u8; 8];

/// One kind of file. Each name has at most eight bytes.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// What the file starts with.
    pub name: &'static str,
    /// In the order of writing. A section is read by its position here, wherever the file has it.
    pub sections: &'static [&'static str],
}

fn tag(name: &str) -> Tag {
    let mut tag = Tag::default();
    tag[..name.len()].copy_from_slice(name.as_bytes());
    tag
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct TableRow {
    tag: Tag,
    bytes: [u64; 2],
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Header {
    tag: Tag,
    version: u32,
    /// Of the fields above.
    checksum: u32,
}

impl Header {
    fn new(tag: Tag, version: u32) -> Self {
        let checksum = crc32fast::hash(&[&tag[..], &version.to_le_bytes()].concat());
        Self { tag, version, checksum }
    }
}

#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
struct Footer {
    body: u64,
    sections: u32,
    /// Of everything from the end of the body up to this field.
    checksum: u32,
}

/// Builds a container in memory.
pub struct ContainerWriter {
    bytes: Vec<u8>,
    layout: Layout,
    table: Vec<TableRow>,
}

impl ContainerWriter {
    pub fn new(layout: Layout) -> Self {
        let mut bytes = bytes_of(&Header::new(tag(layout.name), FORMAT_VERSION)).to_vec();
        bytes.resize(ALIGNMENT, 0);
        Self { bytes, layout, table: Vec::new() }
    }

    /// Appends the layout's next section.
    pub fn section<T: Pod>(&mut self, items: &[T]) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(cast_slice(items));
        let tag = tag(self.layout.sections[self.table.len()]);
        self.table.push(TableRow { tag, bytes: [start as u64, self.bytes.len() as u64] });
        self.bytes.resize(self.bytes.len().next_multiple_of(ALIGNMENT), 0);
    }

    pub fn finish(self) -> Vec<u8> {
        let Self { mut bytes, table, .. } = self;
        let body = bytes.len();
        let sums: Vec<u32> = bytes.chunks(PAGE).map(crc32fast::hash).collect();
        bytes.extend_from_slice(cast_slice(&table));
        bytes.extend_from_slice(cast_slice(&sums));
        bytes.extend_from_slice(&(body as u64).to_le_bytes());
        bytes.extend_from_slice(&(table.len() as u32).to_le_bytes());
        let checksum = crc32fast::hash(&bytes[body..]);
        bytes.extend_from_slice(&checksum.to_le_bytes());
        bytes
    }
}

/// An open container.
pub struct Container {
    map: Blob,
    /// `None` for one that is not a file.
    state: Option<FileState>,
    version: u32,
    body: usize,
    /// Where each section of the layout lies, if the file has it.
    sections: Box<[Option<Range<usize>>]>,
    sums: Range<usize>,
    checksum: u32,
    verified: Verified,
}

impl Container {
    /// Maps the file at `path`. A missing one is damage, since something named it.
    pub fn open(storage: &dyn Storage, path: &Path, layout: Layout) -> Result<Self> {
        match storage.open(path) {
            Ok((map, state)) => Self::parse(map, Some(state), path, layout),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {
                Err(Error::corrupt("it is missing"))
            }
            Err(cause) => Err(Error::io(path)(cause)),
        }
        .map_err(|error| error.in_file(path))
    }

    /// Opens a copy of `bytes`.
    pub fn from_bytes(bytes: &[u8], layout: Layout) -> Result<Self> {
        let path = Path::new("");
        Self::parse(Blob::copy(bytes).map_err(Error::io(path))?, None, path, layout)
    }

    fn parse(map: Blob, state: Option<FileState>, path: &Path, layout: Layout) -> Result<Self> {
        let tag = tag(layout.name);
        let truncated = || Error::corrupt("it is truncated, or its end was altered");
        let header: Header =
            pod_read_unaligned(map.get(..size_of::<Header>()).ok_or_else(truncated)?);
        if header.tag != tag || header.checksum != Header::new(tag, header.version).checksum {
            return Err(Error::corrupt("its header is wrong"));
        }
        if header.version > FORMAT_VERSION {
            let (found, supported) = (header.version, FORMAT_VERSION);
            return Err(Error::NewerFormat { file: path.to_owned(), found, supported });
        }

        let footer_at = map.len() - size_of::<Footer>();
        let footer: Footer = pod_read_unaligned(&map[footer_at..]);
        let body = footer.body.min(footer_at as u64) as usize;
        let pages = body.div_ceil(PAGE);
        let row = if header.version == 1 { size_of::<[u64; 2]>() } else { size_of::<TableRow>() };
        let table = body..body + footer.sections as usize * row;
        let sums = table.end..table.end + pages * size_of::<u32>();
        if sums.end != footer_at || crc32fast::hash(&map[body..map.len() - 4]) != footer.checksum {
            return Err(truncated());
        }
        let verified = Verified::none(path.to_owned(), pages);
        let (version, checksum) = (header.version, footer.checksum);
        let sections = locate(&map[table], version, layout)?;
        Ok(Self { map, state, version, body, sections, sums, checksum, verified })
    }

    /// The whole file, to be copied. It is not checked.
    pub fn bytes(&self) -> &[u8] {
        &self.map
    }

    /// The format version that it was written in, which may be an earlier one.
    pub fn version(&self) -> u32 {
        self.version
    }

    pub fn path(&self) -> &Path {
        &self.verified.file
    }

    /// A checksum of the whole content, by which a manifest pins the file.
    pub fn checksum(&self) -> u32 {
        self.checksum
    }

    /// What [`Container::checksum`] will be for the output of a [`ContainerWriter`].
    pub fn checksum_of(bytes: &[u8]) -> u32 {
        bytes.last_chunk().copied().map_or(0, u32::from_le_bytes)
    }

    /// The state of the file when it was mapped.
    pub fn state(&self) -> Option<FileState> {
        self.state
    }

    /// Whether the file is still there, and untouched since it was mapped.
    pub fn is_unchanged(&self, storage: &dyn Storage) -> bool {
        self.state.is_none_or(|state| storage.state(self.path()).is_ok_and(|now| now == state))
    }

    /// The section at this position of the layout.
    #[inline]
    pub fn section(&self, number: usize) -> Result<Region<'_>> {
        match self.sections.get(number) {
            Some(Some(bytes)) => self.body()?.slice(bytes.clone()),
            _ => Err(Error::corrupt(format!("it has no section {number}")).in_file(self.path())),
        }
    }

    /// For a file that will soon be read all over.
    pub fn prefer_large_pages(&self) {
        self.map.prefer_large_pages();
    }

    /// Checks every page now, whether or not it passed before.
    pub fn verify(&self) -> Result<()> {
        let verified = Verified::none(self.path().to_owned(), self.sums.len() / size_of::<u32>());
        Region::guarded(Pages { verified: &verified, ..self.pages()? }).all().map(drop)
    }

    #[inline]
    fn body(&self) -> Result<Region<'_>> {
        self.pages().map(Region::guarded)
    }

    #[inline]
    fn pages(&self) -> Result<Pages<'_>> {
        let (body, sums) = (&self.map[..self.body], cast(&self.map[self.sums.clone()])?);
        Ok(Pages { body, sums, verified: &self.verified })
    }
}

fn locate(table: &[u8], version: u32, layout: Layout) -> Result<Box<[Option<Range<usize>>]>> {
    let range = |&[start, end]: &[u64; 2]| start as usize..end as usize;
    if version == 1 {
        return Ok(cast(table)?.iter().map(|bytes| Some(range(bytes))).collect());
    }
    let rows: &[TableRow] = cast(table)?;
    let find = |name: &&str| rows.iter().find(|row| row.tag == tag(name));
    Ok(layout.sections.iter().map(|name| find(name).map(|row| range(&row.bytes))).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    const LAYOUT: Layout = Layout { name: "winzetst", sections: &["first", "second"] };

    fn sample(first: &[u8]) -> Vec<u8> {
        let mut writer = ContainerWriter::new(LAYOUT);
        writer.section(first);
        writer.section(&[7u32, 8]);
        writer.finish()
    }

    #[test]
    fn every_flipped_byte_and_every_truncation_is_caught() {
        let bytes = sample(b"hello");
        let check =
            |bytes: &[u8]| Container::from_bytes(bytes, LAYOUT).and_then(|file| file.verify());
        check(&bytes).unwrap();
        for at in 0..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[at] ^= 4;
            assert!(matches!(check(&flipped), Err(Error::Corrupt { .. })), "flip at {at}");
            assert!(matches!(check(&bytes[..at]), Err(Error::Corrupt { .. })), "cut at {at}");
        }
    }

    #[test]
    fn damage_is_found_when_its_page_is_read_and_not_before() {
        let mut bytes = sample(&vec![1; 70 * PAGE]);
        bytes[66 * PAGE] ^= 1;
        let file = Container::from_bytes(&bytes, LAYOUT).unwrap();
        let first = file.section(0).unwrap();
        let sound = first.slice(0..65 * PAGE).unwrap();
        assert!(sound.all_if_nearly_verified().is_none());
        assert!(first.get(0..64 * PAGE).is_ok());
        assert!(sound.all_if_nearly_verified().is_some());
        assert!(first.get(0..65 * PAGE).is_ok());
        assert!(first.all_if_nearly_verified().is_none());
        assert_eq!(file.section(1).unwrap().items::<u32>(0..2).unwrap(), [7, 8]);
        assert!(first.all().is_err());
    }

    #[test]
    fn sections_are_found_by_tag_and_unknown_ones_are_passed_over() {
        let layout = Layout { sections: &["second", "third"], ..LAYOUT };
        let file = Container::from_bytes(&sample(b"hello"), layout).unwrap();
        assert_eq!(file.section(0).unwrap().items::<u32>(0..2).unwrap(), [7, 8]);
        assert!(matches!(file.section(1), Err(Error::Corrupt { .. })));
    }

    #[test]
    fn a_newer_version_is_not_taken_for_damage() {
        let mut bytes = sample(b"hello");
        bytes[..16].copy_from_slice(bytes_of(&Header::new(tag(LAYOUT.name), FORMAT_VERSION + 1)));
        assert!(matches!(Container::from_bytes(&bytes, LAYOUT), Err(Error::NewerFormat { .. })));
    }
}
