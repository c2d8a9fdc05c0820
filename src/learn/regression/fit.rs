//! Fits polynomials by least squares, reading the log a block at a time.

use serde::{Deserialize, Serialize};

use super::coefficients::term_name;
use super::polynomial::monomials;
use super::{Monomial, Polynomial, Products, Sum, robust, selection};
use crate::caps::Cap;
use crate::data::Log;
use crate::learn::{Axis, Layout, Scaling};
use crate::math::{LeastSquares, Matrix, Solution, Stream};
use crate::{Error, Result, words};

const CANDIDATES: Cap =
    Cap { what: "candidate terms", most: 6000, remedy: "lower the degree, or give the structure fewer features" };
inventory::submit!(CANDIDATES);
const TERMS: Cap =
    Cap { what: "terms in one polynomial", most: 2001, remedy: "choose a few of them with `polynomial(terms: 30)`" };
inventory::submit!(TERMS);
const CHOSEN: Cap = Cap { what: "terms to choose", most: 300, remedy: "leave `terms` out to fit all of them" };
inventory::submit!(CHOSEN);
const DEGREE: Cap = Cap { what: "factors in a term", most: 20, remedy: "lower the degree, or use `mlp` or `gp`" };
inventory::submit!(DEGREE);

/// Multiplications spent on the Gram matrix from which terms are chosen. A longer log is thinned to fit.
const SELECTION_WORK: usize = 8_000_000_000;

/// Rows on which the robust start is searched for.
const ROBUST_ROWS: usize = 2000;

/// The settings of `linear` and `polynomial`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Regression {
    /// The most factors in a term.
    pub degree: usize,
    /// How many terms to choose for each target, beside the constant. All of them if absent.
    pub terms: Option<usize>,
    /// The weight of the squared coefficients, in the log's units, in the sum of squares. The constant is free.
    pub ridge: f64,
    /// Whether rows that disagree with the majority are left out.
    pub robust: bool,
    /// Whether there is a constant term.
    pub intercept: bool,
}

impl Regression {
    /// Ordinary least squares with a constant.
    pub const LINEAR: Self = Self { degree: 1, terms: None, ridge: 0.0, robust: false, intercept: true };

    /// Refuses settings that make no sense.
    pub fn check(&self) -> Result<()> {
        DEGREE.check(self.degree as f64).map_err(|error| error.argument("degree"))?;
        CHOSEN.check(self.terms.unwrap_or(0) as f64).map_err(|error| error.argument("terms"))?;
        if self.degree == 0 || self.terms == Some(0) {
            let argument = if self.degree == 0 { "degree" } else { "terms" };
            return Err(Error::invalid(format!("`{argument}` is at least 1")).argument(argument));
        }
        if !(self.ridge >= 0.0 && self.ridge.is_finite()) {
            return Err(Error::invalid("`ridge` is zero or a positive number").argument("ridge"));
        }
        Ok(())
    }

    /// How many terms a whole polynomial has, with its constant.
    pub(crate) fn candidates(features: usize, degree: usize) -> f64 {
        (1..=degree).map(|k| (features + k) as f64 / k as f64).product::<f64>().round()
    }

    /// Centring would bring a constant in, and would turn one chosen term into many once multiplied out. It is kept
    /// for a feature far from zero, whose powers could not be told apart otherwise.
    pub(crate) fn adapt(&self, scaling: &mut Scaling) {
        let uncentre = |axis: &mut Axis| *axis = Axis { centre: 0.0, half_width: axis.centre.abs() + axis.half_width };
        if !self.intercept {
            scaling.features.iter_mut().chain(&mut scaling.targets).for_each(uncentre);
        } else if self.terms.is_some() && self.degree > 1 {
            scaling.features.iter_mut().filter(|axis| axis.centre.abs() < 4.0 * axis.half_width).for_each(uncentre);
        }
    }

    /// The square root of the ridge on a term's scaled coefficient, beside the scaled errors.
    pub(crate) fn penalty_root(&self, term: &[usize], scaling: &Scaling) -> f64 {
        let unit: f64 = term.iter().map(|&feature| scaling.features[feature].half_width).product();
        if term.is_empty() { 0.0 } else { self.ridge.sqrt() / unit }
    }

