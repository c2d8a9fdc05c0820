//! Chooses a forward model for a log: its delay, lags, terms and learner.
//!
//! Every candidate is an ordinary [`fit`](super::fit), judged by its free run on rows that it was not fitted to. The
//! search is greedy: linear models settle the lags, then come the clues in the log and the nonlinear learners, and last
//! the neighbours of the best. The winner is fitted again on the whole log.

mod clues;
mod lags;
mod recipe;
mod search;
mod settings;
mod validation;

use clues::Clues;
pub use recipe::Recipe;
use search::{RecipeSearch, Trial};
use settings::SETTINGS;
use validation::{Validation, Verdict};

use super::{Model, Narx};
use crate::caps::Cap;
use crate::data::Log;
use crate::math::Stream;
use crate::{Error, Result, words};

const COLUMNS: Cap = Cap {
    what: "inputs and outputs to identify together",
    most: 40,
    remedy: "identify groups of outputs on their own, or choose the lags yourself with `fit`",
};
inventory::submit!(COLUMNS);

const LAGS: Cap = Cap { what: "lags to search", most: 500, remedy: "`resample` the log at a lower rate" };
inventory::submit!(LAGS);

const FEWEST_ROWS: usize = 30;

/// What to identify.
#[derive(Debug, Clone, Copy)]
pub struct Question<'a> {
    /// The columns that drive the system.
    pub inputs: &'a [String],
    /// The columns to predict.
    pub outputs: &'a [String],
    /// Those of either that are angles in radians.
    pub angles: &'a [String],
    /// The oldest lag of an input that is searched.
    pub max_lag: usize,
    /// The work that the search may spend, as a multiple of the usual.
    pub effort: f64,
}

/// The chosen model.
#[derive(Debug, Clone)]
pub struct Identified {
    /// Fitted to the whole log.
    pub model: Model,
    /// How to fit it again.
    pub recipe: Recipe,
    /// Its recipe's free-run error on held-out rows, as a share of the outputs' deviation.
    pub validation_error: f64,
    /// How many recipes were compared; those that diverged do not count.
    pub candidates: usize,
}

/// Searches for the model of a log. What it returns does not diverge on that log.
pub fn identify(log: &Log, question: Question, stream: Stream) -> Result<Identified> {
    let Question { inputs, outputs, angles, max_lag, effort } = question;
    if effort <= 0.0 {
        return Err(Error::invalid("`effort` must be above 0").hint("1 is the usual").argument("effort"));
    }
    COLUMNS.check((inputs.len() + outputs.len()) as f64)?;
    LAGS.check(max_lag as f64).map_err(|error| error.argument("max_lag"))?;
    let simplest = Narx { angles: angles.into(), ..Narx::new(inputs, outputs, 1, 1) };
    check_log(log, &simplest)?;

    let validation = Validation::of(log, &simplest, stream)?;
    let clues = Clues::of(&validation.sample, &simplest)?;
    let lags = lags::propose(&validation.sample, &simplest, &clues, max_lag)?;
    let trials = RecipeSearch::run(&validation, &clues, lags, effort);

    let refit = |trial: &Trial| {
        let model = trial.recipe.fit(log, stream).ok().filter(|model| validation.run(model, log, 0).is_some())?;
        Some(Identified {
            model,
            recipe: trial.recipe.clone(),
            validation_error: trial.error,
            candidates: trials.len(),
        })
    };
    trials.iter().find_map(refit).ok_or_else(|| {
        Error::failed("every model that was tried diverges on this log")
            .hint("plot the log, and `slice` out any glitch; an unstable plant needs `fit` and a short `horizon`")
    })
}

fn check_log(log: &Log, simplest: &Narx) -> Result<()> {
    let rows = simplest.layout()?.count(log)?;
    if rows < FEWEST_ROWS {
        return Err(Error::failed(format!("{} cannot both train a model and validate it", words::count(rows, "row")))
            .hint(format!("record at least {FEWEST_ROWS}, or choose the lags yourself with `fit`")));
    }
    log.require_varying(simplest.outputs.iter().chain(&simplest.inputs))
}
