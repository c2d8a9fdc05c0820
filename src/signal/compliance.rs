//! Whether a signal keeps its limits, and scaling it about home so that it does.

use super::limits::on_channel;
use super::{ChannelLimits, DERIVATIVES, Interval, Limits, Signal, power};
use crate::{Error, Result, words};

/// The share of a signal's size that counts as rounding error.
pub(super) const ROUNDING: f64 = 1e-9;

/// The share of a signal's size within which an end counts as at rest at home.
const AT_REST: f64 = 1e-6;

impl Limits {
    /// Fails, naming the limit, unless the signal keeps every limit at every instant.
    pub fn check(&self, signal: &Signal) -> Result<()> {
        let channels = self.spread(signal.channels())?;
        for (channel, extents) in signal.extents(self.highest_derivative())?.iter().enumerate() {
            for (derivative, &extent) in extents.iter().enumerate() {
                inside(&channels, channel, derivative, extent, 0.0)?;
            }
        }
        Ok(())
    }

    /// Fails unless the signal begins and ends at home, with no velocity and, under a jerk limit, no acceleration.
    pub fn check_rest(&self, signal: &Signal) -> Result<()> {
        let channels = self.channels(signal.channels())?;
        let highest = self.highest_derivative().max(2) - 1;
        let extents = signal.extents(highest)?;
        for (verb, time) in [("begins", signal.start()), ("ends", signal.start() + signal.duration())] {
            for derivative in 0..=highest {
                for (channel, value) in signal.at(time, derivative)?.into_iter().enumerate() {
                    let (home, width) = (channels[channel].home, extents[channel][derivative].width());
                    let wanted = if derivative == 0 { home } else { 0.0 };
                    let size = if width.is_finite() { width } else { 0.0 };
                    if (value - wanted).abs() > AT_REST * size + ROUNDING * wanted.abs() {
                        return Err(Error::failed(format!(
                            "the reference {verb} with a {} of {}{}, and not at rest at home ({})",
                            DERIVATIVES[derivative],
                            words::number(value),
                            on_channel(channel, channels.len()),
                            words::number(home),
                        ))
                        .hint("use a `spline` from home to home, or a `multisine` or `chirp` with `fade:`"));
                    }
                }
            }
        }
        Ok(())
    }

    /// Like [`Limits::check`], for the samples that are sent to a plant which rests at home before and after them.
    /// Derivatives are differences, which never exceed those of the signal that was sampled.
    pub fn check_samples(&self, dt: f64, samples: &[Vec<f64>]) -> Result<()> {
        let channels = self.channels(samples.len())?;
        for (channel, samples) in samples.iter().enumerate() {
            let rest = [channels[channel].home; 3];
            let samples = [&rest[..], samples, &rest[..]].concat();
            if samples.iter().any(|value| !value.is_finite()) {
                return Err(Error::failed("the reference is not finite"));
            }
            check_differences(&channels, channel, dt, &samples)?;
        }
        Ok(())
    }

    /// For each channel, the largest factor by which the signal can be scaled about home and keep the limits. It is
    /// infinite where nothing binds.
    pub fn headroom(&self, signal: &Signal) -> Result<Vec<f64>> {
        let channels = self.channels(signal.channels())?;
        let extents = signal.extents(self.highest_derivative())?;
        Ok(channels.iter().zip(&extents).map(|(limits, extents)| headroom(limits, extents)).collect())
    }

    /// The signal scaled about home, up or down, until each channel uses `share` of its tightest limit.
    pub fn fill(&self, signal: &Signal, share: f64) -> Result<Signal> {
        let share = share.clamp(0.0, 1.0);
        self.scale(signal, |headroom| if headroom.is_finite() { share * headroom } else { 1.0 })
    }

    /// The signal scaled down about home, as little as keeps the limits.
    pub fn shrink(&self, signal: &Signal) -> Result<Signal> {
        self.scale(signal, |headroom| headroom.min(1.0))
    }

    fn scale(&self, signal: &Signal, gain: impl Fn(f64) -> f64) -> Result<Signal> {
        let channels = self.channels(signal.channels())?;
        let gains: Vec<f64> = self.headroom(signal)?.into_iter().map(gain).collect();
        let homes: Vec<f64> = channels.iter().map(|channel| channel.home).collect();
        Ok(signal.scaled(&homes, &gains).guarded(channels.iter().map(|channel| channel.bounds).collect()))
    }
}

impl ChannelLimits {
    /// Whether these samples and their differences keep the limits.
    pub fn admits(&self, dt: f64, samples: &[f64]) -> bool {
        check_differences(&[*self], 0, dt, samples).is_ok()
    }
}

/// The samples, their first differences over `dt`, their second, and so on.
pub fn differences(samples: &[f64], dt: f64) -> impl Iterator<Item = Vec<f64>> {
    let next = move |values: &Vec<f64>| Some(values.windows(2).map(|pair| (pair[1] - pair[0]) / dt).collect());
    std::iter::successors(Some(samples.to_vec()), next)
}

fn check_differences(channels: &[ChannelLimits], channel: usize, dt: f64, samples: &[f64]) -> Result<()> {
    let size = Interval::around(samples).magnitude();
    for (derivative, values) in differences(samples, dt).take(channels[channel].order() + 1).enumerate() {
        let extent = Interval::around(&values);
        let rounding = 8.0 * f64::EPSILON * size * power(2.0 / dt, derivative) + ROUNDING * extent.magnitude();
        inside(channels, channel, derivative, extent, if derivative == 0 { 0.0 } else { rounding })?;
    }
    Ok(())
}

fn headroom(limits: &ChannelLimits, extents: &[Interval]) -> f64 {
    let mut gain = f64::INFINITY;
    for (derivative, (extent, bound)) in extents.iter().zip(limits.bounds).enumerate() {
        let centre = if derivative == 0 { limits.home } else { 0.0 };
        // Where home is on a limit, a signal that comes back to it may cross it by a rounding error.
        let rounding = if extent.width().is_finite() { ROUNDING * extent.width() } else { 0.0 };
        for (used, room) in [(extent.high - centre, bound.high - centre), (centre - extent.low, centre - bound.low)] {
            if used > rounding && room.is_finite() {
                gain = gain.min(room / used);
            }
        }
    }
    gain
}

fn inside(limits: &[ChannelLimits], channel: usize, derivative: usize, extent: Interval, slack: f64) -> Result<()> {
    let (bound, name) = (limits[channel].bounds[derivative], DERIVATIVES[derivative]);
    let reached = match extent {
        Interval { high, .. } if high > bound.high + slack => high,
        Interval { low, .. } if low < bound.low - slack => low,
        _ => return Ok(()),
    };
    let how = if reached.is_finite() { format!("reaches {}", words::number(reached)) } else { "is unbounded".into() };
    let place = on_channel(channel, limits.len());
    Err(Error::failed(format!("the reference's {name} {how}{place}, outside the {name} limit {bound}"))
        .hint("make it smaller or smoother; `within(signal, limits)` scales it to fit"))
}
