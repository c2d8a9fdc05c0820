//! A learned forward model for planning: each output's linear response to the inputs.
//!
//! It is a finite impulse response on a coarse grid of lags, under a prior that decays with the lag. That is stable by
//! construction, and takes in delays, resonances and creep without an order to choose.

use crate::learn::preview::{Columns, Recording};
use crate::math::{Cholesky, Matrix, add_scaled, dot, gram, stats};
use crate::{Error, Result};

const MOST_LAGS: usize = 64;
const MOST_ROWS: usize = 4000;

/// output = offset + Σ taps·(input − start), over the inputs and the lags.
#[derive(Debug, Clone)]
pub(super) struct Response {
    /// The samples between lags.
    gap: usize,
    /// Each input's first value in the log.
    starts: Vec<f64>,
    /// For each output, every input's lags and then the offset.
    taps: Columns,
    /// For each output, the largest error on the log.
    pub errors: Vec<f64>,
}

impl Response {
    pub fn fit(recording: &Recording) -> Result<Self> {
        let gap = recording.spacing();
        let lags = (recording.longest() / (2 * gap)).clamp(1, MOST_LAGS);
        let starts: Vec<f64> = recording.inputs.iter().map(|input| input[0]).collect();
        let stride = gap.max(recording.inputs[0].len() / MOST_ROWS);
        let rows: Vec<(usize, usize)> = (recording.episodes.iter())
            .flat_map(|episode| episode.clone().step_by(stride).map(|row| (episode.start, row)))
            .collect();
        let width = lags * starts.len();
        let mut response = Self { gap, starts, taps: Vec::new(), errors: Vec::new() };
        for output in &recording.outputs {
            let mean = stats::mean(output);
            let entry = |index: usize, column: usize| {
                let (first, row) = rows[index];
                match recording.inputs.get(column / lags) {
                    Some(input) => {
                        input[row.saturating_sub(column % lags * gap).max(first)] - response.starts[column / lags]
                    }
                    None if column == width => 1.0,
                    None => output[row] - mean,
                }
            };
            let table = Matrix::from_fn(rows.len(), width + 2, entry);
            let mut taps = likeliest_taps(&gram(table.as_ref()), lags, rows.len())
                .ok_or_else(|| Error::failed("the log's numbers are too large to fit").hint("use larger units"))?;
            let mut errors = table.col_as_slice(width + 1).to_vec();
            taps.iter().enumerate().for_each(|(column, tap)| add_scaled(&mut errors, -tap, table.col_as_slice(column)));
            taps[width] += mean;
            response.errors.push(errors.iter().fold(0.0, |worst, error| error.abs().max(worst)));
            response.taps.push(taps);
        }
        Ok(response)
    }

    /// The outputs for these inputs, which have held their first values before.
    pub fn simulate(&self, inputs: &[Vec<f64>]) -> Columns {
        let steps = inputs[0].len();
        let output = |taps: &Vec<f64>| {
            let mut output = vec![taps[taps.len() - 1]; steps];
            for ((input, start), taps) in
                inputs.iter().zip(&self.starts).zip(taps.chunks((taps.len() - 1) / inputs.len()))
            {
                let longest = (taps.len() - 1) * self.gap;
                let past: Vec<f64> =
                    (0..steps + longest).map(|row| input[row.saturating_sub(longest)] - start).collect();
                for (lag, &tap) in taps.iter().enumerate() {
                    add_scaled(&mut output, tap, &past[longest - lag * self.gap..][..steps]);
                }
            }
            output
        };
        self.taps.iter().map(output).collect()
    }
}

/// The ridge solution whose prior, among a few sizes and rates of decay, has the greatest evidence. `sums` is the Gram
/// matrix of the lagged inputs, the constant and the output.
fn likeliest_taps(sums: &Matrix, lags: usize, rows: usize) -> Option<Vec<f64>> {
    let size = sums.ncols() - 1;
    let moments = &sums.col_as_slice(size)[..size];
    let fit = |(ratio, decay): (f64, f64)| {
        let ridge = |index: usize| {
            let energy = sums[(index / lags * lags, index / lags * lags)].max(f64::MIN_POSITIVE);
            energy * if index + 1 == size { 1e-12 } else { ratio * libm::exp(decay * (index % lags) as f64) }
        };
        let factor = Cholesky::with_diagonal(sums.submatrix(0, 0, size, size), ridge)?;
        let taps = factor.solve(moments);
        let cost = (sums[(size, size)] - dot(&taps, moments)).max(1e-12 * sums[(size, size)]);
        let occam = factor.log_determinant() - (0..size).map(|index| libm::log(ridge(index))).sum::<f64>();
        // What a linear model misses is smooth, so that only one row in several is news.
        Some((rows as f64 / 4.0 * libm::log(cost) + occam, taps))
    };
    let priors =
        [1e-8, 1e-6, 1e-4, 1e-2].into_iter().flat_map(|ratio| [0.05, 0.15, 0.5, 1.5].map(|decay| (ratio, decay)));
    priors.filter_map(fit).min_by(|a, b| a.0.total_cmp(&b.0)).map(|best| best.1)
}
