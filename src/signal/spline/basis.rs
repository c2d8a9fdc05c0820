//! The B-spline basis. Continuity is built into it and it is well conditioned whatever the times are, unlike the
//! powers of absolute time in the paper's equations (10) to (13).

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::polynomial::{Polynomial, TERMS};

/// The piecewise polynomials of one degree and continuity over given times. The first and last time are knots
/// `degree + 1` times over, and each other one `degree − continuity` times.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Basis {
    pub times: Arc<Vec<f64>>,
    pub degree: usize,
    pub continuity: usize,
}

/// One channel of a spline: a weight for each function of a basis.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub(super) struct Curve {
    pub basis: Basis,
    pub weights: Vec<f64>,
}

impl Basis {
    pub fn segments(&self) -> usize {
        self.times.len() - 1
    }

    /// How many functions there are.
    pub fn size(&self) -> usize {
        self.first(self.segments() - 1) + self.degree + 1
    }

    /// The seconds that a segment lasts.
    pub fn span(&self, segment: usize) -> f64 {
        self.times[segment + 1] - self.times[segment]
    }

    /// The first of the `degree + 1` functions that are not zero on a segment.
    pub fn first(&self, segment: usize) -> usize {
        segment * (self.degree - self.continuity)
    }

    /// Those functions in the segment's local time s, by the recurrence of Cox and de Boor:
    /// B(i, k) = w(i) · B(i, k − 1) + (1 − w(i + 1)) · B(i + 1, k − 1), with w(i) = (t − t(i)) / (t(i + k) − t(i)).
    pub fn functions(&self, segment: usize) -> Vec<Polynomial> {
        let (degree, first) = (self.degree, self.first(segment));
        let mut knots = [0.0; 2 * TERMS];
        (1..=2 * degree).for_each(|index| knots[index] = self.local_knot(first + index, segment));
        let mut functions = vec![Polynomial::zero(degree + 1); degree + 1];
        functions[degree].coefficients[0] = 1.0;
        for level in 1..=degree {
            for index in degree + 1 - level..=degree {
                let (start, end) = (knots[index], knots[index + level]);
                let (scale, old) = (1.0 / (end - start), functions[index].coefficients);
                for term in 0..=level {
                    let shifted = if term > 0 { old[term - 1] } else { 0.0 };
                    functions[index].coefficients[term] = (shifted - start * old[term]) * scale;
                    functions[index - 1].coefficients[term] += (end * old[term] - shifted) * scale;
                }
            }
        }
        functions
    }

    /// The index of the time that a knot repeats.
    fn time_of(&self, knot: usize) -> usize {
        knot.saturating_sub(self.degree).div_ceil(self.degree - self.continuity).min(self.segments())
    }

    fn local_knot(&self, knot: usize, segment: usize) -> f64 {
        (self.times[self.time_of(knot)] - self.times[segment]) / self.span(segment)
    }
}

impl Curve {
    /// The polynomial on one segment.
    pub fn piece(&self, segment: usize) -> Polynomial {
        self.combine(segment, &self.basis.functions(segment))
    }

    /// [`Curve::piece`], given the segment's functions. They sum to one, so the first weight can be taken out of
    /// all: then an offset costs no digits, and a constant has derivatives of exactly zero.
    pub fn combine(&self, segment: usize, functions: &[Polynomial]) -> Polynomial {
        let weights = &self.weights[self.basis.first(segment)..];
        let mut piece = Polynomial::zero(functions.len());
        for (function, weight) in functions.iter().zip(weights).skip(1) {
            for (sum, coefficient) in piece.coefficients.iter_mut().zip(&function.coefficients[..piece.terms]) {
                *sum += (weight - weights[0]) * coefficient;
            }
        }
        piece.coefficients[0] += weights[0];
        piece
    }

    /// The same curve in a basis of at least its degree and at most its continuity.
    pub fn refined(&self, basis: &Basis) -> Self {
        let pieces: Vec<Polynomial> = (0..basis.segments()).map(|segment| self.piece(segment)).collect();
        Self::from_pieces(basis, &pieces)
    }

    /// The curve with these pieces, which must join as smoothly as the basis does. A function's weight is the
    /// blossom, at its inner knots, of any piece under it; the longest needs the least extrapolation.
    pub fn from_pieces(basis: &Basis, pieces: &[Polynomial]) -> Self {
        let degree = basis.degree;
        let weight = |index: usize| {
            let support = basis.time_of(index)..basis.time_of(index + degree + 1);
            let segment = support.max_by(|&a, &b| basis.span(a).total_cmp(&basis.span(b))).unwrap_or_default();
            // The blossom of sᵏ is the mean of all products of k of the knots.
            let mut means = [0.0; TERMS];
            means[0] = 1.0;
            for count in 1..=degree {
                let knot = basis.local_knot(index + count, segment);
                for k in (1..=count).rev() {
                    means[k] = ((count - k) as f64 * means[k] + k as f64 * knot * means[k - 1]) / count as f64;
                }
            }
            means.iter().zip(&pieces[segment].coefficients).rev().map(|(mean, coefficient)| mean * coefficient).sum()
        };
        Self { basis: basis.clone(), weights: (0..basis.size()).map(weight).collect() }
    }
}
