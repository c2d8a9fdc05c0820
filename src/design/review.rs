//! What a user should know before relying on a learned inverse.

use super::Task;
use super::observer::Observer;
use crate::data::Log;
use crate::learn::network::{Mlp, SecondOrder, Training};
use crate::learn::{FitOptions, Learner, Model, Sketch, Source, fit, tap_name};
use crate::math::{Matrix, Stream, product, spectral_radius, stats};
use crate::signal::{DERIVATIVES, Interval, differences};
use crate::{Result, words};

/// Instants of the task at which the loop is linearised.
const POINTS: usize = 200;

/// The share of a signal that must be past each limit before it is named. Less is a corner, which any limit rounds off.
/// Friction puts one into the acceleration and the jerk at every reversal.
const NOTABLE: [f64; 4] = [0.005, 0.005, 0.1, 0.1];

/// The same for a signal that leaves the data.
const OUTSIDE: f64 = 0.05;

/// For each task signal that needs more than the model's limits allow, or else lies outside its data, what it needs.
pub fn shortfalls(model: &Model, log: &Log, task: &Task) -> Result<Vec<String>> {
    let mut findings = Vec::new();
    for (signal, features) in task.followed(&Observer::new(&model.layout, log)?, 1)?.iter().enumerate() {
        let (references, known) = (model.predict(features)?, findings.len());
        for (channel, limits) in model.limits.iter().enumerate() {
            for (derivative, (needed, bound)) in
                differences(references.col_as_slice(channel), task.dt).zip(limits.bounds).enumerate()
            {
                let beyond = needed.iter().filter(|&&value| !bound.contains(value)).count();
                if beyond as f64 > NOTABLE[derivative] * needed.len() as f64 {
                    let Interval { low, high } = Interval::around(&needed);
                    findings.push(format!(
                        "task[{signal}] needs the {} of `{}` to reach {}, where the limit is {bound}",
                        DERIVATIVES[derivative],
                        model.layout.targets.names[channel],
                        words::number(if high - bound.high > bound.low - low { high } else { low }),
                    ));
                }
            }
        }
        let is_outside = |row: &usize| {
            model.trusted.iter().zip(features.row(*row).iter()).any(|(&[low, high], x)| !(low..=high).contains(x))
        };
        let outside = (0..features.nrows()).filter(is_outside).count() as f64 / features.nrows() as f64;
        if findings.len() == known && outside > OUTSIDE {
            findings.push(format!("{:.0}% of task[{signal}] lies outside the data so far", 100.0 * outside));
        }
    }
    Ok(findings)
}

/// The share of the task at which the loop through an inverse with feedback is locally unstable.
///
/// A forward model z(k+1) = z + g(z, u) of the features z that are fed back is fitted to the log. With u = f(z, …) the
/// loop's Jacobian is I + g_z + g_u·f_z, and it is unstable where that has an eigenvalue outside the unit circle.
pub fn unstable_share(model: &Model, log: &Log, task: &Task, stream: Stream) -> Result<f64> {
    let layout = &model.layout;
    let measured = |feature: usize| {
        let source = layout.picked(&layout.features, feature)?;
        (source.is_tap() && source.first <= 0).then_some((feature, source))
    };
    let (features, sources): (Vec<usize>, Vec<&Source>) = (0..layout.features.names.len()).filter_map(measured).unzip();
    if layout.feedforward || features.is_empty() {
        return Ok(0.0);
    }
    let forward = forward_model(&sources, log, stream)?;
    let points = task.candidates(layout, log, POINTS)?;
    let (states, inputs) = (features.len(), model.predict(&points)?);
    let situations = Matrix::from_fn(points.nrows(), states + inputs.ncols(), |row, column| {
        features.get(column).map_or_else(|| inputs[(row, column - states)], |&feature| points[(row, feature)])
    });
    let (inverse, plant) = (slopes(model, &points)?, slopes(&forward, &situations)?);
    let is_unstable = |row: usize| {
        let drive = Matrix::from_fn(states, inputs.ncols(), |to, input| plant[states + input][(row, to)]);
        let gains = Matrix::from_fn(inputs.ncols(), states, |input, from| inverse[features[from]][(row, input)]);
        let open = Matrix::from_fn(states, states, |to, from| f64::from(to == from) + plant[from][(row, to)]);
        let closed = open + product(drive.as_ref(), gains.as_ref());
        f64::from(spectral_radius(closed.as_ref()).is_ok_and(|radius| radius > 1.0 + 1e-3))
    };
    Ok(stats::mean(&(0..points.nrows()).map(is_unstable).collect::<Vec<_>>()))
}

fn forward_model(states: &[&Source], log: &Log, stream: Stream) -> Result<Model> {
    let mut sketch = Sketch::default();
    for source in states {
        let (now, next) = (sketch.tap(&source.column, source.first), sketch.tap(&source.column, source.first + 1));
        let change = sketch.difference(next, now, false);
        sketch.features.push((tap_name(&source.column, source.first), now));
        sketch.targets.push((format!("change in {}", tap_name(&source.column, source.first)), change));
    }
    for input in &log.roles().inputs {
        let now = sketch.tap(input, 0);
        sketch.features.push((input.clone(), now));
    }
    let training = Training::SecondOrder(SecondOrder { iterations: 60, ridge: None, rows: 1500 });
    let learner = Learner::Mlp(Mlp { hidden: vec![12], bypass: true, training: Some(training), ..Mlp::default() });
    fit(log, &sketch.finish()?.into(), &learner, &FitOptions::default(), stream)
}

/// For each feature, the slope of each target in each row.
fn slopes(model: &Model, features: &Matrix) -> Result<Vec<Matrix>> {
    let here = model.predict(features)?;
    let slope = |feature: usize| {
        let (step, mut moved) = (1e-5 * model.scaling.features[feature].half_width, features.clone());
        moved.col_as_slice_mut(feature).iter_mut().for_each(|value| *value += step);
        Ok((model.predict(&moved)? - &here) * faer::Scale(1.0 / step))
    };
    (0..features.ncols()).map(slope).collect()
}
