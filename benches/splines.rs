//! The spline workloads. `peers/splines.py` times the same ones, under the same names.

use atg::math::Stream;
use atg::signal::{ChannelLimits, Interval, Limits, SplineProblem};

use crate::{Work, work};

/// Minimum snap on three axes, from rest to rest.
pub fn spline(segments: usize) -> Work {
    solve(random(segments, 3))
}

/// Five segments whose velocity and acceleration limits are both active.
pub fn limited_spline() -> Work {
    let five = SplineProblem::new(vec![0.0, 4.0, 8.0, 12.0, 16.0, 20.0], vec![vec![0.0, 3.0, -2.0, 4.0, 1.0, 0.0]]);
    solve(five.with_limits(&limits(Interval::ALL, 2.2, 2.6)))
}

/// Many segments under active value, velocity and acceleration limits.
pub fn long_spline(segments: usize) -> Work {
    solve(random(segments, 1).with_limits(&limits(Interval::new(0.0, 1.0), 1.5, 4.0)))
}

fn solve(problem: SplineProblem) -> Work {
    work(move || problem.clone().solve().expect("it is feasible"))
}

/// Waypoints in [0, 1], a second apart. The ends repeat, so that starting from rest is no harder than the remainder.
fn random(segments: usize, axes: usize) -> SplineProblem {
    let mut random = Stream::new(0).random();
    let axis = |_| {
        let mut points: Vec<f64> = (0..=segments).map(|_| random.uniform(0.0, 1.0)).collect();
        (points[0], points[segments]) = (points[1], points[segments - 1]);
        points
    };
    SplineProblem::new((0..=segments).map(|second| second as f64).collect(), (0..axes).map(axis).collect())
}

fn limits(value: Interval, velocity: f64, acceleration: f64) -> Limits {
    let bounds = [value, Interval::symmetric(velocity), Interval::symmetric(acceleration), Interval::ALL];
    Limits::new(vec![ChannelLimits { bounds, home: 0.0 }]).expect("they leave room")
}
