//! How well a model predicts a log.

use serde::{Deserialize, Serialize};

use super::{Forecast, Horizon, Residuals, forecast};
use crate::Result;
use crate::data::Log;
use crate::learn::Model;

/// A forecast with its horizon and its residual checks.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Score {
    /// How far the model ran on its own.
    pub horizon: Horizon,
    /// The log's sample time.
    pub dt: Option<f64>,
    /// The predictions, which give the errors.
    pub forecast: Forecast,
    /// The checks on each output's one-step residuals, whatever the horizon.
    pub residuals: Vec<Residuals>,
}

/// Scores a model on a log. A run that diverges is recorded in the forecast, which then has no `rmse`.
pub fn score(model: &Model, log: &Log, horizon: Horizon, warmup: usize) -> Result<Score> {
    let ahead = forecast(model, log, horizon, warmup)?;
    let other = (horizon != Horizon::Steps(1)).then(|| forecast(model, log, Horizon::Steps(1), warmup)).transpose()?;
    let check = |output| Residuals::of(other.as_ref().unwrap_or(&ahead), output, &model.layout, log);
    let residuals = (0..ahead.names.len()).map(check).collect::<Result<_>>()?;
    Ok(Score { horizon, dt: log.dt(), forecast: ahead, residuals })
}
