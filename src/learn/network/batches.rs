//! Random batches of training rows, as the columns that the kernels want.

use bytemuck::cast_slice_mut;

use crate::math::simd::vectorized;
use crate::math::{Random, View};

/// Inputs and then targets, row by row in groups of four columns, so that one load fetches four numbers of a row.
pub(super) struct Samples {
    rows: u32,
    groups: usize,
    values: Vec<[f32; 4]>,
}

/// Room for one batch.
pub(super) struct Batch {
    picks: Vec<[u32; 4]>,
    columns: Vec<[f32; 4]>,
}

impl Samples {
    pub fn new(x: View, y: View) -> Self {
        let groups = (x.ncols() + y.ncols()).div_ceil(4);
        let mut values = vec![[0.0; 4]; x.nrows() * groups];
        for (index, column) in x.col_iter().chain(y.col_iter()).enumerate() {
            let places = values.as_flattened_mut()[index..].iter_mut().step_by(4 * groups);
            places.zip(column.iter()).for_each(|(place, &value)| *place = value as f32);
        }
        Self { rows: x.nrows() as u32, groups, values }
    }

    /// For columns of `height` rows, in whole lines.
    pub fn batch(&self, height: usize) -> Batch {
        Batch { picks: vec![[0; 4]; height / 4], columns: vec![[0.0; 4]; height * self.groups] }
    }

    /// Draws rows with replacement. Returns the columns of inputs, then of targets, then up to three of zeros.
    pub fn draw<'a>(&self, Batch { picks, columns }: &'a mut Batch, random: &mut Random) -> &'a [f32] {
        random.fill(cast_slice_mut(picks));
        vectorized(
            #[inline(always)]
            || {
                for pick in picks.as_flattened_mut() {
                    *pick = ((u64::from(u32::from_le(*pick)) * u64::from(self.rows)) >> 32) as u32 * self.groups as u32;
                }
                for (group, columns) in columns.chunks_exact_mut(4 * picks.len()).enumerate() {
                    transpose(&self.values[group..], picks, columns);
                }
            },
        );
        columns.as_flattened()
    }
}

/// Writes the picked rows as four columns, a block of four by four at a time.
#[inline(always)]
fn transpose(rows: &[[f32; 4]], picks: &[[u32; 4]], columns: &mut [[f32; 4]]) {
    for (block, &[a, b, c, d]) in picks.iter().enumerate() {
        let [a, b, c, d] = [rows[a as usize], rows[b as usize], rows[c as usize], rows[d as usize]];
        for column in 0..4 {
            columns[column * picks.len() + block] = [a[column], b[column], c[column], d[column]];
        }
    }
}
