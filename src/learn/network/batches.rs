//! Random batches of training rows, as the columns that the kernels want.
//!
//! Fetching rows one by one would take a tenth of a small network's step. So the rows are stored in strides of the
//! golden ratio, where any run of them is spread evenly over the data, and a batch is a few runs from random places.

use rayon::prelude::*;

use crate::math::{Random, View};

/// The rows that one draw brings.
const RUN: usize = 16;

/// Inputs and then targets. Each column goes on for a run past its end, into its own beginning.
pub(super) struct Samples {
    rows: usize,
    inputs: usize,
    values: Vec<f32>,
}

impl Samples {
    pub fn new(x: View, y: View) -> Self {
        let rows = x.nrows();
        let golden = (0.618_033_988_749_895 * rows as f64) as usize;
        let stride = (golden..).find(|&stride| coprime(stride, rows)).unwrap_or(1);
        let mut values = vec![0.0; (rows + RUN) * (x.ncols() + y.ncols())];
        let sources: Vec<_> = x.col_iter().chain(y.col_iter()).collect();
        values.par_chunks_exact_mut(rows + RUN).zip(sources).with_min_len(1 + 30_000 / rows).for_each(
            |(column, source)| {
                // Scattering is the faster way round, and the stride's inverse spreads as evenly as the stride itself.
                let mut place = 0;
                for &value in source.iter() {
                    column[place] = value as f32;
                    place += stride;
                    place -= if place >= rows { rows } else { 0 };
                }
                (rows..rows + RUN).for_each(|place| column[place] = column[place - rows]);
            },
        );
        Self { rows, inputs: x.ncols(), values }
    }

    /// Fills columns of `height` rows, which is a whole number of runs.
    pub fn draw(&self, inputs: &mut [f32], targets: &mut [f32], height: usize, random: &mut Random) {
        let (length, runs) = (self.rows + RUN, height / RUN);
        let (inputs, targets) = (inputs.as_chunks_mut::<RUN>().0, targets.as_chunks_mut::<RUN>().0);
        for run in 0..runs {
            let start = ((u64::from(random.bits()) * self.rows as u64) >> 32) as usize;
            let from = |column: usize| *self.values[column * length + start..].first_chunk().expect("a run fits");
            (0..self.inputs).for_each(|column| inputs[column * runs + run] = from(column));
            (0..targets.len() / runs).for_each(|column| targets[column * runs + run] = from(self.inputs + column));
        }
    }
}

fn coprime(a: usize, b: usize) -> bool {
    if b == 0 { a == 1 } else { coprime(b, a % b) }
}
