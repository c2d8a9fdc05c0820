//! The linear, polynomial and Gaussian-process learners, against closed forms.

use atg::learn::estimator::Estimator;
use atg::learn::{Gp, Map};
use atg::math::{Matrix, stats};

use super::*;

/// y from u in the same row.
fn static_map() -> Layout {
    Narx { delay: 0, ..narx(0, 0) }.layout().unwrap()
}

fn regress(u: &[f64], y: &[f64], learner: Learner, estimator: Option<Estimator>) -> Model {
    fitted(&log(&[("u", u), ("y", y)]), static_map(), &learner, &FitOptions { estimator, ..FitOptions::default() })
}

fn at(points: &[f64]) -> Matrix {
    Matrix::from_fn(points.len(), 1, |row, _| points[row])
}

#[test]
fn the_delay_chain_has_the_coefficients_of_the_exercise() {
    let u = noise(1, 400, 1.0);
    let y = respond(&u, |y, u| 2.0 * y(1) - y(2) + 0.1 * u(7));
    let model = linear(&log(&[("u", &u), ("y", &y)]), &narx(7, 2));
    assert_eq!(model.equations(), ["y = 2*y[-1] - y[-2] + 0.1*u[-7]"]);
    assert_near(coefficient(&model, "y", "u[-7]"), 0.1, 1e-12);
    assert!(model.notes.is_empty());
}

#[test]
fn ridge_shrinks_the_slope_as_the_textbook_says() {
    let (u, y) = (plus(&noise(2, 50, 3.0), &[7.0; 50]), noise(3, 50, 1.0));
    let model = regress(&u, &y, Learner::Regression(Regression { ridge: 100.0, ..Regression::LINEAR }), None);
    let (mean_u, mean_y) = (stats::mean(&u), stats::mean(&y));
    let squares: f64 = u.iter().map(|u| (u - mean_u) * (u - mean_u)).sum();
    let slope = u.iter().zip(&y).map(|(u, y)| (u - mean_u) * (y - mean_y)).sum::<f64>() / (squares + 100.0);
    assert_near(coefficient(&model, "y", "u"), slope, 1e-13);
    assert_near(coefficient(&model, "y", "constant"), mean_y - slope * mean_u, 1e-13);
}

#[test]
fn an_undetermined_fit_names_its_terms() {
    let u: Vec<f64> = (0..300).map(|k| libm::sin(0.3 * f64::from(k))).collect();
    let model = linear(&log(&[("u", &u), ("y", &noise(4, 300, 1.0))]), &narx(3, 1));
    assert!(model.notes[0].contains("does not determine the coefficients of `u[-1]`, `u[-2]` and `u[-3]`"));
}

#[test]
fn a_robust_fit_ignores_a_third_of_the_rows_at_high_leverage() {
    let (mut u, errors) = (noise(5, 300, 1.0), noise(6, 300, 0.01));
    let mut y: Vec<f64> = u.iter().zip(errors).map(|(u, error)| 3.0 * u + 1.0 + error).collect();
    (0..300).step_by(3).for_each(|row| (u[row], y[row]) = (u[row] + 50.0, -20.0));
    assert!(coefficient(&regress(&u, &y, LINEAR, None), "y", "u") < 0.0);
    let model = regress(&u, &y, Learner::Regression(Regression { robust: true, ..Regression::LINEAR }), None);
    assert_near(coefficient(&model, "y", "u"), 3.0, 0.003);
    assert_eq!(model.notes, ["the robust fit of `y` left out 100 rows of 300"]);
}

#[test]
fn a_polynomial_is_multiplied_out_in_the_users_units() {
    let u = plus(&noise(7, 40, 1.0), &[20.0; 40]);
    let y: Vec<f64> = u.iter().map(|u| 0.5 * u * u * u - 2.0 * u + 4.0).collect();
    let model = regress(&u, &y, Learner::Regression(Regression { degree: 3, ..Regression::LINEAR }), None);
    for (term, expected) in [("u**3", 0.5), ("u**2", 0.0), ("u", -2.0), ("constant", 4.0)] {
        assert_near(coefficient(&model, "y", term), expected, 1e-7);
    }
}

