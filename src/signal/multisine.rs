//! Sums of sines.

use std::f64::consts::{FRAC_PI_2, PI, TAU};

use serde::{Deserialize, Serialize};

use super::waveform::{Shape, Waveform};
use super::{Interval, Signal, extrema, fade, positive, power};
use crate::caps::Cap;
use crate::{Error, Result, words};

pub const TONES: Cap = Cap { what: "tones in a multisine", most: 10_000, remedy: "use fewer, or a `prbs`" };
inventory::submit!(TONES);

pub const CYCLES: Cap = Cap {
    what: "cycles in a multisine whose peaks are searched for",
    most: 500_000,
    remedy: "shorten the duration or lower the highest frequency",
};
inventory::submit!(CYCLES);

/// Samples that share one call of `sincos` for each tone.
const BLOCK: usize = 64;

/// Grid points in the shortest period when peaks are searched for; a peak is then at most 0.9% above the grid.
const GRID_PER_CYCLE: f64 = 24.0;

/// amplitude · sin(2π · frequency · t + phase).
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Tone {
    /// In hertz.
    pub frequency: f64,
    /// The peak.
    pub amplitude: f64,
    /// In radians.
    pub phase: f64,
}

/// For each channel, an offset plus a sum of tones.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Multisine {
    /// Each channel's tones.
    pub tones: Vec<Vec<Tone>>,
    /// The value that each channel swings about.
    pub offsets: Vec<f64>,
    /// The seconds that it lasts.
    pub duration: f64,
    /// The seconds over which it rises from rest at its offset, and falls back to rest; or 0.
    pub fade: f64,
}

impl Multisine {
    /// The signal.
    pub fn signal(self) -> Result<Signal> {
        fade::check(self.fade, positive("duration", self.duration)?)?;
        if self.tones.is_empty() || self.tones.len() != self.offsets.len() {
            return Err(Error::invalid("a multisine needs at least one channel, and an offset for each"));
        }
        TONES.check(self.tones.iter().map(Vec::len).sum::<usize>() as f64)?;
        for tone in self.tones.iter().flatten() {
            positive("frequencies", tone.frequency)?;
        }
        let numbers = self.tones.iter().flatten().flat_map(|tone| [tone.amplitude, tone.phase]);
        if numbers.chain(self.offsets.iter().copied()).any(|number| !number.is_finite()) {
            return Err(Error::invalid("a multisine's amplitudes, phases and offsets must be finite numbers"));
        }
        Ok(Signal::new(Shape::Multisine(self)))
    }

    /// The same tones, scaled so that each channel's largest distance from its offset is its entry of `peaks`.
    pub fn with_peaks(mut self, peaks: &[f64]) -> Result<Self> {
        let extents = Self { offsets: vec![0.0; self.offsets.len()], ..self.clone() }.signal()?.extents(0)?;
        for ((tones, extents), peak) in self.tones.iter_mut().zip(extents).zip(peaks) {
            if extents[0].magnitude() > 0.0 {
                tones.iter_mut().for_each(|tone| tone.amplitude *= peak / extents[0].magnitude());
            }
        }
        Ok(self)
    }

    /// At most `count` frequencies spread evenly over a band, each with a whole number of cycles in `duration`, so
    /// that a spectrum of the whole signal has no leakage.
    pub fn harmonics(band: Interval, duration: f64, count: usize) -> Result<Vec<f64>> {
        let count = TONES.check(count as f64)?;
        let first = (band.low * positive("duration", duration)? - 1e-9).ceil().max(1.0);
        let last = (positive("band", band.high)? * duration + 1e-9).floor();
        if !(band.low >= 0.0 && first <= last) {
            return Err(Error::invalid(format!(
                "no frequency in the band {band} has a whole number of cycles in {} s",
                words::number(duration)
            ))
            .hint("give the band as [low, high] in hertz, and widen it or lengthen the duration")
            .argument("band"));
        }
        let count = (count as f64).min(last - first + 1.0);
        let stride = (last - first) / (count - 1.0).max(1.0);
        Ok((0..count as usize).map(|index| (first + index as f64 * stride).round() / duration).collect())
    }

