//! Running one episode within the limits.

use super::Motions;
use crate::data::Log;
use crate::design::{self, Safe, Task};
use crate::nodes::prelude::*;
use crate::plant::{Experiment, Plant, check_stable};
use crate::signal::{Interval, Limits, Signal};

/// A reference, or `{as_written: reference}` for one that a simulated plant runs whatever the limits.
struct Wanted {
    reference: Arc<Signal>,
    as_written: bool,
}

impl FromValue for Wanted {
    const TYPE: Type = Type::OneOf(&[<Arc<Signal> as FromValue>::TYPE, Type::Record]);

    fn from_value(value: &Value) -> Result<Self> {
        let written = if let Value::Record(record) = value { record.get("as_written") } else { None };
        let reference = written.unwrap_or(value).cast().map_err(|error| error.hint("a design returns a signal"))?;
        Ok(Self { reference, as_written: written.is_some() })
    }
}

impl Object for Safe {
    const NAME: &'static str = "safe reference";

    fn summary(&self) -> String {
        format!("a reference with {}", words::count(self.repairs.len(), "repair"))
    }
}

object! {
    /// A reference that is fit to run.
    Safe, cached;
    /// The reference.
    reference(safe) -> Signal = safe.reference.clone();
    /// What was changed to keep the limits, in words, or `none`.
    repair(safe) -> Option<String> = (!safe.repairs.is_empty()).then(|| safe.repairs.join("; "));
    /// The `time` and `value` of each inner waypoint, if the reference is a spline.
    points(safe) -> Vec<Value> = waypoints(&safe.reference);
}

fn waypoints(reference: &Signal) -> Vec<Value> {
    let Some(spline) = reference.as_spline() else { return Vec::new() };
    let point = |index: usize| {
        let value = super::points::number_or_list(spline.waypoints().iter().map(|channel| channel[index]));
        Value::record([("time", spline.times()[index].into_value()), ("value", value)])
    };
    (1..spline.times().len() - 1).map(point).collect()
}

/// The nearest reference that keeps the limits, and begins and ends at rest at home.
///
/// One that is too large is scaled about home. One that is not at rest at its ends, or that jumps, is replaced by a
/// feasible B-spline near it. It is then scaled until the outputs stay near the task and inside their bounds, according
/// to a forward model fitted to `log` and its uncertainty. Without a log it is scaled to a gentle probe. On an
/// outside plant, the first three episodes use at most 30%, 55% and 80% of the limits.
#[apply(node!)]
#[runs(Cached)]
#[example(
    "let box = limits(value: 2, velocity: 3, acceleration: 3)\n\
    report repair = make_safe(signal(|t| 5 * sin(t), duration: 10), plant(\"std/pendulum\"), box).repair"
)]
fn make_safe(
    call: &mut Call,
    /// The reference. A simulated plant runs `{as_written: reference}` unchanged.
    design: Wanted,
    /// The plant that is to run it.
    plant: Arc<Plant>,
    /// The limits.
    limits: Arc<Limits>,
    /// The plant's experiments so far.
    log: Option<Arc<Log>>,
    /// Signals like those to be tracked. Without them only the bounds on the outputs size it.
    task: Option<Motions>,
) -> Result<Safe> {
    let Wanted { reference, as_written } = design;
    if reference.channels() != plant.inputs().len() {
        let (has, needs) = (words::count(reference.channels(), "channel"), words::count(plant.inputs().len(), "input"));
        return Err(Error::invalid(format!("the reference has {has}, but the plant has {needs}"))
            .hint("`start` and a design's references need one channel for each input"));
    }
    if as_written && !plant.is_outside() {
        return Ok(Safe { reference: Arc::unwrap_or_clone(reference), repairs: Vec::new() });
    }
    let outputs = plant.outputs().len();
    if log.as_deref().map(super::roles).transpose()?.is_some_and(|roles| roles != (plant.inputs().len(), outputs)) {
        return Err(Error::invalid("the log is not of this plant").argument("log"));
    }
    let task = match task {
        Some(task) => Task::new(task.0, outputs, plant.dt())?,
        None => Task::unknown(outputs, plant.dt())?,
    };
    let kept = design::keep_limits(&reference, &limits, plant.dt())?;
    if let Some(repair) =
        kept.repairs.last().filter(|_| limits.check(&reference).is_err() || limits.check_rest(&reference).is_err())
    {
        call.note(format!("a reference was {repair}"));
    }
    let earlier = log.as_deref().map_or(0, |log| log.episodes().len());
    let kept = match design::RAMP.get(earlier).filter(|_| plant.is_outside()) {
        Some(&share) => kept.within(&design::closed_limits(&limits, plant.inputs().len(), &task)?, share)?,
        None => kept,
    };
    kept.sized(&task, &limits, log.as_deref())
}

/// Runs one reference of a campaign, and gives its log.
///
/// An outside plant refuses a reference that breaks the limits, and stops once an output has broken its bounds. A
/// recording that shows the plant to be unstable is an error.
#[apply(node!)]
#[runs(Experiment, random)]
#[example(
    "let box = limits(value: 2, velocity: 3, acceleration: 3)\n\
    report rows = experiment(plant(\"std/pendulum\"), spline([0, 1, 0], times: [0, 3, 6]), box).rows"
)]
#[sketch(columns_of_the_plant)]
fn experiment(
    call: &mut Call,
    /// The plant.
    plant: Arc<Plant>,
    /// What to send to it.
    reference: Arc<Signal>,
    /// The limits on the reference and on the outputs.
    limits: Arc<Limits>,
    /// The uncertainty after each episode so far, which is shown if the run stops for a recording.
    uncertainty: Option<Vec<Option<f64>>>,
) -> Result<Log> {
    let (number, uncertainty) = (
        if plant.is_outside() { call.experiment() } else { 1 },
        Vec::from_iter(uncertainty.into_iter().flatten().flatten()),
    );
    let circumstances = Experiment { number, stream: call.stream(), limits: Some(&limits), uncertainty: &uncertainty };
    let recording = plant.experiment(&reference, &circumstances)?;
    recording.notes.into_iter().for_each(|note| call.warn(note));
    check_stable(&recording.log)?;
    for (name, bound) in plant.outputs().iter().zip(limits.outputs(plant.outputs().len())?) {
        let reached = Interval::around(recording.log.column(name)?);
        if !(bound.contains(reached.low) && bound.contains(reached.high)) {
            call.warn(format!("`{name}` ranged over {reached}, outside its bounds {bound}; later references back off"));
        }
    }
    Ok(recording.log)
}

/// So that a structure's mistaken column is refused before the plant has moved.
fn columns_of_the_plant(preview: &Preview) -> Result<Option<Value>> {
    preview.get::<Arc<Plant>>("plant").map(|plant| Ok(plant.empty_log()?.into_value())).transpose()
}
