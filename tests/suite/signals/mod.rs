//! Splines, excitation and limits.

mod excitation;
pub mod limiter;
mod limits;
mod spline_properties;
mod splines;

use atg::signal::{ChannelLimits, Interval, Limits, Signal};

/// Limits from the value's pair and a ± for each derivative, with home at 0.
fn limits(value: [f64; 2], derivatives: &[f64]) -> Limits {
    let mut channel = ChannelLimits::NONE;
    channel.bounds[0] = Interval::new(value[0], value[1]);
    channel.bounds[1..].iter_mut().zip(derivatives).for_each(|(bound, &size)| *bound = Interval::symmetric(size));
    Limits::new(vec![channel]).unwrap()
}

const OPEN: [f64; 2] = [f64::NEG_INFINITY, f64::INFINITY];

/// The first channel at one time.
fn at(signal: &Signal, time: f64, derivative: usize) -> f64 {
    signal.at(time, derivative).unwrap()[0]
}

/// The range of the first channel on a fine grid.
fn sampled_range(signal: &Signal, derivative: usize) -> Interval {
    Interval::around(&signal.sample_derivative(signal.duration() / 20_000.0, 20_001, derivative).unwrap()[0])
}

/// A copy without the clamp that absorbs rounding at a limit, so that a leak in the curve itself would show.
fn unguarded(signal: &Signal) -> Signal {
    assert!(signal.as_spline().is_some());
    signal.scaled(&vec![0.0; signal.channels()], &vec![1.0; signal.channels()])
}

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance:e} of {expected}");
}
