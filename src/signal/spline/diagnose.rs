//! Why a spline is impossible, and how long it would have to last.

use super::basis::Curve;
use super::bounded::{Obstacle, Outcome, confine};
use super::problem::Space;
use crate::signal::limits::{Bounds, on_channel};
use crate::signal::{ChannelLimits, DERIVATIVES, Interval, power};
use crate::{Error, words};

/// The search for the shortest duration ends within this factor of it.
const CLOSE_ENOUGH: f64 = 1.01;

/// Above this many segments the search would take seconds, and the first duration that works is given.
const SEARCHED_SEGMENTS: usize = 300;

/// The error for the first channel that has no curve, if there is one.
pub(super) fn explain(
    space: &Space,
    unbounded: &[Curve],
    waypoints: &[Vec<f64>],
    limits: &[ChannelLimits],
    outcomes: &[Outcome],
) -> Option<Error> {
    let times = &space.basis.times;
    let mut first = None;
    let mut stretch: f64 = 1.0;
    for (channel, outcome) in outcomes.iter().enumerate() {
        let Err(obstacle) = *outcome else { continue };
        let (points, bounds) = (&waypoints[channel], &limits[channel].bounds);
        let place = on_channel(channel, limits.len());
        if let Some(index) = points.iter().position(|&point| !bounds[0].contains(point)) {
            let (point, time) = (words::number(points[index]), words::number(times[index]));
            let (bound, segment) = (bounds[0], index.max(1));
            let message = format!(
                "the waypoint {point}{place} at t = {time}, in segment {segment}, is outside the value limit {bound}"
            );
            return Some(
                Error::failed(message)
                    .hint("no duration helps: move it inside, or pass `repair: true`")
                    .argument("waypoints"),
            );
        }
        let describe = |Obstacle { derivative, segment, proven }| {
            let verdict = if proven { "no spline keeps" } else { "the solver stalled on" };
            let [from, to, start, end] =
                [points[segment], points[segment + 1], times[segment], times[segment + 1]].map(words::number);
            let (name, bound, segment) = (DERIVATIVES[derivative], bounds[derivative], segment + 1);
            Error::failed(format!(
                "{verdict} the {name} limit {bound}{place} in segment {segment}, from {from} at t = {start} to {to} \
                 at t = {end}"
            ))
            .argument("limits")
        };
        match needed_stretch(space, &unbounded[channel], points, bounds) {
            Ok(needed) => stretch = stretch.max(needed),
            Err(lasting) => {
                let obstacle = lasting.unwrap_or(obstacle);
                return Some(describe(obstacle).hint(if obstacle.proven {
                    "no duration helps: move the waypoints, widen the limit, or raise `degree`"
                } else {
                    "space the times more evenly, lower `minimize`, or widen the limit"
                }));
            }
        }
        first.get_or_insert(describe(obstacle));
    }
    let duration = times[times.len() - 1] - times[0];
    let stretch = round_up(stretch);
    let [longer, duration, stretch] = [round_up(duration * stretch), duration, stretch].map(words::number);
    let hint = format!(
        "a duration of {longer} s instead of {duration} s would do: multiply the times by {stretch}. Or widen the limit, \
         or pass `repair: true` to shrink the waypoints"
    );
    Some(first?.hint(hint))
}

/// A factor on the times under which there is a curve. Slowing by k is the same as widening the limit on derivative
/// d by kᵈ, so only the value limit and sides at zero are left for ever.
fn needed_stretch(space: &Space, unbounded: &Curve, points: &[f64], bounds: &Bounds) -> Result<f64, Option<Obstacle>> {
    let solve = |stretch: f64| {
        let widen = |side: f64, derivative| if side == 0.0 { 0.0 } else { side * power(stretch, derivative) };
        let widened = std::array::from_fn(|d| Interval::new(widen(bounds[d].low, d), widen(bounds[d].high, d)));
        confine(space, unbounded, points, &widened).map_err(|_| None)?.map_err(Some)
    };
    let mut enough = CLOSE_ENOUGH;
    for (derivative, extent) in solve(f64::INFINITY)?.extents(3).into_iter().enumerate().skip(1) {
        for (reached, side) in [(extent.low, bounds[derivative].low), (extent.high, bounds[derivative].high)] {
            if side != 0.0 && side.is_finite() && reached / side > 1.0 {
                enough = enough.max(1.001 * libm::pow(reached / side, 1.0 / derivative as f64));
            }
        }
    }
    if !enough.is_finite() {
        return Err(None);
    }
    let mut too_little = 1.0;
    while enough > CLOSE_ENOUGH * too_little && space.basis.segments() <= SEARCHED_SEGMENTS {
        let middle = enough.sqrt() * f64::sqrt(too_little);
        *(if solve(middle).is_ok() { &mut enough } else { &mut too_little }) = middle;
    }
    Ok(enough)
}

/// Up to three significant digits.
fn round_up(value: f64) -> f64 {
    let unit = libm::exp10(libm::log10(value).floor() - 2.0);
    (value / unit - 1e-9).ceil() * unit
}
