//! Structures, learners, training and uncertainty. Knows nothing of the language.
//!
//! A [`Model`] is a structure, a learner and an estimator, chosen independently. [`fit`] makes one, and everything that
//! runs one over time goes through the one stepper in `run`.

pub mod estimator;
mod fit;
mod gp;
pub mod identify;
mod integrity;
mod map;
mod model;
pub mod network;
pub mod preview;
mod regression;
mod run;
mod scaling;
mod shooting;
mod structure;

pub use fit::{FitOptions, Learner, fit};
pub use gp::{Gp, Kernel, Process};
pub use map::Map;
pub use model::{Calibration, Model};
pub use regression::{Monomial, Polynomial, Regression, Spread, Sum};
pub use run::{
    Divergence, Forecast, Horizon, Residuals, Runner, Score, Status, Trace, TrackOptions, Tracking, forecast, score,
    track,
};
pub use scaling::{Axis, Extents, Ranges, Scaling};
pub use structure::{
    Inverse, Layout, Narx, Restore, Rows, Sketch, Source, Stage, Structure, Write, inputs_and_outputs, tap_name,
};
