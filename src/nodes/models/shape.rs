//! Set points for a whole motion.

use crate::data::{Log, Roles};
use crate::learn::{Model, Shaped};
use crate::nodes::prelude::*;
use crate::signal::{Interval, Signal};

/// The set points that make a plant follow a whole motion, as a log with a row for each of the motion's.
///
/// The machine is taken to be at rest at the first row, and to stop at the last. Where the model asks for more than its
/// limits allow, the set points are the nearest that keep them, in least squares; with the whole motion known, they can
/// begin early.
#[apply(node!)]
#[runs(Cached)]
#[example(
    "let log = record(plant(\"std/pendulum\"), signal(|t| sin(t) * sin(t / 3), duration: 10))
let model = fit(log, inverse(), growing()) |> keep_limits(limits(value: 2, velocity: 3, acceleration: 10))
report last = shape(model, signal(|t| if t < 1 { 0 } else { 0.5 }, duration: 3)).u[-1]"
)]
fn shape(
    call: &mut Call,
    /// An inverse model without feedback.
    model: Arc<Model>,
    /// The desired outputs: a signal, or a log at the model's sample time. A log has the outputs' names, or else just
    /// one column for each, in their order.
    motion: Motion,
) -> Result<Log> {
    model.check_feedforward()?;
    let wanted: Vec<&str> = model.layout.given().into_iter().map(|(name, _)| name).collect();
    let log = motion.into_log(&model, &wanted).map_err(|error| error.argument("motion"))?;
    let desired = wanted.iter().map(|name| Ok(&log.column(name)?[..])).collect::<Result<Vec<_>>>()?;
    let bounds = model.kept_limits().map(|limits| limits.outputs(wanted.len())).transpose()?;
    for ((name, column), bound) in wanted.iter().zip(&desired).zip(bounds.into_iter().flatten()) {
        let range = Interval::around(column);
        if !(bound.contains(range.low) && bound.contains(range.high)) {
            return Err(Error::failed(format!("the desired `{name}` ranges over {range}, outside its bounds {bound}"))
                .hint("make the motion smaller, or give `keep_limits` a wider `output`")
                .argument("motion"));
        }
    }
    let inputs: Vec<String> = model.layout.writes().iter().map(|write| write.column.clone()).collect();
    let Shaped { set_points, clamped, outside } = model.shape(&desired)?;
    for (count, what) in [(clamped, "the limits changed the set points"), (outside, "the model was outside its data")] {
        if count > 0 {
            call.note(format!("{what} in {count} of {} rows", log.rows()));
        }
    }
    let set_points = Log::new(log.dt().or(model.dt), inputs.iter().cloned().zip(set_points))?;
    Ok(set_points.with_roles(Roles { inputs, ..Roles::default() }))
}

enum Motion {
    Signal(Arc<Signal>),
    Log(Arc<Log>),
}

impl FromValue for Motion {
    const TYPE: Type = Type::OneOf(&[Type::Object(Signal::NAME), Type::Object(Log::NAME)]);

    fn from_value(value: &Value) -> Result<Self> {
        let either = value.cast().map(Self::Signal).or_else(|_| value.cast().map(Self::Log));
        either.map_err(|_| Self::TYPE.mismatch(value.describe()))
    }
}

impl Motion {
    /// A log at the model's sample time, with the columns that it is given.
    fn into_log(self, model: &Model, wanted: &[&str]) -> Result<Log> {
        let renamed = |dt, columns: Vec<Vec<f64>>| {
            if columns.len() != wanted.len() {
                let (has, needs) = (words::count(columns.len(), "channel"), words::list(wanted));
                return Err(Error::invalid(format!("the motion has {has}, but the model follows {needs}"))
                    .hint("give a log with those columns, or just one channel for each; `read` takes `time:` too"));
            }
            Log::new(dt, wanted.iter().map(|&name| name.into()).zip(columns))
        };
        match self {
            Self::Signal(signal) => {
                let dt = model.dt.unwrap_or(1.0);
                renamed(model.dt, signal.sample(dt, signal.checked_steps(dt)?)?)
            }
            Self::Log(log) => {
                model.check_sample_time(log.dt(), "motion")?;
                if let Some(second) = log.episodes().nth(1) {
                    return Err(Error::invalid(format!("the motion breaks off after row {}", second.start))
                        .hint("set points would jump there: fill in the missing rows, or `slice` out one episode"));
                } else if wanted.iter().any(|name| log.column(name).is_ok()) {
                    return Ok(Arc::unwrap_or_clone(log));
                }
                renamed(log.dt(), log.columns().map(|(_, column)| column.to_vec()).collect())
            }
        }
    }
}
