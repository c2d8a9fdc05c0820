//! One segment of a spline, as a polynomial in a local time that runs from 0 to 1.

/// One more than the highest degree.
pub(super) const TERMS: usize = 16;

/// Coefficients in ascending order.
#[derive(Debug, Clone, Copy)]
pub(in crate::signal) struct Polynomial {
    pub(super) coefficients: [f64; TERMS],
    pub(super) terms: usize,
}

/// The places in [0, 1] where a polynomial can have an extremum, in order: 0, the roots of its slope, and 1.
#[derive(Debug, Clone, Copy)]
pub(super) struct Turns {
    places: [f64; TERMS + 1],
    count: usize,
}

impl Polynomial {
    pub(super) fn zero(terms: usize) -> Self {
        Self { coefficients: [0.0; TERMS], terms }
    }

    pub(in crate::signal) fn new(coefficients: &[f64]) -> Self {
        let mut polynomial = Self::zero(coefficients.len());
        polynomial.coefficients[..coefficients.len()].copy_from_slice(coefficients);
        polynomial
    }

    #[inline]
    pub(in crate::signal) fn at(&self, place: f64) -> f64 {
        self.coefficients[..self.terms].iter().rev().fold(0.0, |sum, coefficient| sum * place + coefficient)
    }

    pub(in crate::signal) fn derivative(mut self, order: usize) -> Self {
        for _ in 0..order.min(self.terms) {
            for term in 1..self.terms {
                self.coefficients[term - 1] = term as f64 * self.coefficients[term];
            }
            self.terms -= 1;
            self.coefficients[self.terms] = 0.0;
        }
        self
    }

    /// ∫ self · other over [0, 1].
    pub(super) fn inner_product(&self, other: &Self) -> f64 {
        let moment = |i: usize| (0..other.terms).map(|j| other.coefficients[j] / (i + j + 1) as f64).sum::<f64>();
        (0..self.terms).map(|i| self.coefficients[i] * moment(i)).sum()
    }

    /// Calls `visit` with each derivative from `highest` down to 0 and its turning points. A derivative is monotone
    /// between the roots of the next, so working down from the constant one brackets every root.
    pub(super) fn for_each_derivative(&self, highest: usize, mut visit: impl FnMut(usize, &Self, &[f64])) {
        let mut turns = Turns::ENDS;
        let mut slope = Self::zero(0);
        for order in (0..self.terms.max(highest + 1)).rev() {
            let derivative = self.derivative(order);
            if order <= highest {
                visit(order, &derivative, &turns.places[..turns.count]);
            }
            if order > 0 {
                turns = derivative.roots(&slope, &turns);
                slope = derivative;
            }
        }
    }

    /// Its sign changes, between the ends 0 and 1, given where it turns.
    fn roots(&self, slope: &Self, turns: &Turns) -> Turns {
        let mut roots = Turns { count: 1, ..Turns::ENDS };
        let mut left = self.at(0.0);
        for bracket in turns.places[..turns.count].windows(2) {
            let right = self.at(bracket[1]);
            if (left < 0.0) != (right < 0.0) {
                let guess = bracket[0] + (bracket[1] - bracket[0]) * left / (left - right);
                roots.places[roots.count] = self.root(slope, [bracket[0], bracket[1]], guess, left < 0.0);
                roots.count += 1;
            }
            left = right;
        }
        roots.places[roots.count] = 1.0;
        roots.count += 1;
        roots
    }

    /// Newton's method, bisecting whenever it would leave the bracket. An extremum's height is second order in the
    /// error of its place, so ten digits are more than enough.
    fn root(&self, slope: &Self, [mut low, mut high]: [f64; 2], mut place: f64, rising: bool) -> f64 {
        for _ in 0..64 {
            let value = self.at(place);
            *(if (value < 0.0) == rising { &mut low } else { &mut high }) = place;
            let newton = place - value / slope.at(place);
            let next = if (low..=high).contains(&newton) { newton } else { (low + high) / 2.0 };
            if (next - std::mem::replace(&mut place, next)).abs() < 1e-10 {
                break;
            }
        }
        place
    }
}

impl Turns {
    const ENDS: Self = {
        let mut places = [1.0; TERMS + 1];
        places[0] = 0.0;
        Self { places, count: 2 }
    };
}
