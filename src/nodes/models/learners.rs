//! The learners other than networks.

use crate::learn::{Gp, Learner, Regression};
use crate::nodes::prelude::*;

impl Object for Learner {
    const NAME: &'static str = "learner";

    fn summary(&self) -> String {
        match self {
            Self::Regression(Regression { degree: 1, terms: None, .. }) => "linear least squares".into(),
            Self::Regression(Regression { degree, terms, .. }) => {
                let terms = terms.map_or("all terms".into(), |terms| words::count(terms, "term"));
                format!("a polynomial of degree {degree} with {terms}")
            }
            Self::Mlp(mlp) => format!("a {mlp}"),
            Self::Growing => "a network that grows with the data".into(),
            Self::Gp(gp) => format!("a Gaussian process on at most {}", words::count(gp.points, "point")),
        }
    }
}

object! {
    /// A family of functions, and the way to choose one.
    Learner, cached;
}

/// Linear least squares.
///
/// The solver reveals the rank: where the data does not determine a coefficient, the fit says so and gives the smallest
/// coefficients that fit. The log is read in blocks, so its length costs no memory.
#[apply(node!)]
#[runs(Folded)]
#[example("report learner = linear(ridge: 0.1)")]
fn linear(
    call: &mut Call,
    /// The weight of the squared coefficients, in the log's units, beside the sum of squared errors.
    #[default(0)]
    ridge: f64,
    /// Whether rows that disagree with the majority are left out, by least trimmed squares and Tukey's biweight.
    #[default(false)]
    robust: bool,
    /// Whether there is a constant term.
    #[default(true)]
    intercept: bool,
) -> Result<Learner> {
    polynomial(call, 1, None, ridge, robust, intercept)
}

/// A polynomial in the features, by least squares.
///
/// With `terms`, forward selection takes the term that removes most of the error, again and again, and then swaps terms
/// while that helps.
#[apply(node!)]
#[runs(Folded)]
#[example("report learner = polynomial(degree: 3, terms: 30)")]
fn polynomial(
    _: &mut Call,
    /// The most factors in a term.
    #[default(2)]
    degree: usize,
    /// How many terms to choose for each target, beside the constant; all of them if left out.
    terms: Option<usize>,
    /// The weight of the squared coefficients, in the log's units, beside the sum of squared errors.
    #[default(0)]
    ridge: f64,
    /// Whether rows that disagree with the majority are left out.
    #[default(false)]
    robust: bool,
    /// Whether there is a constant term.
    #[default(true)]
    intercept: bool,
) -> Result<Learner> {
    let regression = Regression { degree, terms, ridge, robust, intercept };
    regression.check().map(|()| Learner::Regression(regression))
}

/// A Gaussian process, whose variance serves as the estimator.
///
/// The kernel is a squared exponential with a length for each feature, plus a linear trend and noise, fitted by
/// marginal likelihood. The process is exact where `points` inducing rows explain all the others, and sparse beyond
/// that, so time grows linearly with the log.
#[apply(node!)]
#[runs(Folded)]
#[example("report learner = gp(points: 200)")]
fn gp(
    _: &mut Call,
    /// The most inducing rows.
    #[default(400)]
    points: usize,
    /// The most steps of the search for hyperparameters.
    #[default(80)]
    iterations: usize,
) -> Result<Learner> {
    let gp = Gp { points, iterations };
    gp.check().map(|()| Learner::Gp(gp))
}
