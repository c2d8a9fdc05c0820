//! Running a model over time: one stepper, and on it free run, scores, tracking and a model as a plant.

mod as_plant;
mod forecast;
mod replay;
mod residuals;
mod runner;
mod score;
mod stepper;
mod track;

pub use forecast::{Divergence, Forecast, Horizon, forecast};
pub(crate) use replay::{Replay, Stretch};
pub use residuals::Residuals;
pub use runner::{Runner, Status};
pub use score::{Score, score};
pub(crate) use stepper::Stepper;
pub use track::{Trace, TrackOptions, Tracking, track};
