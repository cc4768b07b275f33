//! Reads the weights that are part of the program, as `benches/train/weights.py` writes them.
//!
//! ```text
//! f32   each vector, and then a scale for each row of each matrix
//! i8    each matrix
//! text  the words, in order
//! ```

use winze_vector::dot;

pub(super) struct Matrix {
    codes: &'static [i8],
    pub scales: Vec<f32>,
}

/// Vectors of these lengths, matrices of so many rows and columns, and the text after them.
pub(super) fn read<const V: usize, const M: usize>(
    mut bytes: &'static [u8],
    lengths: [usize; V],
    shapes: [(usize, usize); M],
) -> ([Vec<f32>; V], [Matrix; M], &'static [u8]) {
    let mut take = |count| bytes.split_off(..count).expect("the weights are whole");
    let mut floats = |count: usize| -> Vec<f32> {
        take(4 * count).as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
    };
    let vectors = lengths.map(&mut floats);
    let matrices = shapes.map(|(rows, width)| (floats(rows), width)).map(|(scales, width)| {
        Matrix { codes: bytemuck::cast_slice(take(scales.len() * width)), scales }
    });
    (vectors, matrices, bytes)
}

/// `vector` at a length of 1, unless it has none.
pub(super) fn unit(vector: &[f32]) -> Vec<f32> {
    let length = vector.iter().map(|x| x * x).sum::<f32>().sqrt().max(f32::MIN_POSITIVE);
    vector.iter().map(|x| x / length).collect()
}

impl Matrix {
    #[inline]
    pub fn row(&self, row: usize) -> &[i8] {
        let width = self.codes.len() / self.scales.len();
        &self.codes[row * width..][..width]
    }

    /// Adds `weight` times a row to `sum`.
    #[inline]
    pub fn add_row(&self, row: usize, weight: f32, sum: &mut [f32]) {
        let weight = weight * self.scales[row];
        sum.iter_mut().zip(self.row(row)).for_each(|(sum, &code)| *sum += weight * f32::from(code));
    }

    /// The product with `input`, which is rounded to 8 bits, plus `bias`.
    pub fn apply(&self, input: &[f32], bias: &[f32]) -> Vec<f32> {
        let step = input.iter().fold(f32::MIN_POSITIVE, |most, x| x.abs().max(most)) / 127.0;
        let codes: Vec<_> = input.iter().map(|x| (x / step + 0.5f32.copysign(*x)) as i8).collect();
        let rows = self.scales.iter().zip(bias).enumerate();
        rows.map(|(row, (scale, bias))| dot(self.row(row), &codes) as f32 * scale * step + bias)
            .collect()
    }
}
