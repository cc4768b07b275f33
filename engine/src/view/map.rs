//! What a folder holds, and what its parts are for.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use winze_analysis::purpose;
use winze_base::{Error, Result};
use winze_document::{Kind, Role};
use winze_lexical::{Field, LexicalIndex};
use winze_store::segment::{Collection, FileId, FileRecord, Segment};

use super::View;

/// How many subfolders, and how many files, are described. The rest have only a name and a size.
const DESCRIBED: usize = 60;
/// A subfolder is opened only while the map then has at most this many.
const OPENED: usize = 40;
/// How many of a file's largest definitions are weighed, and how many of those are named.
const WEIGHED: usize = 12;
const NAMED: usize = 6;
/// The comment that says what a file is for lies within this many lines.
const OPENING_LINES: u32 = 80;
/// The files that speak for their folder, best first. So does one that has the folder's name.
const SPEAKERS: [&str; 8] =
    ["readme", "doc", "package-info", "__init__", "lib", "mod", "index", "main"];

/// A folder's parts, with what matters most first: code before all else, and then by size or use.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Map {
    /// The folder itself.
    pub whole: FolderSummary,
    /// Its subfolders. If one has most of the code, its own follow them, and so on down.
    pub folders: Vec<FolderSummary>,
    /// Its own files.
    pub files: Vec<FileSummary>,
}

/// A folder, counted over what the caller may read.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FolderSummary {
    /// With a last `/`. A folder that holds only another is joined to it, as in `src/main/java/`.
    pub name: String,
    /// At any depth.
    pub files: u64,
    /// In those.
    pub lines: u64,
    /// Code, unless another kind has over four times its lines.
    pub kind: Option<Kind>,
    /// From its README, or the comment that opens its main file.
    pub purpose: Option<String>,
    /// The names of its largest parts.
    pub parts: Vec<String>,
}

/// A file.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileSummary {
    /// Without its folder.
    pub name: String,
    /// How many it has.
    pub lines: u32,
    /// What sort of file it is.
    pub kind: Kind,
    /// From its opening.
    pub purpose: Option<String>,
    /// Its main definitions, the most used first.
    pub definitions: Vec<String>,
}

#[derive(Clone, Copy, Default)]
struct Size {
    files: u64,
    /// By kind.
    lines: [u64; Kind::ALL.len()],
}

#[derive(Clone, Copy)]
struct File<'v> {
    name: &'v str,
    segment: &'v Segment,
    record: &'v FileRecord,
}

/// What lies directly in a folder, largest first.
struct Level<'v> {
    folders: Vec<(&'v str, Size)>,
    files: Vec<File<'v>>,
}

impl Size {
    fn of(file: &FileRecord) -> Self {
        let mut size = Self::default();
        size.add(file);
        size
    }

    fn add(&mut self, file: &FileRecord) {
        self.files += 1;
        self.lines[file.kind() as usize] += u64::from(file.lines);
    }

    /// Lines of code count most, and generated ones hardly at all.
    fn weight(&self) -> u64 {
        let worth = |kind| match kind {
            Kind::Code => 100,
            Kind::Generated => 1,
            _ => 10,
        };
        Kind::ALL.iter().map(|&kind| worth(kind) * self.lines[kind as usize]).sum()
    }
}

impl Level<'_> {
    fn size(&self) -> Size {
        let mut size = Size::default();
        self.files.iter().for_each(|file| size.add(file.record));
        for (_, part) in &self.folders {
            size.files += part.files;
            size.lines = std::array::from_fn(|kind| size.lines[kind] + part.lines[kind]);
        }
        size
    }
}

impl View {
    /// Maps `folder`, which is empty for the root. One with no readable file is not found.
    pub fn map(&self, folder: &str) -> Result<Map> {
        self.draw(folder).map_err(|error| self.noting(error))
    }

