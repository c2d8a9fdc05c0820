//! [`Signal`]: one type for every kind of signal, and the checks that they share.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::formula::TimeFormula;
use super::limits::Bounds;
use super::noise::Noise;
use super::samples::Samples;
use super::scaled::Scaled;
use super::{Interval, Multisine, Spline, extrema, positive};
use crate::caps::{Cap, SAMPLES};
use crate::{Error, Result, words};

/// A formula's tape can triple in length with each derivative.
pub const DERIVATIVE_ORDER: Cap = Cap { what: "derivatives of a signal", most: 16, remedy: "ask for a lower one" };
inventory::submit!(DERIVATIVE_ORDER);

/// A function of time with one or more channels. Clones share their data.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Signal {
    shape: Arc<Shape>,
    /// For each channel, the limits that the shape was built to keep, or nothing. Where it touches one, rounding
    /// could put a result just outside, so results are held to them.
    guard: Vec<Bounds>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum Shape {
    Formula(Box<TimeFormula>),
    Spline(Spline),
    Multisine(Multisine),
    Noise(Noise),
    Samples(Samples),
    Scaled(Scaled),
}

/// What each kind of signal provides. Results have one entry for each channel.
pub(super) trait Waveform {
    fn channels(&self) -> usize;

    fn duration(&self) -> f64;

    fn start(&self) -> f64 {
        0.0
    }

    fn at(&self, time: f64, derivative: usize) -> Result<Vec<f64>>;

    /// The derivative at start + k·dt for k below `steps`.
    fn sample(&self, dt: f64, steps: usize, derivative: usize) -> Result<Vec<Vec<f64>>>;

    /// The range of the value and of each derivative up to `highest`: `[channel][derivative]`.
    fn extents(&self, highest: usize) -> Result<Vec<Vec<Interval>>> {
        extrema::search(self, highest, (200.0 * self.duration()).clamp(4096.0, 1e6) as usize)
    }
}

impl Signal {
    pub(super) fn new(shape: Shape) -> Self {
        Self { shape: Arc::new(shape), guard: Vec::new() }
    }

    pub(super) fn guarded(self, guard: Vec<Bounds>) -> Self {
        Self { guard, ..self }
    }

    /// How many channels it has.
    pub fn channels(&self) -> usize {
        self.waveform().channels()
    }

    /// Its length in seconds.
    pub fn duration(&self) -> f64 {
        self.waveform().duration()
    }

    /// The time at which it begins: a spline's first time, else 0.
    pub fn start(&self) -> f64 {
        self.waveform().start()
    }

    /// How many steps of `dt` it lasts, to the nearest. [`Signal::checked_steps`] also refuses none and too many.
    pub fn steps(&self, dt: f64) -> usize {
        (self.duration() / dt).round() as usize
    }

    /// [`Signal::steps`], if that is at least one and within the cap on samples.
    pub fn checked_steps(&self, dt: f64) -> Result<usize> {
        let steps = (self.duration() / positive("dt", dt)?).round();
        SAMPLES.check(steps * self.channels() as f64)?;
        if steps == 0.0 {
            let (duration, dt) = (words::number(self.duration()), words::number(dt));
            return Err(Error::invalid(format!("a signal of {duration} s is shorter than one step of {dt} s"))
                .hint("lengthen the signal or shorten the sample time"));
        }
        Ok(steps as usize)
    }

    /// Each channel's value, or a derivative of it, at one time. Outside its duration a formula goes on, and a
    /// spline or a recording holds its end.
    pub fn at(&self, time: f64, derivative: usize) -> Result<Vec<f64>> {
        if !time.is_finite() {
            return Err(Error::invalid(format!("a signal has no value at the time {time}")).argument("t"));
        }
        let mut values = self.waveform().at(time, DERIVATIVE_ORDER.check(derivative as f64)?)?;
        for (channel, value) in values.iter_mut().enumerate() {
            *value = self.hold(channel, derivative, finite(*value, time, derivative)?);
        }
        Ok(values)
    }

    /// Each channel at k·dt from the start, for k below `steps`, which may run past the end.
    pub fn sample(&self, dt: f64, steps: usize) -> Result<Vec<Vec<f64>>> {
        self.sample_derivative(dt, steps, 0)
    }

    /// Like [`Signal::sample`], for a derivative.
    pub fn sample_derivative(&self, dt: f64, steps: usize, derivative: usize) -> Result<Vec<Vec<f64>>> {
        SAMPLES.check(steps as f64 * self.channels() as f64)?;
        let mut channels =
            self.waveform().sample(positive("dt", dt)?, steps, DERIVATIVE_ORDER.check(derivative as f64)?)?;
        for (channel, values) in channels.iter_mut().enumerate() {
            if let Some(step) = values.iter().position(|value| !value.is_finite()) {
                // A formula need not be defined past its end, where only a preview looks.
                if step < self.steps(dt).max(1) {
                    finite(values[step], self.start() + step as f64 * dt, derivative)?;
                }
                let last = values[step - 1];
                values[step..].fill(last);
            }
            if let Some(bound) = self.guard.get(channel).and_then(|bounds| bounds.get(derivative)) {
                values.iter_mut().for_each(|value| *value = bound.clamp(*value));
            }
        }
        Ok(channels)
    }

    /// The range of the value and of each derivative up to `highest` over the whole duration, as
    /// `[channel][derivative]`. A spline's comes from the roots of its derivatives; a formula's or a multisine's
    /// from a dense grid, refined at the peaks. The derivative of a jump is very large or infinite.
    pub fn extents(&self, highest: usize) -> Result<Vec<Vec<Interval>>> {
        let mut extents = self.waveform().extents(DERIVATIVE_ORDER.check(highest as f64)?)?;
        for (channel, extents) in extents.iter_mut().enumerate() {
            for (derivative, extent) in extents.iter_mut().enumerate() {
                extent.low = self.hold(channel, derivative, extent.low);
                extent.high = self.hold(channel, derivative, extent.high);
            }
        }
        Ok(extents)
    }

    /// The spline that it is, if it is one.
    pub fn as_spline(&self) -> Option<&Spline> {
        if let Shape::Spline(spline) = &*self.shape { Some(spline) } else { None }
    }

    /// Whether it has a value at every instant. White noise without a sample time has one only at each step.
    pub fn is_timed(&self) -> bool {
        self.waveform().at(self.start(), 0).is_ok() || matches!(*self.shape, Shape::Formula(_))
    }

    fn hold(&self, channel: usize, derivative: usize, value: f64) -> f64 {
        self.guard.get(channel).and_then(|bounds| bounds.get(derivative)).map_or(value, |bound| bound.clamp(value))
    }

    fn waveform(&self) -> &dyn Waveform {
        match &*self.shape {
            Shape::Formula(formula) => &**formula,
            Shape::Spline(spline) => spline,
            Shape::Multisine(multisine) => multisine,
            Shape::Noise(noise) => noise,
            Shape::Samples(samples) => samples,
            Shape::Scaled(scaled) => scaled,
        }
    }
}

/// Accepts a finite value of a signal, and says where it is not.
pub(super) fn finite(value: f64, time: f64, derivative: usize) -> Result<f64> {
    if value.is_finite() {
        return Ok(value);
    }
    let what = if derivative == 0 { "the signal".into() } else { format!("derivative {derivative} of the signal") };
    let state = if value.is_nan() { "not a number" } else { "infinite" };
    Err(Error::failed(format!("{what} is {state} at t = {}", words::number(time)))
        .hint("look for a division by zero, an overflow, or the root or logarithm of a negative number"))
}
