//! Proposes delays and lags by the Bayesian information criterion of one-step linear fits.
//!
//! The log is folded once into the triangle R of all lags. Its short columns pose the same least-squares problem for any
//! choice among them, so thousands of choices cost less than one more pass over the rows.

use super::{Clues, SETTINGS};
use crate::Result;
use crate::data::Log;
use crate::learn::{Extents, Narx, Scaling};
use crate::math::{LeastSquares, Matrix, Span};

/// For each number of output lags, the inputs' best window of lags: a short one and, if it differs, the best of all.
pub(super) fn propose(log: &Log, simplest: &Narx, clues: &Clues, max_lag: usize) -> Result<Vec<Narx>> {
    let (inputs, outputs) = (simplest.inputs.len(), simplest.outputs.len());
    let longest = log.episodes().map(|episode| episode.len()).max().unwrap_or(0);
    let room = (longest / 2).min(log.rows() / 5).max(1);
    let (nu, ny) = (max_lag.min(room).min(SETTINGS.lagged_inputs / inputs), SETTINGS.output_lags.min(room));
    let is_angle = simplest.outputs.iter().any(|name| simplest.angles.contains(name));
    let table = Table::of(log, &Narx { nu, ny, delay: 0, ..simplest.clone() })?;

    let (mut span, mut proposals) = (table.span(), Vec::new());
    for ny in 0..=ny {
        table.columns_of(&simplest.outputs, ny).for_each(|column| span.take(column));
        if ny == 0 && is_angle || ny * outputs * 4 > table.rows {
            continue;
        }
        let mut scored = Vec::new();
        for delay in 0..=nu {
            let mut span = span.clone();
            for nu in (delay..=nu).take(SETTINGS.input_lags) {
                table.columns_of(&simplest.inputs, nu).for_each(|column| span.take(column));
                scored.push((table.criterion(&span), delay, nu));
            }
        }
        for widest in [clues.short_window(ny), SETTINGS.input_lags] {
            let narrow = scored.iter().filter(|(_, delay, nu)| nu - delay < widest);
            let best = narrow.min_by(|a, b| a.0.total_cmp(&b.0));
            let differences = clues.differences(ny);
            proposals.extend(best.map(|&(_, delay, nu)| Narx { nu, ny, delay, differences, ..simplest.clone() }));
        }
    }
    proposals.dedup();
    Ok(proposals)
}

/// The triangle of the features, a constant and the targets.
struct Table {
    triangle: Matrix,
    /// Each target's sum of squares.
    totals: Vec<f64>,
    /// For each feature, the log's column that it reads and the oldest lag.
    lags: Vec<(String, usize)>,
    rows: usize,
}

impl Table {
    fn of(log: &Log, widest: &Narx) -> Result<Self> {
        let layout = widest.layout()?;
        let (scaling, features) = (Scaling::of(&Extents::of(&layout, log)?), layout.features.names.len());
        let mut problem = LeastSquares::new(features, 1 + widest.outputs.len());
        layout.blocks(log, |_, rows| {
            let rows = scaling.scale(rows);
            let one_then_y = |row, column| if column == 0 { 1.0 } else { rows.y[(row, column - 1)] };
            problem.add(rows.x.as_ref(), Matrix::from_fn(rows.y.nrows(), 1 + rows.y.ncols(), one_then_y).as_ref());
            Ok(())
        })?;
        let oldest = |feature: usize| {
            let own = layout.features.tape.only(feature);
            let sources = own.slots_read().map(|slot| &layout.sources[slot]);
            let oldest = sources.min_by_key(|source| source.first);
            oldest.map_or_else(Default::default, |source| (source.column.clone(), source.first.unsigned_abs() as usize))
        };
        let triangle = problem.triangle().to_owned();
        let empty = Span::of_columns(&triangle, features + 1);
        Ok(Self {
            totals: (0..widest.outputs.len()).map(|target| empty.error(target)).collect(),
            triangle,
            lags: (0..features).map(oldest).collect(),
            rows: layout.count(log)?,
        })
    }

    /// The features that one more lag of these columns brings in.
    fn columns_of(&self, names: &[String], lag: usize) -> impl Iterator<Item = usize> {
        (0..self.lags.len()).filter(move |&column| self.lags[column].1 == lag && names.contains(&self.lags[column].0))
    }

    /// The span of the constant.
    fn span(&self) -> Span<'_> {
        let mut span = Span::of_columns(&self.triangle, self.lags.len() + 1);
        span.take(self.lags.len());
        span
    }

    /// rows·ln(squares) + columns·ln(rows), summed over the targets. Squares that are only rounding count alike.
    fn criterion(&self, span: &Span) -> f64 {
        let (rows, columns) = (self.rows as f64, span.taken().len() as f64);
        let one = |(target, total): (usize, &f64)| {
            let squares = span.error(target) + (span.resolution() * total + f64::MIN_POSITIVE);
            rows * libm::log(squares) + columns * libm::log(rows)
        };
        if 2.0 * columns > rows { f64::INFINITY } else { self.totals.iter().enumerate().map(one).sum() }
    }
}
