//! Which shifted columns go into a learner, and which come out.

use super::arguments::Several;
use crate::learn::search::inverse::Filters;
use crate::learn::{Inverse, Layout, Narx, Structure};
use crate::nodes::prelude::*;
use crate::signal::Interval;

impl Object for Structure {
    const NAME: &'static str = "structure";

    fn summary(&self) -> String {
        match self {
            Self::Fixed(layout) => {
                format!("{} from {}", words::list(&layout.targets.names), words::list(&layout.features.names))
            }
            Self::Inverse(_) => "an inverse from the states and a later output".into(),
            Self::Filters(_) => "an inverse from filters of the output".into(),
        }
    }
}

object! {
    /// Which shifted columns go into a learner, and which come out.
    Structure, cached;
}

/// Outputs now from earlier inputs and outputs: `y` from `y[-1]` to `y[-ny]` and `u[-1]` to `u[-nu]`.
///
/// With `differences`, `integrating` or `angles`, the target is a difference of the output, named `d(y)` or `d2(y)`.
#[apply(node!)]
#[runs(Folded)]
#[example("report structure = narx(inputs: [\"u\"], outputs: [\"y\"], nu: 3, ny: 2)")]
fn narx(
    _: &mut Call,
    /// The columns that drive the system.
    inputs: Several<String>,
    /// The columns to predict.
    outputs: Several<String>,
    /// The oldest lag of the inputs.
    #[default(1)]
    nu: usize,
    /// The oldest lag of the outputs.
    #[default(1)]
    ny: usize,
    /// The newest lag of the inputs; 0 lets them act at once.
    #[default(1)]
    delay: usize,
    /// Predicts this difference of each output, from its level and its differences. That separates lags that are
    /// nearly equal in a finely sampled log.
    #[default(0)]
    differences: usize,
    /// Outputs whose level has no effect on the dynamics, such as a position.
    integrating: Option<Several<String>>,
    /// Columns that are angles in radians. They enter as sine and cosine, and their errors are taken on the circle.
    angles: Option<Several<String>>,
    /// For each output, the change per sample at which a Coulomb friction feature saturates.
    friction: Option<Several<f64>>,
    /// Time constants, in samples, of low-passed copies of each input, which stand in for slow hidden states.
    memory: Option<Several<f64>>,
    /// By the name of an output, the `[low, high]` that it cannot leave, as at an end stop; `inf` leaves a side open.
    saturation: Option<IndexMap<String, Interval>>,
) -> Result<Structure> {
    let saturation = saturation.unwrap_or_default();
    if let Some(name) = saturation.keys().find(|name| !outputs.0.contains(name)) {
        return Err(words::unknown("output", name, outputs.0.iter().map(String::as_str)).argument("saturation"));
    }
    let bounds = outputs.0.iter().map(|name| saturation.get(name).copied().unwrap_or(Interval::ALL));
    let narx = Narx {
        delay,
        differences,
        integrating: Several::or_empty(integrating),
        angles: Several::or_empty(angles),
        friction: Several::or_empty(friction),
        memory: Several::or_empty(memory),
        saturation: bounds.filter(|_| !saturation.is_empty()).collect(),
        ..Narx::new(&inputs.0, &outputs.0, nu, ny)
    };
    narx.layout().map(Structure::from)
}

impl FromValue for Interval {
    const TYPE: Type = Type::List(&Type::Number);

    fn from_value(value: &Value) -> Result<Self> {
        match value.cast::<List>()?.numbers().map(|ends| &ends[..]) {
            Some(&[low, high]) => Ok(Self::new(low, high)),
            _ => {
                Err(Error::invalid(format!("expected a pair, found {}", value.describe())).hint("write `[low, high]`"))
            }
        }
    }
}

/// The inputs that give a desired output.
///
/// With `relative_degree` r it is eq. (3) of Zhou & Schoellig: the inputs now, from the states now and the outputs r
/// rows later. Without it, the features are filters over the output's past and future, chosen from the log. That needs
/// no state and has no feedback.
#[apply(node!)]
#[runs(Folded)]
#[example("report structure = inverse(relative_degree: 1)")]
fn inverse(
    _: &mut Call,
    /// The steps that an input takes to reach the outputs: one number, or one for each output.
    relative_degree: Option<Several<usize>>,
    /// The columns to produce; by default the plant's inputs.
    inputs: Option<Several<String>>,
    /// The columns to track; by default the plant's outputs.
    outputs: Option<Several<String>>,
    /// The columns that are fed back; by default the plant's states, or else the outputs now and one row earlier.
    states: Option<Several<String>>,
) -> Result<Structure> {
    let [inputs, outputs, states] = [inputs, outputs, states].map(|names| names.map(|names| names.0));
    match relative_degree {
        Some(Several(relative_degree)) => {
            let inverse = Inverse { relative_degree, inputs, outputs, states };
            inverse.check().map(|()| Structure::Inverse(inverse))
        }
        None if states.is_some() => Err(Error::invalid("an inverse that feeds states back needs `relative_degree`")
            .hint("give the steps that an input takes to reach the output")
            .argument("states")),
        None => Ok(Structure::Filters(Filters { inputs, outputs })),
    }
}

/// Features and targets as formulas of a row: `s.y` is now, `s.y[-2]` two rows earlier and `s.y[1]` the next.
///
/// The model can run free, and serve as a plant, if each target gives a newer sample of one column, as `s.y[1]` and
/// `(s.y[1] - s.y) / dt` do.
#[apply(node!)]
#[runs(Folded)]
#[example("report structure = features(from: |s| {y: s.y, push: sin(s.u)}, to: |s| {next: s.y[1]})")]
fn features(
    call: &mut Call,
    /// `|s| {name: …}`: what the learner is given.
    from: Function,
    /// `|s| {name: …}`: what it predicts.
    to: Function,
    /// Columns that are angles in radians, whose differences take the short way round the circle.
    angles: Option<Several<String>>,
) -> Result<Structure> {
    let (from, to) = (call.formula(&from, &[Shape::Row])?, call.formula(&to, &[Shape::Row])?);
    Layout::from_formulas(&from, &to, &Several::or_empty(angles)).map(Structure::from)
}
