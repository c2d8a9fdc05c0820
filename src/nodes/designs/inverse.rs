//! An inverse model's scaling and limits, and judging it without running the plant.

use super::Motions;
use crate::data::Log;
use crate::design;
use crate::learn::search::inverse::unstable_inverse;
use crate::learn::{Layout, Model, Ranges, Structure, Write};
use crate::nodes::prelude::*;
use crate::signal::Limits;

/// The share of the task at which a loop must be unstable before that is reported.
const UNSTABLE: f64 = 0.02;

/// The range of a structure's features over the task and the log, and of the inputs within their limits.
///
/// As the `range:` of `fit`, it gives a scaling that later episodes need not change. It is empty for
/// `inverse()`, whose features are not known before the fit.
#[apply(node!)]
#[runs(Cached)]
#[example(
    "let log = record(plant(\"std/pendulum\"), signal(|t| sin(t) * sin(t / 3), duration: 10))\n\
    let task = signal(|t| (1 - cos(t)) / 4, duration: 10)\n\
    let box = limits(value: 2, velocity: 3, acceleration: 3)\n\
    report range = range_of_interest(inverse(relative_degree: 2), log, task, box)"
)]
#[sketch(check_early)]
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
    let Some(layout) = inverse_layout(&structure, &log)? else { return Ok(Ranges::new()) };
    task.on(&log)?.ranges(&layout, &log, &limits)
}

/// The structure's layout, unless that takes a search. It must give the inputs of the log's plant.
fn inverse_layout(structure: &Structure, log: &Log) -> Result<Option<Layout>> {
    let (layout, inputs) = (structure.layout(log.roles()).transpose()?, &log.roles().inputs);
    match layout.iter().flat_map(Layout::writes).find(|write| !inputs.contains(&write.column)) {
        Some(Write { column, .. }) if log.column(column).is_ok() => {
            let message = format!("the structure gives `{column}`, but the plant takes {}", words::list(inputs));
            Err(Error::invalid(message)
                .hint("an inverse gives the plant's inputs, as `inverse()` does")
                .argument("structure"))
        }
        _ => Ok(layout),
    }
}

fn check_early(preview: &Preview) -> Result<Option<Value>> {
    let log = preview.get::<Arc<Log>>("log").filter(|log| !log.roles().inputs.is_empty());
    log.zip(preview.get::<Arc<Structure>>("structure"))
        .map(|(log, structure)| inverse_layout(&structure, &log))
        .transpose()?;
    Ok(None)
}

/// An inverse model that keeps every limit wherever it runs: in `track` and `shape`, in the library and exported.
///
/// Set points that keep the limits pass unchanged. Under an acceleration or jerk limit, a model without feedback
/// looks up to 64 samples further ahead, so that it can begin and brake in time; its `preview` grows by those.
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
/// States that the model reads are estimated from the desired output, by a linear fit to the log. For a model without
/// an estimator it is `none`.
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
    /// An inverse model.
    model: Arc<Model>,
    /// Data from the plant.
    log: Arc<Log>,
    /// Signals like those to be tracked.
    task: Motions,
) -> Result<Option<f64>> {
    model.map.has_variance().then(|| task.on(&log)?.uncertainty(&model, &log)).transpose()
}

/// In words, whatever would spoil an inverse model's tracking of the task.
///
/// That is an inverse that is unstable, a feedback loop that is locally unstable according to a forward model fitted to
/// the log, a task signal that needs more than the model's limits allow or lies outside its data, and an uncertainty
/// above the target.
#[apply(node!)]
#[runs(Cached, random)]
#[example(
    "let log = record(plant(\"std/pendulum\"), signal(|t| sin(t) * sin(t / 3), duration: 10))\n\
    let model = fit(log, inverse(), growing()) |> keep_limits(limits(value: 2, velocity: 1))\n\
    report findings = shortfalls(model, log, signal(|t| sin(2 * t), duration: 10))"
)]
fn shortfalls(
    call: &mut Call,
    /// An inverse model.
    model: Arc<Model>,
    /// Its training data.
    log: Arc<Log>,
    /// Signals like those to be tracked.
    task: Motions,
    /// The uncertainty that it should have reached.
    target: Option<f64>,
) -> Result<Vec<String>> {
    let (task, mut findings) = (task.on(&log)?, Vec::from_iter(unstable_inverse(&model)));
    let unstable = design::unstable_share(&model, &log, &task, call.stream())?;
    if unstable > UNSTABLE {
        findings.push(format!(
            "the learned feedback loop is locally unstable at {:.0}% of the task; the default structure has no feedback",
            100.0 * unstable
        ));
    }
    findings.extend(design::shortfalls(&model, &log, &task)?);
    if let Some(target) = target {
        let uncertainty = task.uncertainty(&model, &log)?;
        if uncertainty > target {
            let (uncertainty, target) = (words::number(uncertainty), words::number(target));
            findings
                .push(format!("the uncertainty is {uncertainty}, above the target of {target}; allow more episodes"));
        }
    }
    Ok(findings)
}
