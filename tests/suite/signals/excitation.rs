//! Noise, multisines, chirps, binary sequences, formulas and samples against their definitions.

use std::f64::consts::TAU;

use atg::math::{Stream, stats};
use atg::script::{Binary, Builder, Unary};
use atg::signal::{Chirp, Interval, Multisine, Prbs, Signal, Sweep, Tone};

use super::{assert_close, at, sampled_range};

/// f(rate · t).
pub fn formula(function: Unary, rate: f64, duration: f64) -> Signal {
    let mut tape = Builder::default();
    let (time, rate) = (tape.input(0), tape.constant(rate));
    let angle = tape.binary(Binary::Mul, rate, time);
    let value = tape.unary(function, angle);
    Signal::from_tape(tape.finish(&[value]), duration).unwrap()
}

pub fn multisine(fade: f64) -> Signal {
    let frequencies = Multisine::harmonics(Interval::new(0.1, 2.0), 20.0, 39).unwrap();
    let tone = |(index, &frequency)| Tone { frequency, amplitude: 0.5, phase: Multisine::schroeder_phase(index, 39) };
    let tones = vec![frequencies.iter().enumerate().map(tone).collect()];
    Multisine { tones, offsets: vec![0.0], duration: 20.0, fade }.signal().unwrap()
}

fn chirp(sweep: Sweep, fade: f64) -> Signal {
    Chirp { from: 0.5, to: 8.0, sweep, amplitude: 2.0, offset: 1.0, duration: 10.0, fade }.signal().unwrap()
}

#[test]
fn a_formula_has_exact_derivatives_and_extrema() {
    let sine = formula(Unary::Sin, 3.0, 10.0);
    assert_close(at(&sine, 0.4, 3), -27.0 * libm::cos(1.2), 1e-13);
    assert_close(at(&sine, 0.4, 6), -729.0 * libm::sin(1.2), 1e-11);
    for (extent, peak) in sine.extents(3).unwrap()[0].iter().zip([1.0, 3.0, 9.0, 27.0]) {
        assert_close(extent.high, peak, 1e-12);
        assert_close(extent.low, -peak, 1e-12);
    }
}

#[test]
fn sampling_again_gives_the_same_values_whatever_came_before() {
    let sine = formula(Unary::Sin, 3.0, 10.0);
    for (dt, steps) in [(0.1, 50), (0.1, 20), (0.2, 20), (0.2, 6000)] {
        assert_eq!(sine.sample(dt, steps).unwrap(), formula(Unary::Sin, 3.0, 10.0).sample(dt, steps).unwrap());
    }
}

#[test]
fn a_formula_must_be_finite_within_its_duration_and_holds_after_it() {
    assert!(formula(Unary::Ln, 1.0, 1.0).sample(0.1, 10).unwrap_err().message.contains("infinite at t = 0"));
    let samples = &formula(Unary::Asin, 1.0, 1.0).sample(0.25, 8).unwrap()[0];
    assert_eq!(samples[4..], [libm::asin(1.0); 4]);
}

#[test]
fn derivatives_agree_with_differences() {
    for signal in [multisine(0.0), multisine(3.0), chirp(Sweep::Linear, 2.0), chirp(Sweep::Logarithmic, 0.0)] {
        let dt = signal.duration() / 399.2;
        for derivative in 0..3 {
            let size = sampled_range(&signal, derivative + 1).width();
            let samples = &signal.sample_derivative(dt, 400, derivative).unwrap()[0];
            for step in [1, 17, 30, 100, 190, 370, 399] {
                let time = dt * step as f64;
                let slope = (at(&signal, time + 1e-6, derivative) - at(&signal, time - 1e-6, derivative)) / 2e-6;
                assert_close(at(&signal, time, derivative + 1), slope, 1e-6 * size);
                assert_close(samples[step], at(&signal, time, derivative), 1e-12 * size);
            }
        }
    }
}

