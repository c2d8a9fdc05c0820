//! Which numbers a structure takes from a log, and how its predictions become columns again.

use atg::data::Roles;
use atg::learn::{Horizon, Inverse, forecast, low_pass};
use atg::script::{Binary, Unary};

use super::*;

#[test]
fn lags_never_cross_an_episode() {
    let counting: Vec<f64> = (0..10).map(f64::from).collect();
    let log = log(&[("u", &counting), ("y", &counting)]).cut_at([4, 5]);
    let rows = narx(2, 1).layout().unwrap().rows(&log).unwrap();
    assert_eq!(rows.y.col_as_slice(0), [2.0, 3.0, 7.0, 8.0, 9.0]);
    assert_eq!(rows.x.col_as_slice(2), [0.0, 1.0, 5.0, 6.0, 7.0]);
}

#[test]
fn the_papers_inverse_takes_the_states_and_then_the_output() {
    let roles = Roles { inputs: names(&["u"]), outputs: names(&["y"]), states: names(&["x1", "x2"]) };
    let layout = Inverse::of_degree(3).layout(&roles).unwrap();
    assert_eq!(layout.features.names, ["x1", "x2", "y[3]"]);
    assert_eq!((layout.preview(), layout.targets.names), (3, names(&["u"])));
}

#[test]
fn a_recursive_filter_runs_on_across_blocks() {
    let u = noise(1, 5000, 1.0);
    let mut sketch = Sketch::default();
    let now = sketch.tap("u", 0);
    sketch.features = vec![("slow".into(), sketch.remember(&low_pass(300.0), &[now])[0])];
    sketch.targets = vec![("y".into(), sketch.tap("y", 0))];
    let rows = sketch.finish().unwrap().rows(&log(&[("u", &u), ("y", &u)])).unwrap();
    let pole = libm::exp(-1.0 / 300.0);
    let last = u.iter().fold(u[0], |state, sample| state + (1.0 - pole) * (sample - state));
    assert_near(rows.x[(4999, 0)], last, 1e-12);
}

#[test]
fn a_rate_as_the_target_is_integrated_in_free_run() {
    let u = noise(2, 200, 1.0);
    let y = respond(&u, |y, u| y(1) + 0.1 * (u(1) - 2.0 * y(1)));
    let from = formula(&[("y", 0), ("u", 0)], &["y", "u"], |_, taps| taps.to_vec());
    let to = formula(&[("y", 1), ("y", 0)], &["rate"], |tape, taps| {
        let (change, dt) = (tape.binary(Binary::Sub, taps[0], taps[1]), tape.constant(0.1));
        vec![tape.binary(Binary::Div, change, dt)]
    });
    let log = log(&[("u", &u), ("y", &y)]);
    let model = fitted(&log, Layout::from_formulas(&from, &to, &[]).unwrap(), &LINEAR, &FitOptions::default());
    assert_near(coefficient(&model, "rate", "y"), -2.0, 1e-12);
    assert!(forecast(&model, &log, Horizon::Free, 0).unwrap().rmse().unwrap()[0] < 1e-13);
}

#[test]
fn a_target_that_is_not_affine_predicts_one_step_only() {
    let from = formula(&[("y", 0)], &["y"], |_, taps| taps.to_vec());
    let to = formula(&[("y", 1)], &["sine"], |tape, taps| vec![tape.unary(Unary::Sin, taps[0])]);
    let log = log(&[("y", &noise(3, 20, 1.0))]);
    let model = fitted(&log, Layout::from_formulas(&from, &to, &[]).unwrap(), &LINEAR, &FitOptions::default());
    assert!(forecast(&model, &log, Horizon::Steps(1), 0).is_ok());
    assert!(forecast(&model, &log, Horizon::Free, 0).unwrap_err().message.contains("one step only"));
}

#[test]
fn angles_are_fitted_and_scored_on_the_circle() {
    let u = plus(&noise(4, 400, 0.5), &[1.0; 400]);
    let turning = respond(&u, |y, u| y(1) + 0.3 * u(1) - 0.1 * libm::sin(y(1)));
    let log = log(&[("u", &u), ("y", &turning.iter().map(|&angle| Unary::Wrap.apply(angle)).collect::<Vec<_>>())]);
    let model = linear(&log, &Narx { angles: names(&["y"]), ..narx(1, 1) });
    assert_near(coefficient(&model, "d(y)", "sin(y[-1])"), -0.1, 1e-12);
    assert!(forecast(&model, &log, Horizon::Free, 0).unwrap().rmse().unwrap()[0] < 1e-10);

    let from =
        formula(&[("y", 0), ("u", 0)], &["sine", "u"], |tape, taps| vec![tape.unary(Unary::Sin, taps[0]), taps[1]]);
    let to = formula(&[("y", 1), ("y", 0)], &["turn"], |tape, taps| vec![tape.binary(Binary::Sub, taps[0], taps[1])]);
    let layout = Layout::from_formulas(&from, &to, &names(&["y"])).unwrap();
    let model = fitted(&log, layout, &LINEAR, &FitOptions::default());
    assert_near(coefficient(&model, "turn", "u"), 0.3, 1e-12);
    assert!(forecast(&model, &log, Horizon::Free, 0).unwrap().rmse().unwrap()[0] < 1e-10);
}

#[test]
fn impossible_structures_are_refused() {
    for (narx, cause) in [
        (narx(0, 1), "below the delay"),
        (narx(usize::MAX, 1), "too many features"),
        (Narx { inputs: names(&["y"]), ..narx(1, 1) }, "named twice"),
        (Narx { differences: 3, ..narx(1, 2) }, "`ny: 3`"),
        (Narx { memory: vec![-1.0], ..narx(1, 2) }, "positive"),
    ] {
        let error = narx.layout().unwrap_err();
        assert!(error.message.contains(cause), "{error}");
    }
    let error = narx(5, 5).layout().unwrap().rows(&log(&[("u", &[0.0; 5]), ("y", &[0.0; 5])])).unwrap_err();
    assert_eq!(error.message, "the structure spans 6 rows, but the longest episode has 5 rows");
}
