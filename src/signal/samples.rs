//! A signal given by its samples.

use serde::{Deserialize, Serialize};

use super::waveform::{Shape, Waveform, finite};
use super::{Interval, Signal, positive};
use crate::{Error, Result};

/// A time this close to a sample, in steps, is that sample's: k·dt / dt need not round to k.
const SNAP: f64 = 1e-6;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Samples {
    dt: f64,
    duration: f64,
    channels: Vec<Vec<f64>>,
    /// Whether each sample holds until the next. Otherwise straight lines join them.
    held: bool,
}

impl Signal {
    /// The signal that passes through samples `dt` apart, along straight lines. It lasts one step for each sample,
    /// and its derivatives are their differences.
    pub fn from_samples(dt: f64, channels: Vec<Vec<f64>>) -> Result<Self> {
        let steps = channels.first().map_or(0, Vec::len);
        if steps == 0 || channels.iter().any(|channel| channel.len() != steps) {
            return Err(Error::invalid("a signal needs at least one sample, and as many on each channel"));
        }
        for (step, &value) in channels.iter().flat_map(|channel| channel.iter().enumerate()) {
            finite(value, step as f64 * dt, 0)?;
        }
        let duration = steps as f64 * positive("dt", dt)?;
        Ok(Self::new(Shape::Samples(Samples { dt, duration, channels, held: false })))
    }

    /// The signal that holds each level for `dt`.
    pub(super) fn from_levels(dt: f64, duration: f64, channels: Vec<Vec<f64>>) -> Self {
        Self::new(Shape::Samples(Samples { dt, duration, channels, held: true }))
    }
}

impl Samples {
    fn value(&self, samples: &[f64], time: f64, derivative: usize) -> f64 {
        let position = (time / self.dt).clamp(0.0, samples.len() as f64);
        let step = (position + SNAP).floor();
        let sample = |ahead: usize| samples[(step as usize + ahead).min(samples.len() - 1)];
        match derivative {
            0 if self.held || position - step < SNAP => sample(0),
            0 => sample(0) + (position - step) * (sample(1) - sample(0)),
            _ if self.held || time < 0.0 => 0.0,
            _ => (0..derivative).fold((0..=derivative).map(sample).collect(), |run: Vec<f64>, _| self.slopes(&run))[0],
        }
    }

    fn slopes(&self, values: &[f64]) -> Vec<f64> {
        values.windows(2).map(|pair| (pair[1] - pair[0]) / self.dt).collect()
    }
}

impl Waveform for Samples {
    fn channels(&self) -> usize {
        self.channels.len()
    }

    fn duration(&self) -> f64 {
        self.duration
    }

    fn at(&self, time: f64, derivative: usize) -> Result<Vec<f64>> {
        Ok(self.channels.iter().map(|samples| self.value(samples, time, derivative)).collect())
    }

    fn sample(&self, dt: f64, steps: usize, derivative: usize) -> Result<Vec<Vec<f64>>> {
        let resample = |samples: &[f64]| {
            let copied = if dt == self.dt && derivative == 0 { steps.min(samples.len()) } else { 0 };
            let rest = (copied..steps).map(|step| self.value(samples, step as f64 * dt, derivative));
            samples[..copied].iter().copied().chain(rest).collect()
        };
        Ok(self.channels.iter().map(Vec::as_slice).map(resample).collect())
    }

    fn extents(&self, highest: usize) -> Result<Vec<Vec<Interval>>> {
        let extents = |samples: &Vec<f64>| {
            let (mut extents, mut differences) = (vec![Interval::around(samples)], samples.clone());
            for _ in 0..highest {
                differences = self.slopes(&differences);
                let extent = Interval::around(&differences).including(0.0);
                extents.push(if self.held && extent.width() > 0.0 { Interval::ALL } else { extent });
            }
            extents
        };
        Ok(self.channels.iter().map(extents).collect())
    }
}
