//! Making and storing a [`Matrix`]. `#[serde(with = "crate::math::matrix")]` serialises a field of that type.

use faer::MatMut;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::kernel::shares;
use super::{Matrix, View};

/// The matrix with these columns, which have one length.
pub fn from_columns(columns: &[impl AsRef<[f64]>]) -> Matrix {
    let mut matrix = Matrix::zeros(columns.first().map_or(0, |column| column.as_ref().len()), columns.len());
    for (index, column) in columns.iter().enumerate() {
        matrix.col_as_slice_mut(index).copy_from_slice(column.as_ref());
    }
    matrix
}

/// A slice as a matrix of one column.
pub fn column(values: &[f64]) -> View<'_> {
    View::from_column_major_slice(values, values.len(), 1)
}

/// The entries, column after column.
pub fn entries(matrix: View) -> Vec<f64> {
    let mut entries = vec![0.0; matrix.nrows() * matrix.ncols()];
    MatMut::from_column_major_slice_mut(&mut entries, matrix.nrows(), matrix.ncols()).copy_from(matrix);
    entries
}

/// The parts of a matrix that threads fill, each with the number of its first row.
pub(crate) fn row_shares(mut matrix: MatMut<'_, f64>) -> Vec<(usize, MatMut<'_, f64>)> {
    let mut parts = Vec::new();
    for share in shares(matrix.nrows(), 0) {
        let (part, rest) = matrix.split_at_row_mut(share.len());
        parts.push((share.start, part));
        matrix = rest;
    }
    parts
}

/// Writes the shape and the entries.
pub fn serialize<S: Serializer>(matrix: &Matrix, out: S) -> Result<S::Ok, S::Error> {
    (matrix.nrows(), matrix.ncols(), entries(matrix.as_ref())).serialize(out)
}

/// Reads what [`serialize`] wrote.
pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Matrix, D::Error> {
    let (rows, columns, entries) = <(usize, usize, Vec<f64>)>::deserialize(input)?;
    if rows.checked_mul(columns) != Some(entries.len()) || rows.max(columns) > entries.len().max(1 << 20) {
        return Err(D::Error::custom("a matrix does not have the entries that its shape needs"));
    }
    Ok(View::from_column_major_slice(&entries, rows, columns).to_owned())
}
