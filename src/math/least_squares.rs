//! Rank-revealing linear least squares, on any number of rows.
//!
//! Householder reflections fold the rows of [X Y], a chunk at a time, into one triangle R with RᵀR = [X Y]ᵀ[X Y]. That
//! keeps the condition number of X, which the normal equations would square. A QR factorisation of R with column
//! pivoting then finds the rank.

use rayon::prelude::*;

use super::kernel::{Aligned, CHUNK, Part, Start, Weights, chunks, combine, dots, pack, shares};
use super::portable::portable;
use super::simd::Real;
use super::{Cholesky, Matrix, View, cross, dot, gram, product};
use crate::{Error, Result};

/// A column counts as dependent when less than this share of its length lies outside the span of the others.
const DEPENDENT: f64 = 1e-11;

/// The rows seen so far of the problem min ‖X·C − Y‖², in memory that does not grow with them.
#[derive(Debug, Clone)]
pub struct LeastSquares {
    columns: usize,
    /// Columns and targets together.
    width: usize,
    /// R, row after row.
    triangle: Vec<f64>,
}

/// The answer to a least-squares problem.
#[derive(Debug, Clone)]
pub struct Solution {
    /// C: a row for each column of X, a column for each target. Where the data leaves it open, the shortest, with the
    /// columns of X scaled to one length.
    pub coefficients: Matrix,
    /// The number of independent columns.
    pub rank: usize,
    /// The columns whose coefficients the data does not determine.
    pub undetermined: Vec<usize>,
    /// Each target's sum of squared residuals, without the ridge's term.
    pub squares: Vec<f64>,
}

/// Minimises ‖X·C − Y‖² + ridge·‖C‖².
pub fn least_squares(x: View, y: View, ridge: f64) -> Result<Solution> {
    let mut problem = LeastSquares::new(x.ncols(), y.ncols());
    problem.add(x, y);
    problem.solve(ridge)
}

impl LeastSquares {
    /// A problem with no rows yet.
    pub fn new(columns: usize, targets: usize) -> Self {
        let width = columns + targets;
        Self { columns, width, triangle: vec![0.0; width * width] }
    }

    /// Adds rows. Many are split over threads.
    pub fn add(&mut self, x: View, y: View) {
        assert_eq!((x.nrows(), x.ncols(), x.ncols() + y.ncols()), (y.nrows(), self.columns, self.width));
        if x.nrows() < 8192.max(128 * self.width) {
            return self.fold(x, y);
        }
        let fold_share = |rows: std::ops::Range<usize>| {
            let mut part = Self::new(self.columns, y.ncols());
            part.fold(x.subrows(rows.start, rows.len()), y.subrows(rows.start, rows.len()));
            part
        };
        let parts: Vec<Self> = shares(x.nrows(), self.triangle.len()).into_par_iter().map(fold_share).collect();
        parts.iter().for_each(|part| self.merge(part));
    }

    /// Adds all the rows of another problem of the same shape.
    pub fn merge(&mut self, other: &Self) {
        let (x, y) = other.triangle().split_at_col(self.columns);
        self.fold(x, y);
    }

