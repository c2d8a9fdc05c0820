//! Filters without delay, on the evenly spaced samples of one episode.

use std::f64::consts::PI;

use crate::caps::Cap;
use crate::{Error, Result, words};

/// The order of a Butterworth filter.
pub const ORDER: Cap = Cap { what: "poles in a filter", most: 16, remedy: "an order of 2 to 8 is usual" };
inventory::submit!(ORDER);
/// The length of a Savitzky–Golay window.
pub const WINDOW: Cap = Cap { what: "samples in a window", most: 2001, remedy: "`resample` to a slower rate first" };
inventory::submit!(WINDOW);
/// The degree of a Savitzky–Golay polynomial.
pub const DEGREE: Cap = Cap { what: "powers in a local polynomial", most: 12, remedy: "a degree of 2 to 5 is usual" };
inventory::submit!(DEGREE);

/// Which side of the cutoff a filter keeps.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pass {
    /// What is slower.
    Low,
    /// What is faster.
    High,
}

/// A Butterworth filter, as second-order sections from the bilinear transform.
#[derive(Debug, Clone)]
pub struct Butterworth {
    pass: Pass,
    sections: Vec<Section>,
    /// The samples in which the slowest pole decays to 10⁻⁹.
    memory: usize,
}

/// (b₀ + b₁z⁻¹ + b₂z⁻²) / (1 + a₀z⁻¹ + a₁z⁻²)
#[derive(Debug, Clone, Copy)]
struct Section {
    b: [f64; 3],
    a: [f64; 2],
}

impl Butterworth {
    /// A filter with its cutoff in hertz, for samples `dt` seconds apart.
    pub fn new(pass: Pass, order: usize, cutoff: f64, dt: f64) -> Result<Self> {
        ORDER.check(order as f64).map_err(|error| error.argument("order"))?;
        if order == 0 {
            return Err(Error::invalid("a filter's order must be at least 1").argument("order"));
        }
        // Below a millionth of the rate the poles are too near 1 for the coefficients to tell them from it.
        if !(1e-6..0.5).contains(&(cutoff * dt)) {
            let [cutoff, lowest, highest] = [cutoff, 1e-6 / dt, 0.5 / dt].map(words::number);
            return Err(Error::invalid(format!("a cutoff of {cutoff} Hz is impossible at this sample time"))
                .hint(format!("choose one from {lowest} Hz to below half the sample rate, {highest} Hz")));
        }
        let k = libm::tan(PI * cutoff * dt);
        let (sign, gain) = if pass == Pass::Low { (1.0, k) } else { (-1.0, 1.0) };
        let pair = |index: usize| {
            let damping = 2.0 * libm::sin(PI * (2 * index + 1) as f64 / (2 * order) as f64);
            let scale = 1.0 / (1.0 + damping * k + k * k);
            let b = gain * gain * scale;
            let a = [2.0 * (k * k - 1.0) * scale, (1.0 - damping * k + k * k) * scale];
            Section { b: [b, 2.0 * sign * b, b], a }
        };
        let mut sections: Vec<Section> = (0..order / 2).map(pair).collect();
        if order % 2 == 1 {
            let b = gain / (1.0 + k);
            sections.push(Section { b: [b, sign * b, 0.0], a: [(k - 1.0) / (k + 1.0), 0.0] });
        }
        let radius = sections.iter().map(|s| if s.b[2] == 0.0 { s.a[0].abs() } else { s.a[1].sqrt() });
        let memory = (libm::log(1e-9) / libm::log(radius.fold(0.5, f64::max))) as usize;
        Ok(Self { pass, sections, memory })
    }

    /// Filters forward and then backward, so the gain is squared and the phase is zero. A straight line passes a
    /// low-pass filter unchanged, right to its ends.
    pub fn zero_phase(&self, values: &[f64]) -> Vec<f64> {
        if values.is_empty() {
            return Vec::new();
        }
        let mirror = Mirror::new(values);
        let pad = self.memory.min(4 * values.len()) as isize;
        let mut work: Vec<f64> = (-pad..values.len() as isize + pad).map(|index| mirror.deviation(index)).collect();
        self.run(work.iter_mut());
        self.run(work.iter_mut().rev());
        work.drain(..pad as usize);
        work.truncate(values.len());
        if self.pass == Pass::Low {
            work.iter_mut().enumerate().for_each(|(index, value)| *value += mirror.line(index as f64));
        }
        work
    }

    /// Transposed direct form II, from rest.
    fn run<'a>(&self, values: impl Iterator<Item = &'a mut f64>) {
        let mut states = vec![[0.0; 2]; self.sections.len()];
        for value in values {
            for (Section { b, a }, state) in self.sections.iter().zip(&mut states) {
                let output = b[0] * *value + state[0];
                *state = [b[1] * *value + state[1] - a[0] * output, b[2] * *value - a[1] * output];
                *value = output;
            }
        }
    }
}

/// Samples continued without end by reflection through the first and the last, which keeps value and slope. That is
/// the line through those two, plus an odd and periodic deviation from it.
pub(super) struct Mirror<'a> {
    values: &'a [f64],
    slope: f64,
}

impl<'a> Mirror<'a> {
    /// There must be at least one value.
    pub fn new(values: &'a [f64]) -> Self {
        let last = values.len() - 1;
        Self { values, slope: (values[last] - values[0]) / last.max(1) as f64 }
    }

