//! A start for regression that up to half of the rows cannot move, whatever their leverage.
//!
//! Least trimmed squares, found as in Rousseeuw and Van Driessen's FAST-LTS: fit many small random subsets, then
//! refit each to the half of the rows that it suits best. Tukey's biweight then brings back the rows that agree.

use crate::math::{self, Cholesky, Matrix, Random, stats};

/// The biweight's cut-off in deviations, which keeps 95% of the efficiency of least squares on normal errors.
const CUT_OFF: f64 = 4.685;

/// Residuals below this, in scaled units, are rounding.
const EXACT: f64 = 1e-11;

/// The coefficients of the best trimmed fit that the search finds, and the deviation of the rows that it suits.
pub(super) fn trimmed_fit(table: &Matrix, target: &[f64], random: &mut Random) -> Option<(Vec<f64>, f64)> {
    let (rows, terms) = table.shape();
    let problem = Trimming { table, target, kept: (rows + terms).div_ceil(2).min(rows) };
    let starts = (2_000_000_000 / (rows * terms * terms + 2000 * rows)).clamp(20, 300);
    let subsets = (0..starts).map(|start| match start {
        0 => (0..rows).collect(),
        _ => (0..terms + 1 + start % 3).map(|_| random.below(rows)).collect::<Vec<usize>>(),
    });
    let mut found: Vec<(f64, Vec<f64>)> = subsets.filter_map(|rows| problem.refine(problem.fit(&rows)?, 2)).collect();
    found.sort_by(|a, b| a.0.total_cmp(&b.0));
    let finished = found.into_iter().take(10).filter_map(|(_, coefficients)| problem.refine(coefficients, 30));
    let (_, coefficients) = finished.min_by(|a, b| a.0.total_cmp(&b.0))?;
    let sizes: Vec<f64> = residuals(table, target, &coefficients).into_iter().map(f64::abs).collect();
    // The median size of a normal error is 0.6745 deviations, and a fit to few rows makes it look smaller.
    let deviation = stats::quantile(&sizes, problem.kept as f64 / rows as f64) / 0.6745;
    Some((coefficients, (deviation * (1.0 + 5.0 / rows.saturating_sub(terms).max(1) as f64)).max(EXACT)))
}

/// The square root of each row's weight under the biweight.
pub(super) fn root_weights(table: &Matrix, target: &[f64], coefficients: &[f64], deviation: f64) -> Vec<f64> {
    let shares = residuals(table, target, coefficients).into_iter().map(|residual| residual / (CUT_OFF * deviation));
    shares.map(|share| (1.0 - share * share).max(0.0)).collect()
}

fn residuals(table: &Matrix, target: &[f64], coefficients: &[f64]) -> Vec<f64> {
    let mut residuals = target.to_vec();
    for (term, coefficient) in coefficients.iter().enumerate() {
        math::add_scaled(&mut residuals, -coefficient, table.col_as_slice(term));
    }
    residuals
}

struct Trimming<'a> {
    table: &'a Matrix,
    target: &'a [f64],
    kept: usize,
}

impl Trimming<'_> {
    fn fit(&self, rows: &[usize]) -> Option<Vec<f64>> {
        let terms = self.table.ncols();
        let entry = |i: usize, j: usize| if j < terms { self.table[(rows[i], j)] } else { self.target[rows[i]] };
        let gram = math::gram(Matrix::from_fn(rows.len(), terms + 1, entry).as_ref());
        let factor = Cholesky::with_diagonal(gram.submatrix(0, 0, terms, terms), |i| 1e-14 * gram[(i, i)] + 1e-200)?;
        Some(factor.solve(&gram.col_as_slice(terms)[..terms]))
    }

    /// Each refit to the best-suited rows lowers the trimmed sum of squares, which is returned with the coefficients.
    fn refine(&self, mut coefficients: Vec<f64>, refits: usize) -> Option<(f64, Vec<f64>)> {
        let mut last = f64::INFINITY;
        for refit in 0..=refits {
            let residuals = residuals(self.table, self.target, &coefficients);
            let mut squares: Vec<(f64, usize)> = residuals.iter().map(|r| r * r).zip(0..).collect();
            squares.select_nth_unstable_by(self.kept - 1, |a, b| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1)));
            let mut rows: Vec<usize> = squares[..self.kept].iter().map(|&(_, row)| row).collect();
            rows.sort_unstable();
            let sum = rows.iter().map(|&row| residuals[row] * residuals[row]).sum();
            if std::mem::replace(&mut last, sum) <= sum || refit == refits {
                break;
            }
            coefficients = self.fit(&rows)?;
        }
        last.is_finite().then_some((last, coefficients))
    }
}
