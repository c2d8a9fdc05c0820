//! A plant as a value of the language, and a script's parameters as values.

use crate::learn::Model;
use crate::nodes::prelude::*;
use crate::plant::Plant;
use crate::script::Datum;

impl Object for Plant {
    const NAME: &'static str = "plant";

    fn summary(&self) -> String {
        let kind = if self.is_outside() { "an outside" } else { "a simulated" };
        let (inputs, outputs) = (words::list(self.inputs()), words::list(self.outputs()));
        format!("{kind} plant from {inputs} to {outputs}, every {} s", words::number(self.dt()))
    }

    fn outside(&self) -> Option<String> {
        self.identity()
    }
}

object! {
    /// Something that takes inputs and gives outputs at a fixed sample time: simulated, or a machine outside.
    Plant;
    /// The sample time in seconds.
    dt(plant) -> f64 = plant.dt();
    /// The names of its inputs.
    inputs(plant) -> Vec<String> = plant.inputs().to_vec();
    /// The names of its outputs.
    outputs(plant) -> Vec<String> = plant.outputs().to_vec();
    /// The names of the states that it logs.
    states(plant) -> Vec<String> = plant.states().to_vec();
    /// A script's parameters; `none` for another plant.
    params(plant) -> Option<IndexMap<String, Datum>> = plant.parameters().cloned();
    /// Whether it is a `manual_plant` or a `process_plant`.
    outside(plant) -> bool = plant.is_outside();
}

/// A plant, or a forward model that stands in for one.
pub struct PlantOrModel(pub Arc<Plant>);

impl FromValue for PlantOrModel {
    const TYPE: Type = Type::OneOf(&[Type::Object(Plant::NAME), Type::Object(Model::NAME)]);

    fn from_value(value: &Value) -> Result<Self> {
        match value.cast::<Arc<Model>>() {
            Ok(model) => Ok(Self(Arc::new(model.as_plant()?))),
            Err(_) => value.cast().map(Self).map_err(|_| Self::TYPE.mismatch(value.describe())),
        }
    }
}

impl IntoValue for Datum {
    const TYPE: Type = Type::Any;

    fn into_value(self) -> Value {
        match self {
            Self::Number(number) => number.into_value(),
            Self::Truth(truth) => truth.into_value(),
            Self::Text(text) => text.into_value(),
            Self::List(items) => items.into_value(),
            Self::Map(entries) => entries.into_value(),
        }
    }
}

impl FromValue for Datum {
    const TYPE: Type = Type::OneOf(&[Type::Number, Type::Truth, Type::Text, Type::LIST, Type::Record]);

    fn from_value(value: &Value) -> Result<Self> {
        match value {
            // Infinity is allowed: it lifts a limit.
            Value::Number(number) => Ok(Self::Number(*number)),
            Value::Truth(truth) => Ok(Self::Truth(*truth)),
            Value::Text(_) => value.cast().map(Self::Text),
            Value::List(_) => value.cast().map(Self::List),
            Value::Record(_) => value.cast().map(Self::Map),
            _ => Err(<Self as FromValue>::TYPE.mismatch(value.describe())),
        }
    }
}
