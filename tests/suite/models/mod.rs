//! Structures, learners, scores, tracking and identification.

mod identification;
mod regression;
mod running;
mod state;
mod structures;
mod tracking;

use atg::data::Log;
use atg::learn::{FitOptions, Layout, Learner, Model, Narx, Regression, Sketch, fit};
use atg::math::Stream;
use atg::script::{Builder, Formula, Reg, Slot};

const LINEAR: Learner = Learner::Regression(Regression::LINEAR);

fn names(list: &[&str]) -> Vec<String> {
    list.iter().map(|&name| name.into()).collect()
}

fn log(columns: &[(&str, &[f64])]) -> Log {
    Log::new(Some(1.0), columns.iter().map(|&(name, values)| (name.into(), values.into()))).unwrap()
}

fn noise(seed: u64, count: usize, deviation: f64) -> Vec<f64> {
    let mut random = Stream::new(seed).random();
    (0..count).map(|_| deviation * random.normal()).collect()
}

fn plus(a: &[f64], b: &[f64]) -> Vec<f64> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}

/// The output of y(k) = law(y, u) from rest, where `y(1)` is the output one row earlier.
fn respond(u: &[f64], law: impl Fn(&dyn Fn(usize) -> f64, &dyn Fn(usize) -> f64) -> f64) -> Vec<f64> {
    let mut y: Vec<f64> = Vec::new();
    for now in 0..u.len() {
        let past = |values: &[f64], lag: usize| now.checked_sub(lag).map_or(0.0, |row| values[row]);
        y.push(law(&|lag| past(&y, lag), &|lag| past(u, lag)));
    }
    y
}

fn narx(nu: usize, ny: usize) -> Narx {
    Narx::new(&names(&["u"]), &names(&["y"]), nu, ny)
}

fn fitted(log: &Log, layout: Layout, learner: &Learner, options: &FitOptions) -> Model {
    fit(log, &layout.into(), learner, options, Stream::new(0)).unwrap()
}

fn linear(log: &Log, narx: &Narx) -> Model {
    fitted(log, narx.layout().unwrap(), &LINEAR, &FitOptions::default())
}

/// A structure from named samples of columns to `u`, which takes no measurement.
pub fn feedforward(taps: impl IntoIterator<Item = (String, String, i32)>) -> Layout {
    let mut sketch = Sketch::default();
    sketch.features = taps.into_iter().map(|(name, column, shift)| (name, sketch.tap(&column, shift))).collect();
    sketch.targets = vec![("u".into(), sketch.tap("u", 0))];
    let mut layout = sketch.finish().unwrap();
    layout.feedforward = true;
    layout
}

fn coefficient(model: &Model, target: &str, term: &str) -> f64 {
    model.coefficients().unwrap()[target][term]
}

/// A formula over these shifted columns.
fn formula(taps: &[(&str, i32)], outputs: &[&str], body: impl Fn(&mut Builder, &[Reg]) -> Vec<Reg>) -> Formula {
    let mut tape = Builder::default();
    let inputs: Vec<Reg> = (0..taps.len()).map(|slot| tape.input(slot)).collect();
    let results = body(&mut tape, &inputs);
    let slots = taps.iter().map(|&(name, shift)| Slot::Column { name: name.into(), shift }).collect();
    Formula { tape: tape.finish(&results), slots, names: names(outputs) }
}

#[track_caller]
fn assert_near(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found} is not within {tolerance} of {expected}");
}