    /// Schroeder's phase for tone `index` of `count`, which keeps the peak of equal, evenly spaced tones low.
    pub fn schroeder_phase(index: usize, count: usize) -> f64 {
        -PI * (index * (index + 1)) as f64 / count as f64
    }

    /// Leibniz's rule for a derivative of offset + envelope · sum, given each derivative of the sum.
    fn combine(&self, channel: usize, time: f64, derivative: usize, sum: impl Fn(usize) -> f64) -> f64 {
        let offset = if derivative == 0 { self.offsets[channel] } else { 0.0 };
        if self.fade == 0.0 || (self.fade..=self.duration - self.fade).contains(&time) {
            return offset + sum(derivative);
        }
        let (mut total, mut binomial) = (0.0, 1.0);
        for order in 0..=derivative {
            total += binomial * fade::envelope(time, self.fade, self.duration, order) * sum(derivative - order);
            binomial *= (derivative - order) as f64 / (order + 1) as f64;
        }
        offset + total
    }
}

impl Tone {
    /// The amplitude and the angle of a derivative, which is again a sine.
    fn polar(self, time: f64, derivative: usize) -> (f64, f64) {
        let rate = TAU * self.frequency;
        (self.amplitude * power(rate, derivative), rate * time + self.phase + derivative as f64 * FRAC_PI_2)
    }
}

/// Derivatives `lowest..=highest` of a sum of tones at k·dt, by sin(a + b) = sin a cos b + cos a sin b with a at the
/// start of each block and b from a table.
fn sums(tones: &[Tone], dt: f64, steps: usize, lowest: usize, highest: usize) -> Vec<Vec<f64>> {
    let mut sums = vec![vec![0.0; steps]; highest - lowest + 1];
    for tone in tones {
        let rate = TAU * tone.frequency;
        let table: [(f64, f64); BLOCK] = std::array::from_fn(|step| libm::sincos(rate * step as f64 * dt));
        for first in (0..steps).step_by(BLOCK) {
            let (amplitude, angle) = tone.polar(first as f64 * dt, lowest);
            let (sine, cosine) = libm::sincos(angle);
            let (mut sine, mut cosine) = (amplitude * sine, amplitude * cosine);
            for sum in &mut sums {
                for (total, (table_sine, table_cosine)) in sum[first..].iter_mut().zip(&table) {
                    *total += sine * table_cosine + cosine * table_sine;
                }
                (sine, cosine) = (rate * cosine, -rate * sine);
            }
        }
    }
    sums
}

impl Waveform for Multisine {
    fn channels(&self) -> usize {
        self.tones.len()
    }

    fn duration(&self) -> f64 {
        self.duration
    }

    fn at(&self, time: f64, derivative: usize) -> Result<Vec<f64>> {
        let value = |(channel, tones): (usize, &Vec<Tone>)| {
            let terms = |order| tones.iter().map(move |tone| tone.polar(time, order));
            self.combine(channel, time, derivative, |order| {
                terms(order).map(|(size, angle)| size * libm::sin(angle)).sum()
            })
        };
        Ok(self.tones.iter().enumerate().map(value).collect())
    }

    fn sample(&self, dt: f64, steps: usize, derivative: usize) -> Result<Vec<Vec<f64>>> {
        let lowest = if self.fade == 0.0 { derivative } else { 0 };
        let values = |(channel, tones): (usize, &Vec<Tone>)| {
            let sums = sums(tones, dt, steps, lowest, derivative);
            let value = |step| self.combine(channel, step as f64 * dt, derivative, |order| sums[order - lowest][step]);
            (0..steps).map(value).collect()
        };
        Ok(self.tones.iter().enumerate().map(values).collect())
    }

    fn extents(&self, highest: usize) -> Result<Vec<Vec<Interval>>> {
        let fastest = self.tones.iter().flatten().map(|tone| tone.frequency).fold(0.0, f64::max);
        let envelope = if self.fade > 0.0 { 2.0 / self.fade } else { 0.0 };
        let cycles = CYCLES.check(((fastest + envelope) * self.duration + 2.0) * self.channels() as f64)?;
        extrema::search(self, highest, (GRID_PER_CYCLE * cycles as f64) as usize / self.channels())
    }
}
