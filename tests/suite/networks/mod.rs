//! Kernels, decompositions, networks and estimators.

mod algebra;
mod estimators;
mod passes;
mod training;

use atg::math::{Matrix, Stream, View};

/// Uniform on [−1, 1).
fn random_matrix(rows: usize, columns: usize, seed: u64) -> Matrix {
    let mut random = Stream::new(seed).random();
    Matrix::from_fn(rows, columns, |_, _| random.uniform(-1.0, 1.0))
}

#[track_caller]
fn assert_close(found: View, expected: View, tolerance: f64) {
    assert_eq!(found.shape(), expected.shape());
    let gap = (found - expected).norm_max();
    assert!(found.is_all_finite() && gap <= tolerance, "entries differ by up to {gap:e}");
}
