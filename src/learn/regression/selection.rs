//! Chooses a few of many candidate terms, from their Gram matrix, so that the rows are read once.

use super::{Monomial, Products};
use crate::learn::Rows;
use crate::math::{self, Matrix, Span};

/// The Gram matrix of the candidates and then the targets.
pub(super) fn gram(candidates: &[Monomial], rows: &Rows) -> Matrix {
    let products = Products::new(rows.x.ncols(), candidates);
    math::gram_in_chunks(rows.x.nrows(), candidates.len() + rows.y.ncols(), |chunk, table| {
        let (terms, mut targets) = table.split_at_col_mut(candidates.len());
        products.tabulate_into(rows.x.subrows(chunk.start, chunk.len()), terms);
        targets.copy_from(rows.y.subrows(chunk.start, chunk.len()));
    })
}

/// The first `fixed` candidates and up to `count` more, in ascending order. Ties go to the lowest degree.
pub(super) fn select(gram: &Matrix, candidates: usize, target: usize, fixed: usize, count: usize) -> Vec<usize> {
    let mut span = Span::new(gram, candidates);
    (0..fixed).for_each(|term| span.take(term));
    let mut terms = span.select(target, count).taken().to_vec();
    terms.sort_unstable();
    terms
}
