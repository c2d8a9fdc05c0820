//! The steps from which `stdlib/` builds `learn_inverse` and its designs.

mod episodes;
mod inverse;
mod points;
mod references;

use crate::data::Log;
use crate::design::Task;
use crate::nodes::prelude::*;
use crate::signal::Signal;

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

/// How many inputs and outputs the plant of a log has.
fn roles(log: &Log) -> Result<(usize, usize)> {
    match (log.roles().inputs.len(), log.roles().outputs.len()) {
        (0, _) | (_, 0) => Err(Error::invalid("the log does not say which columns are inputs and which are outputs")
            .hint("give a log from `record` or `recordings`")
            .argument("log")),
        counts => Ok(counts),
    }
}
