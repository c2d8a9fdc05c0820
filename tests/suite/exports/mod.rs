//! Models saved as C, ONNX and safetensors. ONNX needs its runtime, and is checked by `.ci/checks/onnx`.

mod c;
mod limits;
mod saved;

use std::sync::LazyLock;

use atg::data::{Log, Roles};
use atg::learn::estimator::Estimator;
use atg::learn::network::{Activation, Descent, Mlp, SecondOrder, Training};
use atg::learn::{
    FitOptions, Gp, Inverse, Layout, Learner, Model, Narx, Regression, Sketch, Source, Structure, fit, resonator,
};
use atg::math::Stream;
use atg::script::{Binary, Recursion, Scalar, Unary};
use atg::signal::Limits;

/// A mass on a stiffening spring, driven by `u`, with its position `y` and its speed `v`.
fn recording() -> Log {
    let drive = |t: f64| libm::sin(0.9 * t) + 0.6 * libm::sin(2.3 * t + 1.0) + 0.3 * libm::sin(5.1 * t);
    let u: Vec<f64> = (0..600).map(|k| drive(f64::from(k) * 0.05)).collect();
    let (mut y, mut v) = (vec![0.0], vec![0.0]);
    for k in 0..599 {
        v.push(v[k] + 0.05 * (30.0 * (u[k] - y[k]) - 8.0 * v[k] - 3.0 * y[k] * y[k] * y[k]));
        y.push(y[k] + 0.05 * v[k + 1]);
    }
    let roles = Roles { inputs: vec!["u".into()], outputs: vec!["y".into()], states: vec!["v".into()] };
    Log::new(Some(0.05), [("u".into(), u), ("y".into(), y), ("v".into(), v)]).unwrap().with_roles(roles)
}

fn fixed(layout: atg::Result<Layout>) -> Structure {
    Structure::Fixed(layout.unwrap().into())
}

/// Windows, a recursive filter of the second order and a nonlinear operator with a memory.
fn filter_bank() -> Structure {
    let mut sketch = Sketch::default();
    let windows = [(-2, vec![0.1, 0.2, 0.4, 0.2, 0.1]), (0, vec![-10.0, 0.0, 10.0]), (-1, vec![1.0, -1.0, -1.0, 1.0])];
    let mut features = windows.map(|(first, weights)| sketch.source(Source::window("y", first, weights))).to_vec();
    let (ahead, peak) = (sketch.tap("y", 1), Recursion::new(|[x]| [x], |[x], [z]| [x.most(z * 0.9)]));
    features.extend([resonator(0.12, 0.3), peak].iter().flat_map(|recursion| sketch.remember(recursion, &[ahead])));
    sketch.features = features.into_iter().enumerate().map(|(index, reg)| (format!("filter{index}"), reg)).collect();
    sketch.targets = vec![("u".into(), sketch.tap("u", 0))];
    fixed(sketch.finish().map(|mut layout| {
        layout.feedforward = true;
        layout
    }))
}

/// A feature for each operator that a formula can hold.
fn every_operator() -> Structure {
    use {Binary::*, Unary::*};
    let mut sketch = Sketch::default();
    let (u, v, gain) = (sketch.tap("u", 0), sketch.tap("v", 0), sketch.tape.constant(-2.5));
    let (a, b) = (sketch.tape.binary(Mul, u, gain), sketch.tape.binary(Add, v, gain));
    let (unit, positive) = (sketch.tape.unary(Tanh, u), sketch.tape.unary(Exp, u));
    let anywhere = [Neg, Abs, Sign, Cbrt, Sin, Cos, Atan, Sinh, Cosh, Floor, Ceil, Round, Wrap].map(|op| (op, a));
    let bounded = [
        (Asin, unit),
        (Acos, unit),
        (Tan, unit),
        (Sqrt, positive),
        (Ln, positive),
        (Log10, positive),
        (Log2, positive),
    ];
    let mut features: Vec<_> = anywhere.into_iter().chain(bounded).map(|(op, x)| sketch.tape.unary(op, x)).collect();
    features.extend([Sub, Rem, Mod, Atan2, Hypot, Min, Max, Less, LessOrEqual].map(|op| sketch.tape.binary(op, a, b)));
    let (floor, ceiling) = (sketch.tape.unary(Floor, a), sketch.tape.unary(Ceil, b));
    features.extend([Equal, NotEqual, And, Or].map(|op| sketch.tape.binary(op, floor, ceiling)));
    features.extend([Pow, Div].map(|op| sketch.tape.binary(op, positive, gain)));
    features.extend([sketch.tape.unary(Not, floor), sketch.tape.select(floor, u, v)]);
    sketch.features = features.into_iter().enumerate().map(|(index, reg)| (format!("f{index}"), reg)).collect();
    sketch.targets = vec![("y".into(), sketch.tap("y", 1))];
    fixed(sketch.finish())
}

/// Forward and inverse models of every learner and estimator, by name.
static MODELS: LazyLock<Vec<(&str, Model)>> = LazyLock::new(|| {
    let log = recording();
    let fitted = |structure: Structure, learner: Learner, estimator| {
        fit(&log, &structure, &learner, &FitOptions { estimator, ..FitOptions::default() }, Stream::new(1)).unwrap()
    };
    let narx = |outputs: &[String], differences| {
        fixed(Narx { differences, ..Narx::new(&["u".into()], outputs, 3, 2) }.layout())
    };
    let (y, both) = (["y".into()], ["y".into(), "v".into()]);
    let adam = Some(Training::Descent(Descent { steps: 300, ..Descent::default() }));
    let marquardt = Some(Training::SecondOrder(SecondOrder { iterations: 20, ..SecondOrder::default() }));
    let mlp = |activation, bypass, training| Learner::Mlp(Mlp { hidden: vec![5, 4], activation, bypass, training });
    let polynomial = |degree, ridge| Learner::Regression(Regression { degree, ridge, ..Regression::LINEAR });
    let (fisher, bagging) =
        (Some(Estimator::Fisher { damping: None }), Some(Estimator::Bagging { members: 4, control: 3 }));
    let dropout = Some(Estimator::Dropout { rate: 0.05, passes: 30, length_scale: 1.0 });
    let limited = |model: Model| model.with_limits(&Limits::symmetric(1.2, 3.0, 10.0).unwrap()).unwrap();
    let paper = || Structure::Inverse(Inverse::of_degree(1));
    vec![
        ("inverse", limited(fitted(filter_bank(), mlp(Activation::Tanh, true, marquardt), fisher))),
        ("committee", limited(fitted(paper(), mlp(Activation::Silu, true, adam), bagging))),
        ("dropout", fitted(narx(&both, 0), mlp(Activation::Relu, false, adam), dropout)),
        ("sigmoid", fitted(narx(&y, 1), mlp(Activation::Sigmoid, false, adam), None)),
        ("polynomial", fitted(narx(&y, 2), polynomial(3, 1e-6), fisher)),
        ("linear", fitted(filter_bank(), polynomial(1, 0.0), bagging)),
        ("gp", fitted(narx(&both, 1), Learner::Gp(Gp { points: 12, iterations: 3 }), None)),
        ("grown", limited(fitted(Structure::Filters(Default::default()), Learner::Growing, fisher))),
        ("operators", fitted(every_operator(), polynomial(1, 1.0), None)),
    ]
});
