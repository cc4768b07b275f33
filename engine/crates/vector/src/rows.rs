//! The stored vectors, by row number.

use winze_base::cpu::prefetch;
use winze_base::{Error, Result};
use winze_kernels::distance::dot_with;
use winze_kernels::{Bytes, Kernel, run_anywhere};
use winze_storage::Region;

use super::best::{Best, Scored};
use super::quantize::Vector;

/// That of most small models. Scoring is compiled for it apart, and then has no loop but over rows.
pub(crate) const USUAL_DIMENSION: usize = 384;
/// How many rows are being fetched from memory while an earlier one is scored.
const AHEAD: usize = 8;
/// The rows rescored between two looks at whether the rest can still win.
const RESCORE_STEP: usize = 16;

/// Codes are verified row by row, so that a query pays only for the pages that it reads.
#[derive(Clone, Copy)]
pub(crate) struct Rows<'a> {
    pub codes: Region<'a>,
    pub scales: &'a [f32],
    pub dimension: usize,
}

impl<'a> Rows<'a> {
    pub fn len(&self) -> usize {
        self.scales.len()
    }

    #[inline(always)]
    pub fn get(&self, row: u32) -> Result<Vector<'a>> {
        let (codes, &scale) = self.locate(row, self.dimension)?;
        Ok(Vector { codes, scale })
    }

    #[inline(always)]
    fn locate(&self, row: u32, dimension: usize) -> Result<(&'a [i8], &'a f32)> {
        let scale = self.scales.get(row as usize).ok_or_else(|| no_such_row(row))?;
        let start = row as usize * dimension;
        let codes = &self.codes.get(start..start + dimension)?[..dimension];
        Ok((bytemuck::cast_slice(codes), scale))
    }

    /// Scores scattered rows in order, fetching each well before it is needed. `row_of` gives the
    /// row of an item, and `visit` gets the item back with its cosine, as [`Vector::cosine`] has it.
    #[inline]
    pub fn score(
        &self,
        query: Vector<'_>,
        items: &[u32],
        row_of: impl Fn(u32) -> u32,
        visit: impl FnMut(Scored),
    ) -> Result<()> {
        run_anywhere(Scoring { rows: self, query, items, row_of, visit })
    }

    /// Offers `best` the rows of `estimates`, which are best first, for as long as one that is too low
    /// by `doubt` could get in.
    pub fn rescore(
        &self,
        query: Vector<'_>,
        estimates: &[Scored],
        doubt: f32,
        best: &mut Best,
    ) -> Result<()> {
        let (mut rest, mut hopeful) = (estimates, Vec::new());
        while let Some(step) = rest.split_off(..rest.len().min(best.room() + RESCORE_STEP)) {
            let floor = best.floor(doubt);
            hopeful.clear();
            hopeful.extend(step.iter().take_while(|it| it.cosine() >= floor).map(|it| it.row()));
            if hopeful.is_empty() {
                break;
            }
            self.score(query, &hopeful, |row| row, |scored| best.offer(scored))?;
        }
        Ok(())
    }
}

struct Scoring<'a, R, V> {
    rows: &'a Rows<'a>,
    query: Vector<'a>,
    items: &'a [u32],
    row_of: R,
    visit: V,
}

impl<R: Fn(u32) -> u32, V: FnMut(Scored)> Kernel for Scoring<'_, R, V> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<B: Bytes, const REGISTERS: usize>(self, isa: B) -> Result<()> {
        match self.rows.dimension {
            USUAL_DIMENSION => self.by(isa, USUAL_DIMENSION),
            dimension => self.by(isa, dimension),
        }
    }
}

impl<R: Fn(u32) -> u32, V: FnMut(Scored)> Scoring<'_, R, V> {
    #[inline(always)]
    fn by(self, isa: impl Bytes, dimension: usize) -> Result<()> {
        let Self { rows, query, items, row_of, mut visit } = self;
        let mut fetched: [(&[i8], &f32); AHEAD] = [(&[], &0.0); AHEAD];
        for step in 0..items.len() + AHEAD {
            let (codes, scale) = fetched[step % AHEAD];
            if let Some(&item) = items.get(step) {
                let (codes, scale) = rows.locate(row_of(item), dimension)?;
                prefetch(codes);
                prefetch(std::slice::from_ref(scale));
                fetched[step % AHEAD] = (codes, scale);
            }
            if let Some(due) = step.checked_sub(AHEAD) {
                let cosine = dot_with(isa, &query.codes[..dimension], &codes[..dimension]) as f32
                    * (query.scale * scale);
                visit(Scored::new(cosine, items[due]));
            }
        }
        Ok(())
    }
}

#[cold]
pub(crate) fn no_such_row(row: u32) -> Error {
    Error::corrupt(format!("vector {row} is referred to, but not stored"))
}
