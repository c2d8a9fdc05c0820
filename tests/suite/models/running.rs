//! Scores at each horizon, training on simulation error, and a model as a plant.

use atg::learn::network::Mlp;
use atg::learn::{Horizon, Status, forecast, score};
use atg::math::stats;

use super::*;

fn rmse(model: &Model, log: &Log, horizon: Horizon, warmup: usize) -> f64 {
    forecast(model, log, horizon, warmup).unwrap().rmse().unwrap()[0]
}

/// The exact model of y = pole·y[-1] + u[-1].
fn first_order(pole: f64) -> Model {
    let u = noise(1, 30, 1.0);
    linear(&log(&[("u", &u), ("y", &respond(&u, |y, u| pole * y(1) + u(1)))]), &narx(1, 1))
}

#[test]
fn each_horizon_has_its_closed_form() {
    // On a log that holds 1 with no input, the prediction n steps ahead is 0.5ⁿ.
    let (model, held) = (first_order(0.5), log(&[("u", &[0.0; 40]), ("y", &[1.0; 40])]).cut_at([20]));
    assert_near(rmse(&model, &held, Horizon::Steps(1), 0), 0.5, 1e-12);
    assert_near(rmse(&model, &held, Horizon::Steps(3), 0), 0.875, 1e-12);
    let free: Vec<f64> = (1..=15).map(|steps| 1.0 - libm::pow(0.5, f64::from(steps))).collect();
    assert_near(rmse(&model, &held, Horizon::Free, 5), stats::rms(&free), 1e-12);
}

#[test]
fn divergence_is_reported_where_it_began() {
    // The prediction is 1.5ᵏ·1e-6, and the data's range is the model's own target's.
    let model = first_order(1.5);
    let still = log(&[("u", &[0.0; 200]), ("y", &[1e-6; 200])]);
    let began = libm::log(3.0 * model.scaling.targets[0].half_width / 1e-6) / libm::log(1.5);
    let run = forecast(&model, &still, Horizon::Free, 0).unwrap();
    assert_eq!(run.divergence.as_ref().unwrap().step, began.ceil() as usize);
    assert!(run.rmse().unwrap_err().message.contains(&format!("from step {}", began.ceil())));
}

#[test]
fn residual_checks_tell_a_missing_lag_from_noise() {
    let (u, disturbance) = (noise(2, 3000, 1.0), noise(3, 3000, 0.1));
    let y = plus(&respond(&u, |y, u| 0.7 * y(1) + u(1) + 0.2 * u(3)), &respond(&disturbance, |y, e| 0.7 * y(1) + e(0)));
    let log = log(&[("u", &u), ("y", &y)]);
    let check = |nu| score(&linear(&log, &narx(nu, 1)), &log, Horizon::Free, 0).unwrap().residuals.remove(0);
    let (right, short) = (check(3), check(1));
    assert!(right.white && right.independent);
    assert!(!short.independent && short.input_correlation[0].1[3] < -0.5);
}

#[test]
fn simulation_error_removes_the_bias_of_sensor_noise() {
    let u = noise(4, 4000, 1.0);
    let clean = respond(&u, |y, u| 1.6 * y(1) - 0.8 * y(2) + 0.2 * u(1));
    let noisy = log(&[("u", &u), ("y", &plus(&clean, &noise(5, 4000, 0.2)))]);
    assert!((coefficient(&linear(&noisy, &narx(1, 2)), "y", "y[-1]") - 1.6).abs() > 0.3);
    for horizon in [Horizon::Steps(20), Horizon::Free] {
        let options = FitOptions { horizon: Some(horizon), ..FitOptions::default() };
        let model = fitted(&noisy, narx(1, 2).layout().unwrap(), &LINEAR, &options);
        assert_near(coefficient(&model, "y", "y[-1]"), 1.6, 0.005);
        assert_near(coefficient(&model, "y", "y[-2]"), -0.8, 0.005);
    }
}

#[test]
fn a_network_gains_from_simulation_error() {
    let record = |seed: u64, deviation: f64| {
        let u = respond(&noise(seed, 2000, 1.0), |u, e| 0.8 * u(1) + 0.6 * e(0));
        let y = respond(&u, |y, u| 0.9 * y(1) + 0.3 * libm::tanh(2.0 * (u(1) - y(1))));
        log(&[("u", &u), ("y", &plus(&y, &noise(seed + 1, 2000, deviation)))])
    };
    let (train, test) = (record(6, 0.2), record(8, 0.0));
    let error = |horizon| {
        let learner = Learner::Mlp(Mlp { hidden: vec![4], bypass: true, ..Mlp::default() });
        let layout = Narx { differences: 1, ..narx(1, 1) }.layout().unwrap();
        rmse(
            &fitted(&train, layout, &learner, &FitOptions { horizon, ..FitOptions::default() }),
            &test,
            Horizon::Free,
            0,
        )
    };
    let (one_step, shooting) = (error(None), error(Some(Horizon::Steps(100))));
    // Even an ideal fit of 15 parameters to 2,000 rows keeps this much of the noise.
    let ideal = 0.2 * (15.0_f64 / 2000.0).sqrt();
    assert!(shooting < 1.3 * ideal && shooting < one_step / 3.0, "{shooting} against {one_step}");
}

#[test]
fn a_model_is_a_plant_and_can_be_stepped() {
    let law = |y: &dyn Fn(usize) -> f64, u: &dyn Fn(usize) -> f64| 0.9 * y(1) - 0.2 * y(2) + u(3);
    let (u, other) = (noise(9, 100, 1.0), noise(10, 50, 0.1));
    let model = linear(&log(&[("u", &u), ("y", &respond(&u, law))]), &narx(3, 2));
    let model = model.resting_at("u", 0.0);
    let recorded = model.as_plant().unwrap().record_samples(vec![other.clone()], None, Stream::new(0)).unwrap();
    let (expected, mut runner) = (respond(&other, law), model.runner().unwrap());
    for row in 1..50 {
        assert_near(recorded.column("y").unwrap()[row], expected[row], 1e-12);
        assert_eq!(runner.step(&[&[other[row - 1]]]).unwrap(), Status::Fine);
        assert_eq!(runner.outputs(), [recorded.column("y").unwrap()[row]]);
    }
    assert_eq!(runner.step(&[&[f64::NAN]]).unwrap(), Status::BadInput);
    assert_eq!(runner.step(&[&[1e3]]).unwrap(), Status::OutsideData);
}

#[test]
fn a_stored_model_predicts_the_same_bits() {
    let (model, u) = (first_order(0.5), noise(11, 20, 1.0));
    let stored: Model = postcard::from_bytes(&postcard::to_stdvec(&model).unwrap()).unwrap();
    let log = log(&[("u", &u), ("y", &u)]);
    assert_eq!(rmse(&stored, &log, Horizon::Free, 0), rmse(&model, &log, Horizon::Free, 0));
}
