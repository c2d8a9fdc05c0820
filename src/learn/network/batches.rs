//! Random batches of training rows, as the columns that the kernels want.

use bytemuck::{cast_ref, cast_slice_mut};
use rayon::prelude::*;

use crate::math::{Random, View};

/// Rows that are converted at once: they stay in the cache while each column is written.
const BLOCK: usize = 1024;

/// Inputs and then targets, row by row in groups of four columns, so that one load fetches four numbers of a row.
pub(super) struct Samples {
    rows: u32,
    columns: usize,
    values: Vec<[f32; 4]>,
}

/// Room for one batch.
pub(super) struct Batch {
    picks: Vec<u32>,
    columns: Vec<f32>,
}

impl Samples {
    pub fn new(x: View, y: View) -> Self {
        let columns = x.ncols() + y.ncols();
        let groups = columns.div_ceil(4);
        let mut values = vec![[0.0; 4]; x.nrows() * groups];
        values.par_chunks_mut(BLOCK * groups).with_min_len(32).enumerate().for_each(|(block, values)| {
            for (index, column) in x.col_iter().chain(y.col_iter()).enumerate() {
                let column = column.subrows(block * BLOCK, values.len() / groups);
                for (row, &value) in values.as_flattened_mut().chunks_exact_mut(4 * groups).zip(column.iter()) {
                    row[index] = value as f32;
                }
            }
        });
        Self { rows: x.nrows() as u32, columns, values }
    }

    /// For columns of `height` rows.
    pub fn batch(&self, height: usize) -> Batch {
        Batch { picks: vec![0; height], columns: vec![0.0; 4 * height * self.groups()] }
    }

    /// Draws one row.
    pub fn row(&self, random: &mut Random) -> &[f32] {
        &self.values[self.start(random.bits())..].as_flattened()[..self.columns]
    }

    /// Draws rows with replacement. Returns the columns of inputs, then of targets, then up to three of zeros.
    pub fn draw<'a>(&self, Batch { picks, columns }: &'a mut Batch, random: &mut Random) -> &'a [f32] {
        random.fill(cast_slice_mut(picks));
        for (group, columns) in columns.chunks_exact_mut(4 * picks.len()).enumerate() {
            // Copied as whole numbers, of which a core stores more in a cycle.
            let (left, right) = cast_slice_mut::<f32, u32>(columns).split_at_mut(2 * picks.len());
            let ((a, b), (c, d)) = (left.split_at_mut(picks.len()), right.split_at_mut(picks.len()));
            for ((((&pick, a), b), c), d) in picks.iter().zip(a).zip(b).zip(c).zip(d) {
                [*a, *b, *c, *d] = *cast_ref::<_, [u32; 4]>(&self.values[self.start(u32::from_le(pick)) + group]);
            }
        }
        columns
    }

    fn groups(&self) -> usize {
        self.columns.div_ceil(4)
    }

    /// Where the row begins that 32 random bits choose.
    fn start(&self, bits: u32) -> usize {
        ((u64::from(bits) * u64::from(self.rows)) >> 32) as usize * self.groups()
    }
}
