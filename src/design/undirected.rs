//! References that use no model: the gentle first one, and the baselines that an active design has to beat.

use std::f64::consts::TAU;

use super::probe::probe_limits;
use super::{RAMP, Task};
use crate::Result;
use crate::caps::Cap;
use crate::math::Stream;
use crate::signal::{ChannelLimits, Interval, Limits, Multisine, Signal, SplineProblem, Tone};

/// Harmonics in a baseline's multisine.
pub const TONES: Cap = Cap { what: "tones", most: 2000, remedy: "use fewer" };
inventory::submit!(TONES);

/// The first reference, when nothing is known of the plant: small, and wider in band than the task.
pub fn gentle_reference(task: &Task, limits: &Limits, inputs: usize, duration: f64, stream: Stream) -> Result<Signal> {
    let share = closed_limits(limits, inputs, task)?.scaled(RAMP[0])?.channels(inputs)?;
    let mut channels = probe_limits(limits, inputs, task, &task.peaks(duration)?)?.channels(inputs)?;
    for (channel, share) in channels.iter_mut().zip(share) {
        for (bound, share) in channel.bounds.iter_mut().zip(share.bounds) {
            *bound = Interval::new(share.clamp(bound.low), share.clamp(bound.high));
        }
    }
    let limits = Limits::new(channels)?;
    random_multisine(&limits, inputs, duration, band_count(task, duration)? * 3 / 2, stream)
}

/// The limits, with the task's range in place of any open side of the value limit.
pub fn closed_limits(limits: &Limits, inputs: usize, task: &Task) -> Result<Limits> {
    let extents = task.extents()?;
    let widest = extents.iter().map(|extent| extent.width().max(extent.magnitude())).fold(0.0, f64::max);
    let close = |(channel, mut limits): (usize, ChannelLimits)| {
        let own = extents.get(channel).filter(|extent| extents.len() == inputs && extent.width() > 0.0);
        let reach = 1.5 * own.map_or(widest, |own| (own.high - limits.home).max(limits.home - own.low));
        let reach = if reach > 0.0 { reach } else { 1.0 };
        let Interval { low, high } = &mut limits.bounds[0];
        *low = if low.is_finite() { *low } else { limits.home - reach };
        *high = if high.is_finite() { *high } else { limits.home + reach };
        limits
    };
    Limits::new(limits.channels(inputs)?.into_iter().enumerate().map(close).collect())?
        .with_outputs(limits.output_entries().into())
}

/// The minimum-snap spline from home through evenly timed waypoints to home, repaired until it keeps the limits.
/// `waypoints` holds one list for each channel.
pub fn spline_through(waypoints: &[Vec<f64>], limits: &Limits, duration: f64) -> Result<Signal> {
    let with_home =
        |(points, limits): (&Vec<f64>, ChannelLimits)| [&[limits.home], &points[..], &[limits.home]].concat();
    let waypoints: Vec<Vec<f64>> = waypoints.iter().zip(limits.channels(waypoints.len())?).map(with_home).collect();
    let segments = waypoints.first().map_or(1, |points| points.len() - 1);
    let times = (0..=segments).map(|index| duration * (index as f64 / segments as f64)).collect();
    SplineProblem::new(times, waypoints).with_limits(limits).solve_with_repair()
}

/// How many waypoints or tones cover the task's band: two for each of its periods in an episode.
pub fn band_count(task: &Task, duration: f64) -> Result<usize> {
    task.check_duration(duration)?;
    Ok(((2.0 * task.frequency(duration)? * duration / TAU).round() as usize).clamp(4, 1000))
}

/// Equal tones at the first harmonics of the duration with random phases, stretched over the value limit, faded in
/// from home and scaled to the tightest limit. The value limits must be closed.
pub fn random_multisine(limits: &Limits, inputs: usize, duration: f64, tones: usize, stream: Stream) -> Result<Signal> {
    let (channels, tones, mut random) = (limits.channels(inputs)?, TONES.check(tones as f64)?, stream.random());
    let mut tone = |harmonic: usize| Tone {
        frequency: harmonic as f64 / duration,
        amplitude: 1.0,
        phase: random.uniform(0.0, TAU),
    };
    let tones: Vec<Vec<Tone>> = channels.iter().map(|_| (1..=tones).map(&mut tone).collect()).collect();
    let swings = Multisine { tones, offsets: vec![0.0; inputs], duration, fade: 0.0 };
    let extents = swings.clone().signal()?.extents(0)?;
    let mut faded = Multisine { fade: duration * (1.2 / swings.tones[0].len() as f64).min(0.2), ..swings };
    for (channel, limits) in channels.iter().enumerate() {
        let gain = limits.value().width() / extents[channel][0].width();
        let middle = limits.value().low - gain * extents[channel][0].low - limits.home;
        faded.tones[channel].iter_mut().for_each(|tone| tone.amplitude = gain);
        // A tone too slow to turn is an offset that fades with the rest.
        faded.tones[channel].push(Tone { frequency: 1e-9 / duration, amplitude: middle, phase: TAU / 4.0 });
        faded.offsets[channel] = limits.home;
    }
    limits.fill(&faded.signal()?, 1.0)
}
