//! What is asked of a spline, checked and with its defaults filled in.

use std::sync::Arc;

use rayon::prelude::*;

use super::basis::{Basis, Curve};
use super::interpolate::interpolate;
use super::polynomial::TERMS;
use super::program::Program;
use super::{Repair, Spline, bounded, diagnose};
use crate::caps::Cap;
use crate::signal::waveform::Shape;
use crate::signal::{ChannelLimits, DERIVATIVES, Limits, Signal};
use crate::{Error, Result, words};

pub const WAYPOINTS: Cap =
    Cap { what: "numbers in a spline's waypoints", most: 10_000_000, remedy: "split it into several splines" };
inventory::submit!(WAYPOINTS);

/// The conditions at the first and the last waypoint.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Ends {
    /// Every derivative below the minimised one, or below a limited one, is zero.
    Rest,
    /// Only the value is fixed.
    Free,
}

/// The curve through waypoints with the least integral of a squared derivative.
#[derive(Debug, Clone)]
pub struct SplineProblem {
    /// The time of each waypoint, rising.
    pub times: Vec<f64>,
    /// Each channel's waypoints.
    pub waypoints: Vec<Vec<f64>>,
    /// The derivative to minimise: 2 is acceleration, 3 jerk and 4 snap.
    pub minimize: usize,
    /// The degree of each segment; by default twice the continuity, plus one.
    pub degree: Option<usize>,
    /// How many derivatives are continuous; by default all below the minimised one and below any limited one.
    pub continuity: Option<usize>,
    /// The conditions at the ends.
    pub ends: Ends,
    /// What the curve must keep at every instant.
    pub limits: Option<Limits>,
}

/// The curves among which the optimum is sought, and the objective.
#[derive(Debug, Clone)]
pub(super) struct Space {
    pub basis: Basis,
    pub minimize: usize,
    /// How many derivatives are zero at the ends.
    pub resting: usize,
    pub ends: Ends,
}

impl SplineProblem {
    /// Minimum snap from rest to rest, without limits. `waypoints` holds one list for each channel.
    pub fn new(times: Vec<f64>, waypoints: Vec<Vec<f64>>) -> Self {
        Self { times, waypoints, minimize: 4, degree: None, continuity: None, ends: Ends::Rest, limits: None }
    }

    /// The same problem under limits.
    pub fn with_limits(self, limits: &Limits) -> Self {
        Self { limits: Some(limits.clone()), ..self }
    }

    /// The optimum. If there is none, the error names a limit and a segment, and says what duration would do.
    pub fn solve(mut self) -> Result<Signal> {
        let space = self.take_space()?;
        let mut curves = space.unbounded(&self.waypoints)?;
        let limits = self.limits.as_ref().map_or(Ok(Vec::new()), |limits| limits.spread(curves.len()))?;
        if !limits.is_empty() {
            let confine = |(channel, curve): (usize, &Curve)| {
                bounded::confine(&space, curve, &self.waypoints[channel], &limits[channel].bounds)
            };
            let outcomes: Vec<_> = curves.par_iter().enumerate().map(confine).collect();
            let outcomes = outcomes.into_iter().collect::<Result<Vec<_>>>()?;
            if let Some(error) = diagnose::explain(&space, &curves, &self.waypoints, &limits, &outcomes) {
                return Err(error);
            }
            curves = outcomes.into_iter().flatten().collect();
        }
        Ok(space.signal(curves, self.waypoints, &limits, None))
    }

    /// Finds the mistakes that show without solving.
    pub fn check(mut self) -> Result<()> {
        self.take_space()?;
        self.limits.map_or(Ok(()), |limits| limits.spread(self.waypoints.len()).map(drop))
    }

