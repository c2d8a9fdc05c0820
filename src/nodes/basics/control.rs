//! Loops, absent values and messages.

use crate::nodes::prelude::*;

/// The list of states of a loop, beginning with `first`.
///
/// The loop is unrolled into the graph, so the nodes of its turns are scheduled and cached one by one. Each turn has
/// its own random stream. Where `until` depends on a computed value, the graph grows a turn at a time during the run.
#[apply(node!)]
#[runs(Structural)]
#[example("report halves = repeat(10, 1, |last, k| last / 2, until: |x| x < 0.1)")]
fn repeat(
    call: &mut Call,
    /// The most states that the list may have.
    count: usize,
    /// The first state.
    first: Value,
    /// `|last, k| …` gives the state with index k, which counts from 1, from the one before it.
    next: Function,
    /// `|state| …` ends the list with the first state for which it is true.
    until: Option<Function>,
) -> Result<States> {
    call.repeat(count, first, next, until).map(States)
}

/// A list whose length may not be known yet.
struct States(Value);

impl IntoValue for States {
    const TYPE: Type = Type::LIST;

    fn into_value(self) -> Value {
        self.0
    }
}

/// The absent value. Passing it is the same as leaving the argument out.
#[apply(node!)]
#[runs(Constant)]
#[example("fn scaled(x, by = none) { return if by == none { x } else { x * by } }\nreport y = scaled(3)")]
fn none(_: &mut Call) -> Result<Option<Value>> {
    Ok(None)
}

/// What a value is: "number", "truth", "text", "list", "record", "function", "none", or a kind such as "signal".
#[apply(node!)]
#[runs(Structural)]
#[example("report kind = type_of([1, 2])")]
fn type_of(
    call: &mut Call,
    /// Any value.
    value: Value,
) -> Result<Value> {
    call.inspect(value, |value| {
        let name = match value.ty() {
            Type::Number => "number",
            Type::Truth => "truth",
            Type::Text => "text",
            Type::List(_) => "list",
            Type::Record => "record",
            Type::Function => "function",
            Type::Object(kind) => kind,
            _ => "none",
        };
        name.into_value()
    })
}

/// Whether a value is a record with a field of this name.
#[apply(node!)]
#[runs(Structural)]
#[example("report damped = has({kp: 40}, \"kd\")")]
fn has(
    call: &mut Call,
    /// Any value.
    value: Value,
    /// The field's name.
    name: String,
) -> Result<Value> {
    call.inspect(value, move |value| {
        Value::Truth(matches!(value, Value::Record(record) if record.get(&name).is_some()))
    })
}

/// Stops with an error. Put it in the branch of an `if` that must not be taken.
#[apply(node!)]
#[runs(Folded)]
#[example(
    "fn period(hertz) { return if hertz > 0 { 1 / hertz } else { fail(\"the frequency is not positive\") } }\nreport t = period(4)"
)]
fn fail(
    _: &mut Call,
    /// The cause.
    message: String,
    /// The remedy.
    hint: Option<String>,
) -> Result<Value> {
    Err(hint.into_iter().fold(Error::invalid(message), Error::hint))
}

/// Gives a value unchanged, and warns the user of each message whenever that value is used.
#[apply(node!)]
#[runs(Scheduled)]
#[example("let gain = 12\nreport checked = warn(gain, if gain > 10 { [\"the gain is high\"] } else { [] })")]
fn warn(
    call: &mut Call,
    /// Any value.
    value: Value,
    /// The warnings.
    messages: Vec<String>,
) -> Result<Value> {
    messages.into_iter().for_each(|message| call.warn(message));
    Ok(value)
}
