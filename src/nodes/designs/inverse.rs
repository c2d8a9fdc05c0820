//! Fitting an inverse in the loop, and judging it without running the plant.

use super::Motions;
use crate::data::Log;
use crate::design;
use crate::learn::preview::{self, Fitted};
use crate::learn::{Model, Ranges, Structure};
use crate::nodes::prelude::*;
use crate::signal::Limits;

/// The share of the task at which a loop must be unstable before that is reported.
const UNSTABLE: f64 = 0.02;

impl Object for Fitted {
    const NAME: &'static str = "preview fit";

    fn summary(&self) -> String {
        self.to_string()
    }
}

object! {
    /// The default inverse of a log, as `fit_preview` leaves it.
    Fitted, cached;
    /// The chosen filters, for use with any learner.
    structure(fitted) -> Structure = fitted.layout()?.into();
    /// What was chosen, in words.
    choice(fitted) -> String = fitted.to_string();
}

/// Chooses and trains the default inverse: a small network over filters of the output's past and preview.
///
/// The window, the delay, the number of derivatives, any slow modes and the hidden units are all chosen from the log.
/// `preview_model` makes a model of the result.
#[apply(node!)]
#[runs(Cached, random)]
#[example(
    "let log = record(plant(\"std/pendulum\"), signal(|t| sin(t) * sin(t / 3), duration: 10))\n\
    report choice = fit_preview(log).choice"
)]
fn fit_preview(
    call: &mut Call,
    /// The data. Each episode begins at rest.
    log: Arc<Log>,
    /// The columns to produce; by default the inputs of the plant that made the log.
    inputs: Option<Vec<String>>,
    /// The columns to track; by default that plant's outputs.
    outputs: Option<Vec<String>>,
    /// A fit to an earlier part of the same log, to go on from.
    from: Option<Arc<Fitted>>,
) -> Result<Fitted> {
    preview::Preview { inputs, outputs }.learn(&log, from.as_deref(), call.stream())
}

/// The model of a `fit_preview`, with a Fisher variance that held-out stretches of the log have calibrated.
#[apply(node!)]
#[runs(Cached)]
#[example(
    "let log = record(plant(\"std/pendulum\"), signal(|t| sin(t) * sin(t / 3), duration: 10))\n\
    report error = score(preview_model(fit_preview(log), log), log, horizon: 1).rmse"
)]
fn preview_model(
    _: &mut Call,
    /// The fit.
    fit: Arc<Fitted>,
    /// The log that it was fitted to.
    log: Arc<Log>,
) -> Result<Model> {
    fit.model(&log)
}

/// Whether a structure chooses its own filters from the data, as `inverse()` and no structure at all do.
#[apply(node!)]
#[runs(Folded)]
#[example("report automatic = is_automatic(inverse(relative_degree: 1))")]
fn is_automatic(
    _: &mut Call,
    /// The structure.
    structure: Option<Arc<Structure>>,
) -> Result<bool> {
    Ok(structure.is_none_or(|structure| matches!(*structure, Structure::Preview(_))))
}

/// The range of a structure's features over the task and the log, and of the inputs within their limits.
///
/// As the `range:` of `fit`, it gives a scaling that later episodes need not change.
#[apply(node!)]
#[runs(Cached)]
#[example(
    "let log = record(plant(\"std/pendulum\"), signal(|t| sin(t) * sin(t / 3), duration: 10))\n\
    let task = signal(|t| (1 - cos(t)) / 4, duration: 10)\n\
    let box = limits(value: 2, velocity: 3, acceleration: 3)\n\
    report range = range_of_interest(inverse(relative_degree: 2), log, task, box)"
)]
fn range_of_interest(
    _: &mut Call,
    /// An inverse structure.
    structure: Arc<Structure>,
    /// Some data from the plant.
    log: Arc<Log>,
    /// Signals like those to be tracked.
    task: Motions,
    /// The limits on the inputs.
    limits: Arc<Limits>,
) -> Result<Ranges> {
    task.on(&log)?.ranges(&structure.layout(&log)?, &log, &limits)
}

