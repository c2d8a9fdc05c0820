//! Making a signal from a formula or from samples, and reading values off any signal.

use super::arguments::{Channels, one_or_list, rows};
use crate::data::Log;
use crate::nodes::prelude::*;
use crate::signal::{Repair, Signal, Spline};

impl Object for Signal {
    const NAME: &'static str = "signal";

    fn summary(&self) -> String {
        let kind = self
            .as_spline()
            .map_or("signal".into(), |spline| format!("spline through {} waypoints", spline.times().len()));
        format!("{kind}, {} s, {}", words::number(self.duration()), words::count(self.channels(), "channel"))
    }
}

object! {
    /// A function of time, with one or more channels.
    Signal, cached;
    /// Its length in seconds.
    duration(signal) -> f64 = signal.duration();
    /// The time at which it begins: a spline's first time, else 0.
    start(signal) -> f64 = signal.start();
    /// How many channels it has.
    channels(signal) -> usize = signal.channels();
    /// A spline's integral of the squared minimised derivative, summed over its channels.
    cost(signal) -> f64 = spline_of(signal, "cost")?.cost();
    /// The times of a spline's waypoints; `none` for another signal.
    times(signal) -> Option<Vec<f64>> = signal.as_spline().map(|spline| spline.times().to_vec());
    /// A spline's waypoints after any repair; `none` for another signal.
    waypoints(signal) -> Option<Value> = signal.as_spline().map(|spline| rows(spline.waypoints()));
    /// `none`, unless a spline's waypoints were changed to keep its limits: then those `requested`, how many were
    /// `clipped` to the value limit, and the `scale` by which they were then drawn towards home.
    repair(signal) -> Option<Value> = signal.as_spline().and_then(Spline::repair).map(describe_repair);
}

fn spline_of<'a>(signal: &'a Signal, field: &str) -> Result<&'a Spline> {
    signal
        .as_spline()
        .ok_or_else(|| Error::invalid(format!("only a spline has a `{field}`")).hint("make one with `spline`"))
}

fn describe_repair(repair: &Repair) -> Value {
    let scale = one_or_list(repair.scales.iter().copied());
    Value::record([("requested", rows(&repair.requested)), ("clipped", repair.clipped.into_value()), ("scale", scale)])
}

/// A signal from a formula of the time, or from samples.
///
/// A formula that returns a list has several channels. Its derivatives are exact. Samples are joined by straight
/// lines, and their derivatives are differences.
#[apply(node!)]
#[runs(Folded)]
#[example("report slope = signal(|t| sin(2 * t), duration: 10) |> at(0, derivative: 1)")]
fn signal(
    call: &mut Call,
    /// A function `|t| …`. Or samples: a list, a record with a list for each channel, or a log of the channels.
    source: Value,
    /// The seconds that a formula lasts.
    duration: Option<f64>,
    /// The seconds between samples; a log has its own.
    dt: Option<f64>,
) -> Result<Signal> {
    let missing = |name: &str, what: &str| {
        Error::invalid(format!("a signal from {what} needs `{name}:`")).hint("give it in seconds")
    };
    let surplus = |name: &'static str, why: &str| {
        Error::invalid(format!("`{name}` does not apply: {why}")).hint("leave it out").argument(name)
    };
    let (channels, own_dt) = match &source {
        Value::Function(_) if dt.is_some() => {
            return Err(surplus("dt", "a formula is sampled by the plant that it drives"));
        }
        Value::Function(function) => {
            let duration = duration.ok_or_else(|| missing("duration", "a formula"))?;
            return Signal::from_formula(call.formula(function, &[Shape::Number])?, duration);
        }
        Value::List(_) => (source.cast::<Channels>()?.0, None),
        Value::Record(_) => (source.cast::<IndexMap<String, Vec<f64>>>()?.into_values().collect(), None),
        _ => {
            let wanted = Type::OneOf(&[Type::Function, Type::LIST, Type::Record, Type::Object(Log::NAME)]);
            let refusal =
                |_| wanted.mismatch(source.describe()).hint("a formula is written `|t| sin(t)`").argument("source");
            let log: Arc<Log> = source.cast().map_err(refusal)?;
            (log.columns().map(|(_, column)| column.to_vec()).collect(), log.dt())
        }
    };
    if duration.is_some() {
        return Err(surplus("duration", "samples last one step each"));
    }
    Signal::from_samples(dt.or(own_dt).ok_or_else(|| missing("dt", "samples"))?, channels)
}

/// A signal's value, or a derivative of it, at a time.
///
/// The result is a number for one channel and a list for several. Outside its duration a formula goes on, and a spline
/// holds its end. It works inside formulas, such as a control law.
#[apply(node!)]
#[runs(Folded, formulas)]
#[example("report speeds = spline([0, 1], times: [0, 2]) |> at([0, 1, 2], derivative: 1)")]
fn at(
    call: &mut Call,
    /// The signal.
    signal: Arc<Signal>,
    /// The time in seconds, or a list of times.
    t: Value,
    /// Which derivative: 1 is the velocity.
    #[default(0)]
    derivative: usize,
) -> Result<Value> {
    let callback = signal.callback(derivative);
    let mut evaluate = |time: Value| match time {
        Value::Number(time) => signal.at(time, derivative).map(one_or_list),
        Value::Symbol(_) => call.callback(callback.clone(), &[time]).map(one_or_list),
        _ => Err(Type::Number.mismatch(time.describe()).argument("t")),
    };
    match t {
        Value::List(times) => Ok(Value::list(times.iter().map(evaluate).collect::<Result<Vec<_>>>()?)),
        time => evaluate(time),
    }
}

/// A log of a signal's values, `dt` apart.
///
/// It has the rows that `record` would send to a plant with this sample time: from the start up to one step before
/// the end.
#[apply(node!)]
#[runs(Scheduled)]
#[example("report ramp = sample(signal(|t| 2 * t, duration: 1), dt: 0.25).u")]
fn sample(
    _: &mut Call,
    /// The signal.
    signal: Arc<Signal>,
    /// The seconds between rows.
    dt: f64,
    /// Which derivative to sample.
    #[default(0)]
    derivative: usize,
    /// The columns' names; by default `u`, or `u1`, `u2`, … for several channels.
    names: Option<Vec<String>>,
    /// Whether to add a row for the end itself.
    #[default(false)]
    endpoint: bool,
) -> Result<Log> {
    let count = signal.channels();
    let numbered = || (1..=count).map(|channel| if count == 1 { "u".into() } else { format!("u{channel}") }).collect();
    let names = names.unwrap_or_else(numbered);
    if names.len() != count {
        let (names, channels) = (words::count(names.len(), "name"), words::count(count, "channel"));
        return Err(Error::invalid(format!("{names} for {channels}"))
            .hint("give one name for each channel")
            .argument("names"));
    }
    let channels = signal.sample_derivative(dt, signal.checked_steps(dt)? + usize::from(endpoint), derivative)?;
    Log::new(Some(dt), names.into_iter().zip(channels))
}
