//! The `spline` node.

use super::arguments::Channels;
use crate::nodes::prelude::*;
use crate::signal::{Ends, Limits, Signal, SplineProblem};

choice!(Ends { "rest" => Ends::Rest, "free" => Ends::Free });

/// The smoothest curve through waypoints, inside its limits at every instant.
///
/// It minimises the integral of a squared derivative. Without limits that is one banded solve. With them, clarabel
/// solves a quadratic program with bounds at the curve's true extrema, until none is outside. An impossible spline
/// names the limit and the segment, and says what duration would do.
#[apply(node!)]
#[runs(Scheduled)]
#[example("report cost = spline([0, 3, -2, 0], times: [0, 4, 8, 12], limits: limits(velocity: 2)).cost")]
#[sketch(check_early)]
fn spline(
    _: &mut Call,
    /// The values to pass through: numbers, or lists with a number for each channel.
    waypoints: Channels,
    /// The time of each waypoint in seconds.
    times: Option<Vec<f64>>,
    /// The derivative to minimise: 2 is acceleration, 3 jerk and 4 snap.
    #[default(4)]
    minimize: usize,
    /// The degree of each segment, up to 15; by default 2 · `minimize` − 1.
    degree: Option<usize>,
    /// How many derivatives are continuous; by default `minimize` − 1, or more if a limit needs it.
    continuity: Option<usize>,
    /// "rest" makes every derivative below the minimised one zero at both ends; "free" fixes only the value.
    #[default("rest")]
    ends: Ends,
    /// What the curve must keep.
    limits: Option<Arc<Limits>>,
    /// In place of `times`: the seconds over which the waypoints are spread evenly.
    duration: Option<f64>,
    /// Whether to clip waypoints that no spline can meet, and shrink them towards home. `.repair` says what was done.
    #[default(false)]
    repair: bool,
) -> Result<Signal> {
    let (times, limits) = (schedule(&waypoints, times, duration)?, limits.map(Arc::unwrap_or_clone));
    let problem = SplineProblem { times, waypoints: waypoints.0, minimize, degree, continuity, ends, limits };
    if repair { problem.solve_with_repair() } else { problem.solve() }
}

fn schedule(waypoints: &Channels, times: Option<Vec<f64>>, duration: Option<f64>) -> Result<Vec<f64>> {
    let count = waypoints.0[0].len();
    match (times, duration) {
        (Some(times), None) => Ok(times),
        (None, Some(duration)) if duration > 0.0 => {
            Ok((0..count).map(|index| duration * (index as f64 / (count - 1) as f64)).collect())
        }
        (None, Some(_)) => Err(Error::invalid("`duration` must be a positive number").argument("duration")),
        _ => Err(Error::invalid("a spline needs either `times:` or `duration:`")
            .hint("give a time for each waypoint, or a duration to spread them over evenly")),
    }
}

fn check_early(preview: &Preview) -> Result<Option<Value>> {
    let problem = || {
        let waypoints: Channels = preview.get("waypoints")?;
        let limits = preview.get::<Option<Arc<Limits>>>("limits")?.map(Arc::unwrap_or_clone);
        let (minimize, ends) = (preview.get("minimize")?, preview.get("ends")?);
        let (degree, continuity) = (preview.get("degree")?, preview.get("continuity")?);
        let times = schedule(&waypoints, preview.get("times")?, preview.get("duration")?);
        Some(times.map(|times| SplineProblem {
            times,
            waypoints: waypoints.0,
            minimize,
            degree,
            continuity,
            ends,
            limits,
        }))
    };
    problem().map_or(Ok(()), |problem| problem?.check()).map(|()| None)
}
