//! The references that are searched: quintic B-splines from rest at home to rest at home.
//!
//! A B-spline's derivatives lie within the differences of its control points, so linear bounds on those keep the limits
//! at every instant.

use crate::Result;
use crate::signal::{ChannelLimits, Limits, Signal};

const DEGREE: usize = 5;
const SWEEPS: usize = 8;

/// The weights of the first, second and third difference.
const DIFFERENCES: [&[f64]; 3] = [&[-1.0, 1.0], &[1.0, -2.0, 1.0], &[-1.0, 3.0, -3.0, 1.0]];

/// A member is its free control points as offsets from home, channel after channel.
#[derive(Debug, Clone)]
pub(super) struct Family<'a> {
    limits: &'a Limits,
    pub channels: Vec<ChannelLimits>,
    /// The free control points of one channel.
    pub points: usize,
    duration: f64,
}

impl<'a> Family<'a> {
    /// The family whose knots are about `spacing` seconds apart.
    pub fn new(limits: &'a Limits, channels: usize, duration: f64, spacing: f64) -> Result<Self> {
        let points = ((duration / spacing).round() as usize).clamp(12, 1000) - DEGREE;
        Ok(Self { limits, channels: limits.channels(channels)?, points, duration })
    }

    /// The seconds between knots.
    pub fn spacing(&self) -> f64 {
        self.duration / (self.points + DEGREE) as f64
    }

    /// The time at which a free control point counts most.
    pub fn peak(&self, point: usize) -> f64 {
        (point + DEGREE.div_ceil(2)) as f64 * self.spacing()
    }

    /// What the first free control point adds to a reference for each unit. The next adds the same one knot later.
    pub fn bump(&self) -> Result<Signal> {
        let points = (0..self.points + 2 * DEGREE).map(|index| f64::from(index == DEGREE)).collect();
        Signal::from_control_points(DEGREE, self.duration, &[points])
    }

    /// Moves a member to a nearby one that about keeps the limits, by projecting onto one bound after another.
    pub fn project(&self, member: &mut [f64]) {
        for (free, limits) in member.chunks_exact_mut(self.points).zip(&self.channels) {
            let mut points = [&[0.0; 3], &*free, &[0.0; 3]].concat();
            for _ in 0..SWEEPS {
                let mut span = 1.0;
                for (weights, bound) in DIFFERENCES.iter().zip(&limits.bounds[1..]) {
                    span *= self.spacing();
                    for first in 0..=points.len() - weights.len() {
                        let movable =
                            || (first..).zip(*weights).filter(|(index, _)| (3..3 + self.points).contains(index));
                        let difference: f64 = movable().map(|(index, weight)| weight * points[index]).sum();
                        let excess = difference - bound.clamp(difference / span) * span;
                        let norm: f64 = movable().map(|(_, weight)| weight * weight).sum();
                        movable().for_each(|(index, weight)| points[index] -= excess * weight / norm);
                    }
                }
                points.iter_mut().for_each(|point| *point = limits.value().clamp(limits.home + *point) - limits.home);
            }
            free.copy_from_slice(&points[3..3 + self.points]);
        }
    }

    /// A member as a reference, scaled down by whatever the projection has left outside the limits.
    pub fn signal(&self, member: &[f64]) -> Result<Signal> {
        let with_ends = |(free, limits): (&[f64], &ChannelLimits)| {
            let offsets = [0.0; DEGREE].iter().chain(free).chain(&[0.0; DEGREE]);
            offsets.map(|offset| limits.value().clamp(limits.home + offset)).collect()
        };
        let channels: Vec<Vec<f64>> = member.chunks_exact(self.points).zip(&self.channels).map(with_ends).collect();
        self.limits.shrink(&Signal::from_control_points(DEGREE, self.duration, &channels)?)
    }
}
