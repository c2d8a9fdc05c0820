//! Limits, and holding a signal to them.

use super::arguments::{Limit, PerChannel, one_or_list};
use crate::nodes::prelude::*;
use crate::signal::{ChannelLimits, DERIVATIVES, Interval, Limits, Signal};

impl Object for Limits {
    const NAME: &'static str = "limits";

    fn summary(&self) -> String {
        let named = |(derivative, name): (usize, &str)| {
            let shown: Vec<String> =
                self.entries().iter().map(|channel| channel.bounds[derivative].to_string()).collect();
            bound(self, derivative).map(|_| format!("{name} {}", shown.join(" / ")))
        };
        let parts: Vec<String> = DERIVATIVES.into_iter().enumerate().filter_map(named).collect();
        if parts.is_empty() { "no limit on the reference".into() } else { parts.join(", ") }
    }
}

object! {
    /// What a reference must keep. Each limit reads as `[low, high]`, as a list of those if the limits were given
    /// for each channel, or as `none`.
    Limits, cached;
    /// The limit on the value.
    value(limits) -> Option<Value> = bound(limits, 0);
    /// The limit on the velocity.
    velocity(limits) -> Option<Value> = bound(limits, 1);
    /// The limit on the acceleration.
    acceleration(limits) -> Option<Value> = bound(limits, 2);
    /// The limit on the jerk.
    jerk(limits) -> Option<Value> = bound(limits, 3);
    /// Where a training reference begins and ends.
    home(limits) -> Value = one_or_list(limits.entries().iter().map(|channel| channel.home));
    /// The limit on the plant's output.
    output(limits) -> Option<Value> = pairs(limits.output_entries().iter().copied());
}

fn bound(limits: &Limits, derivative: usize) -> Option<Value> {
    pairs(limits.entries().iter().map(|channel| channel.bounds[derivative]))
}

fn pairs(intervals: impl Iterator<Item = Interval> + Clone) -> Option<Value> {
    let is_limited = intervals.clone().any(|interval| interval != Interval::ALL);
    is_limited.then(|| one_or_list(intervals.map(|interval| [interval.low, interval.high])))
}

/// Bounds on a reference and its derivatives.
///
/// A number is ±, and a pair is low and high; `inf` leaves a side open. For a limit of its own on each channel, give a
/// list of those: `[[-1, 1], [0, 2]]`. A bare pair is never two channels.
#[apply(node!)]
#[runs(Folded)]
#[example("report top = limits(value: [-2, 5], velocity: 3).velocity")]
fn limits(
    _: &mut Call,
    /// The limit on the value.
    value: Option<Limit>,
    /// The limit on the first derivative.
    velocity: Option<Limit>,
    /// The limit on the second.
    acceleration: Option<Limit>,
    /// The limit on the third.
    jerk: Option<Limit>,
    /// Where a training reference begins and ends at rest: a number, or one for each channel.
    #[default(0)]
    home: PerChannel,
    /// The limit on the plant's outputs, which designs keep their prediction inside.
    output: Option<Limit>,
) -> Result<Limits> {
    let bounds = [value, velocity, acceleration, jerk].map(|limit| limit.map_or(vec![Interval::ALL], |limit| limit.0));
    let counts: Vec<(&str, usize)> =
        DERIVATIVES.into_iter().zip(bounds.iter().map(Vec::len)).chain([("home", home.0.len())]).collect();
    let (widest, count) = counts.iter().copied().max_by_key(|&(_, count)| count).unwrap_or_default();
    if let Some((name, other)) = counts.into_iter().find(|&(_, other)| other != 1 && other != count) {
        return Err(Error::invalid(format!("`{name}` is for {other} channels, but `{widest}` is for {count}"))
            .hint("give each limit once for all channels, or once for each")
            .argument(name));
    }
    let channel = |index: usize| ChannelLimits {
        bounds: bounds.each_ref().map(|given| given[index % given.len()]),
        home: home.0[index % home.0.len()],
    };
    Limits::new((0..count).map(channel).collect())?.with_outputs(output.map_or(Vec::new(), |limit| limit.0))
}

/// A signal scaled about home until it keeps the limits at every instant.
///
/// Each channel has its own factor. A signal that jumps, or white noise, keeps no limit on a derivative at any size.
#[apply(node!)]
#[runs(Scheduled)]
#[example(
    "report top = (chirp(from: 0.1, to: 1, duration: 20, fade: 2) |> within(limits(velocity: 1)) |> extent(derivative: 1))[1]"
)]
fn within(
    _: &mut Call,
    /// The signal.
    signal: Arc<Signal>,
    /// What it must keep.
    limits: Arc<Limits>,
    /// Scales up or down until each channel uses this share of its tightest limit. By default it only shrinks.
    fill: Option<f64>,
) -> Result<Signal> {
    if limits.headroom(&signal)?.contains(&0.0) {
        let cause = limits.check(&signal).err().map_or(String::new(), |error| format!(": {}", error.message));
        return Err(Error::failed(format!("the signal keeps the limits at no size{cause}"))
            .hint("use a smooth signal, and put `home` strictly inside the value limit"));
    }
    match fill {
        Some(share) if share > 0.0 && share <= 1.0 => limits.fill(&signal, share),
        Some(share) => {
            Err(Error::invalid(format!("`fill` must be above 0 and at most 1, but it is {}", words::number(share)))
                .argument("fill"))
        }
        None => limits.shrink(&signal),
    }
}

/// The lowest and the highest value of a signal, or of a derivative, over its whole duration.
///
/// The result is `[low, high]`, or a list of those for several channels. A spline's comes from the roots of its
/// derivative; a formula's from a dense grid that is refined at the peaks.
#[apply(node!)]
#[runs(Scheduled)]
#[example("report speeds = extent(spline([0, 1], times: [0, 2]), derivative: 1)")]
fn extent(
    _: &mut Call,
    /// The signal.
    signal: Arc<Signal>,
    /// Which derivative: 1 is the velocity.
    #[default(0)]
    derivative: usize,
) -> Result<Value> {
    let extents = signal.extents(derivative)?;
    Ok(one_or_list(extents.iter().map(|channel| [channel[derivative].low, channel[derivative].high])))
}
