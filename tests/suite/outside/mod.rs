//! Benches and child processes.

mod bench;
#[cfg(unix)]
mod campaign;
mod folders;
#[cfg(unix)]
mod process;
mod spoilt;
#[cfg(unix)]
mod stops;
#[cfg(unix)]
mod trials;

use std::sync::LazyLock;

use atg::math::Stream;
use atg::plant::Experiment;
use atg::signal::{Limits, Signal, SplineProblem};

/// A reference of 20 s from rest to rest at 0.
fn through(points: [f64; 4]) -> Signal {
    let waypoints = [&[0.0][..], &points, &[0.0]].concat();
    SplineProblem::new(vec![0.0, 4.0, 8.0, 12.0, 16.0, 20.0], vec![waypoints]).solve().unwrap()
}

/// Limits that none of these tests' references comes near.
static WIDE: LazyLock<Limits> = LazyLock::new(|| Limits::symmetric(100.0, f64::INFINITY, f64::INFINITY).unwrap());

fn experiment(number: usize, limits: Option<&Limits>) -> Experiment<'_> {
    Experiment { number, stream: Stream::new(0), limits: limits.or(Some(&WIDE)), uncertainty: &[] }
}

#[track_caller]
fn assert_says(text: impl ToString, words: &str) {
    assert!(text.to_string().contains(words), "`{words}` is not in: {}", text.to_string());
}
