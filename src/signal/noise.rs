//! Gaussian white noise.

use serde::{Deserialize, Serialize};

use super::waveform::{Shape, Waveform};
use super::{Interval, Signal, positive};
use crate::caps::SAMPLES;
use crate::math::Stream;
use crate::{Error, Result};

/// Sample k is draw k of each channel's stream, whatever the sample time.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Noise {
    deviations: Vec<f64>,
    mean: f64,
    duration: f64,
    stream: Stream,
}

impl Signal {
    /// Independent normal draws, with a standard deviation for each channel. Each is held for `hold` seconds, or else
    /// for one step of whatever samples the signal.
    pub fn white_noise(
        deviations: Vec<f64>,
        mean: f64,
        duration: f64,
        hold: Option<f64>,
        stream: Stream,
    ) -> Result<Self> {
        if deviations.is_empty() || deviations.iter().any(|sd| !(sd.is_finite() && *sd >= 0.0)) {
            return Err(Error::invalid("`sd` must be zero or more, for at least one channel").argument("sd"));
        }
        if !mean.is_finite() {
            return Err(Error::invalid("`mean` must be a finite number").argument("mean"));
        }
        let noise = Noise { deviations, mean, duration: positive("duration", duration)?, stream };
        let Some(hold) = hold else { return Ok(Self::new(Shape::Noise(noise))) };
        let draws = (duration / positive("hold", hold)?).ceil().max(1.0);
        SAMPLES.check(draws * noise.channels() as f64)?;
        Ok(Self::from_levels(hold, duration, noise.sample(hold, draws as usize, 0)?))
    }
}

fn untimed() -> Error {
    Error::invalid("white noise has one value for each step of a plant, and no value or derivative between them")
        .hint("give `white_noise` a `hold:` time, or `sample` it")
}

impl Waveform for Noise {
    fn channels(&self) -> usize {
        self.deviations.len()
    }

    fn duration(&self) -> f64 {
        self.duration
    }

    fn at(&self, _: f64, _: usize) -> Result<Vec<f64>> {
        Err(untimed())
    }

    fn sample(&self, _: f64, steps: usize, derivative: usize) -> Result<Vec<Vec<f64>>> {
        if derivative > 0 {
            return Err(untimed());
        }
        let draw = |(channel, deviation): (usize, &f64)| {
            let mut random = self.stream.index(channel as u64).random();
            (0..steps).map(|_| self.mean + deviation * random.normal()).collect()
        };
        Ok(self.deviations.iter().enumerate().map(draw).collect())
    }

    fn extents(&self, highest: usize) -> Result<Vec<Vec<Interval>>> {
        Ok(vec![vec![Interval::ALL; highest + 1]; self.channels()])
    }
}
