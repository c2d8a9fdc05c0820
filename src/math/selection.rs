//! Forward selection: what a growing choice of candidate columns leaves of some targets, in least squares.
//!
//! Taking a candidate is one step of Gram–Schmidt: its part outside the span so far, at unit length, is a new direction
//! q, and each target's residual r loses (q·r)·q. With p that part of any candidate, taking it would gain (p·r)² / p·p.
//!
//! Given only the Gram matrix, a vector is known by its products with all columns, and the same step is one of a
//! Cholesky factorisation. Every gain is then at hand, but half the digits are lost.

use super::{Matrix, add_scaled, dot};

/// Rounds of swaps. The later ones seldom change anything.
const ROUNDS: usize = 4;

/// The span of the candidates that have been taken. Candidates and targets are each counted from 0.
#[derive(Debug, Clone)]
pub struct Span<'a> {
    /// A vector for each candidate and then each target.
    vectors: &'a Matrix,
    candidates: usize,
    taken: Vec<usize>,
    directions: Vec<Vec<f64>>,
    residuals: Vec<Vec<f64>>,
    /// With a Gram matrix, each column's squared length outside the span.
    squares: Option<Vec<f64>>,
}

impl<'a> Span<'a> {
    /// An empty span, from the Gram matrix of the candidates and then any number of targets.
    pub fn new(gram: &'a Matrix, candidates: usize) -> Self {
        let squares = gram.diagonal().column_vector().iter().copied().collect();
        Self { squares: Some(squares), ..Self::of_columns(gram, candidates) }
    }

    /// An empty span, from the columns themselves or their QR triangle. It tells apart fits that are all but exact, and
    /// a gain costs as much as taking the candidate.
    pub fn of_columns(columns: &'a Matrix, candidates: usize) -> Self {
        let residuals = (candidates..columns.ncols()).map(|target| columns.col_as_slice(target).to_vec()).collect();
        Self { vectors: columns, candidates, taken: Vec::new(), directions: Vec::new(), residuals, squares: None }
    }

    /// The share of a squared length that is only rounding. A candidate with no more outside the span is dependent.
    pub fn resolution(&self) -> f64 {
        if self.squares.is_some() { 1e-12 } else { 1e-22 }
    }

    /// The candidates in the order of their taking, dependent ones too.
    pub fn taken(&self) -> &[usize] {
        &self.taken
    }

    /// A target's squared residual.
    pub fn error(&self, target: usize) -> f64 {
        match &self.squares {
            Some(squares) => squares[self.candidates + target].max(0.0),
            None => dot(&self.residuals[target], &self.residuals[target]),
        }
    }

    /// By how much taking a candidate would lower a target's error: 0 if it is dependent or taken.
    pub fn gain(&self, candidate: usize, target: usize) -> f64 {
        self.new_square(candidate).map_or(0.0, |square| {
            let product = self.product(&self.residuals[target], candidate, self.vectors.col_as_slice(candidate));
            product * product / square
        })
    }

    /// Adds a candidate to the span.
    pub fn take(&mut self, candidate: usize) {
        self.taken.push(candidate);
        let mut direction = self.outside(candidate);
        let square = self.product(&direction, candidate, &direction);
        let square = self.squares.as_ref().map_or(square, |squares| squares[candidate]);
        if !self.is_independent(candidate, square) {
            return;
        }
        let length = square.sqrt();
        direction.iter_mut().for_each(|entry| *entry /= length);
        for target in 0..self.residuals.len() {
            let share = self.product(&direction, self.candidates + target, &self.residuals[target]);
            add_scaled(&mut self.residuals[target], -share, &direction);
        }
        if let Some(squares) = &mut self.squares {
            squares.iter_mut().zip(&direction).for_each(|(square, entry)| *square -= entry * entry);
            squares[candidate] = 0.0;
        }
        self.directions.push(direction);
    }

    /// This span with up to `count` more candidates, chosen for one target: each time the one that gains most, and then
    /// swaps for as long as they lower the error. Fewer are taken where they fit exactly.
    pub fn select(&self, target: usize, count: usize) -> Self {
        let (fixed, exact) = (self.taken.len(), self.resolution() * self.error(target));
        let mut span = self.clone();
        while span.taken.len() < fixed + count
            && span.error(target) > exact
            && let Some(best) = span.best(target)
        {
            span.take(best);
        }
        for _ in 0..ROUNDS {
            let before = span.taken.clone();
            for &dropped in &before[fixed..] {
                let mut without = self.clone();
                span.taken[fixed..].iter().filter(|&&other| other != dropped).for_each(|&other| without.take(other));
                if without.error(target) <= exact {
                    span = without;
                } else if let Some(best) = without.best(target).filter(|&best| best != dropped) {
                    without.take(best);
                    if without.error(target) < span.error(target) * (1.0 - 1e-6) - exact {
                        span = without;
                    }
                }
            }
            if span.taken == before {
                break;
            }
        }
        span
    }

    /// The independent candidate that gains most. Ties go to the first.
    fn best(&self, target: usize) -> Option<usize> {
        let independent = (0..self.candidates).filter(|&candidate| self.new_square(candidate).is_some());
        let gains = independent.map(|candidate| (candidate, self.gain(candidate, target)));
        gains.reduce(|best, next| if next.1 > best.1 * (1.0 + 1e-9) { next } else { best }).map(|(best, _)| best)
    }

    /// A candidate's squared length outside the span, unless that is only rounding.
    fn new_square(&self, candidate: usize) -> Option<f64> {
        let square = match &self.squares {
            Some(squares) => squares[candidate],
            None => self.outside(candidate).iter().map(|entry| entry * entry).sum(),
        };
        self.is_independent(candidate, square).then_some(square)
    }

    fn is_independent(&self, candidate: usize, square: f64) -> bool {
        let whole = self.vectors.col_as_slice(candidate);
        square > self.resolution() * self.product(whole, candidate, whole)
    }

    /// A candidate's part outside the span.
    fn outside(&self, candidate: usize) -> Vec<f64> {
        let mut rest = self.vectors.col_as_slice(candidate).to_vec();
        for direction in &self.directions {
            let share = self.product(direction, candidate, &rest);
            add_scaled(&mut rest, -share, direction);
        }
        rest
    }

    /// The product of a vector with the column at `index`. `column` may lack any part that is orthogonal to the vector.
    fn product(&self, vector: &[f64], index: usize, column: &[f64]) -> f64 {
        if self.squares.is_some() { vector[index] } else { dot(vector, column) }
    }
}
