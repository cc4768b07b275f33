//! The invariants of a segment, which `verify` checks and searching takes on trust.

use winze_base::{Error, Result};
use winze_document::{Kind, Skip};
use winze_lexical::Field;

use super::layout::{LABELS, PLACES, Span};
use super::{Collection, FileRecord, Segment, totals};

fn require(holds: bool, invariant: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::corrupt(format!("it breaks the rule that {invariant}"))) }
}

impl Segment {
    /// Checks every checksum and every invariant.
    pub fn check(&self) -> Result<()> {
        self.file.verify()?;
        self.check_files()
            .and_then(|()| self.check_indexes())
            .map_err(|error| error.in_file(self.file.path()))
    }

    fn check_files(&self) -> Result<()> {
        let (mut path, mut units, mut blocks) = (None, 0, 0);
        for (id, file) in (0..).zip(self.files()?) {
            let previous = path.replace(self.metadata(file)?.path);
            require(previous < path, "paths ascend")?;
            require((file.kind as usize) < Kind::ALL.len(), "a file has a kind")?;
            require(file.skip as usize <= Skip::ALL.len(), "a skipped file has a reason")?;
            require(
                (file.kind() == Kind::Commit) == (self.collection() == Collection::Commits),
                "commits lie apart",
            )?;
            let tiles = (file.units.start, file.text.start, file.view.start);
            require(tiles == (units, blocks, file.text.end), "files tile the units and blocks")?;
            (units, blocks) = (file.units.end, file.view.end);
            self.check_blocks(id, file.text)?;
            self.check_blocks(id, file.view)?;
            self.check_document(id, file)?;
        }
        let (tallies, skipped) = totals::summarize(self.files()?);
        require(tallies == self.tallies()? && skipped == self.skipped()?, "totals are the files'")?;
        require(totals::flawed(self.files()?) == self.flawed()?, "flawed files are listed")?;
        require(units == self.unit_count(), "each unit has a file")?;
        require(blocks == self.trigrams()?.blocks(), "each block has trigrams")
    }

    fn check_blocks(&self, id: u32, blocks: Span) -> Result<()> {
        let mut end = 0;
        for block in self.block_records(blocks)? {
            require((block.file, block.bytes.start) == (id, end), "blocks tile their file")?;
            end = block.bytes.end;
        }
        Ok(())
    }

    fn check_document(&self, id: u32, file: &FileRecord) -> Result<()> {
        let document = self.document(file)?;
        let size = (document.text.len(), document.text.lines().count());
        require(size == (file.bytes as usize, file.lines as usize), "a file's size is its text's")?;
        self.facts(file)?;
        let units = self.units_of(file)?;
        let cards = units.iter().filter(|unit| unit.has_card()).count();
        require(cards == file.cards as usize, "a file counts its cards")?;
        let inside = |bytes: Span| document.readable().get(bytes.range()).is_some();
        let placed = units.iter().all(|unit| unit.file == id && inside(unit.bytes));
        require(placed, "units lie within their file")
    }

    fn check_indexes(&self) -> Result<()> {
        for section in [PLACES, LABELS] {
            let mut previous = "";
            for number in 0..self.listed_count(section)? {
                let (name, owner) = self.listed(section, number)?;
                require(
                    previous <= name && owner.0 < self.file_count(),
                    "places and labels ascend",
                )?;
                previous = name;
            }
        }
        let (offers, files) = (self.offers()?, self.file_count());
        require(offers.is_sorted() && offers.iter().all(|it| it.file < files), "offers ascend")?;
        let lexical = self.lexical()?;
        for field in Field::ALL {
            let documents = if field.lists_files() { self.file_count() } else { self.unit_count() };
            require(lexical.norms(field).len() == documents as usize, "each document has a norm")?;
        }
        lexical.check()?;
        self.trigrams()?.check()
    }
}