    /// The fitted polynomials. What the user should know about them is added to `notes`.
    pub(crate) fn fit(
        &self,
        (log, layout, scaling): (&Log, &Layout, &Scaling),
        stream: Stream,
        notes: &mut Vec<String>,
    ) -> Result<Polynomial> {
        self.check()?;
        let data = Data { log, layout, scaling, settings: self };
        let (features, targets) = (layout.features.names.len(), layout.targets.names.len());
        let count = Self::candidates(features, self.degree);
        if self.terms.is_some() { CANDIDATES.check(count) } else { TERMS.check(count) }?;
        let candidates = monomials(features, self.degree).split_off(usize::from(!self.intercept));
        let term_sets: Vec<Vec<Monomial>> = match self.terms {
            None => vec![candidates; targets],
            Some(terms) => {
                let most = (2 * SELECTION_WORK / (candidates.len() * candidates.len())).clamp(2000, 500_000);
                let gram = selection::gram(&candidates, &scaling.scale(layout.spread_rows(log, most)?));
                let choose = |target| selection::select(&gram, candidates.len(), target, self.intercept.into(), terms);
                (0..targets).map(|target| choose(target).iter().map(|&i| candidates[i].clone()).collect()).collect()
            }
        };
        let mut sums = Vec::with_capacity(targets);
        for same in term_sets.chunk_by(|a, b| a == b && !self.robust) {
            let (terms, first) = (&same[0], sums.len());
            let solution = match self.robust {
                true => data.solve_robustly(terms, first, stream.index(first as u64), notes)?,
                false => data.solve(terms, first..first + same.len(), |_, _| {})?,
            };
            if !solution.undetermined.is_empty() {
                let names = solution.undetermined.iter().map(|&term| term_name(&terms[term], &layout.features.names));
                notes.push(format!(
                    "the data does not determine the coefficients of {}: only {} of {} are independent, and these \
                     are the smallest coefficients that fit. Excite the plant more richly, or drop features",
                    words::list(names),
                    solution.rank,
                    words::count(terms.len(), "term"),
                ));
            }
            let coefficients = (0..same.len()).map(|target| solution.coefficients.col_as_slice(target).to_vec());
            sums.extend(coefficients.map(|coefficients| Sum { terms: terms.clone(), coefficients }));
        }
        Ok(Polynomial { sums })
    }
}

struct Data<'a> {
    log: &'a Log,
    layout: &'a Layout,
    scaling: &'a Scaling,
    settings: &'a Regression,
}

impl Data<'_> {
    /// One pass over the log. `weigh` may rescale each block's rows of terms and targets.
    fn solve(
        &self,
        terms: &[Monomial],
        targets: std::ops::Range<usize>,
        mut weigh: impl FnMut(&mut Matrix, &mut Matrix),
    ) -> Result<Solution> {
        let products = Products::new(self.scaling.features.len(), terms);
        let mut problem = LeastSquares::new(terms.len(), targets.len());
        self.layout.blocks(self.log, |_, rows| {
            let rows = self.scaling.scale(rows);
            let mut table = products.tabulate(rows.x.as_ref());
            let mut wanted = rows.y.subcols(targets.start, targets.len()).to_owned();
            weigh(&mut table, &mut wanted);
            problem.add(table.as_ref(), wanted.as_ref());
            Ok(())
        })?;
        if self.settings.ridge > 0.0 {
            let weight = |term: &Monomial| self.settings.penalty_root(term, self.scaling);
            let prior = Matrix::from_fn(terms.len(), terms.len(), |i, j| if i == j { weight(&terms[i]) } else { 0.0 });
            problem.add(prior.as_ref(), Matrix::zeros(terms.len(), targets.len()).as_ref());
        }
        problem.solve(0.0)
    }

    fn solve_robustly(
        &self,
        terms: &[Monomial],
        target: usize,
        stream: Stream,
        notes: &mut Vec<String>,
    ) -> Result<Solution> {
        let sample = self.scaling.scale(self.layout.spread_rows(self.log, ROBUST_ROWS.max(4 * terms.len()))?);
        let table = Products::new(sample.x.ncols(), terms).tabulate(sample.x.as_ref());
        let (mut coefficients, deviation) =
            robust::trimmed_fit(&table, sample.y.col_as_slice(target), &mut stream.random()).ok_or_else(|| {
                Error::failed("the robust fit found no start").hint("check the features for huge values")
            })?;
        let mut passes = 0;
        loop {
            let mut rejected = 0;
            let solution = self.solve(terms, target..target + 1, |table, wanted| {
                let weights = robust::root_weights(table, wanted.col_as_slice(0), &coefficients, deviation);
                rejected += weights.iter().filter(|&&weight| weight == 0.0).count();
                for column in table.col_iter_mut().chain(wanted.col_iter_mut()) {
                    column.iter_mut().zip(&weights).for_each(|(entry, weight)| *entry *= weight);
                }
            })?;
            let next = solution.coefficients.col_as_slice(0).to_vec();
            let settled = next.iter().zip(&coefficients).all(|(a, b)| (a - b).abs() < 1e-4 * deviation);
            (coefficients, passes) = (next, passes + 1);
            if settled || passes == 20 {
                if rejected > 0 {
                    let (name, rejected) = (&self.layout.targets.names[target], words::count(rejected, "row"));
                    notes.push(format!(
                        "the robust fit of `{name}` left out {rejected} of {}",
                        self.layout.count(self.log)?
                    ));
                }
                return Ok(solution);
            }
        }
    }
}
