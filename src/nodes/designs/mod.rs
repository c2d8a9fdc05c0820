//! The steps from which `stdlib/` builds `learn_inverse` and its designs.

mod episodes;
mod inverse;
mod points;
mod references;

use crate::data::Log;
use crate::design::Task;
use crate::nodes::prelude::*;
use crate::plant::Plant;
use crate::signal::{Limits, Signal};

/// One signal, or a list of them.
struct Motions(Vec<Signal>);

impl FromValue for Motions {
    const TYPE: Type = Type::OneOf(&[<Arc<Signal> as FromValue>::TYPE, <Vec<Arc<Signal>> as FromValue>::TYPE]);

    fn from_value(value: &Value) -> Result<Self> {
        let signals: Vec<Arc<Signal>> = if let Value::List(_) = value { value.cast()? } else { vec![value.cast()?] };
        Ok(Self(signals.into_iter().map(Arc::unwrap_or_clone).collect()))
    }
}

impl Motions {
    /// The task, for the plant that made this log.
    fn on(self, log: &Log) -> Result<Task> {
        Task::new(self.0, roles(log)?.1, log.require_dt("a design")?)
    }
}

/// Refuses a `task`, `limits` or `duration` that does not suit the `plant`, as far as they are known before the run.
fn suits_the_plant(preview: &Preview) -> Result<Option<Value>> {
    let Some(plant) = preview.get::<Arc<Plant>>("plant") else { return Ok(None) };
    if let Some(Motions(signals)) = preview.get("task") {
        let task = Task::new(signals, plant.outputs().len(), plant.dt())?;
        preview.get("duration").map(|duration| task.check_duration(duration)).transpose()?;
    }
    if let Some(limits) = preview.get::<Arc<Limits>>("limits") {
        limits.channels(plant.inputs().len())?;
        limits.outputs(plant.outputs().len())?;
    }
    Ok(None)
}

/// How many inputs and outputs the plant of a log has.
fn roles(log: &Log) -> Result<(usize, usize)> {
    match (log.roles().inputs.len(), log.roles().outputs.len()) {
        (0, _) | (_, 0) => Err(Error::invalid("the log does not say which columns are inputs and which are outputs")
            .hint("give a log from `record` or `recordings`")
            .argument("log")),
        counts => Ok(counts),
    }
}
