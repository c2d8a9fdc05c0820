//! Models from a log, with every choice made from the data.

use super::arguments::{Several, check_columns};
use crate::data::Log;
use crate::learn::identify::{Identified, Question, Recipe};
use crate::learn::search::inverse::{Filters, consensus, unstable_inverse};
use crate::learn::{self, Model, inputs_and_outputs};
use crate::nodes::prelude::*;

/// A forward model whose delay, lags, terms and learner are chosen by free-run error on held-out parts of the log.
///
/// It tries linear models, polynomials and networks, trained on simulation error, with and without an integrator,
/// friction, an end stop and slow hidden states. It prints the winner, and the call of `fit` that gives the same model.
/// That model never diverges on the log's own inputs.
#[apply(node!)]
#[runs(Cached, random)]
#[example(
    "let log = record(plant(\"std/delay_chain\"), white_noise(sd: 1, duration: 100))
report lags = identify(log, inputs: [\"u\"], outputs: [\"y\"]).lags"
)]
#[sketch(known_columns)]
fn identify(
    call: &mut Call,
    /// The data.
    log: Arc<Log>,
    /// The columns that drive the system; by default the inputs of the plant that made the log.
    inputs: Option<Several<String>>,
    /// The columns to predict; by default that plant's outputs.
    outputs: Option<Several<String>>,
    /// Columns that are angles in radians.
    angles: Option<Several<String>>,
    /// The oldest lag of the inputs that is searched, and so the longest delay.
    #[default(50)]
    max_lag: NonZeroUsize,
    /// The work that the search may spend: 0.1 for a quick look, and 1 for up to about 20 s on two cores.
    #[default(1)]
    effort: f64,
) -> Result<Model> {
    let [inputs, outputs] = [inputs, outputs].map(|names| names.map(|names| names.0));
    let (inputs, outputs) = inputs_and_outputs(inputs.as_deref(), outputs.as_deref(), log.roles())?;
    let question = Question { inputs, outputs, angles: &Several::or_empty(angles), max_lag: max_lag.get(), effort };
    let Identified { model, recipe, validation_error, candidates } =
        learn::identify::identify(&log, question, call.settings().named_stream(Recipe::STREAM))?;
    let (error, equations) = (words::number((1e5 * validation_error).round() / 1e3), model.equations().join("\n"));
    call.note(format!(
        "the best of {} misses held-out data by {error}% of its deviation in free run:\n{equations}\n\
         The same model comes from {recipe}",
        words::count(candidates, "model"),
    ));
    if validation_error > 0.7 {
        call.warn(
            "the inputs explain little of the outputs; check the columns, and whether `max_lag` covers the delay",
        );
    }
    model.notes.iter().for_each(|note| call.warn(note));
    Ok(model)
}

/// An inverse model from a log alone: the inputs that give a desired output.
///
/// It is the default inverse of `learn_inverse`: a small network over filters of the outputs' past and preview, all
/// chosen from the log. It reads no past input and no state, and has a predictive variance. Of seven fits, it keeps the
/// one that is most like the others on faster motions than the log's.
#[apply(node!)]
#[runs(Cached, random)]
#[example(
    "let log = record(plant(\"std/pendulum\"), signal(|t| sin(t) * sin(t / 3), duration: 10))
report error = score(identify_inverse(log), log).rmse"
)]
#[sketch(known_columns)]
fn identify_inverse(
    call: &mut Call,
    /// The data.
    log: Arc<Log>,
    /// The columns to produce; by default the inputs of the plant that made the log.
    inputs: Option<Several<String>>,
    /// The columns to track; by default that plant's outputs.
    outputs: Option<Several<String>>,
) -> Result<Model> {
    let [inputs, outputs] = [inputs, outputs].map(|names| names.map(|names| names.0));
    let model = consensus(&log, Filters { inputs, outputs }, call.stream())?;
    let reads = model.layout.bank.iter().map(|bank| format!("the inverse reads {bank}"));
    reads.chain(unstable_inverse(&model)).for_each(|note| call.note(note));
    Ok(model)
}

fn known_columns(preview: &Preview) -> Result<Option<Value>> {
    for argument in ["inputs", "outputs"] {
        let names = Several::or_empty(preview.get::<Several<String>>(argument));
        check_columns(preview, names.iter().map(String::as_str)).map_err(|error| error.argument(argument))?;
    }
    Ok(None)
}
