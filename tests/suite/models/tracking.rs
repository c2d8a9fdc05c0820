//! Closed-loop tracking on plant (16) of Zhou & Schoellig.

use atg::learn::estimator::Estimator;
use atg::learn::{Inverse, Structure, TrackOptions, Tracking, track};
use atg::math::stats;
use atg::plant::Plant;
use atg::signal::{Limits, Signal};

use super::*;
use crate::signals::limiter::assert_keeps;

const DT: f64 = 0.015;

fn plant() -> Plant {
    Plant::linear(&[vec![0.0, 1.0], vec![-0.15, 0.8]], &[vec![0.0], vec![1.0]], &[vec![-0.2, 0.5]], DT).unwrap()
}

fn inverse(structure: &Structure) -> Model {
    let log = plant().record_samples(vec![noise(1, 300, 3.0)], None, Stream::new(0)).unwrap();
    let options = FitOptions { estimator: Some(Estimator::Fisher { damping: None }), ..FitOptions::default() };
    fit(&log, structure, &LINEAR, &options, Stream::new(0)).unwrap()
}

fn exact() -> Model {
    inverse(&Structure::Inverse(Inverse::of_degree(1)))
}

/// Signals of different lengths and sizes that begin at zero.
fn waves(count: usize) -> Vec<Signal> {
    let wave =
        |index: usize| (0..300 + 7 * index).map(|k| (1.0 + index as f64 / 10.0) * libm::sin(0.02 * k as f64)).collect();
    (0..count).map(|index| Signal::from_samples(DT, vec![wave(index)]).unwrap()).collect()
}

fn run(plant: &Plant, signals: &[Signal], model: Option<&Model>, settle: f64) -> Tracking {
    track(
        plant,
        signals,
        model,
        TrackOptions { settle, traces: usize::MAX, deviation: model.is_some(), limits: None },
        Stream::new(3),
    )
    .unwrap()
}

#[test]
fn the_exact_inverse_tracks_to_rounding() {
    let model = exact();
    for (term, expected) in [("x1", 0.15), ("x2", -0.4), ("y[1]", 2.0)] {
        assert_near(coefficient(&model, "u", term), expected, 1e-13);
    }
    let tracking = run(&plant(), &waves(19), Some(&model), 0.0);
    assert!(tracking.worst < 1e-12, "{}", tracking.worst);
    assert_eq!((tracking.errors.len(), tracking.clamped), (19, 0));
    assert_eq!(tracking.traces[18].deviation[0].len(), 300 + 7 * 18);
}

#[test]
fn without_a_model_the_error_is_that_of_a_recording() {
    let signals = waves(3);
    let error = |signal: &Signal| {
        let log = plant().record(signal, None, Stream::new(0)).unwrap();
        let errors = log.column("y").unwrap().iter().zip(log.column("u").unwrap().iter()).map(|(y, u)| y - u);
        stats::rms(&errors.skip(100).collect::<Vec<_>>())
    };
    let expected = stats::mean(&signals.iter().map(error).collect::<Vec<_>>());
    assert_near(run(&plant().with_noise(1.0).unwrap(), &signals, None, 1.5).rms(), expected, 1e-14);
}

#[test]
fn sensor_noise_reaches_a_feedback_inverse_only() {
    let preview = inverse(&feedforward((-25..=1).map(|shift| (format!("y{shift}"), "y".into(), shift))).into());
    let noisy = plant().with_noise(0.1).unwrap();
    assert!(run(&noisy, &waves(2), Some(&preview), 0.0).rms() < 1e-8);
    assert!(run(&noisy, &waves(2), Some(&exact()), 0.0).rms() > 0.01);
}

#[test]
fn a_signals_result_does_not_depend_on_its_neighbours() {
    let (noisy, model) = (plant().with_noise(0.1).unwrap(), exact());
    assert_eq!(
        run(&noisy, &waves(1), Some(&model), 0.0).traces[0],
        run(&noisy, &waves(5), Some(&model), 0.0).traces[0]
    );
}

#[test]
fn limits_hold_and_clamped_steps_are_counted() {
    let limits = Limits::symmetric(0.8, 1.0, 4.0).unwrap();
    let tracking = run(&plant(), &waves(2), Some(&exact().with_limits(&limits).unwrap()), 0.0);
    for trace in &tracking.traces {
        assert_keeps(&limits.channels(1).unwrap()[0], DT, 0.0, &trace.reference[0]);
    }
    assert!(tracking.clamped > 100, "{}", tracking.clamped);
    let roomy = exact().with_limits(&Limits::symmetric(1e3, 1e5, 1e7).unwrap()).unwrap();
    let tracking = run(&plant(), &waves(2), Some(&roomy), 0.0);
    assert!(tracking.clamped == 0 && tracking.worst < 1e-12, "{} and {}", tracking.clamped, tracking.worst);
}

#[test]
fn a_forward_model_is_refused() {
    let forward = inverse(&narx(2, 2).layout().unwrap().into());
    let error = track(&plant(), &waves(1), Some(&forward), TrackOptions::default(), Stream::new(0)).unwrap_err();
    assert_eq!(error.message, "the model gives `y`, but the plant takes `u`");
}
