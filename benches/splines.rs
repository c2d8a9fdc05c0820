//! The spline workloads. `peers/splines.py` times the same ones, under the same names.

use std::hint::black_box;

use atg::math::Stream;
use atg::signal::{ChannelLimits, Interval, Limits, SplineProblem};

/// Each workload's name, and a function that does it once.
pub fn workloads() -> Vec<(&'static str, impl Fn())> {
    let five = SplineProblem::new(vec![0.0, 4.0, 8.0, 12.0, 16.0, 20.0], vec![vec![0.0, 3.0, -2.0, 4.0, 1.0, 0.0]]);
    let problems = [
        ("spline_100", random(100, 3)),
        ("spline_100000", random(100_000, 3)),
        ("spline_5_limits", five.with_limits(&limits(Interval::ALL, 2.2, 2.6))),
        ("spline_1000_limits", random(1000, 1).with_limits(&limits(Interval::new(0.0, 1.0), 1.5, 4.0))),
    ];
    let solve = |problem: SplineProblem| move || drop(black_box(problem.clone().solve().expect("it is feasible")));
    problems.into_iter().map(|(name, problem)| (name, solve(problem))).collect()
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
