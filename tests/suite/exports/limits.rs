//! Wherever a model runs, it keeps its limits and starts without a bump.

use atg::data::Log;
use atg::learn::{Learner, Model, Regression, Status, TrackOptions, fit, track};
use atg::math::Stream;
use atg::plant::Plant;
use atg::signal::{ChannelLimits, Interval, Limits, Signal};
use rayon::prelude::*;

use super::c::stepped_in_c;
use crate::common::{atg, folder};
use crate::models::feedforward;
use crate::signals::limiter::{assert_keeps, feasible_motion, random_limits, wild_motion};

/// The model u = y + `sag`.
fn inverse(limits: &ChannelLimits, dt: f64, sag: f64) -> Model {
    let Interval { low, high } = limits.value();
    let columns = [("u", sag), ("y", 0.0)].map(|(name, sag)| (name.into(), vec![low + sag, high + sag, low + sag]));
    let (log, structure) = (Log::new(Some(dt), columns).unwrap(), feedforward([("y".into(), "y".into(), 0)]).into());
    let model = fit(&log, &structure, &Learner::Regression(Regression::LINEAR), &Default::default(), Stream::new(0));
    model.unwrap().with_limits(&Limits::new(vec![*limits]).unwrap()).unwrap()
}

/// The desired samples that each step is given, with the last one held.
fn windows(model: &Model, motion: &[f64]) -> Vec<f64> {
    let rows = (0..motion.len()).flat_map(|row| row..=row + model.layout.preview());
    rows.map(|row| motion[row.min(motion.len() - 1)]).collect()
}

fn in_the_library(model: &Model, motion: &[f64], start: Option<f64>) -> Vec<f64> {
    let mut runner = start.map_or_else(|| model.runner(), |start| model.runner_from(&[start])).unwrap();
    let step = |window: &[f64]| runner.step(&[window]).map(|_| runner.outputs()[0]).unwrap();
    windows(model, motion).chunks(model.layout.preview() + 1).map(step).collect()
}

fn in_c(model: &Model, motion: &[f64], start: Option<f64>) -> Vec<f64> {
    stepped_in_c(model, &windows(model, motion), start).chunks(2).map(|step| step[1]).collect()
}

/// The set points from `track`, `shape`, the library and C.
fn everywhere(model: &Model, motion: &[f64]) -> [Vec<f64>; 4] {
    let dt = model.dt.unwrap();
    let plant = Plant::linear(&[vec![0.0]], &[vec![1.0]], &[vec![1.0]], dt).unwrap();
    let (signal, options) = (Signal::from_samples(dt, vec![motion.into()]), TrackOptions::default());
    let tracking =
        track(&plant, &[signal.unwrap()], Some(model), TrackOptions { traces: 1, ..options }, Stream::new(0));
    let tracked = tracking.unwrap().traces.remove(0).reference.remove(0);
    let shaped = model.shape(&[motion]).unwrap().set_points.remove(0);
    [tracked, shaped, in_the_library(model, motion, None), in_c(model, motion, None)]
}

/// `ATG_FUZZ_CASES` runs it for longer.
#[test]
fn nothing_breaks_a_limit_and_a_feasible_motion_passes_unchanged() {
    let cases = std::env::var("ATG_FUZZ_CASES").map_or(24, |cases| cases.parse().unwrap());
    (0..cases).into_par_iter().for_each(|case| {
        let mut random = Stream::new(case).random();
        let dt = libm::exp10(random.uniform(-3.0, -1.0));
        let limits = random_limits(&mut random, dt);
        let (model, rounding) = (inverse(&limits, dt, 0.0), 1e-12 * limits.value().magnitude());

        // A jump in the first rows would be a move from rest that the limits bind, with no row to show the rest.
        let wild = wild_motion(&mut random, &limits, 300);
        let wild = [vec![wild[0]; 300], wild].concat();
        for set_points in everywhere(&model, &wild) {
            assert!((set_points[0] - limits.value().clamp(wild[0])).abs() < 1e6 * rounding, "case {case}");
            assert_keeps(&limits, dt, set_points[0], &set_points);
        }
        assert_keeps(&limits, dt, limits.home, &in_c(&model, &wild[300..], Some(limits.home)));
        assert_keeps(&limits, dt, limits.home, &in_the_library(&model, &wild[300..], Some(limits.home)));

        let feasible = feasible_motion(&mut random, &limits, dt, 400);
        for set_points in everywhere(&model, &feasible) {
            assert!(set_points.iter().zip(&feasible).all(|(a, b)| (a - b).abs() < rounding), "case {case}");
        }
    });
}