/// An inverse model that keeps the value and velocity limits wherever it runs: in `track`, in the library and exported.
#[apply(node!)]
#[runs(Scheduled)]
#[example(
    "let log = record(plant(\"std/pendulum\"), signal(|t| sin(t) * sin(t / 3), duration: 10))\n\
    let task = signal(|t| (1 - cos(t)) / 4, duration: 10)\n\
    let model = fit(log, inverse(relative_degree: 2), linear(), estimator: fisher())\n\
    report clamped = track(plant(\"std/pendulum\"), [task], keep_limits(model, limits(value: 0.4))).clamped"
)]
fn keep_limits(
    _: &mut Call,
    /// The model.
    model: Arc<Model>,
    /// The limits on what it gives.
    limits: Arc<Limits>,
) -> Result<Model> {
    Arc::unwrap_or_clone(model).with_limits(&limits)
}

/// An inverse model's RMS predictive standard deviation over the task, in the units of the plant's inputs.
///
/// States that the model reads are estimated from the desired output, by a linear fit to the log.
#[apply(node!)]
#[runs(Cached)]
#[example(
    "let log = record(plant(\"std/pendulum\"), signal(|t| sin(t) * sin(t / 3), duration: 10))\n\
    let task = signal(|t| (1 - cos(t)) / 4, duration: 10)\n\
    let model = fit(log, inverse(relative_degree: 2), linear(), estimator: fisher())\n\
    report uncertainty = task_uncertainty(model, log, task)"
)]
fn task_uncertainty(
    _: &mut Call,
    /// An inverse model with an estimator.
    model: Arc<Model>,
    /// Data from the plant.
    log: Arc<Log>,
    /// Signals like those to be tracked.
    task: Motions,
) -> Result<f64> {
    task.on(&log)?.uncertainty(&model, &log)
}

/// The same inverse model, after warning of whatever would spoil its tracking of the task.
///
/// That is a feedback loop that is locally unstable according to a forward model fitted to the log, a task signal that
/// needs more than the model's limits allow or lies outside its data, and an uncertainty above the target.
#[apply(node!)]
#[runs(Cached, random)]
#[example(
    "let log = record(plant(\"std/pendulum\"), signal(|t| sin(t) * sin(t / 3), duration: 10))\n\
    let task = signal(|t| (1 - cos(t)) / 4, duration: 10)\n\
    let model = reviewed(preview_model(fit_preview(log), log), log, task)\n\
    report error = track(plant(\"std/pendulum\"), [task], model).rms"
)]
fn reviewed(
    call: &mut Call,
    /// An inverse model.
    model: Arc<Model>,
    /// Its training data.
    log: Arc<Log>,
    /// Signals like those to be tracked.
    task: Motions,
    /// The uncertainty that it should have reached.
    target: Option<f64>,
) -> Result<Arc<Model>> {
    let task = task.on(&log)?;
    if model.layout.feedforward {
        model.notes.iter().for_each(|note| call.note(note));
    }
    let unstable = design::unstable_share(&model, &log, &task, call.stream())?;
    if unstable > UNSTABLE {
        call.warn(format!(
            "the learned feedback loop is locally unstable at {:.0}% of the task; the default structure has no feedback",
            100.0 * unstable
        ));
    }
    design::shortfalls(&model, &log, &task)?.into_iter().for_each(|finding| call.warn(finding));
    if let Some(target) = target {
        let uncertainty = task.uncertainty(&model, &log)?;
        if uncertainty > target {
            let (uncertainty, target) = (words::number(uncertainty), words::number(target));
            call.warn(format!("the uncertainty is {uncertainty}, above the target of {target}; allow more episodes"));
        }
    }
    Ok(model)
}