    /// Whether the caller may read any file below `folder`.
    pub fn has_folder(&self, folder: &str) -> Result<bool> {
        let any = || {
            for visible in self.segments(Collection::Files) {
                let mut ids = visible.segment().places_starting_with(&prefix_of(folder))?;
                if ids.any(|id| visible.allowed.contains(FileId(id))) {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        any().map_err(|error| self.noting(error))
    }

    fn draw(&self, folder: &str) -> Result<Map> {
        let mut prefix = prefix_of(folder);
        if !prefix.is_empty() && !self.has_folder(folder)? {
            return Err(Error::NotFound(folder.into()));
        }
        let level = self.descend(&mut prefix)?;
        let whole = summary(&prefix, &prefix, level.size(), Some(&level))?;
        let files = self.describe(&level.files)?;
        let (mut folders, mut opened) = (Vec::new(), Some((prefix.clone(), level)));
        while let Some((at, level)) = opened.take() {
            let (weight, listed) = (level.size().weight(), folders.len() + level.folders.len());
            for (rank, &(name, size)) in level.folders.iter().enumerate() {
                let mut path = format!("{at}{name}");
                let inside = (rank < DESCRIBED).then(|| self.descend(&mut path)).transpose()?;
                folders.push(summary(&path, &path[prefix.len()..], size, inside.as_ref())?);
                let is_bulk = |it: &Level<'_>| {
                    2 * size.weight() > weight && listed + it.folders.len() <= OPENED
                };
                opened = opened.or(inside.filter(is_bulk).map(|inside| (path, inside)));
            }
        }
        Ok(Map { whole, folders, files })
    }

    /// The level at `prefix`, which is first lengthened for as long as it holds only one folder.
    fn descend(&self, prefix: &mut String) -> Result<Level<'_>> {
        loop {
            let level = self.level(prefix)?;
            match (&level.folders[..], &level.files[..]) {
                ([(only, _)], []) => prefix.push_str(only),
                _ => return Ok(level),
            }
        }
    }

    fn level(&self, prefix: &str) -> Result<Level<'_>> {
        let (mut folders, mut files) = (BTreeMap::<&str, Size>::new(), Vec::new());
        for visible in self.segments(Collection::Files) {
            let (segment, records) = (visible.segment(), visible.segment().files()?);
            let mut ids = segment.places_starting_with(prefix)?;
            while let Some(id) = ids.find(|&id| visible.allowed.contains(FileId(id))) {
                let record = segment.file(FileId(id))?;
                let path = segment.path(record)?;
                let name = path.get(prefix.len()..).unwrap_or_default();
                let Some(slash) = name.find('/') else {
                    files.push(File { name, segment, record });
                    continue;
                };
                // A folder is one run of records, whose paths need no looking at.
                ids.start = ids
                    .start
                    .max(segment.places_starting_with(&path[..=prefix.len() + slash])?.end);
                let size = folders.entry(&name[..=slash]).or_default();
                let run = (id..ids.start).filter(|&id| visible.allowed.contains(FileId(id)));
                run.filter_map(|id| records.get(id as usize)).for_each(|file| size.add(file));
            }
        }
        let mut folders = Vec::from_iter(folders);
        folders.sort_by_cached_key(|(_, size)| Reverse(size.weight()));
        files.sort_by_cached_key(|file| (Reverse(Size::of(file.record).weight()), file.name));
        Ok(Level { folders, files })
    }

    fn describe(&self, files: &[File<'_>]) -> Result<Vec<FileSummary>> {
        let mut described = Vec::new();
        for (rank, file) in files.iter().enumerate() {
            let (kind, lines) = (file.record.kind(), file.record.lines);
            let mut names = match rank < DESCRIBED && kind == Kind::Code {
                true => self.by_use(main_definitions(file)?)?,
                false => Vec::new(),
            };
            names.truncate(NAMED);
            let worth = names.iter().map(|it| it.1).sum::<f32>();
            let is_told = rank < DESCRIBED && matches!(kind, Kind::Code | Kind::Document);
            let purpose = if is_told { purpose_of(file)? } else { None };
            let definitions = names.into_iter().map(|(name, _)| name.to_owned()).collect();
            described.push((
                worth,
                FileSummary { name: file.name.into(), lines, kind, purpose, definitions },
            ));
        }
        described.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(described.into_iter().map(|(_, file)| file).collect())
    }

    /// Orders names by how many readable files mention them, for each definition that they have. Size
    /// counts too, or every small helper with a common word for its name would come first.
    fn by_use<'n>(&self, names: Vec<(&'n str, f32)>) -> Result<Vec<(&'n str, f32)>> {
        let segments: Vec<_> = self.segments(Collection::Files).collect();
        let indexes =
            segments.iter().map(|it| it.segment().lexical()).collect::<Result<Vec<_>>>()?;
        let terms = names.iter().flat_map(|(name, _)| {
            let whole = winze_tokens::terms_of(name).into_iter().max_by_key(String::len);
            [whole.unwrap_or_default(), winze_tokens::name_term(name)]
        });
        let terms: Vec<_> = terms.collect();
        let entries =
            LexicalIndex::entries(&indexes, &Vec::from_iter(terms.iter().map(String::as_str)))?;
        let mut counts = entries
            .chunks(segments.len())
            .zip([Field::File, Field::Defines].into_iter().cycle())
            .map(|(entries, field)| {
                let each = entries.iter().zip(&segments);
                each.map(|(entry, it)| {
                    entry.postings(field).len_within(it.allowed.documents(field))
                })
                .sum::<u32>()
            });
        let mut count = || counts.next().unwrap_or(0) as f32;
        let mut names: Vec<_> = names
            .into_iter()
            .map(|(name, size)| (name, size * (count() / count().max(1.0)).ln_1p()))
            .collect();
        names.sort_by(|a, b| b.1.total_cmp(&a.1));
        Ok(names)
    }
}

