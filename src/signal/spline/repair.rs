//! Changing waypoints until a spline through them keeps the limits.

use serde::{Deserialize, Serialize};

use super::SplineProblem;
use super::basis::Curve;
use super::bounded::confine;
use super::problem::Space;
use crate::Result;
use crate::signal::scaled::scale;
use crate::signal::{ChannelLimits, Signal};

/// The factor by which waypoints move towards home after each failure.
const SHRINK: f64 = 0.9;

/// Below this scale nothing of the waypoints is left, and the spline stays at home.
const SMALLEST: f64 = 1e-9;

/// How a spline's waypoints were changed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Repair {
    /// Each channel's waypoints as they were asked for.
    pub requested: Vec<Vec<f64>>,
    /// How many were outside the value limit and were moved onto it.
    pub clipped: usize,
    /// The factor by which each channel's were then scaled about home.
    pub scales: Vec<f64>,
}

impl SplineProblem {
    /// Like [`SplineProblem::solve`], but waypoints that no spline can meet are clipped to the value limit and then
    /// shrunk towards home. [`Spline::repair`](super::Spline::repair) says what was done.
    pub fn solve_with_repair(mut self) -> Result<Signal> {
        let Some(limits) = self.limits.clone() else { return self.solve() };
        let space = self.take_space()?;
        let limits = limits.channels(self.waypoints.len())?;
        let mut repair = Repair { requested: self.waypoints.clone(), clipped: 0, scales: Vec::new() };
        let mut curves = Vec::new();
        for (points, limits) in self.waypoints.iter_mut().zip(&limits) {
            repair.clipped += points.iter().filter(|&&point| !limits.value().contains(point)).count();
            points.iter_mut().for_each(|point| *point = limits.value().clamp(*point));
            let (curve, factor) = shrink(&space, points, limits)?;
            curves.push(curve);
            repair.scales.push(factor);
        }
        let repair = (repair.requested != self.waypoints).then_some(repair);
        Ok(space.signal(curves, self.waypoints, &limits, repair))
    }
}

/// Scales `points` about home until there is a curve, and returns it with the scale.
fn shrink(space: &Space, points: &mut Vec<f64>, limits: &ChannelLimits) -> Result<(Curve, f64)> {
    let (original, mut factor) = (points.clone(), 1.0);
    loop {
        *points = original.iter().map(|&point| limits.value().clamp(scale(point, limits.home, factor))).collect();
        let unbounded = space.unbounded(std::slice::from_ref(points))?.remove(0);
        if factor == 0.0 {
            return Ok((unbounded, factor));
        }
        if let Ok(curve) = confine(space, &unbounded, points, &limits.bounds)? {
            return Ok((curve, factor));
        }
        factor = if factor > SMALLEST { factor * SHRINK } else { 0.0 };
    }
}
