//! Filters and resampling, against SciPy and closed forms.

use std::f64::consts::{PI, TAU};

use atg::data::filter::{Butterworth, Pass, polynomial_weights, savitzky_golay, unwrap};
use atg::data::{Between, Grid, resample};
use atg::math::stats;

use super::*;

fn sine(cycles_per_sample: f64, count: usize) -> Vec<f64> {
    (0..count).map(|k| libm::sin(TAU * cycles_per_sample * k as f64 + 0.3)).collect()
}

#[test]
fn filters_agree_with_scipy() {
    let scipy = data::read(&[fixture("arrays/scipy_filters.npz")], &ReadOptions::default()).unwrap().log;
    let y = clean().column("y").unwrap().clone();
    let butterworth = |pass, order, cutoff| Butterworth::new(pass, order, cutoff, 0.02).unwrap().zero_phase(&y);
    for (name, found) in [
        ("low_4_5hz", butterworth(Pass::Low, 4, 5.0)),
        ("high_3_8hz", butterworth(Pass::High, 3, 8.0)),
        ("smooth_11_3", savitzky_golay(&y, 11, 3, 0, 0.02).unwrap()),
        ("second_derivative_9_4", savitzky_golay(&y, 9, 4, 2, 0.02).unwrap()),
    ] {
        assert_close(&found, column(&scipy, name).iter().copied(), 1e-8);
    }
}

#[test]
fn zero_phase_has_the_squared_butterworth_gain() {
    for (order, frequency) in [(1, 0.02), (2, 0.05), (5, 0.06), (8, 0.045)] {
        let input = sine(frequency, 3000);
        let output = Butterworth::new(Pass::Low, order, 0.05, 1.0).unwrap().zero_phase(&input);
        let gain = 1.0 / (1.0 + libm::pow(libm::tan(PI * frequency) / libm::tan(PI * 0.05), 2.0 * order as f64));
        assert_close(&output[1000..2000], input[1000..2000].iter().map(|value| gain * value), 1e-9);
    }
    let ramp: Vec<f64> = (0..30).map(|k| 100.0 + f64::from(k)).collect();
    assert_close(&Butterworth::new(Pass::Low, 4, 0.001, 1.0).unwrap().zero_phase(&ramp), ramp, 1e-12);
    assert_says(Butterworth::new(Pass::Low, 4, 25.0, 0.02).unwrap_err(), &["half the sample rate, 25 Hz"]);
}

#[test]
fn local_polynomials_are_exact_on_polynomials() {
    let times = || (0..40).map(|k| 0.1 * f64::from(k));
    let cubic: Vec<f64> = times().map(|t| t * t * t - t).collect();
    assert_close(&savitzky_golay(&cubic, 7, 3, 1, 0.1).unwrap(), times().map(|t| 3.0 * t * t - 1.0), 1e-11);
    assert_close(&polynomial_weights(5, 2, 0, 2.0).unwrap(), [-3.0, 12.0, 17.0, 12.0, -3.0].map(|w| w / 35.0), 1e-15);
    assert_close(&polynomial_weights(2, 1, 0, 0.25).unwrap(), [0.75, 0.25], 1e-15);
    assert_says(savitzky_golay(&cubic[..3], 7, 3, 1, 0.1).unwrap_err(), &["3 rows", "window"]);
}

#[test]
fn resampling_keeps_the_band_and_stops_aliases() {
    for step in [0.3, 2.0, 2.5, std::f64::consts::E, 10.0] {
        let grid = Grid { first: 0.0, step, count: (3999.0 / step) as usize };
        let middle = 100..grid.count - 100;
        let nyquist = 0.5 / step.max(1.0);
        for share in [0.05, 0.8] {
            let kept = resample(&sine(share * nyquist, 4000), grid, Between::Smooth);
            let expected = sine(share * nyquist * step, grid.count);
            assert_close(&kept[middle.clone()], expected[middle.clone()].iter().copied(), 1e-4);
        }
        for share in [1.0, 1.05, 1.9].into_iter().filter(|_| step > 1.0) {
            let alias = resample(&sine(share * nyquist, 4000), grid, Between::Smooth);
            assert!(stats::rms(&alias[middle.clone()]) < 1e-4, "step {step}, share {share}");
        }
        let ramp: Vec<f64> = (0..4000).map(f64::from).collect();
        assert_close(&resample(&ramp, grid, Between::Smooth), (0..grid.count).map(|k| k as f64 * step), 1e-4);
    }
    let thirds = Grid { first: 0.0, step: 1.0 / 3.0, count: 7 };
    assert_eq!(resample(&[1.0, 5.0, 2.0], thirds, Between::Hold), [1.0, 1.0, 1.0, 5.0, 5.0, 5.0, 2.0]);
}

#[test]
fn angles_unwrap() {
    let angles = || (0..200).map(|k| 20.0 * libm::sin(0.05 * f64::from(k)));
    let wrapped: Vec<f64> = angles().map(|angle| libm::remainder(angle, TAU)).collect();
    assert_close(&unwrap(&wrapped, TAU), angles(), 1e-12);
    assert_eq!(unwrap(&[350.0, 10.0, 340.0], 360.0), [350.0, 370.0, 340.0]);
}
