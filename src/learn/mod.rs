//! Structures, learners, training and uncertainty. Knows nothing of the language.
//!
//! A [`Model`] is a structure, a learner and an estimator, chosen independently. [`fit`] makes one, and everything that
//! runs one over time goes through the one description of a step in `run`.

pub mod estimator;
mod fit;
mod gp;
pub(crate) mod growing;
pub mod identify;
mod map;
mod model;
pub mod network;
mod regression;
mod run;
mod scaling;
pub mod search;
mod shooting;
mod structure;

pub use fit::{FitOptions, Learner, Structure, fit};
pub use gp::{Gp, Kernel, Process};
pub use map::Map;
pub use model::{Calibration, Model};
pub use regression::{Members, Monomial, Polynomial, Regression, Spread, Sum};
pub(crate) use run::Step;
pub use run::{
    Divergence, Forecast, Horizon, Residuals, Runner, Score, Shaped, Status, Trace, TrackOptions, Tracking, forecast,
    score, track,
};
pub use scaling::{Axis, Extents, Ranges, Scaling};
pub use structure::{
    Bank, Inverse, Layout, Mode, Narx, Restore, Rows, Sketch, Source, Stage, States, Write, inputs_and_outputs,
    low_pass, resonator, tap_name,
};
