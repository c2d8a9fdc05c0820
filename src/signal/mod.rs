//! Signals in continuous time, the limits that they must keep, splines and excitation. Knows nothing of plants.

mod chirp;
mod compliance;
mod extrema;
mod fade;
mod family;
mod formula;
pub(crate) mod limiter;
mod limits;
mod multisine;
mod nearest;
mod noise;
mod prbs;
mod samples;
mod scaled;
mod spline;
mod waveform;

pub use chirp::{Chirp, Sweep};
pub(crate) use compliance::differences;
pub(crate) use family::Family;
pub use limiter::Limiter;
pub use limits::{ChannelLimits, DERIVATIVES, Interval, Limits};
pub use multisine::{Multisine, Tone};
pub use prbs::Prbs;
pub use spline::{Ends, Repair, Spline, SplineProblem};
pub use waveform::Signal;

use crate::{Error, Result, words};

/// Accepts a finite number above zero for the argument `name`.
fn positive(name: &'static str, value: f64) -> Result<f64> {
    if value > 0.0 && value.is_finite() {
        return Ok(value);
    }
    Err(Error::invalid(format!("`{name}` must be a positive number, but it is {}", words::number(value)))
        .argument(name))
}

/// `base` multiplied by itself, in a fixed order.
fn power(base: f64, exponent: usize) -> f64 {
    (0..exponent).fold(1.0, |product, _| product * base)
}