    /// The square, upper triangular R. As rows [X Y] it poses the same problem, for any choice of its columns too.
    pub fn triangle(&self) -> View<'_> {
        View::from_row_major_slice(&self.triangle, self.width, self.width)
    }

    /// Minimises ‖X·C − Y‖² + ridge·‖C‖².
    pub fn solve(&self, ridge: f64) -> Result<Solution> {
        let (columns, targets) = (self.columns, self.width - self.columns);
        let mut damped = self.clone();
        if ridge > 0.0 {
            let prior = Matrix::from_fn(columns, columns, |i, j| if i == j { ridge.sqrt() } else { 0.0 });
            damped.fold(prior.as_ref(), Matrix::zeros(columns, targets).as_ref());
        }
        if !damped.triangle().is_all_finite() {
            return Err(Error::failed(
                "the least-squares problem holds numbers that are not finite, or too large to square",
            )
            .hint("check the data and the features for infinities, and rescale very large columns"));
        }
        let (coefficients, rank, undetermined) = damped.shortest_solution();
        let (x, y) = self.triangle().split_at_col(columns);
        let residuals = product(x, coefficients.as_ref()) - y;
        let squares = (0..targets).map(|j| dot(residuals.col_as_slice(j), residuals.col_as_slice(j))).collect();
        Ok(Solution { coefficients, rank, undetermined, squares })
    }

    fn shortest_solution(&self) -> (Matrix, usize, Vec<usize>) {
        let (columns, targets) = (self.columns, self.width - self.columns);
        let (x, y) = self.triangle().subrows(0, columns).split_at_col(columns);
        let length = |j| x.col(j).iter().map(|value| value * value).sum::<f64>().sqrt().max(f64::MIN_POSITIVE);
        let lengths: Vec<f64> = (0..columns).map(length).collect();
        let unit = Matrix::from_fn(columns, columns, |i, j| x[(i, j)] / lengths[j]);
        let (order, rank) = pivots(unit.as_ref());
        if rank == columns {
            return (self.back_substitute(), rank, Vec::new());
        }

        // Express the dependent columns and the targets by the independent columns: [D B] = R₁₁⁻¹·[R₁₂ z].
        let free = columns - rank;
        let pick = |i, j| if j < columns { unit[(i, order[j])] } else { y[(i, j - columns)] };
        let ordered = Matrix::from_fn(columns, self.width, pick);
        let mut basic = Self::new(rank, free + targets);
        basic.fold(ordered.subcols(0, rank), ordered.subcols(rank, free + targets));
        let solved = basic.back_substitute();

        // The columns of N = [D; −I] span the null space. Taking its part out of [B; 0] leaves the shortest solution.
        let null =
            Matrix::from_fn(columns, free, |i, j| if i < rank { solved[(i, j)] } else { -f64::from(i - rank == j) });
        let mut scaled = Matrix::from_fn(columns, targets, |i, j| if i < rank { solved[(i, free + j)] } else { 0.0 });
        if let Some(factor) = Cholesky::new(gram(null.as_ref()).as_ref()) {
            let basis = factor.whiten(null.as_ref());
            scaled -= product(basis.as_ref(), cross(basis.as_ref(), scaled.as_ref()).as_ref());
        }
        let mut coefficients = Matrix::zeros(columns, targets);
        for (place, &column) in order.iter().enumerate() {
            (0..targets).for_each(|j| coefficients[(column, j)] = scaled[(place, j)] / lengths[column]);
        }
        let open = |place: &usize| null.row(*place).iter().any(|share| share.abs() > 1e-6);
        let mut undetermined: Vec<usize> = (0..columns).filter(open).map(|place| order[place]).collect();
        undetermined.sort_unstable();
        (coefficients, rank, undetermined)
    }

    fn back_substitute(&self) -> Matrix {
        let mut solution = Matrix::zeros(self.columns, self.width - self.columns);
        for target in 0..solution.ncols() {
            let c = solution.col_as_slice_mut(target);
            for i in (0..self.columns).rev() {
                let row = &self.triangle[i * self.width..][..self.width];
                c[i] = (row[self.columns + target] - dot(&row[i + 1..self.columns], &c[i + 1..])) / row[i];
            }
        }
        solution
    }

    fn fold(&mut self, x: View, y: View) {
        let mut panel = Aligned::zeros(CHUNK.min(x.nrows().next_multiple_of(f64::LINE)) * self.width);
        let mut factors = vec![0.0; self.width];
        for chunk in chunks(0..x.nrows(), CHUNK) {
            let height = chunk.len().next_multiple_of(f64::LINE);
            let panel = &mut panel[..height * self.width];
            pack(x.subrows(chunk.start, chunk.len()), height, panel);
            pack(y.subrows(chunk.start, chunk.len()), height, &mut panel[height * self.columns..]);
            for j in 0..self.width {
                let row = &mut self.triangle[j * self.width..][j..self.width];
                reflect(row, &mut panel[j * height..], height, &mut factors[j..]);
            }
        }
    }
}

/// Reflects [`row`; `panel`] so that the panel's first column b vanishes: with α = row₀ and β = ∓√(α² + b·b), the
/// mirror's normal is v = [α − β; b], and a column c becomes c + v·(v·c) / (β·(α − β)).
fn reflect(row: &mut [f64], panel: &mut [f64], height: usize, factors: &mut [f64]) {
    factors.fill(0.0);
    dots(factors, 0, panel, panel, height, [1, row.len()], Part::All);
    // What is left of a dependent column shrinks with every reflection, until its square would underflow.
    if factors[0] < 1e-280 {
        return;
    }
    let beta = -(row[0] * row[0] + factors[0]).sqrt().copysign(row[0]);
    let head = row[0] - beta;
    row[0] = beta;
    for (entry, factor) in row.iter_mut().zip(&mut *factors).skip(1) {
        *factor = (head * *entry + *factor) / (beta * head);
        *entry += head * *factor;
    }
    let (normal, rest) = panel.split_at_mut(height);
    let weights = Weights::by_input(factors, row.len(), 1, 1..row.len());
    combine(rest, normal, height, 0..height, weights, Start::Keep);
}

/// The columns, which have unit length, from the most independent to the least, and how many are independent.
fn pivots(unit: View) -> (Vec<usize>, usize) {
    if unit.ncols() == 0 {
        return (Vec::new(), 0);
    }
    let factors = portable(unit).col_piv_qr();
    let rank = factors.R().diagonal().column_vector().iter().take_while(|entry| entry.0.abs() > DEPENDENT).count();
    (factors.P().arrays().0.to_vec(), rank)
}
