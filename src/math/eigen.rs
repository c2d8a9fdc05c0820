//! Eigenvalues of small matrices.

use faer::c64;

use super::View;
use super::portable::portable;
use crate::{Error, Result};

/// The eigenvalues of a square matrix, largest in magnitude first.
pub fn eigenvalues(matrix: View) -> Result<Vec<c64>> {
    if checked_size(matrix)? == 0 {
        return Ok(Vec::new());
    }
    let found = portable(matrix).eigenvalues().map_err(|_| not_converged())?;
    let mut values: Vec<c64> = found.iter().map(|value| c64::new(value.re.0, value.im.0)).collect();
    values.sort_by(|a, b| b.norm_sqr().total_cmp(&a.norm_sqr()));
    Ok(values)
}

/// The largest magnitude of an eigenvalue. A discrete-time linear system is stable when it is below 1.
pub fn spectral_radius(matrix: View) -> Result<f64> {
    Ok(eigenvalues(matrix)?.first().map_or(0.0, |value| libm::hypot(value.re, value.im)))
}

fn checked_size(matrix: View) -> Result<usize> {
    assert_eq!(matrix.nrows(), matrix.ncols());
    if matrix.is_all_finite() {
        Ok(matrix.nrows())
    } else {
        Err(Error::failed("a matrix whose eigenvalues are needed holds numbers that are not finite"))
    }
}

fn not_converged() -> Error {
    Error::failed("the search for a matrix's eigenvalues did not converge").hint("rescale very large or small columns")
}
