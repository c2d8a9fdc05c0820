//! A signal scaled about a centre.

use serde::{Deserialize, Serialize};

use super::waveform::{Shape, Waveform};
use super::{Interval, Signal};
use crate::Result;

/// centre + gain · (signal − centre), for each channel.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Scaled {
    signal: Signal,
    centres: Vec<f64>,
    gains: Vec<f64>,
}

impl Signal {
    /// centre + gain · (signal − centre), with a centre and a gain for each channel. A spline stays a spline.
    ///
    /// # Panics
    /// If there is not one centre and one gain for each channel.
    pub fn scaled(&self, centres: &[f64], gains: &[f64]) -> Self {
        assert!(centres.len() == self.channels() && gains.len() == self.channels());
        Self::new(match self.as_spline() {
            Some(spline) => Shape::Spline(spline.scaled(centres, gains)),
            None => Shape::Scaled(Scaled { signal: self.clone(), centres: centres.into(), gains: gains.into() }),
        })
    }
}

/// `value` moved towards or away from `centre`. The gains 0 and 1 are exact.
pub(super) fn scale(value: f64, centre: f64, gain: f64) -> f64 {
    match gain {
        0.0 => centre,
        1.0 => value,
        _ => centre + gain * (value - centre),
    }
}

impl Scaled {
    fn apply(&self, channel: usize, derivative: usize, value: f64) -> f64 {
        scale(value, if derivative == 0 { self.centres[channel] } else { 0.0 }, self.gains[channel])
    }
}

impl Waveform for Scaled {
    fn channels(&self) -> usize {
        self.gains.len()
    }

    fn duration(&self) -> f64 {
        self.signal.duration()
    }

    fn at(&self, time: f64, derivative: usize) -> Result<Vec<f64>> {
        let values = self.signal.at(time, derivative)?.into_iter().enumerate();
        Ok(values.map(|(channel, value)| self.apply(channel, derivative, value)).collect())
    }

    fn sample(&self, dt: f64, steps: usize, derivative: usize) -> Result<Vec<Vec<f64>>> {
        let mut channels = self.signal.sample_derivative(dt, steps, derivative)?;
        for (channel, values) in channels.iter_mut().enumerate() {
            values.iter_mut().for_each(|value| *value = self.apply(channel, derivative, *value));
        }
        Ok(channels)
    }

    fn extents(&self, highest: usize) -> Result<Vec<Vec<Interval>>> {
        let mut extents = self.signal.extents(highest)?;
        for (channel, extents) in extents.iter_mut().enumerate() {
            for (derivative, extent) in extents.iter_mut().enumerate() {
                *extent = Interval::around(&[extent.low, extent.high].map(|end| self.apply(channel, derivative, end)));
            }
        }
        Ok(extents)
    }
}
