//! Sums over some of a segment's files. Those over all of them are stored, so that a caller who may
//! read most of a segment pays only for the files that are left out.

use std::collections::BTreeMap;

use bytemuck::{Pod, Zeroable};
use winze_base::{Error, Result};
use winze_document::Flaws;
use winze_lexical::FIELDS;
use winze_storage::{Mask, cast};

use super::layout::{FLAWED, SKIPPED, STRINGS, Span, TALLIES};
use super::{FileId, FileRecord, Segment};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// The length of each lexical field.
    pub lengths: [u64; FIELDS],
    /// By tier.
    pub cards: [u64; 2],
    /// With their numbers of files.
    pub languages: Vec<(String, u64)>,
}

/// The sums for one language. Its name is stored once, so the place of that stands for it.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
pub(super) struct Tally {
    language: Span,
    files: u64,
    cards: [u64; 2],
    lengths: [u64; FIELDS],
}

#[derive(Default)]
struct Tallies(BTreeMap<Span, Tally>);

impl Tallies {
    /// Counts a file in or out, by `u64::wrapping_add` or `u64::wrapping_sub`.
    fn count(&mut self, file: &FileRecord, by: impl Fn(u64, u64) -> u64) {
        let blank = Tally { language: file.language, ..Tally::zeroed() };
        let Tally { files, cards, lengths, .. } = self.0.entry(file.language).or_insert(blank);
        let own = [1, file.has_card().into(), file.cards].into_iter().chain(file.lengths);
        for (sum, own) in [files].into_iter().chain(cards).chain(lengths).zip(own) {
            *sum = by(*sum, own.into());
        }
    }
}

/// What is stored for `files`: the tallies of those with text, and the ids of the others.
pub(super) fn summarize(files: &[FileRecord]) -> (Vec<Tally>, Vec<u32>) {
    let (mut tallies, mut skipped) = (Tallies::default(), Vec::new());
    for (id, file) in (0..).zip(files) {
        match file.skip() {
            Some(_) => skipped.push(id),
            None => tallies.count(file, u64::wrapping_add),
        }
    }
    (tallies.0.into_values().collect(), skipped)
}

/// The ids of those of `files` that have flaws.
pub(super) fn flawed(files: &[FileRecord]) -> Vec<u32> {
    let files = (0..).zip(files);
    files.filter(|(_, file)| file.flaws() != Flaws::default()).map(|(id, _)| id).collect()
}

impl Segment {
    /// The ids of the files whose text is masked or garbled.
    pub fn flawed(&self) -> Result<&[u32]> {
        cast(self.file.section(FLAWED)?.all()?)
    }

    /// The ids of the files that have no text here.
    pub fn skipped(&self) -> Result<&[u32]> {
        cast(self.file.section(SKIPPED)?.all()?)
    }

    /// The sums over `files`, of which none is skipped.
    pub fn totals(&self, files: &Mask) -> Result<Totals> {
        let mut tallies = Tallies::default();
        if files.count() > self.file_count() / 2 {
            tallies.0.extend(self.tallies()?.iter().map(|tally| (tally.language, *tally)));
            for id in (0..self.file_count()).filter(|&id| !files.contains(id)) {
                let file = self.file(FileId(id))?;
                if file.skip().is_none() {
                    tallies.count(file, u64::wrapping_sub);
                }
            }
        } else {
            for id in files.iter() {
                tallies.count(self.file(FileId(id))?, u64::wrapping_add);
            }
        }

        let tallies: Vec<_> = tallies.0.into_values().filter(|tally| tally.files > 0).collect();
        let sum = |of: &dyn Fn(&Tally) -> u64| tallies.iter().map(of).fold(0, u64::saturating_add);
        let lengths = std::array::from_fn(|field| sum(&|tally| tally.lengths[field]));
        let cards = std::array::from_fn(|tier| sum(&|tally| tally.cards[tier]));
        let is_sound = sum(&|tally| tally.files) == u64::from(files.count())
            && sum(&|tally| tally.language.range().len() as u64) <= self.file.section(STRINGS)?.len() as u64
            // No segment comes near this, and callers add up the totals of many.
            && lengths.iter().chain(&cards).all(|&sum| sum < 1 << 48);
        if !is_sound {
            return Err(Error::corrupt("its totals are not those of its files"));
        }
        let named = |tally: &Tally| Ok((self.string(tally.language)?.to_owned(), tally.files));
        Ok(Totals { lengths, cards, languages: tallies.iter().map(named).collect::<Result<_>>()? })
    }

    pub(super) fn tallies(&self) -> Result<&[Tally]> {
        cast(self.file.section(TALLIES)?.all()?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::segment::{Metadata, Prepared, SEGMENT_LAYOUT, SegmentWriter};
    use winze_analysis::analyze;
    use winze_storage::Container;

    #[test]
    fn stored_totals_less_the_hidden_files_equal_the_sums_of_the_others() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut writer = SegmentWriter::default();
        for number in 0..60 {
            let path = format!(
                "{number:02}.{}",
                if number == 7 { "go" } else { ["py", "rb", "md"][number % 3] }
            );
            let text = if number % 10 == 0 {
                "\0\0\0".into()
            } else {
                "def some_name(): pass\n".repeat(number)
            };
            let content = analyze(&path, text.as_bytes(), None);
            writer.add(Prepared::new(Metadata { path, ..Metadata::default() }, content));
        }
        let segment =
            Segment::open(Container::from_bytes(&writer.finish(), SEGMENT_LAYOUT).unwrap())
                .unwrap();
        assert_eq!(segment.skipped().unwrap(), [0, 10, 20, 30, 40, 50]);
        for share in (0..=40).map(|step| step as f32 / 40.0) {
            let ids: Vec<u32> = (0..60).filter(|id| id % 10 != 0 && rng.f32() < share).collect();
            let (mut expected, mut languages) = (Totals::default(), BTreeMap::new());
            for file in ids.iter().map(|&id| segment.file(FileId(id)).unwrap()) {
                (0..FIELDS)
                    .for_each(|field| expected.lengths[field] += u64::from(file.lengths[field]));
                expected.cards = [expected.cards[0] + 1, expected.cards[1] + u64::from(file.cards)];
                *languages.entry(segment.language(file).unwrap().to_owned()).or_default() += 1;
            }
            expected.languages.extend(languages);
            let mut found =
                segment.totals(&Mask::from_ranges(60, ids.iter().map(|&id| id..id + 1))).unwrap();
            found.languages.sort();
            assert_eq!(found, expected);
        }
    }
}
