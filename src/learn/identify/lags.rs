//! Proposes delays and lags by the Bayesian information criterion of one-step linear fits.
//!
//! The log is folded once into the triangle R of all lags. Its short columns pose the same least-squares problem for any
//! choice among them, so thousands of choices cost less than one more pass over the rows.

use super::Clues;
use crate::Result;
use crate::data::Log;
use crate::learn::{Extents, Narx, Scaling};
use crate::math::{LeastSquares, Matrix, add_scaled, dot};

/// The most lags of the outputs, and the most consecutive lags of the inputs.
pub(super) const MOST_OUTPUT_LAGS: usize = 8;
const WIDEST_WINDOW: usize = 12;

/// Columns of the triangle at most.
const MOST_COLUMNS: usize = 600;

/// A column with less than this share of its squared length outside the span adds only rounding.
const DEPENDENT: f64 = 1e-22;

/// For each number of output lags, the inputs' best window of lags: a short one and, if it differs, the best of all.
pub(super) fn propose(log: &Log, simplest: &Narx, clues: &Clues, max_lag: usize) -> Result<Vec<Narx>> {
    let (inputs, outputs) = (simplest.inputs.len(), simplest.outputs.len());
    let longest = log.episodes().map(|episode| episode.len()).max().unwrap_or(0);
    let room = (longest / 2).min(log.rows() / 5).max(1);
    let (nu, ny) = (max_lag.min(room).min(MOST_COLUMNS / inputs), MOST_OUTPUT_LAGS.min(room));
    let is_angle = simplest.outputs.iter().any(|name| simplest.angles.contains(name));
    let table = Table::of(log, &Narx { nu, ny, delay: 0, ..simplest.clone() })?;

    let (mut span, mut proposals) = (table.span(), Vec::new());
    for ny in 0..=ny {
        table.columns_of(&simplest.outputs, ny).for_each(|column| span.take(column));
        if ny == 0 && is_angle || ny * outputs * 4 > table.rows {
            continue;
        }
        let mut scored = Vec::new();
        for delay in clues.least_delay()..=nu {
            let mut span = span.clone();
            for nu in (delay..=nu).take(WIDEST_WINDOW) {
                table.columns_of(&simplest.inputs, nu).for_each(|column| span.take(column));
                scored.push((span.criterion(table.rows), delay, nu));
            }
        }
        for widest in [clues.short_window(ny), WIDEST_WINDOW] {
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
    columns: Vec<Vec<f64>>,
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
            let sources = layout.features.reads(feature).map(|slot| &layout.sources[slot]);
            let oldest = sources.min_by_key(|source| source.first);
            oldest.map_or_else(Default::default, |source| (source.column.clone(), source.first.unsigned_abs() as usize))
        };
        Ok(Self {
            columns: problem.triangle().col_iter().map(|column| column.iter().copied().collect()).collect(),
            lags: (0..features).map(oldest).collect(),
            rows: layout.count(log)?,
        })
    }

    /// The features that one more lag of these columns brings in.
    fn columns_of<'a>(&'a self, names: &'a [String], lag: usize) -> impl Iterator<Item = &'a Vec<f64>> {
        let is_new = move |(name, own): &(String, usize)| *own == lag && names.contains(name);
        self.columns.iter().zip(&self.lags).filter(move |(_, lag)| is_new(lag)).map(|(column, _)| column)
    }

    /// The span of the constant.
    fn span(&self) -> Span {
        let residuals = self.columns[self.lags.len() + 1..].to_vec();
        let floors = residuals.iter().map(|target| DEPENDENT * dot(target, target) + f64::MIN_POSITIVE).collect();
        let mut span = Span { basis: Vec::new(), taken: 0, residuals, floors };
        span.take(&self.columns[self.lags.len()]);
        span
    }
}

/// Some columns, made orthonormal by Gram–Schmidt, and what they leave of each target.
#[derive(Clone)]
struct Span {
    basis: Vec<Vec<f64>>,
    taken: usize,
    residuals: Vec<Vec<f64>>,
    /// For each target, the squared residual that is only rounding.
    floors: Vec<f64>,
}

impl Span {
    fn take(&mut self, column: &[f64]) {
        let remove = |rest: &mut Vec<f64>, unit: &Vec<f64>| {
            let share = dot(rest, unit);
            add_scaled(rest, -share, unit);
        };
        let mut rest = column.to_vec();
        self.basis.iter().for_each(|unit| remove(&mut rest, unit));
        let squares = dot(&rest, &rest);
        if squares > DEPENDENT * dot(column, column) {
            rest.iter_mut().for_each(|entry| *entry /= squares.sqrt());
            self.residuals.iter_mut().for_each(|residual| remove(residual, &rest));
            self.basis.push(rest);
        }
        self.taken += 1;
    }

    /// rows·ln(squares) + columns·ln(rows), summed over the targets.
    fn criterion(&self, rows: usize) -> f64 {
        let one = |(residual, floor): (&Vec<f64>, &f64)| {
            rows as f64 * libm::log(dot(residual, residual) + floor) + self.taken as f64 * libm::log(rows as f64)
        };
        if 2 * self.taken > rows { f64::INFINITY } else { self.residuals.iter().zip(&self.floors).map(one).sum() }
    }
}
