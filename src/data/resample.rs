//! Changing the sample time of evenly spaced values.

use std::f64::consts::PI;
use std::sync::LazyLock;

use rayon::prelude::*;

use super::filter::Mirror;

/// How values are taken to behave between their samples.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Between {
    /// Band-limited, like a measurement. What a slower rate cannot hold is filtered out.
    Smooth,
    /// Constant until the next sample, like a command or a mode.
    Hold,
}

/// New sample instants, counted in old samples from the first.
#[derive(Debug, Clone, Copy)]
pub struct Grid {
    /// The first instant.
    pub first: f64,
    /// The new sample time over the old.
    pub step: f64,
    /// How many there are.
    pub count: usize,
}

/// Half the length of the kernel, in samples of the slower rate. With `KAISER_BETA` it passes 80% of that rate's
/// Nyquist frequency to within 10⁻⁴, and lets through less than 10⁻⁴ of what lies above all of it.
const REACH: f64 = 28.0;
const KAISER_BETA: f64 = 8.6;
/// Instants this near a sample, in samples, are on it.
pub(super) const ON_SAMPLE: f64 = 1e-6;

/// The values at the instants of `grid`, which lie within the samples.
pub fn resample(values: &[f64], grid: Grid, between: Between) -> Vec<f64> {
    if values.is_empty() {
        return Vec::new();
    }
    let instant = |index: usize| grid.first + index as f64 * grid.step;
    if between == Between::Hold {
        let held = |index| values[((instant(index) + ON_SAMPLE) as usize).min(values.len() - 1)];
        return (0..grid.count).map(held).collect();
    }
    const CHUNK: usize = 1 << 14;
    let mirror = Mirror::new(values);
    let mut result = vec![0.0; grid.count];
    result.par_chunks_mut(CHUNK).enumerate().for_each(|(chunk, result)| {
        let mut kernel = Kernel::new(grid.step.min(values.len() as f64));
        for (offset, value) in result.iter_mut().enumerate() {
            *value = kernel.at(values, &mirror, instant(chunk * CHUNK + offset));
        }
    });
    result
}

/// A Kaiser-windowed sinc, with the weights for the fractions of a sample that it met first. A ratio of small whole
/// numbers meets no others.
struct Kernel {
    /// Old samples in a sample of the slower rate.
    stretch: f64,
    /// As a share of the slower rate's Nyquist frequency.
    cutoff: f64,
    half: isize,
    known: Vec<(f64, Vec<f64>)>,
}

impl Kernel {
    const REMEMBERED: usize = 64;

    fn new(step: f64) -> Self {
        // Going to a faster rate, a cutoff at Nyquist keeps the old samples as they are.
        let (stretch, cutoff) = if step > 1.0 + ON_SAMPLE { (step, 0.9) } else { (1.0, 1.0) };
        Self { stretch, cutoff, half: (REACH * stretch).ceil() as isize, known: Vec::new() }
    }

    fn at(&mut self, values: &[f64], mirror: &Mirror, instant: f64) -> f64 {
        let whole = (instant + ON_SAMPLE).floor();
        let fraction = if instant - whole < ON_SAMPLE { 0.0 } else { instant - whole };
        let nearest = values[(whole as usize).min(values.len() - 1)];
        if fraction == 0.0 && self.cutoff == 1.0 {
            return nearest;
        }
        let first = whole as isize - self.half + 1;
        let weights = self.weights(fraction);
        match usize::try_from(first).ok().and_then(|first| values.get(first..first + weights.len())) {
            Some(inside) => nearest + dot_about(weights, inside, nearest),
            None => {
                let deviations = (first..).zip(weights).map(|(index, weight)| weight * mirror.deviation(index));
                mirror.line(instant) + deviations.sum::<f64>()
            }
        }
    }

    fn weights(&mut self, fraction: f64) -> &[f64] {
        let index = self.known.iter().position(|(known, _)| (known - fraction).abs() < 1e-9).unwrap_or_else(|| {
            self.known.truncate(if self.half > 10_000 { 0 } else { Self::REMEMBERED - 1 });
            self.known.push((fraction, self.design(fraction)));
            self.known.len() - 1
        });
        &self.known[index].1
    }

    fn design(&self, fraction: f64) -> Vec<f64> {
        // The sine advances by one rotation a tap, which is far cheaper than calling it.
        let turn = PI * self.cutoff / self.stretch;
        let (turn_sin, turn_cos) = libm::sincos(turn);
        let (mut sin, mut cos) = libm::sincos(turn * ((1 - self.half) as f64 - fraction));
        let tap = |index: isize| {
            let distance = index as f64 - fraction;
            let angle = turn * distance;
            let sinc = if angle.abs() < 1e-3 { 1.0 - angle * angle / 6.0 } else { sin / angle };
            (sin, cos) = (sin * turn_cos + cos * turn_sin, cos * turn_cos - sin * turn_sin);
            sinc * kaiser(distance / (REACH * self.stretch))
        };
        let mut weights: Vec<f64> = (1 - self.half..=self.half).map(tap).collect();
        let scale = 1.0 / weights.iter().sum::<f64>();
        weights.iter_mut().for_each(|weight| *weight *= scale);
        weights
    }
}

/// Σ wᵢ·(xᵢ − centre), in four interleaved sums so that the compiler can use vectors without reordering them.
fn dot_about(weights: &[f64], values: &[f64], centre: f64) -> f64 {
    let ((weights, last_weights), (values, last_values)) = (weights.as_chunks::<4>(), values.as_chunks::<4>());
    let mut sums = [0.0; 4];
    for (weights, values) in weights.iter().zip(values) {
        sums = std::array::from_fn(|lane| sums[lane] + weights[lane] * (values[lane] - centre));
    }
    let rest: f64 = last_weights.iter().zip(last_values).map(|(weight, value)| weight * (value - centre)).sum();
    (sums[0] + sums[1]) + (sums[2] + sums[3]) + rest
}

/// I₀(β·√(1 − x²)) − 1, which falls to zero at |x| = 1, interpolated in a table.
fn kaiser(x: f64) -> f64 {
    const STEPS: usize = 2048;
    static TABLE: LazyLock<Vec<f64>> = LazyLock::new(|| {
        let entry = |index: usize| {
            let x = (index as f64 / STEPS as f64).min(1.0);
            let quarter_square = KAISER_BETA * KAISER_BETA * (1.0 - x * x) / 4.0;
            let terms = (1..30).scan(1.0, |term, k| {
                *term *= quarter_square / f64::from(k * k);
                Some(*term)
            });
            terms.sum()
        };
        (0..STEPS + 2).map(entry).collect()
    });
    let position = x.abs().min(1.0) * STEPS as f64;
    let index = position as usize;
    let table = &*TABLE;
    table[index] + (position - index as f64) * (table[index + 1] - table[index])
}
