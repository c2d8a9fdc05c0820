//! Smooth curves through waypoints: equations (8) to (15) of Zhou and Schoellig, with limits that hold at every
//! instant and on both sides.

mod basis;
mod bounded;
mod diagnose;
mod interpolate;
mod polynomial;
mod problem;
mod program;
mod repair;
mod uniform;

use serde::{Deserialize, Serialize};

use self::basis::Curve;
pub(super) use self::polynomial::Polynomial;
pub use self::problem::{Ends, SplineProblem};
pub use self::repair::Repair;
use super::scaled::scale;
use super::waveform::Waveform;
use super::{Interval, power};
use crate::Result;

/// A solved [`SplineProblem`]. [`Signal::as_spline`](super::Signal::as_spline) gives it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Spline {
    curves: Vec<Curve>,
    waypoints: Vec<Vec<f64>>,
    minimize: usize,
    /// How many derivatives are zero at the ends.
    resting: usize,
    repair: Option<Repair>,
}

impl Spline {
    /// The time of each waypoint.
    pub fn times(&self) -> &[f64] {
        &self.curves[0].basis.times
    }

    /// Each channel's waypoints, after any repair.
    pub fn waypoints(&self) -> &[Vec<f64>] {
        &self.waypoints
    }

    /// How the waypoints were changed to keep the limits, if they were.
    pub fn repair(&self) -> Option<&Repair> {
        self.repair.as_ref()
    }

    /// The integral of the squared minimised derivative, summed over the channels.
    pub fn cost(&self) -> f64 {
        let cost = |curve: &Curve, segment: usize| {
            let (span, derivative) = (curve.basis.span(segment), curve.piece(segment).derivative(self.minimize));
            derivative.inner_product(&derivative).max(0.0) * span / power(span, 2 * self.minimize)
        };
        self.curves.iter().flat_map(|curve| (0..curve.basis.segments()).map(move |segment| cost(curve, segment))).sum()
    }

    pub(super) fn scaled(&self, centres: &[f64], gains: &[f64]) -> Self {
        let mut spline = self.clone();
        for (channel, (curve, points)) in spline.curves.iter_mut().zip(&mut spline.waypoints).enumerate() {
            for value in curve.weights.iter_mut().chain(points) {
                *value = scale(*value, centres[channel], gains[channel]);
            }
        }
        spline
    }

    /// One channel at rising offsets from the start.
    fn trace(&self, curve: &Curve, offsets: impl Iterator<Item = f64>, derivative: usize) -> Vec<f64> {
        let (times, duration) = (self.times(), self.duration());
        let (mut from, mut to, mut span, mut gain, mut piece) = (0.0, f64::NEG_INFINITY, 1.0, 1.0, Polynomial::zero(0));
        let value = |offset: f64| {
            let outside = offset < 0.0 || offset > duration;
            if outside || ((offset == 0.0 || offset == duration) && derivative <= self.resting) {
                let end = if offset <= 0.0 { 0 } else { curve.weights.len() - 1 };
                return if derivative == 0 { curve.weights[end] } else { 0.0 };
            }
            if offset >= to {
                let segment = times[1..times.len() - 1].partition_point(|time| time - times[0] <= offset);
                (from, to, span) =
                    (times[segment] - times[0], times[segment + 1] - times[0], curve.basis.span(segment));
                (piece, gain) = (curve.piece(segment).derivative(derivative), power(1.0 / span, derivative));
            }
            gain * piece.at((offset - from) / span)
        };
        offsets.map(value).collect()
    }
}

impl Curve {
    /// The range of the value and of each derivative up to `highest`.
    fn extents(&self, highest: usize) -> Vec<Interval> {
        let mut extents = vec![Interval::EMPTY; highest + 1];
        for segment in 0..self.basis.segments() {
            self.piece(segment).for_each_derivative(highest, |order, derivative, turns| {
                let gain = power(1.0 / self.basis.span(segment), order);
                let heights = turns.iter().map(|&place| gain * derivative.at(place));
                extents[order] = heights.fold(extents[order], Interval::including);
            });
        }
        // Where a derivative jumps between segments, the next is unbounded.
        if self.basis.segments() > 1 && extents[0].width() > 0.0 {
            extents.iter_mut().skip(self.basis.continuity + 2).for_each(|extent| *extent = Interval::ALL);
        }
        extents
    }
}

impl Waveform for Spline {
    fn channels(&self) -> usize {
        self.curves.len()
    }

    fn duration(&self) -> f64 {
        self.times()[self.times().len() - 1] - self.start()
    }

    fn start(&self) -> f64 {
        self.times()[0]
    }

    fn at(&self, time: f64, derivative: usize) -> Result<Vec<f64>> {
        let offset = || std::iter::once(time - self.start());
        Ok(self.curves.iter().map(|curve| self.trace(curve, offset(), derivative)[0]).collect())
    }

    fn sample(&self, dt: f64, steps: usize, derivative: usize) -> Result<Vec<Vec<f64>>> {
        let offsets = || (0..steps).map(|step| step as f64 * dt);
        Ok(self.curves.iter().map(|curve| self.trace(curve, offsets(), derivative)).collect())
    }

    fn extents(&self, highest: usize) -> Result<Vec<Vec<Interval>>> {
        Ok(self.curves.iter().map(|curve| curve.extents(highest)).collect())
    }
}