    /// Checks the problem, and moves its times into the space.
    pub(super) fn take_space(&mut self) -> Result<Space> {
        self.check_points()?;
        let limited = self.limits.as_ref().map_or(0, Limits::highest_derivative);
        let minimize = self.minimize;
        if !(1..=TERMS / 2).contains(&minimize) {
            return Err(Error::invalid(format!("`minimize` must be from 1 to {}", TERMS / 2))
                .hint("2 is acceleration, 3 is jerk and 4 is snap")
                .argument("minimize"));
        }
        let smooth = minimize.max(limited) - 1;
        let continuity = self.continuity.unwrap_or(smooth);
        let degree = self.degree.unwrap_or((2 * smooth + 1).max(continuity.saturating_add(1)));
        if degree >= TERMS || degree < minimize {
            return Err(Error::invalid(format!(
                "the degree is {degree}, but it must be from {minimize}, the minimised derivative, to {}",
                TERMS - 1
            ))
            .hint("a cubic spline is `minimize: 2`, a quintic one `minimize: 3`")
            .argument(if self.degree.is_some() { "degree" } else { "continuity" }));
        }
        if continuity >= degree {
            return Err(Error::invalid(format!(
                "segments of degree {degree} cannot differ with continuity {continuity}"
            ))
            .hint("raise `degree` above `continuity`")
            .argument("degree"));
        }
        if continuity + 1 < limited {
            return Err(Error::invalid(format!(
                "with continuity {continuity} the {} can jump, so no {} limit can hold",
                DERIVATIVES[continuity + 1],
                DERIVATIVES[limited]
            ))
            .hint(format!("raise `continuity` to {}", limited - 1))
            .argument("continuity"));
        }
        let basis = Basis { times: Arc::new(std::mem::take(&mut self.times)), degree, continuity };
        let resting = if self.ends == Ends::Rest { smooth.max(usize::from(degree >= 3)) } else { 0 };
        if basis.size() < basis.times.len() + 2 * resting {
            return Err(Error::invalid(format!(
                "segments of degree {degree} with continuity {continuity} have too little freedom to pass through the \
                 waypoints and rest at both ends"
            ))
            .hint(format!("raise `degree` to {}, or write `ends: \"free\"`", 2 * resting + 1))
            .argument("degree"));
        }
        Ok(Space { basis, minimize, resting, ends: self.ends })
    }

    fn check_points(&self) -> Result<()> {
        let (times, count) = (&self.times, self.waypoints.first().map_or(0, Vec::len));
        WAYPOINTS.check(count as f64 * self.waypoints.len() as f64)?;
        if count < 2 || self.waypoints.iter().any(|points| points.len() != count) {
            return Err(Error::invalid("a spline needs at least two waypoints, each with a number for every channel")
                .hint("write `[0, 1]`, or `[[0, 0], [1, 2]]` for two channels")
                .argument("waypoints"));
        }
        if times.len() != count {
            return Err(Error::invalid(format!(
                "there are {count} waypoints but {}",
                words::count(times.len(), "time")
            ))
            .hint("give one time for each waypoint")
            .argument("times"));
        }
        if self.waypoints.iter().flatten().any(|point| !point.is_finite()) {
            return Err(Error::invalid("every waypoint must be a finite number").argument("waypoints"));
        }
        // Seventh powers of a segment's length must stay finite.
        match times.windows(2).find(|pair| !(1e-12..=1e12).contains(&(pair[1] - pair[0]))) {
            Some(pair) => Err(Error::invalid(format!(
                "times must rise, by 1e-12 to 1e12 s each, but {} follows {}",
                words::number(pair[1]),
                words::number(pair[0])
            ))
            .hint("give each waypoint a later time than the one before, or a positive `duration`")
            .argument("times")),
            None => Ok(()),
        }
    }
}

impl Space {
    /// Each channel's optimum without limits.
    pub fn unbounded(&self, channels: &[Vec<f64>]) -> Result<Vec<Curve>> {
        let Basis { times, degree, continuity } = &self.basis;
        // Free ends with few waypoints leave many curves of no cost: take the polynomial of the lowest degree.
        let order = if self.ends == Ends::Free { self.minimize.min(times.len()) } else { self.minimize };
        let classical = *degree >= 2 * order - 1 && (order - 1..=2 * order - 2).contains(continuity);
        let curves = if classical && self.resting < order {
            interpolate(times, channels, order, self.ends)
        } else {
            let program = Program::new(self)?;
            channels.iter().map(|points| program.unbounded(points)).collect::<Result<_>>()?
        };
        if curves.iter().flat_map(|curve| &curve.weights).all(|weight| weight.abs() < 1e150) {
            return Ok(curves);
        }
        Err(Error::failed("the spline overflows").hint("use smaller waypoints, or space the times more evenly"))
    }

    pub fn signal(
        &self,
        curves: Vec<Curve>,
        waypoints: Vec<Vec<f64>>,
        limits: &[ChannelLimits],
        repair: Option<Repair>,
    ) -> Signal {
        let spline = Spline { curves, waypoints, minimize: self.minimize, resting: self.resting, repair };
        Signal::new(Shape::Spline(spline)).guarded(limits.iter().map(|limits| limits.bounds).collect())
    }
}
