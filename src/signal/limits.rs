//! Bounds on a signal and its first three derivatives.

use serde::{Deserialize, Serialize};

use super::positive;
use super::scaled::scale;
use crate::{Error, Result, words};

/// The names of the limits, by the derivative that each bounds.
pub const DERIVATIVES: [&str; 4] = ["value", "velocity", "acceleration", "jerk"];

/// The numbers from `low` to `high`. An open side is infinite.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(from = "Sides", into = "Sides")]
pub struct Interval {
    /// The least.
    pub low: f64,
    /// The greatest.
    pub high: f64,
}

/// JSON has no infinity, so an open side is stored as absent.
type Sides = (Option<f64>, Option<f64>);

/// One channel's interval for each of [`DERIVATIVES`].
pub(super) type Bounds = [Interval; 4];

/// What one channel must keep.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ChannelLimits {
    /// The interval for each of [`DERIVATIVES`].
    pub bounds: [Interval; 4],
    /// The value at which a training reference begins and ends at rest.
    pub home: f64,
}

/// What a reference must keep: the same for every channel, or given for each.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    channels: Vec<ChannelLimits>,
    /// Bounds on the plant's outputs: none, one for all, or one for each.
    outputs: Vec<Interval>,
}

impl Interval {
    /// Every number.
    pub const ALL: Self = Self::new(f64::NEG_INFINITY, f64::INFINITY);
    /// No number.
    pub const EMPTY: Self = Self::new(f64::INFINITY, f64::NEG_INFINITY);

    /// From `low` to `high`.
    pub const fn new(low: f64, high: f64) -> Self {
        Self { low, high }
    }

    /// From `-size` to `size`.
    pub const fn symmetric(size: f64) -> Self {
        Self::new(-size, size)
    }

    /// The smallest interval that holds all of `values`.
    pub fn around(values: &[f64]) -> Self {
        let (low, high) = crate::math::stats::extent(values);
        Self { low, high }
    }

    /// The smallest interval that also holds `value`.
    pub fn including(self, value: f64) -> Self {
        Self::new(if value < self.low { value } else { self.low }, if value > self.high { value } else { self.high })
    }

    /// Whether `value` lies inside or on an edge.
    pub fn contains(self, value: f64) -> bool {
        self.low <= value && value <= self.high
    }

    /// The nearest number inside.
    #[inline]
    pub fn clamp(self, value: f64) -> f64 {
        let raised = if value < self.low { self.low } else { value };
        if raised > self.high { self.high } else { raised }
    }

    /// `high − low`.
    pub fn width(self) -> f64 {
        self.high - self.low
    }

    /// The largest magnitude inside.
    pub fn magnitude(self) -> f64 {
        self.low.abs().max(self.high.abs())
    }

    fn check_room(self, name: &'static str) -> Result<()> {
        if self.low < self.high {
            return Ok(());
        }
        Err(Error::invalid(format!("the {name} limit {self} leaves no room"))
            .hint("a limit is a positive number, for ±, or a pair with the low end first")
            .argument(name))
    }
}

impl From<Sides> for Interval {
    fn from((low, high): Sides) -> Self {
        Self::new(low.unwrap_or(f64::NEG_INFINITY), high.unwrap_or(f64::INFINITY))
    }
}

impl From<Interval> for Sides {
    fn from(Interval { low, high }: Interval) -> Self {
        (low.is_finite().then_some(low), high.is_finite().then_some(high))
    }
}

impl std::fmt::Display for Interval {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.low == -self.high {
            write!(out, "±{}", words::number(self.high))
        } else {
            write!(out, "[{}, {}]", words::number(self.low), words::number(self.high))
        }
    }
}

impl ChannelLimits {
    /// No limit, with home at 0.
    pub const NONE: Self = Self { bounds: [Interval::ALL; 4], home: 0.0 };

    /// The bounds on the value.
    pub fn value(&self) -> Interval {
        self.bounds[0]
    }

    /// The bounds on the velocity.
    pub fn velocity(&self) -> Interval {
        self.bounds[1]
    }

    /// The highest derivative that is bounded; 0 if none is.
    pub fn order(&self) -> usize {
        self.bounds.iter().rposition(|&bound| bound != Interval::ALL).unwrap_or(0)
    }

    /// Refuses limits under which a channel that has begun to move could never be sure to stop.
    pub fn check_stoppable(&self) -> Result<()> {
        let lowest = if self.order() == 3 && self.value() != Interval::ALL { 1 } else { 2 };
        match (lowest..4).find(|&derivative| self.bounds[derivative].low == 0.0 || self.bounds[derivative].high == 0.0)
        {
            Some(derivative) => Err(Error::invalid(format!(
                "the {} limit {} leaves no way to brake",
                DERIVATIVES[derivative], self.bounds[derivative]
            ))
            .hint("give it some room on both sides of zero")
            .argument("limits")),
            None => Ok(()),
        }
    }
}