fn prefix_of(folder: &str) -> String {
    let steps = folder.split('/').filter(|step| !matches!(*step, "" | "."));
    steps.flat_map(|step| [step, "/"]).collect()
}

fn summary(
    path: &str,
    name: &str,
    size: Size,
    inside: Option<&Level<'_>>,
) -> Result<FolderSummary> {
    // Code is often outnumbered by its own tests.
    let share = |&kind: &Kind| size.lines[kind as usize] * if kind == Kind::Code { 4 } else { 1 };
    let kind = Kind::ALL.into_iter().rev().max_by_key(share);
    let (files, lines) = (size.files, size.lines.iter().sum());
    let bare = FolderSummary {
        name: name.into(),
        files,
        lines,
        kind: kind.filter(|_| lines > 0),
        ..FolderSummary::default()
    };
    let Some(Level { folders, files }) = inside else { return Ok(bare) };

    let own_name = path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
    let standing = |file: &File<'_>| {
        let stem = file.name.rsplit_once('.').map_or(file.name, |(stem, _)| stem);
        SPEAKERS.iter().chain([&own_name]).position(|it| it.eq_ignore_ascii_case(stem))
    };
    let mut speakers: Vec<_> =
        files.iter().filter_map(|file| Some((standing(file)?, file))).collect();
    speakers.sort_by_key(|(standing, _)| *standing);
    let purpose = speakers.iter().find_map(|(_, file)| purpose_of(file).transpose()).transpose()?;

    let of_files = files.iter().take(NAMED).map(|file| (file.name, Size::of(file.record)));
    let mut parts: Vec<_> = folders.iter().copied().take(NAMED).chain(of_files).collect();
    parts.sort_by_key(|(_, size)| Reverse(size.weight()));
    let parts = parts.into_iter().take(NAMED).map(|(name, _)| name.to_owned()).collect();
    Ok(FolderSummary { purpose, parts, ..bare })
}

/// What the file's opening says, or else the comment on the type that has the file's name.
fn purpose_of(&File { name, segment, record }: &File<'_>) -> Result<Option<String>> {
    let said_in = |first: u32, end: u32| {
        let mut text = String::new();
        segment.for_each_line(
            record,
            first..=end.min(first + OPENING_LINES).saturating_sub(1),
            |_, line| {
                text.extend([&line[..line.floor_char_boundary(1000)], "\n"]);
                true
            },
        )?;
        Ok(purpose(record.kind(), &text))
    };
    let units = segment.units_of(record)?;
    let first = units.iter().find(|unit| matches!(unit.role(), Role::Function | Role::Type));
    if let Some(said) = said_in(1, first.map_or(u32::MAX, |unit| unit.start_line))? {
        return Ok(Some(said));
    }
    let stem = name.split('.').next().unwrap_or(name).replace(['_', '-'], "");
    for unit in units.iter().filter(|unit| unit.role() == Role::Type) {
        if segment.names(unit)?.name.eq_ignore_ascii_case(&stem) {
            return said_in(unit.start_line, unit.heading_line);
        }
    }
    Ok(None)
}

/// The outermost names that have most lines, members included, each with a measure of its size.
fn main_definitions<'v>(file: &File<'v>) -> Result<Vec<(&'v str, f32)>> {
    let mut sizes = BTreeMap::<&str, u32>::new();
    for unit in file.segment.units_of(file.record)? {
        let names = file.segment.names(unit)?;
        let outermost =
            names.scope.split('.').next().filter(|it| !it.is_empty()).unwrap_or(names.name);
        if !outermost.is_empty() && outermost != "tests" {
            *sizes.entry(outermost).or_default() +=
                unit.end_line.saturating_sub(unit.start_line) + 1;
        }
    }
    let mut sizes = Vec::from_iter(sizes);
    sizes.sort_by_key(|&(_, lines)| Reverse(lines));
    Ok(sizes.into_iter().take(WEIGHED).map(|(name, lines)| (name, (lines as f32).sqrt())).collect())
}
