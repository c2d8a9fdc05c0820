//! A fitted polynomial: for each target, a weighted sum of products of scaled features.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::math::{self, Matrix, View};

/// The features that a term multiplies, in ascending order and repeated for powers. Empty for the constant.
pub type Monomial = Vec<usize>;

/// One target's polynomial.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Sum {
    /// The terms, summed in this order.
    pub terms: Vec<Monomial>,
    /// One for each term.
    pub coefficients: Vec<f64>,
}

/// Polynomials from scaled features to scaled targets.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Polynomial {
    /// One for each target.
    pub sums: Vec<Sum>,
}

/// A plan that forms each term with one multiplication. Its values are 1, the features, and then the products.
#[derive(Debug, Clone)]
pub(crate) struct Products {
    features: usize,
    /// The places of each product's two factors.
    factors: Vec<[usize; 2]>,
    /// The place of each term.
    pub places: Vec<usize>,
}

impl Products {
    pub fn new<'a>(features: usize, terms: impl IntoIterator<Item = &'a Monomial>) -> Self {
        let mut known: IndexMap<[usize; 2], usize> = IndexMap::new();
        let mut times = |place: usize, &feature: &usize| {
            let next = 1 + features + known.len();
            if place == 0 { 1 + feature } else { *known.entry([place, 1 + feature]).or_insert(next) }
        };
        let places = terms.into_iter().map(|term| term.iter().fold(0, &mut times)).collect();
        Self { features, factors: known.into_keys().collect(), places }
    }

    /// Room for the values of `W` samples.
    pub fn scratch<const W: usize>(&self) -> Vec<[f64; W]> {
        vec![[1.0; W]; 1 + self.features + self.factors.len()]
    }

    #[inline(always)]
    pub fn evaluate<const W: usize>(&self, features: &[[f64; W]], values: &mut [[f64; W]]) {
        values[1..=self.features].copy_from_slice(features);
        for (index, &[a, b]) in self.factors.iter().enumerate() {
            let (a, b) = (values[a], values[b]);
            values[1 + self.features + index] = std::array::from_fn(|lane| a[lane] * b[lane]);
        }
    }

    /// Writes each term's value in every row of `x` into the first columns of `table`.
    pub fn tabulate_into(&self, x: View, mut table: faer::MatMut<f64>) {
        const W: usize = 32;
        let (mut features, mut values) = (vec![[0.0; W]; self.features], self.scratch::<W>());
        for start in (0..x.nrows()).step_by(W) {
            let count = W.min(x.nrows() - start);
            faer::MatMut::from_column_major_slice_mut(features.as_flattened_mut(), W, self.features)
                .subrows_mut(0, count)
                .copy_from(x.subrows(start, count));
            math::simd::vectorized(
                #[inline(always)]
                || self.evaluate(&features, &mut values),
            );
            for (column, &place) in self.places.iter().enumerate() {
                let mut to = table.as_mut().submatrix_mut(start, column, count, 1);
                to.copy_from(math::matrix::column(&values[place][..count]));
            }
        }
    }

    /// Each term's value in every row of `x`.
    pub fn tabulate(&self, x: View) -> Matrix {
        let mut table = Matrix::zeros(x.nrows(), self.places.len());
        self.tabulate_into(x, table.as_mut());
        table
    }
}

impl Sum {
    /// Its terms' values in every row: the Jacobian by its coefficients.
    pub fn table(&self, x: View) -> Matrix {
        Products::new(x.ncols(), &self.terms).tabulate(x)
    }

    /// Its derivative by one feature.
    fn derivative(&self, feature: usize) -> Self {
        let lower = |(term, coefficient): (&Monomial, &f64)| {
            let (mut rest, power) = (term.clone(), term.iter().filter(|&&factor| factor == feature).count());
            rest.remove(term.iter().position(|&factor| factor == feature)?);
            Some((rest, power as f64 * coefficient))
        };
        let (terms, coefficients) = self.terms.iter().zip(&self.coefficients).filter_map(lower).unzip();
        Self { terms, coefficients }
    }
}

impl Polynomial {
    /// All coefficients, target after target.
    pub fn parameters(&self) -> Vec<f64> {
        self.sums.iter().flat_map(|sum| &sum.coefficients).copied().collect()
    }

    /// Replaces what [`Self::parameters`] returns.
    pub fn set_parameters(&mut self, parameters: &[f64]) {
        self.sums.iter_mut().flat_map(|sum| &mut sum.coefficients).zip(parameters).for_each(|(old, &new)| *old = new);
    }

    /// The highest degree of any term.
    pub fn degree(&self) -> usize {
        self.sums.iter().flat_map(|sum| &sum.terms).map(Vec::len).max().unwrap_or(0)
    }

    /// One target's derivatives by all the parameters, in every row.
    pub fn by_parameters(&self, x: View, target: usize) -> Matrix {
        let count = |sums: &[Sum]| sums.iter().map(|sum| sum.terms.len()).sum::<usize>();
        let (mut jacobian, terms) = (Matrix::zeros(x.nrows(), count(&self.sums)), &self.sums[target].terms);
        let own = jacobian.subcols_mut(count(&self.sums[..target]), terms.len());
        Products::new(x.ncols(), terms).tabulate_into(x, own);
        jacobian
    }

    /// One target's derivatives by the features, in every row.
    pub fn by_features(&self, x: View, target: usize) -> Matrix {
        let slopes: Vec<Sum> = (0..x.ncols()).map(|feature| self.sums[target].derivative(feature)).collect();
        let table = Products::new(x.ncols(), slopes.iter().flat_map(|slope| &slope.terms)).tabulate(x);
        let mut jacobian = Matrix::zeros(x.nrows(), x.ncols());
        let weights = slopes.iter().enumerate().flat_map(|(f, slope)| slope.coefficients.iter().map(move |&c| (f, c)));
        for (column, (feature, weight)) in weights.enumerate() {
            math::add_scaled(jacobian.col_as_slice_mut(feature), weight, table.col_as_slice(column));
        }
        jacobian
    }

    /// The plan for all targets' terms.
    pub(crate) fn products(&self, features: usize) -> Products {
        Products::new(features, self.sums.iter().flat_map(|sum| &sum.terms))
    }

    /// The targets of `W` samples, from the values that [`Products::evaluate`] left.
    #[inline(always)]
    pub(crate) fn add_up<const W: usize>(&self, products: &Products, values: &[[f64; W]], targets: &mut [[f64; W]]) {
        let mut places = products.places.iter();
        for (sum, target) in self.sums.iter().zip(targets) {
            let mut total = [0.0; W];
            for (coefficient, &place) in sum.coefficients.iter().zip(&mut places) {
                let value = &values[place];
                total = std::array::from_fn(|lane| value[lane].mul_add(*coefficient, total[lane]));
            }
            *target = total;
        }
    }
}

/// Every monomial up to a degree, lowest degree first and beginning with the constant.
pub(super) fn monomials(features: usize, degree: usize) -> Vec<Monomial> {
    let (mut all, mut newest) = (vec![Monomial::new()], 0);
    for _ in 0..degree {
        let previous = newest..all.len();
        newest = all.len();
        for index in previous {
            for feature in all[index].last().copied().unwrap_or(0)..features {
                all.push([&all[index][..], &[feature]].concat());
            }
        }
    }
    all
}
