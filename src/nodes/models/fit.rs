//! Fitting a model to a log.

use super::arguments::check_columns;
use crate::data::Log;
use crate::learn::estimator::Estimator;
use crate::learn::{self, FitOptions, Horizon, Learner, Model, Regression, Structure};
use crate::nodes::prelude::*;
use crate::signal::Interval;

/// Fits a learner to a structure's rows of a log. Lags never cross the edge of an episode.
///
/// With a `horizon`, the one-step fit is then trained on simulation error, by multiple shooting. That removes the bias
/// from noise in the fed-back outputs, and is what a model needs to run free.
#[apply(node!)]
#[runs(Cached, random)]
#[example(
    "let log = record(plant(\"std/delay_chain\"), white_noise(sd: 1, duration: 100))
report model = fit(log, narx(inputs: [\"u\"], outputs: [\"y\"], nu: 7, ny: 2), linear())"
)]
#[sketch(known_columns)]
fn fit(
    call: &mut Call,
    /// The data.
    log: Arc<Log>,
    /// What goes in and what comes out.
    structure: Arc<Structure>,
    /// The kind of function; `linear()` if left out.
    learner: Option<Arc<Learner>>,
    /// How the model's uncertainty is estimated; `true` is `fisher()`. A Gaussian process needs none.
    estimator: Option<Wanted>,
    /// A model of an earlier part of the log, whose network and filters the training goes on from.
    from: Option<Arc<Model>>,
    /// By the name of a feature, target or column, the `[low, high]` that is scaled to ±1, in place of the data's.
    range: Option<IndexMap<String, Interval>>,
    /// The steps, or "free", over which the model runs on its own predictions in training.
    #[default(1)]
    horizon: Horizon,
) -> Result<Model> {
    let options = FitOptions {
        estimator: estimator.and_then(|wanted| wanted.0),
        from: from.as_deref(),
        ranges: range.into_iter().flatten().map(|(name, range)| (name, [range.low, range.high])).collect(),
        horizon: Some(horizon),
    };
    let learner = learner.unwrap_or_else(|| Arc::new(Learner::Regression(Regression::LINEAR)));
    let model = learn::fit(&log, &structure, &learner, &options, call.stream())?;
    model.notes.iter().for_each(|note| call.warn(note));
    Ok(model)
}

/// An estimator, or whether to use the usual one.
struct Wanted(Option<Estimator>);

impl FromValue for Wanted {
    const TYPE: Type = Type::OneOf(&[Type::Object(Estimator::NAME), Type::Truth]);

    fn from_value(value: &Value) -> Result<Self> {
        match value {
            Value::Truth(wanted) => Ok(Self(wanted.then_some(Estimator::Fisher { damping: None }))),
            _ => Ok(Self(Some(*value.cast::<Arc<Estimator>>()?))),
        }
    }
}

fn known_columns(preview: &Preview) -> Result<Option<Value>> {
    if let Some(structure) = preview.get::<Arc<Structure>>("structure") {
        check_columns(preview, structure.named_columns()).map_err(|error| error.argument("structure"))?;
    }
    Ok(None)
}