    pub fn line(&self, position: f64) -> f64 {
        self.values[0] + self.slope * position
    }

    pub fn deviation(&self, index: isize) -> f64 {
        let last = self.values.len() as isize - 1;
        let inside = |index: isize| self.values[index as usize] - self.line(index as f64);
        if (0..=last).contains(&index) {
            return inside(index);
        }
        let phase = index.rem_euclid((2 * last).max(1));
        if phase <= last { inside(phase) } else { -inside(2 * last - phase) }
    }
}

/// Savitzky–Golay weights. Their dot product with `window` samples is the given derivative, per sample, of the
/// least-squares polynomial through those samples, at `position` (0 is the first sample; it may lie between two).
pub fn polynomial_weights(window: usize, degree: usize, derivative: usize, position: f64) -> Result<Vec<f64>> {
    WINDOW.check(window as f64).map_err(|error| error.argument("window"))?;
    DEGREE.check(degree as f64).map_err(|error| error.argument("degree"))?;
    if degree >= window {
        return Err(Error::invalid(format!(
            "a window of {} cannot determine a polynomial of degree {degree}",
            words::count(window, "sample")
        ))
        .hint("widen the window or lower the degree")
        .argument("window"));
    }
    if derivative > degree {
        return Err(Error::invalid(format!("derivative {derivative} of a polynomial of degree {degree} is zero"))
            .hint("raise the degree")
            .argument("degree"));
    }
    Ok(weighted_polynomial(&vec![1.0; window], degree, derivative, position))
}

/// The same for a fit that gives each sample a weight of its own. Those must be symmetric, and more than the degree.
pub fn weighted_polynomial(taper: &[f64], degree: usize, derivative: usize, position: f64) -> Vec<f64> {
    // The polynomials with βₖ₊₁·pₖ₊₁ = x·pₖ − βₖ·pₖ₋₁, where x is counted from the centre and β makes each of unit
    // length, are orthonormal under the taper. The weights are taperᵢ·Σₖ pₖ(xᵢ)·pₖ⁽ᵈ⁾(position), and the derivatives
    // follow from the same recurrence.
    let (window, centre) = (taper.len(), (taper.len() as f64 - 1.0) / 2.0);
    let length =
        |values: &[f64]| values.iter().zip(taper).map(|(value, taper)| taper * value * value).sum::<f64>().sqrt();
    let first = 1.0 / length(&vec![1.0; window]);
    let mut on_samples = [vec![0.0; window], vec![first; window]];
    let mut derivatives = [vec![0.0; derivative + 1], vec![0.0; derivative + 1]];
    derivatives[1][0] = first;
    let (mut weights, mut below) = (vec![0.0; window], 0.0);
    for _ in 0..=degree {
        let [before, now] = &mut on_samples;
        for (index, weight) in weights.iter_mut().enumerate() {
            *weight += taper[index] * now[index] * derivatives[1][derivative];
            before[index] = (index as f64 - centre) * now[index] - below * before[index];
        }
        let above = length(before);
        before.iter_mut().for_each(|value| *value /= above);
        let [before, now] = &mut derivatives;
        for order in 0..=derivative {
            let lower = order.checked_sub(1).map_or(0.0, |lower| order as f64 * now[lower]);
            before[order] = ((position - centre) * now[order] + lower - below * before[order]) / above;
        }
        on_samples.swap(0, 1);
        derivatives.swap(0, 1);
        below = above;
    }
    weights
}

/// Smooths or differentiates by a polynomial fitted to the odd `window` of samples around each one. Near the ends
/// the first or last window's polynomial is used.
pub fn savitzky_golay(values: &[f64], window: usize, degree: usize, derivative: usize, dt: f64) -> Result<Vec<f64>> {
    if window.is_multiple_of(2) {
        return Err(Error::invalid(format!("a window of {window} samples has no middle"))
            .hint("choose an odd number")
            .argument("window"));
    }
    let half = window / 2;
    let weights = |position: usize| polynomial_weights(window, degree, derivative, position as f64);
    let central = weights(half)?;
    if values.len() < window {
        let rows = words::count(values.len(), "row");
        return Err(Error::invalid(format!("an episode of {rows} is shorter than the window of {window}"))
            .hint("narrow the window, or leave the episode out with `slice`"));
    }
    let scale = libm::pow(dt, -(derivative as f64));
    // Taking out the middle sample keeps a large offset from drowning the differences.
    let apply = |weights: &[f64], samples: &[f64]| {
        let sum: f64 = weights.iter().zip(samples).map(|(weight, value)| weight * (value - samples[half])).sum();
        if derivative == 0 { sum + samples[half] } else { sum * scale }
    };
    let mut result = Vec::with_capacity(values.len());
    for position in 0..half {
        result.push(apply(&weights(position)?, &values[..window]));
    }
    result.extend(values.windows(window).map(|samples| apply(&central, samples)));
    for position in half + 1..window {
        result.push(apply(&weights(position)?, &values[values.len() - window..]));
    }
    Ok(result)
}

/// Removes the jumps of whole periods from an angle, so that no step is longer than half a period.
pub fn unwrap(values: &[f64], period: f64) -> Vec<f64> {
    let mut turns = 0.0;
    let steps = values.windows(2).map(|pair| {
        let step = (pair[1] - pair[0]) / period;
        if step.abs() > 0.5 {
            turns -= step.round();
        }
        pair[1] + turns * period
    });
    values.first().copied().into_iter().chain(steps).collect()
}