#[test]
fn a_multisine_has_its_tones_no_others_and_a_low_peak() {
    let samples = &multisine(0.0).sample(0.02, 1000).unwrap()[0];
    for line in 1..100 {
        let project = |wave: fn(f64) -> f64| {
            samples
                .iter()
                .enumerate()
                .map(|(step, value)| value * wave(TAU * (line * step) as f64 / 1000.0))
                .sum::<f64>()
        };
        let amplitude = libm::hypot(project(libm::sin), project(libm::cos)) / 500.0;
        assert_close(amplitude, if (2..=40).contains(&line) { 0.5 } else { 0.0 }, 1e-12);
    }
    assert!(Interval::around(samples).magnitude() < 2.0 * stats::rms(samples));
}

#[test]
fn a_chirp_makes_the_cycles_that_its_sweep_integrates_to() {
    for (sweep, cycles) in [(Sweep::Linear, 42.5), (Sweep::Logarithmic, 75.0 / libm::log(16.0))] {
        let samples = &chirp(sweep, 0.0).sample(0.001, 10_000).unwrap()[0];
        let rises = samples.windows(2).filter(|pair| pair[0] < 1.0 && pair[1] >= 1.0).count();
        assert_eq!(rises, cycles as usize);
    }
}

#[test]
fn every_register_has_maximal_length() {
    for order in 2..=20 {
        let period = (1 << order) - 1;
        let prbs = Prbs { amplitudes: vec![1.0], offset: 0.0, hold: 1.0, duration: period as f64, order: Some(order) };
        let bits = &prbs.signal(Stream::new(0)).unwrap().sample(1.0, period).unwrap()[0];
        // Only a maximal sequence has one more high bit than low, and a circular autocorrelation of −1.
        assert_eq!(bits.iter().sum::<f64>(), 1.0, "order {order}");
        assert_eq!((0..period).map(|index| bits[index] * bits[(index + 2) % period]).sum::<f64>(), -1.0);
    }
}

#[test]
fn a_bit_lasts_its_hold_time_exactly() {
    let prbs = Prbs { amplitudes: vec![1.0, 2.0], offset: 0.0, hold: 0.3, duration: 300.0, order: None };
    let channels = prbs.signal(Stream::new(0)).unwrap().sample(0.1, 3000).unwrap();
    assert!(channels[0].chunks(3).all(|bit| bit[0] == bit[2]));
    assert!(stats::correlation(&channels[0], &channels[1]).abs() < 0.05);
}

#[test]
fn white_noise_draws_once_a_step_whatever_the_step_is() {
    let noise = Signal::white_noise(vec![2.0, 2.0], 1.0, 10.0, None, Stream::new(0)).unwrap();
    let draws = noise.sample(0.001, 10_000).unwrap();
    assert_eq!(draws[1][..100], noise.sample(0.1, 100).unwrap()[1]);
    assert_close(stats::mean(&draws[0]), 1.0, 0.06);
    assert_close(stats::deviation(&draws[0]), 2.0, 0.06);
    assert!(stats::correlation(&draws[0], &draws[1]).abs() < 0.03);
    assert!(stats::correlation(&draws[0][1..], &draws[0][..9999]).abs() < 0.03);
    assert!(noise.at(1.0, 0).is_err());
}

#[test]
fn samples_come_back_exactly_and_lines_join_them() {
    let values: Vec<f64> = (0..1000).map(|step| libm::sin(step as f64)).collect();
    let signal = Signal::from_samples(0.015, vec![values.clone()]).unwrap();
    assert_eq!(signal.sample(0.015, signal.steps(0.015)).unwrap()[0], values);
    assert_close(at(&signal, 0.0225, 0), (values[1] + values[2]) / 2.0, 1e-14);
    assert_eq!(at(&signal, 99.0, 0), values[999]);
}

#[test]
fn absurd_sizes_are_refused_before_memory_is_taken() {
    assert!(formula(Unary::Sin, 1.0, 1e15).checked_steps(0.01).unwrap_err().message.contains("too many"));
    assert!(formula(Unary::Sin, 1.0, 0.001).checked_steps(0.01).unwrap_err().message.contains("shorter"));
    assert!(Signal::white_noise(vec![1.0], 0.0, 1e15, Some(1.0), Stream::new(0)).is_err());
}
