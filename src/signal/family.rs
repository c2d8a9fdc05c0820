//! The references among which a design searches: quintic B-splines from rest at home to rest at home.
//!
//! A B-spline's derivatives lie within the differences of its control points, so linear bounds on those keep the limits
//! at every instant.

use super::{ChannelLimits, Limits, Signal};
use crate::Result;
use crate::math::stats;

const DEGREE: usize = 5;

/// A member is its free control points as offsets from home, channel after channel.
#[derive(Debug, Clone)]
pub(crate) struct Family<'a> {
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

    /// What the first free control point adds to a reference for each unit. The next adds the same one knot later.
    pub fn bump(&self) -> Result<Signal> {
        let points = (0..self.points + 2 * DEGREE).map(|index| f64::from(index == DEGREE)).collect();
        Signal::from_control_points(DEGREE, self.duration, &[points])
    }

    /// Moves a member to the nearest that keeps the limits.
    pub fn project(&self, member: &mut [f64]) {
        for (free, limits) in member.chunks_exact_mut(self.points).zip(&self.channels) {
            let points: Vec<f64> = free.iter().map(|offset| limits.home + offset).collect();
            let nearest = limits.nearest_from_home_to_home(self.spacing(), &points);
            free.iter_mut().zip(nearest).for_each(|(offset, point)| *offset = point - limits.home);
        }
    }

    /// The feasible member whose control points are nearest to a reference's local means.
    pub fn smoothed(reference: &Signal, limits: &'a Limits, dt: f64) -> Result<Signal> {
        let (duration, samples) = (reference.duration(), reference.sample(dt, reference.steps(dt))?);
        let (family, mut member) =
            (Self::new(limits, samples.len(), duration, (duration / 100.0).max(dt))?, Vec::new());
        for (samples, limits) in samples.iter().zip(&family.channels) {
            let row = |knots: f64| ((knots * family.spacing() / dt) as usize).min(samples.len() - 1);
            // A control point counts most in the middle of its basis function.
            let peaks = (0..family.points).map(|point| (point + DEGREE.div_ceil(2)) as f64);
            member.extend(peaks.map(|peak| stats::mean(&samples[row(peak - 0.5)..=row(peak + 0.5)]) - limits.home));
        }
        family.project(&mut member);
        family.signal(&member)
    }

    /// A member as a reference, scaled down by whatever rounding has left outside the limits.
    pub fn signal(&self, member: &[f64]) -> Result<Signal> {
        let with_ends = |(free, limits): (&[f64], &ChannelLimits)| {
            let offsets = [0.0; DEGREE].iter().chain(free).chain(&[0.0; DEGREE]);
            offsets.map(|offset| limits.value().clamp(limits.home + offset)).collect()
        };
        let channels: Vec<Vec<f64>> = member.chunks_exact(self.points).zip(&self.channels).map(with_ends).collect();
        self.limits.shrink(&Signal::from_control_points(DEGREE, self.duration, &channels)?)
    }
}
