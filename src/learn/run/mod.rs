//! Running a model over time: one description of a step, and on it free run, scores, tracking and a model as a plant.

mod as_plant;
mod forecast;
mod guard;
mod replay;
mod residuals;
mod runner;
mod score;
mod shape;
mod step;
mod stepper;
mod track;

pub use forecast::{Divergence, Forecast, Horizon, forecast};
pub use guard::Status;
pub(crate) use replay::{Replay, Stretch};
pub use residuals::Residuals;
pub use runner::Runner;
pub use score::{Score, score};
pub use shape::Shaped;
pub(crate) use step::Step;
pub(crate) use stepper::Stepper;
pub use track::{Trace, TrackOptions, Tracking, track};
