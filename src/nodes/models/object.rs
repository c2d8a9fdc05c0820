//! A model as a value of the language.

use super::arguments::one_or_record;
use crate::learn::{Map, Model, Structure};
use crate::nodes::prelude::*;

impl Object for Model {
    const NAME: &'static str = "model";

    fn summary(&self) -> String {
        self.equations().join("\n")
    }
}

object! {
    /// A structure with the function that a learner fitted to it.
    Model, cached;
    /// For a linear or polynomial model, each target's coefficients by the name of the term, in the log's units.
    coefficients(model) -> IndexMap<String, IndexMap<String, f64>> = model.coefficients().ok_or_else(|| {
        Error::invalid("only a linear or polynomial model has coefficients").hint("fit `linear()` or `polynomial()`")
    })?;
    /// A line for each target: a polynomial written out, or the kind of function that it is.
    equations(model) -> Vec<String> = model.equations();
    /// The names of what it is given, in the order that `predict` takes.
    features(model) -> Vec<String> = model.layout.features.names.clone();
    /// The names of what it predicts.
    targets(model) -> Vec<String> = model.layout.targets.names.clone();
    /// Its structure, to fit another learner to.
    structure(model) -> Structure = model.layout.clone().into();
    /// For a NARX model, its `nu`, `ny` and `delay`; else `none`.
    lags(model) -> Option<Value> = model.layout.narx.as_ref().map(|narx| {
        Value::record([("nu", narx.nu), ("ny", narx.ny), ("delay", narx.delay)])
    });
    /// The sample time of its data, or `none` if that was counted in samples.
    dt(model) -> Option<f64> = model.dt;
    /// How many future samples a step needs.
    preview(model) -> usize = model.layout.preview();
    /// For a Gaussian process, the `lengths` by feature and the deviations `signal`, `trend` and `noise`, in the log's
    /// units: a record by target if there are several. Else `none`.
    hyperparameters(model) -> Option<Value> = hyperparameters(model);
    /// The warnings of its fit.
    notes(model) -> Vec<String> = model.notes.clone();
}

fn hyperparameters(model: &Model) -> Option<Value> {
    let Map::Gp(processes) = &model.map else { return None };
    let described = processes.iter().zip(&model.scaling.targets).map(|(process, target)| {
        let kernel = &process.kernel;
        let lengths = kernel.lengths.iter().zip(&model.scaling.features).map(|(length, axis)| length * axis.half_width);
        let deviation = |scaled: f64| (scaled * target.half_width).into_value();
        Value::record([
            ("lengths", Value::record(model.layout.features.names.iter().map(String::as_str).zip(lengths))),
            ("signal", deviation(kernel.signal)),
            ("trend", deviation(kernel.trend)),
            ("noise", deviation(kernel.noise)),
        ])
    });
    Some(one_or_record(&model.layout.targets.names, described))
}