impl Limits {
    /// Limits for each channel. A single entry serves any number of channels.
    pub fn new(channels: Vec<ChannelLimits>) -> Result<Self> {
        if channels.is_empty() {
            return Err(Error::invalid("limits need at least one channel"));
        }
        for channel in &channels {
            for (derivative, &Interval { low, high }) in channel.bounds.iter().enumerate() {
                let name = DERIVATIVES[derivative];
                let bound = Interval { low, high };
                bound.check_room(name)?;
                if derivative > 0 && (low > 0.0 || high < 0.0) {
                    let (first, second) = (words::number(low.abs()), words::number(high.abs()));
                    return Err(Error::invalid(format!("the {name} limit {bound} does not allow standing still"))
                        .hint(format!(
                            "a pair is low and high; for two channels write [[-{first}, {first}], [-{second}, {second}]]"
                        ))
                        .argument(name));
                }
            }
            if !channel.home.is_finite() {
                return Err(Error::invalid("`home` must be a finite number").argument("home"));
            }
        }
        Ok(Self { channels, outputs: Vec::new() })
    }

    /// Also bounds the plant's outputs: one interval for all of them, or one for each.
    pub fn with_outputs(self, outputs: Vec<Interval>) -> Result<Self> {
        outputs.iter().try_for_each(|bound| bound.check_room("output"))?;
        Ok(Self { outputs, ..self })
    }

    /// The bounds on each of a plant's `count` outputs, which are [`Interval::ALL`] if none was given.
    pub fn outputs(&self, count: usize) -> Result<Vec<Interval>> {
        match self.outputs[..] {
            [] => Ok(vec![Interval::ALL; count]),
            [shared] => Ok(vec![shared; count]),
            _ if self.outputs.len() == count => Ok(self.outputs.clone()),
            _ => Err(Error::invalid(format!("{} outputs are limited, but the plant has {count}", self.outputs.len()))
                .hint("give one `output` limit for all, or one for each")
                .argument("limits")),
        }
    }

    /// The bounds on the outputs as they were given: none, one for all, or one for each.
    pub fn output_entries(&self) -> &[Interval] {
        &self.outputs
    }

    /// The reference's limits drawn towards home by a positive factor. Those on the outputs stay.
    pub fn scaled(&self, factor: f64) -> Result<Self> {
        let (factor, mut scaled) = (positive("factor", factor)?, self.clone());
        for channel in &mut scaled.channels {
            for (derivative, bound) in channel.bounds.iter_mut().enumerate() {
                let centre = if derivative == 0 { channel.home } else { 0.0 };
                *bound = Interval::new(scale(bound.low, centre, factor), scale(bound.high, centre, factor));
            }
        }
        Ok(scaled)
    }

    /// The same symmetric limits on the value, velocity and acceleration of every channel, with home at 0.
    pub fn symmetric(value: f64, velocity: f64, acceleration: f64) -> Result<Self> {
        let bounds = [value, velocity, acceleration, f64::INFINITY].map(Interval::symmetric);
        Self::new(vec![ChannelLimits { bounds, home: 0.0 }])
    }

    /// The entries as they were given: one for all channels, or one for each.
    pub fn entries(&self) -> &[ChannelLimits] {
        &self.channels
    }

    /// The limits of each of `count` channels. Fails if they are for another number, or if a home is outside them.
    pub fn channels(&self, count: usize) -> Result<Vec<ChannelLimits>> {
        let channels = self.spread(count)?;
        match channels.iter().find(|channel| !channel.value().contains(channel.home)) {
            Some(channel) => Err(Error::invalid(format!(
                "`home` is {}, which is outside the value limit {}",
                words::number(channel.home),
                channel.value()
            ))
            .hint("a reference begins and ends at rest at `home`: give `limits` a `home:` inside the value limit")
            .argument("limits")),
            None => Ok(channels),
        }
    }

    /// The highest derivative that is bounded on any channel; 0 if none is.
    pub fn highest_derivative(&self) -> usize {
        self.channels.iter().map(ChannelLimits::order).max().unwrap_or(0)
    }

    /// Like [`Limits::channels`], for work to which home does not matter.
    pub(super) fn spread(&self, count: usize) -> Result<Vec<ChannelLimits>> {
        match self.channels[..] {
            [shared] => Ok(vec![shared; count]),
            _ if self.channels.len() == count => Ok(self.channels.clone()),
            _ => Err(Error::invalid(format!(
                "the limits are for {} channels, but the signal has {count}",
                self.channels.len()
            ))
            .hint("give one limit for all channels, or one for each")
            .argument("limits")),
        }
    }
}

/// " on channel 2", or nothing where there is only one.
pub(super) fn on_channel(channel: usize, channels: usize) -> String {
    if channels == 1 { String::new() } else { format!(" on channel {}", channel + 1) }
}
