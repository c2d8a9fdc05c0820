//! Chooses a few of many candidate terms by forward selection, then swaps terms while that lowers the error.
//!
//! It works on the Gram matrix of the candidates and the target, so the rows are read once. Taking a term is one step
//! of a Cholesky factorisation: it leaves each candidate's squared length, and its product with the target, outside
//! the span of the terms taken. The next term is the one that removes most of the target, product² / length².

use super::{Monomial, Products};
use crate::learn::Rows;
use crate::math::{self, Matrix};

/// A candidate with less than this share of its squared length outside the span adds only rounding.
const DEPENDENT: f64 = 1e-12;

/// Rounds of swaps. The later ones seldom change anything.
const ROUNDS: usize = 4;

/// The Gram matrix of the candidates and then the targets.
pub(super) fn gram(candidates: &[Monomial], rows: &Rows) -> Matrix {
    let products = Products::new(rows.x.ncols(), candidates);
    math::gram_in_chunks(rows.x.nrows(), candidates.len() + rows.y.ncols(), |chunk, table| {
        let (terms, mut targets) = table.split_at_col_mut(candidates.len());
        products.tabulate_into(rows.x.subrows(chunk.start, chunk.len()), terms);
        targets.copy_from(rows.y.subrows(chunk.start, chunk.len()));
    })
}

/// The first `fixed` candidates and up to `count` more, in ascending order. Fewer are taken where they fit exactly.
pub(super) fn select(gram: &Matrix, candidates: usize, target: usize, fixed: usize, count: usize) -> Vec<usize> {
    let mut empty = Span::new(gram, candidates, candidates + target);
    (0..fixed).for_each(|term| empty.take(term));
    let exact = DEPENDENT * empty.error();
    let mut span = empty.clone();
    while span.taken.len() < fixed + count
        && span.error() > exact
        && let Some(best) = span.best()
    {
        span.take(best);
    }
    for _ in 0..ROUNDS {
        let before = span.taken.clone();
        for &term in before.iter().skip(fixed) {
            let mut without = empty.clone();
            span.taken.iter().skip(fixed).filter(|&&other| other != term).for_each(|&other| without.take(other));
            if without.error() <= exact {
                span = without;
            } else if let Some(best) = without.best().filter(|&best| best != term) {
                without.take(best);
                if without.error() < span.error() * (1.0 - 1e-6) - exact {
                    span = without;
                }
            }
        }
        if span.taken == before {
            break;
        }
    }
    span.taken.sort_unstable();
    span.taken
}

#[derive(Clone)]
struct Span<'a> {
    gram: &'a Matrix,
    candidates: usize,
    target: usize,
    taken: Vec<usize>,
    /// Columns of the Cholesky factor.
    directions: Vec<Vec<f64>>,
    squares: Vec<f64>,
    products: Vec<f64>,
}

impl<'a> Span<'a> {
    fn new(gram: &'a Matrix, candidates: usize, target: usize) -> Self {
        let (squares, products) =
            (gram.diagonal().column_vector().iter().copied().collect(), gram.col_as_slice(target));
        Self { gram, candidates, target, taken: Vec::new(), directions: Vec::new(), squares, products: products.into() }
    }

    fn error(&self) -> f64 {
        self.squares[self.target]
    }

    fn is_independent(&self, term: usize) -> bool {
        self.squares[term] > DEPENDENT * self.gram[(term, term)]
    }

    /// Ties go to the lowest degree.
    fn best(&self) -> Option<usize> {
        let gain = |term: usize| self.products[term] * self.products[term] / self.squares[term];
        let free = (0..self.candidates).filter(|&term| self.is_independent(term));
        free.reduce(|best, term| if gain(term) > gain(best) * (1.0 + 1e-9) { term } else { best })
    }

    fn take(&mut self, term: usize) {
        self.taken.push(term);
        if !self.is_independent(term) {
            return;
        }
        let mut direction = self.gram.col_as_slice(term).to_vec();
        self.directions.iter().for_each(|earlier| math::add_scaled(&mut direction, -earlier[term], earlier));
        let length = self.squares[term].sqrt();
        direction.iter_mut().for_each(|entry| *entry /= length);
        math::add_scaled(&mut self.products, -direction[self.target], &direction);
        self.squares.iter_mut().zip(&direction).for_each(|(square, entry)| *square -= entry * entry);
        self.squares[term] = 0.0;
        self.directions.push(direction);
    }
}