fn stage() -> ChannelLimits {
    let bounds =
        [Interval::new(1e5, 2e5), Interval::symmetric(1e4), Interval::symmetric(1e5), Interval::symmetric(1e7)];
    ChannelLimits { bounds, home: 150_000.0 }
}

#[test]
fn a_machine_that_rests_away_from_home_and_sags_is_held_still() {
    for set_points in everywhere(&inverse(&stage(), 0.01, 250.0), &[130_000.0; 200]) {
        assert!(set_points.iter().all(|set_point| (set_point - 130_250.0).abs() < 1e-6), "{set_points:?}");
    }
}

#[test]
fn from_the_set_point_that_the_machine_holds_the_output_moves_on_and_settles() {
    let model = inverse(&stage(), 0.01, 0.0);
    for set_points in [in_c, in_the_library].map(|run| run(&model, &[130_000.0; 300], Some(140_000.0))) {
        assert_keeps(&stage(), 0.01, 140_000.0, &set_points);
        // 10,000 at the top speed take 1 s, and reaching it and stopping add 0.11 s.
        assert!(set_points[120..].iter().all(|set_point| (set_point - 130_000.0).abs() < 1e-6), "{set_points:?}");
    }
    assert!(model.runner_from(&[f64::NAN]).is_err());
}

#[test]
fn bad_input_stops_the_output_within_the_limits() {
    let model = inverse(&stage(), 0.01, 0.0);
    let (mut runner, mut set_points) = (model.runner_from(&[110_000.0]).unwrap(), Vec::new());
    for step in 0..100 {
        let status = runner.step(&[&[if step < 50 { 190_000.0 } else { f64::NAN }]]).unwrap();
        assert_eq!(status, if step < 50 { Status::Clamped } else { Status::BadInput });
        set_points.push(runner.outputs()[0]);
    }
    assert_keeps(&stage(), 0.01, 110_000.0, &set_points);
    assert!(set_points[49] - set_points[48] > 99.0 && (set_points[99] - set_points[65]).abs() < 1e-6, "{set_points:?}");
}

#[test]
fn after_bad_input_at_the_start_the_output_moves_on_from_what_was_sent() {
    let (model, motion) = (inverse(&stage(), 0.01, 0.0), [&[f64::NAN; 2][..], &[130_000.0; 300]].concat());
    for set_points in [in_c, in_the_library].map(|run| run(&model, &motion, None)) {
        assert_keeps(&stage(), 0.01, stage().home, &set_points);
        assert!((set_points[301] - 130_000.0).abs() < 1e-6, "{set_points:?}");
    }
}

#[test]
fn every_desired_output_has_the_same_preview() {
    let layout = feedforward([("y".into(), "y".into(), 0), ("z".into(), "z".into(), 3)]);
    assert_eq!(layout.given(), [("y", 3), ("z", 3)]);
}

#[test]
fn shape_turns_a_file_of_motion_into_one_of_set_points_unless_rows_are_missing() {
    let source = r#"param file = "whole.csv"
        let log = record(plant("std/pendulum"), signal(|t| sin(t) * sin(t / 3), duration: 20))
        let model = fit(log, inverse(), growing()) |> keep_limits(limits(value: 2, velocity: 1, acceleration: 5))
        save shape(model, read(file)) to "set_points.csv""#;
    let row = |row: u32| format!("{},{}\n", f64::from(row * 15) / 1000.0, if row < 100 { 0.0 } else { 0.3 });
    let table = |rows: &mut dyn Iterator<Item = u32>| format!("t,y\n{}", String::from_iter(rows.map(row)));
    let (whole, broken) = (table(&mut (0..300)), table(&mut (0..95).chain(105..300)));
    let files = folder(&[("p.atg", source), ("whole.csv", &whole), ("broken.csv", &broken)]);

    assert_eq!(atg(files.path(), &["run", "p.atg"]).status, 0);
    let log = atg::data::read(&[files.path().join("out/set_points.csv")], &Default::default()).unwrap().log;
    let (set_points, limits) = (log.column("u").unwrap(), Limits::symmetric(2.0, 1.0, 5.0).unwrap());
    assert_keeps(&limits.channels(1).unwrap()[0], 0.015, set_points[0], set_points);
    // Gravity takes 15·sin(0.3) / 40 more.
    assert!(set_points.len() == 300 && (set_points[299] - 0.4108).abs() < 0.01, "{set_points:?}");
    assert!(
        atg(files.path(), &["run", "p.atg", "--set", "file=broken.csv"]).stderr.contains("breaks off after row 95")
    );
}