#[test]
fn selection_finds_the_true_terms_and_stops() {
    let u = noise(8, 2000, 0.5);
    let y = respond(&u, |y, u| 0.5 * y(1) + u(2) + 0.2 * u(1) * y(2) - 0.1 * u(3) * u(3) * u(3));
    let learner = Learner::Regression(Regression { degree: 3, terms: Some(10), ..Regression::LINEAR });
    let model = fitted(&log(&[("u", &u), ("y", &y)]), narx(4, 4).layout().unwrap(), &learner, &FitOptions::default());
    assert_eq!(model.equations(), ["y = 0.5*y[-1] + u[-2] + 0.2*y[-2]*u[-1] - 0.1*u[-3]**3"]);
    assert_eq!(model.coefficients().unwrap()["y"].len(), 5);
}

#[test]
fn a_lines_variance_is_the_classical_one() {
    let classical = 0.01 * (1.0 + 3.0 * 3.0) / 2000.0;
    // Bagging's estimate from one log scatters by a fifth.
    let variance = |estimator| {
        let of_log = |seed: u64| {
            let u = noise(seed, 2000, 1.0);
            let y = plus(&u, &noise(100 + seed, 2000, 0.1));
            regress(&u, &y, LINEAR, Some(estimator)).variances(&at(&[3.0])).unwrap()[(0, 0)]
        };
        (0..20).map(of_log).sum::<f64>() / 20.0
    };
    // The paper's S² is half the mean squared residual.
    assert_near(variance(Estimator::Fisher { damping: None }) / classical, 0.5, 0.05);
    assert_near(variance(Estimator::Bagging { members: 400, control: 1 }) / classical, 1.0, 0.15);
}

#[test]
fn a_gaussian_process_matches_the_dense_formulas() {
    let u: Vec<f64> = (0..40).map(|k| f64::from(k) / 19.5 - 1.0).collect();
    let y = plus(&u.iter().map(|u| libm::sin(5.0 * u)).collect::<Vec<_>>(), &noise(11, 40, 0.05));
    let model = regress(&u, &y, Learner::Gp(Gp::default()), None);
    let Map::Gp(processes) = &model.map else { panic!("not a process") };
    let (kernel, axis) = (&processes[0].kernel, model.scaling.targets[0]);
    assert_near(kernel.noise * axis.half_width, 0.05, 0.02);

    let k = |a: f64, b: f64| {
        let distance = (a - b) / kernel.lengths[0];
        kernel.signal * kernel.signal * libm::exp(-0.5 * distance * distance)
            + kernel.trend * kernel.trend * (a * b + 1.0)
    };
    let dense =
        nalgebra::DMatrix::from_fn(40, 40, |i, j| k(u[i], u[j]) + f64::from(i == j) * kernel.noise * kernel.noise);
    let (dense, scaled) = (dense.cholesky().unwrap(), nalgebra::DVector::from_fn(40, |i, _| axis.scale(y[i])));
    for query in [0.13, 1.2, 4.0] {
        let between = nalgebra::DVector::from_fn(40, |i, _| k(u[i], query));
        let mean = axis.unscale(between.dot(&dense.solve(&scaled)));
        let variance = (k(query, query) - between.dot(&dense.solve(&between))) * axis.half_width * axis.half_width;
        assert_near(model.predict(&at(&[query])).unwrap()[(0, 0)], mean, 0.02 * variance.sqrt());
        assert_near(model.variances(&at(&[query])).unwrap()[(0, 0)] / variance, 1.0, 0.02);
        let (factor, _) = model.covariance(&at(&[query, 0.5]), 0).unwrap();
        assert_near(factor.row(0).iter().map(|entry| entry * entry).sum::<f64>() / variance, 1.0, 0.02);
    }
}

#[test]
fn a_gaussian_process_takes_many_rows() {
    let u = noise(12, 30_000, 1.0);
    let y = plus(&u.iter().map(|u| libm::tanh(2.0 * u)).collect::<Vec<_>>(), &noise(13, 30_000, 0.1));
    let model = regress(&u, &y, Learner::Gp(Gp::default()), None);
    assert_near(model.predict(&at(&[0.5])).unwrap()[(0, 0)], libm::tanh(1.0), 0.01);
}

#[test]
fn a_gaussian_process_is_not_thrown_by_rows_that_its_tuning_missed() {
    let u = noise(21, 3000, 1.0);
    let mut y: Vec<f64> = u.iter().map(|&u| libm::sin(u)).collect();
    y[1001] += 3.0;
    let model = regress(&u, &y, Learner::Gp(Gp::default()), None);
    for x in [-3.5, -1.0, 0.5, 3.5] {
        assert_near(model.predict(&at(&[x])).unwrap()[(0, 0)], libm::sin(x), 0.05);
    }
}
