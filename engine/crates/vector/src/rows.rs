//! The stored vectors, by row number.

use winze_base::cpu::prefetch;
use winze_base::{Error, Result};
use winze_storage::Region;

use super::best::Scored;
use super::kernel::dot_in_scan;
use super::quantize::Vector;

/// How many rows are being fetched from memory while an earlier one is scored.
const AHEAD: usize = 8;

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
        let (codes, &scale) = self.locate(row)?;
        Ok(Vector { codes, scale })
    }

    #[inline(always)]
    fn locate(&self, row: u32) -> Result<(&'a [i8], &'a f32)> {
        let scale = self.scales.get(row as usize).ok_or_else(|| no_such_row(row))?;
        let start = row as usize * self.dimension;
        let codes = self.codes.slice(start..start + self.dimension)?.all()?;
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
        mut visit: impl FnMut(Scored),
    ) -> Result<()> {
        let mut fetched: [(&[i8], &f32); AHEAD] = [(&[], &0.0); AHEAD];
        for step in 0..items.len() + AHEAD {
            let (codes, scale) = fetched[step % AHEAD];
            if let Some(&item) = items.get(step) {
                let (codes, scale) = self.locate(row_of(item))?;
                prefetch(codes);
                prefetch(std::slice::from_ref(scale));
                fetched[step % AHEAD] = (codes, scale);
            }
            if let Some(due) = step.checked_sub(AHEAD) {
                let cosine = dot_in_scan(codes, query.codes) as f32 * (query.scale * scale);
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
