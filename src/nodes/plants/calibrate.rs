//! Fitting a script's parameters to a log.

use crate::data::Log;
use crate::nodes::prelude::*;
use crate::plant::{Calibration, Plant};

impl Object for Calibration {
    const NAME: &'static str = "calibration";

    fn summary(&self) -> String {
        let estimate = |((name, &value), &error): ((&String, &f64), &f64)| {
            format!("{name} = {} ± {error:.1e}", words::number(value))
        };
        self.params.iter().zip(self.standard_errors.values()).map(estimate).collect::<Vec<_>>().join(", ")
    }
}

object! {
    /// A script's parameters, estimated from a log.
    Calibration, cached;
    /// The estimates, by name. `plant(…, params:)` takes them as they are.
    params(calibration) -> IndexMap<String, f64> = calibration.params.clone();
    /// Their standard errors, by name.
    standard_errors(calibration) -> IndexMap<String, f64> = calibration.standard_errors.clone();
    /// The RMS error that is left in each compared column.
    rmse(calibration) -> IndexMap<String, f64> = calibration.rmse.clone();
    /// "free" if those are the errors of whole simulated episodes, and 1 if they are those of single steps.
    horizon(calibration) -> Value = if calibration.free_run { "free".into_value() } else { 1.into_value() };
}

/// Estimates parameters of a plant's script from a log, by nonlinear least squares, with standard errors.
///
/// The log needs the plant's inputs and some of what it measures, under the same names. Whole episodes are simulated,
/// each from a fitted start, which is right under sensor noise. If the log has every state, single steps are fitted
/// too, which is right under process noise, and the fit with the smaller errors wins.
#[apply(node!)]
#[runs(Cached)]
#[example(
    "let log = record(plant(\"std/car\", params: {L: 3.1}), signal(|t| [2, 0.3 * sin(t)], duration: 10))\n\
    report wheelbase = calibrate(plant(\"std/car\"), log, params: [\"L\"]).params.L"
)]
#[sketch(sketch_calibrate)]
fn calibrate(
    call: &mut Call,
    /// A plant from a script.
    plant: Arc<Plant>,
    /// The recording.
    log: Arc<Log>,
    /// The names of the parameters to estimate, or a record of their first guesses.
    params: Guesses,
) -> Result<Calibration> {
    let calibration = plant.calibrate(&log, &params.0)?;
    if !calibration.converged {
        call.warn("the search had not settled when its iterations ran out; give its result as the first guesses");
    }
    Ok(calibration)
}

fn sketch_calibrate(preview: &Preview) -> Result<Option<Value>> {
    if let (Some(plant), Some(Guesses(guesses))) = (preview.get::<Arc<Plant>>("plant"), preview.get("params")) {
        plant.first_guesses(&guesses).map_err(|error| error.argument("params"))?;
    }
    Ok(None)
}

/// Parameters, each with its first guess if it has one.
struct Guesses(Vec<(String, Option<f64>)>);

impl FromValue for Guesses {
    const TYPE: Type = Type::OneOf(&[Type::List(&Type::Text), Type::Text, Type::Record]);

    fn from_value(value: &Value) -> Result<Self> {
        Ok(Self(match value {
            Value::Text(_) => vec![(value.cast()?, None)],
            Value::List(_) => value.cast::<Vec<String>>()?.into_iter().map(|name| (name, None)).collect(),
            Value::Record(_) => Vec::from_iter(value.cast::<IndexMap<String, Option<f64>>>()?),
            _ => return Err(Self::TYPE.mismatch(value.describe())),
        }))
    }
}
