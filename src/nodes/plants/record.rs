//! Running a plant under a signal or a control law.

use super::PlantOrModel;
use crate::data::Log;
use crate::nodes::prelude::*;
use crate::plant::{Experiment, Plant, Recording};
use crate::signal::{Limits, Signal};

/// Runs a plant under a signal or a control law, and logs it. Row k holds x(k), y(k) and u(k).
///
/// A control law `|s, t| …` gives the input from the measured row and the time: `s.y` is now, `s.y[-1]` and `s.u[-1]`
/// a step earlier. For several inputs it gives a list, or a record by name. It may call `at` and `predict`.
///
/// Where the plant's `done` ends an episode, the recording goes on in a new one, from a new `init`.
#[apply(node!)]
#[runs(Experiment, random)]
#[example(
    "let lag = linear_plant(a: [[0.5]], b: [[1]], c: [[1]], dt: 1)\n\
    report regulated = record(lag, |s, t| 1 - 0.5 * s.y, duration: 4, start: [3]).y"
)]
#[sketch(sketch_record)]
fn record(
    call: &mut Call,
    /// The plant, or a forward model to stand in for it.
    plant: PlantOrModel,
    /// A signal with a channel for each input, or a control law.
    input: Input,
    /// The seconds that a control law runs.
    duration: Option<f64>,
    /// A simulated plant's first state: a list of all its states, or a record of those to change.
    start: Option<Start>,
    /// A signal that breaks these is refused, and a control law is kept inside them. An outside plant needs them, unless
    /// it is a `simulator`.
    limits: Option<Arc<Limits>>,
) -> Result<Log> {
    let PlantOrModel(plant) = plant;
    let start = match start {
        Some(_) if plant.is_outside() => {
            return Err(Error::invalid("an outside plant starts where it rests")
                .hint("leave `start` out")
                .argument("start"));
        }
        Some(Start::Whole(state)) => Some(state),
        Some(Start::Changes(changes)) => Some(plant.start_with(&Vec::from_iter(changes), call.stream())?),
        None => None,
    };
    let number = if plant.is_outside() { call.experiment() } else { 1 };
    let experiment = Experiment { number, stream: call.stream(), limits: limits.as_deref(), uncertainty: &[] };
    let Recording { log, notes, .. } = match input.timed(&plant, duration)? {
        Timed::Signal(signal) if plant.is_outside() => plant.experiment(signal, &experiment)?,
        Timed::Signal(signal) => {
            let samples = plant.safe_samples(signal, experiment.limits)?;
            plant.record_samples(samples, start.as_deref(), experiment.stream)?.into()
        }
        Timed::Law(law, duration) => {
            let law = call.formula(law, &[Shape::Row, Shape::Number])?;
            plant.experiment_under(&law, duration, start.as_deref(), &experiment)?
        }
    };
    notes.into_iter().for_each(|note| call.warn(note));
    Ok(log)
}

fn sketch_record(preview: &Preview) -> Result<Option<Value>> {
    let Some(plant) = preview.get::<Arc<Plant>>("plant") else { return Ok(None) };
    if let (Some(input), Some(duration)) = (preview.get::<Input>("input"), preview.get("duration")) {
        input.timed(&plant, duration)?;
    }
    Ok(Some(plant.empty_log()?.into_value()))
}

enum Input {
    Signal(Arc<Signal>),
    Law(Function),
}

/// An input whose length is known.
enum Timed<'a> {
    Signal(&'a Signal),
    Law(&'a Function, f64),
}

impl Input {
    fn timed(&self, plant: &Plant, duration: Option<f64>) -> Result<Timed<'_>> {
        match (self, duration) {
            (Self::Signal(signal), None) => {
                let fits = plant.check_channels(signal.channels()).and_then(|()| plant.rows(signal.duration()));
                fits.map(|_| Timed::Signal(signal)).map_err(|error| error.argument("input"))
            }
            (Self::Law(law), Some(duration)) => plant.rows(duration).map(|_| Timed::Law(law, duration)),
            (Self::Signal(_), Some(_)) => Err(Error::invalid("`duration` does not apply: a signal has its own")
                .hint("give it where the signal is made")
                .argument("duration")),
            (Self::Law(_), None) => Err(Error::invalid("a control law needs `duration:`")
                .hint("give it in seconds; for a function of the time alone, write `signal(|t| …, duration: …)`")),
        }
    }
}

impl FromValue for Input {
    const TYPE: Type = Type::OneOf(&[Type::Object(Signal::NAME), Type::Function]);

    fn from_value(value: &Value) -> Result<Self> {
        value.cast().map(Self::Signal).or_else(|_| value.cast().map(Self::Law)).map_err(|_| {
            Self::TYPE.mismatch(value.describe()).hint("`signal` makes one from a formula, from samples or from a log")
        })
    }
}

enum Start {
    Whole(Vec<f64>),
    Changes(IndexMap<String, f64>),
}

impl FromValue for Start {
    const TYPE: Type = Type::OneOf(&[Type::List(&Type::Number), Type::Record, Type::Number]);

    fn from_value(value: &Value) -> Result<Self> {
        match value {
            Value::Number(_) => Ok(Self::Whole(vec![value.cast()?])),
            Value::List(_) => value.cast().map(Self::Whole),
            Value::Record(_) => value.cast().map(Self::Changes),
            _ => Err(Self::TYPE.mismatch(value.describe())),
        }
    }
}
