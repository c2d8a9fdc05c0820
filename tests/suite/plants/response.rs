//! The linear response that is learned from a log, and the test of stability.

use std::f64::consts::{PI, TAU};

use atg::data::Log;
use atg::math::{Random, Stream, stats};
use atg::plant::{Plant, Response, check_stable};

use super::standard;

/// gain·ω² / (s² + 2ζω·s + ω²).
fn resonance(frequency: f64, damping: f64, gain: f64, dt: f64) -> Plant {
    let (a, b) = ([vec![0.0, frequency], vec![-frequency, -2.0 * damping * frequency]], [vec![0.0], vec![frequency]]);
    Plant::continuous_linear(&a, &b, &[vec![gain, 0.0]], dt).unwrap()
}

/// The first harmonics of the episode with random phases, faded in and out, with an RMS of about 1.
fn tones(rows: usize, count: usize, random: &mut Random) -> Vec<f64> {
    let phases: Vec<f64> = (0..count).map(|_| random.uniform(0.0, TAU)).collect();
    let value = |row: usize| {
        let time = row as f64 / rows as f64;
        let sum: f64 = (1..).zip(&phases).map(|(tone, phase)| libm::sin(TAU * f64::from(tone) * time + phase)).sum();
        sum * (2.0 / count as f64).sqrt() * libm::tanh(10.0 * libm::pow(libm::sin(PI * time), 3.0))
    };
    (0..rows).map(value).collect()
}

fn record(plant: &Plant, input: &[f64], seed: u64) -> Log {
    plant.record_samples(vec![input.to_vec(); plant.inputs().len()], None, Stream::new(seed)).unwrap()
}

fn relative_error(found: &[f64], truth: &[f64]) -> f64 {
    stats::rms(&found.iter().zip(truth).map(|(found, truth)| found - truth).collect::<Vec<_>>()) / stats::rms(truth)
}

#[test]
fn it_predicts_light_resonances_behind_delays_at_any_sample_rate() {
    let mut random = Stream::new(1).random();
    for (rows, damping, delay) in [(400, 0.05, 0.0), (2000, 0.005, 0.0), (2000, 0.3, 1.0), (40_000, 0.02, 0.3)] {
        let dt = 20.0 / rows as f64;
        let (plant, delay) = (resonance(6.0, damping, 2.0, dt), (delay / dt) as usize);
        let late = |plant: &Plant, input: &[f64]| {
            let log = record(plant, &[&vec![0.0; delay], &input[..rows - delay]].concat(), 2);
            log.with_column("u".into(), input.to_vec()).unwrap()
        };
        let (seen, unseen) = (tones(rows, 40, &mut random), tones(rows, 30, &mut random));
        for (noise, tolerance) in [(0.0, 1e-3), (0.02, 1e-2)] {
            let response = Response::fit(&late(&plant.clone().with_noise(noise).unwrap(), &seen), rows).unwrap();
            let found = response.simulate(std::slice::from_ref(&unseen));
            let error = relative_error(&found[0], late(&plant, &unseen).column("y").unwrap());
            assert!(error < tolerance, "{rows} rows, damping {damping}, noise {noise}: {error}");
            let errors = response.errors()[0];
            assert!((errors.noise - noise).abs() < 0.004 && (errors.rms - noise).abs() < 0.004, "{errors:?}");
        }
    }
}

#[test]
fn its_deviation_covers_a_resonance_that_the_log_has_not_shown() {
    let (plant, mut random) = (resonance(15.0, 0.05, 1.0, 0.01), Stream::new(2).random());
    let log = record(&plant.clone().with_noise(0.05).unwrap(), &tones(2000, 6, &mut random), 3);
    let response = Response::fit(&log, 2000).unwrap();
    let mut largest_deviation = |count: usize| {
        let input = tones(2000, count, &mut random);
        let (truth, found) = (record(&plant, &input, 0), response.predict(&[input]).remove(0));
        for (row, truth) in truth.column("y").unwrap().iter().enumerate() {
            assert!((found.idle[row] + found.driven[row] - truth).abs() < 4.0 * found.deviation[row] + 0.05, "{row}");
        }
        stats::extent(&found.deviation).1
    };
    let (within, beyond) = (largest_deviation(5), largest_deviation(60));
    assert!(within < beyond / 5.0, "{within} and {beyond}");
}

#[test]
fn plants_that_run_away_swing_up_or_integrate_are_unstable() {
    let first_order = |pole: f64| Plant::linear(&[vec![pole]], &[vec![0.02]], &[vec![1.0]], 0.02).unwrap();
    let motor = |lag: f64| {
        let (a, b) = ([vec![0.0, 1.0], vec![0.0, -lag]], [vec![0.0], vec![1.0]]);
        Plant::continuous_linear(&a, &b, &[vec![1.0, 0.0]], 0.02).unwrap()
    };
    let cases = [
        (first_order(1.3), "runs away"),
        (first_order(1.05), "twice as far every 0.28"),
        (first_order(1.0005), "runs away"),
        (first_order(1.0), "integrates"),
        (motor(3.0), "integrates"),
        (motor(0.0), "unstable"),
        (resonance(2.0, -0.01, 1.0, 0.02), "a period of 3.14"),
        (resonance(9.0, -0.2, 1.0, 0.02), "swings"),
        (resonance(2.0, 0.0, 1.0, 0.02), "never settles"),
    ];
    for (seed, (plant, words)) in (0..).zip(cases) {
        let input = tones(1000, 10, &mut Stream::new(seed).random());
        for noise in [0.0, 0.001] {
            let found = check_stable(&record(&plant.clone().with_noise(noise).unwrap(), &input, seed));
            let message = found.err().map(|error| error.to_string()).unwrap_or_default();
            assert!(message.contains("unstable") && message.contains(words), "case {seed}, noise {noise}: {message}");
        }
    }
}

#[test]
fn stable_plants_pass_however_slow_light_noisy_or_disturbed() {
    let mut random = Stream::new(3).random();
    for seed in 0..120 {
        let mut spread = |low: f64, high: f64| low * libm::pow(high / low, random.uniform(0.0, 1.0));
        let plant = match seed % 12 {
            0 => standard(["pendulum", "arm", "quadrotor", "delayed_servo", "creeping_stage"][seed / 12 % 5], &[]),
            _ => resonance(spread(0.3, 20.0), spread(0.002, 3.0), 1.0, 0.02),
        };
        let (rows, noise, size) = (spread(150.0, 1500.0) as usize, spread(1e-6, 0.3), spread(0.01, 1.0));
        let input: Vec<f64> = tones(rows, 8, &mut random).iter().map(|value| 0.5 * value).collect();
        let (log, name) = (record(&plant.clone().with_noise(noise).unwrap(), &input, seed as u64), &plant.outputs()[0]);
        let mut walk = 0.0;
        let disturbed = log.column(name).unwrap().iter().enumerate().map(|(row, value)| {
            walk += 0.03 * random.normal();
            value + size * [0.0, row as f64 / rows as f64, libm::sin(0.3 * row as f64), walk, 0.0][seed % 5]
        });
        let log = log.clone().with_column(name.clone(), disturbed.collect()).unwrap();
        assert_eq!(check_stable(&log).map_err(|error| error.to_string()), Ok(()), "seed {seed}");
    }
}
