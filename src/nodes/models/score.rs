//! How well a model predicts a log.

use super::arguments::one_or_record;
use crate::data::Log;
use crate::learn::{self, Horizon, Model, Residuals, Score};
use crate::math::stats;
use crate::nodes::prelude::*;

impl Object for Score {
    const NAME: &'static str = "score";

    fn summary(&self) -> String {
        let errors = match self.forecast.rmse() {
            Ok(errors) => errors,
            Err(error) => return format!("{}: {}", self.horizon, error.message),
        };
        let line = |((name, error), residuals): ((&String, f64), &Residuals)| {
            let verdict = match (residuals.independent, residuals.white) {
                (false, _) => "correlate with the inputs",
                (true, false) => "are independent of the inputs, but not white",
                (true, true) => "are white and independent of the inputs",
            };
            format!("{name}: RMSE {}, {}; one-step residuals {verdict}", words::number(error), self.horizon)
        };
        self.forecast.names.iter().zip(errors).zip(&self.residuals).map(line).collect::<Vec<_>>().join("\n")
    }
}

object! {
    /// A model's errors on a log. What belongs to an output is a record by name if there are several.
    Score, cached;
    /// How far the model ran on its own: a number of steps, or "free".
    horizon(score) -> Value = match score.horizon {
        Horizon::Steps(steps) => steps.into_value(),
        Horizon::Free => "free".into_value(),
    };
    /// The root mean square error. A run that diverges has none.
    rmse(score) -> Value = by_output(score, score.forecast.rmse()?);
    /// The RMSE over the standard deviation of the logged output: 1 is no better than its mean.
    nrmse(score) -> Value = by_output(score, relative_errors(score)?);
    /// `none`, or the `output`, `episode` and `step` at which the run began to diverge.
    divergence(score) -> Option<Value> = score.forecast.divergence.as_ref().map(|at| {
        Value::record([
            ("output", at.output.as_str().into_value()),
            ("episode", at.episode.into_value()),
            ("step", at.step.into_value()),
        ])
    });
    /// Tests on the one-step residuals: whether they are `white`, and `independent` of the inputs; their
    /// `autocorrelation` from lag 1 and `input_correlation` from lag 0; and the `bound` that chance stays within.
    residuals(score) -> Value = by_output(score, score.residuals.iter().map(describe));
    /// The log's row of each prediction.
    rows(score) -> Vec<usize> = score.forecast.rows.clone();
    /// The predictions.
    predicted(score) -> Value = by_output(score, score.forecast.predicted.clone());
    /// The logged values beside them.
    measured(score) -> Value = by_output(score, score.forecast.measured.clone());
}

fn by_output<T: IntoValue>(score: &Score, items: impl IntoIterator<Item = T>) -> Value {
    one_or_record(&score.forecast.names, items)
}

fn relative_errors(score: &Score) -> Result<Vec<f64>> {
    let relative = |(error, measured): (f64, &Vec<f64>)| {
        Some(error / stats::deviation(measured))
            .filter(|share| share.is_finite())
            .ok_or_else(|| Error::failed("an output is constant, so its error has no scale").hint("read `rmse`"))
    };
    score.forecast.rmse()?.into_iter().zip(&score.forecast.measured).map(relative).collect()
}

fn describe(residuals: &Residuals) -> Value {
    Value::record([
        ("white", residuals.white.into_value()),
        ("independent", residuals.independent.into_value()),
        ("bound", residuals.bound.into_value()),
        ("autocorrelation", residuals.autocorrelation.clone().into_value()),
        ("input_correlation", Value::record(residuals.input_correlation.clone())),
    ])
}

/// A model's errors on a log, with correlation tests on its residuals.
///
/// One step ahead, the model is given the logged outputs, and nearly any model looks good. In free run it is given the
/// inputs alone, from the start of each episode.
#[apply(node!)]
#[runs(Scheduled)]
#[example(
    "let log = record(plant(\"std/delay_chain\"), white_noise(sd: 1, duration: 100))
let model = fit(log, narx(inputs: [\"u\"], outputs: [\"y\"], nu: 6, ny: 2))
report error = score(model, log, horizon: 10)"
)]
fn score(
    call: &mut Call,
    /// The model.
    model: Arc<Model>,
    /// The data, best from another experiment than the fit's.
    log: Arc<Log>,
    /// The steps that the model runs on its own predictions, or "free" for whole episodes.
    #[default(1)]
    horizon: Horizon,
    /// The rows at the start of each episode that are given to the model and not scored.
    #[default(0)]
    warmup: usize,
) -> Result<Score> {
    let score = learn::score(&model, &log, horizon, warmup)?;
    if let Some(divergence) = &score.forecast.divergence {
        call.warn(format!("{horizon}: {}", divergence.error().message));
    }
    Ok(score)
}
