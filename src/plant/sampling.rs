//! The exact discrete form of dx/dt = A·x + B·u, for an input that is held over each sample.
//!
//! exp([A B; 0 0]·dt) = [A_d B_d; 0 I]. nalgebra's own `exp` multiplies with kernels that differ between CPUs, so this
//! is Padé's approximant with scaling and squaring, on `tr_mul` and LU, which do not.

use nalgebra::DMatrix;

use crate::caps::Cap;
use crate::{Error, Result};

const ORDER: Cap =
    Cap { what: "states and inputs of a continuous linear plant", most: 400, remedy: "reduce the order of the model" };
inventory::submit!(ORDER);

/// With a norm of at most a half, this degree is exact to rounding.
const DEGREE: usize = 7;

type Rows = Vec<Vec<f64>>;

/// A_d and B_d. The sizes must agree.
pub(super) fn hold(a: &[Vec<f64>], b: &[Vec<f64>], dt: f64) -> Result<(Rows, Rows)> {
    let (states, size) = (a.len(), ORDER.check((a.len() + b[0].len()) as f64)?);
    let entry = |i: usize, j: usize| if j < states { a[i][j] } else { b[i][j - states] };
    let whole = DMatrix::from_fn(size, size, |i, j| if i < states { dt * entry(i, j) } else { 0.0 });
    let sampled = exponential(whole).ok_or_else(|| {
        Error::failed("the state overflows within one sample").hint("check the signs in `a`, or shorten `dt`")
    })?;
    let part = |from: usize, to: usize| (0..states).map(|i| (from..to).map(|j| sampled[(i, j)]).collect()).collect();
    Ok((part(0, states), part(states, size)))
}

fn exponential(matrix: DMatrix<f64>) -> Option<DMatrix<f64>> {
    let times = |left: &DMatrix<f64>, right: &DMatrix<f64>| left.transpose().tr_mul(right);
    let norm = matrix.column_iter().map(|column| column.iter().map(|entry| entry.abs()).sum()).fold(0.0, f64::max);
    let halvings = (0..1000).find(|&halvings| libm::scalbn(norm, -halvings) <= 0.5)?;
    let small = matrix * libm::scalbn(1.0, -halvings);

    let mut term = DMatrix::identity(small.nrows(), small.nrows());
    let (mut above, mut below) = (term.clone(), term.clone());
    for power in 1..=DEGREE {
        term = times(&term, &small) * ((DEGREE + 1 - power) as f64 / (power * (2 * DEGREE + 1 - power)) as f64);
        above += &term;
        below += &term * if power % 2 == 0 { 1.0 } else { -1.0 };
    }
    let squared = (0..halvings).fold(below.lu().solve(&above)?, |result, _| times(&result, &result));
    squared.iter().all(|entry| entry.is_finite()).then_some(squared)
}
