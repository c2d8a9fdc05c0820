//! Parameters from logs.

use atg::Result;
use atg::data::Log;
use atg::math::{Stream, stats};
use atg::plant::{Calibration, Plant};

use super::{assert_near, load, reference, run, script, standard, wiggle};

fn calibrate(plant: &Plant, log: &Log, guesses: &[(&str, f64)]) -> Result<Calibration> {
    plant.calibrate(log, &guesses.iter().map(|&(name, guess)| (name.into(), Some(guess))).collect::<Vec<_>>())
}

#[test]
fn the_wheelbase_is_found_from_far_off() {
    for file in ["car_clean.csv", "car_noisy.csv"] {
        let log = Log::new(Some(0.1), reference(file)).unwrap();
        for guess in [0.5, 10.0] {
            assert_near(calibrate(&standard("car", &[]), &log, &[("L", guess)]).unwrap().params["L"], 2.7, 1e-6);
        }
    }
}

#[test]
fn standard_errors_match_the_scatter_of_the_estimates() {
    let plant = standard("pendulum", &[]).with_noise(0.01).unwrap();
    let mut deviations = Vec::new();
    for seed in 0..20 {
        let log = plant.record_samples(wiggle(&plant, 400), Some(&[0.3, 0.0]), Stream::new(seed)).unwrap();
        let seen =
            Log::new(log.dt(), ["u", "y"].map(|name| (name.into(), log.column(name).unwrap().to_vec()))).unwrap();
        let fit = calibrate(&plant, &seen, &[("gravity", 8.0), ("friction", 1.0)]).unwrap();
        assert!(fit.free_run && fit.converged);
        assert_near(fit.rmse["y"], 0.01, 0.002);
        let truth = [("gravity", 15.0), ("friction", 4.0)];
        deviations.extend(truth.map(|(name, truth)| (fit.params[name] - truth) / fit.standard_errors[name]));
    }
    assert_near(stats::rms(&deviations), 1.0, 0.3);
}

#[test]
fn hundreds_of_episodes_each_get_their_hidden_first_state() {
    let plant = standard("pendulum", &[]);
    let episode = |index: u32| {
        let start = [0.3, f64::from(index % 7) - 3.0];
        let log = plant.record_samples(wiggle(&plant, 12), Some(&start), Stream::new(0)).unwrap();
        log.select([("u", "u"), ("y", "y")]).unwrap()
    };
    let log = Log::join(&(0..150).map(episode).collect::<Vec<_>>()).unwrap();
    let fit = calibrate(&plant, &log, &[("kd", 5.0)]).unwrap();
    assert_near(fit.params["kd"], 8.0, 1e-6);
    assert!(fit.rmse["y"] < 1e-8, "{fit:?}");
}

#[test]
fn process_noise_is_fitted_one_step_at_a_time() {
    let plant = load(&script("[x[0] + (u[0] - x[0]) / p.k + normal(0, 0.05), x[0]]", "")).unwrap();
    let fit = calibrate(&plant, &run(&plant, 2000).unwrap(), &[("k", 6.0)]).unwrap();
    assert!(!fit.free_run && fit.standard_errors["k"] < 0.1);
    assert_near(fit.params["k"], 2.5, 3.0 * fit.standard_errors["k"]);
}

#[test]
fn what_the_log_does_not_determine_is_named() {
    let plant = load(&script("[0.5 * x[0] + p.k * p.n * u[0], x[0]]", "")).unwrap();
    let error = calibrate(&plant, &run(&plant, 100).unwrap(), &[("k", 1.0), ("n", 1.0)]).unwrap_err();
    assert_eq!(error.message, "the log does not determine `k` and `n`");

    let car = standard("car", &[]);
    let straight = car.record_samples(vec![vec![1.0; 50], vec![0.0; 50]], None, Stream::new(0)).unwrap();
    assert_eq!(calibrate(&car, &straight, &[("L", 1.0)]).unwrap_err().message, "the log does not determine `L`");
    assert!(calibrate(&plant, &straight, &[("k", 1.0)]).unwrap_err().message.contains("none of the plant's columns"));
    assert!(calibrate(&standard("arm", &[]), &straight, &[("kp1", 1.0)]).unwrap_err().message.contains("sample time"));
}
