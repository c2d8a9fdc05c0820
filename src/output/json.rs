//! Values as JSON.

use serde_json::{Value as Json, json};

use crate::graph::{Outcome, Value};

/// A number is a JSON number, a list an array, and a record or an object's contents an object.
pub fn value(value: &Value) -> Json {
    match value {
        // Counts and indices read back as integers. A negative zero keeps its sign as a float.
        Value::Number(number) if (*number as i64 as f64).to_bits() == number.to_bits() && number.abs() < 1e15 => {
            (*number as i64).into()
        }
        Value::Number(number) => (*number).into(),
        Value::Truth(truth) => (*truth).into(),
        Value::Text(text) => (*text.text).into(),
        Value::List(list) => list.iter().map(|item| self::value(&item)).collect(),
        Value::Record(record) => record.iter().map(|(name, item)| (name, self::value(item))).collect(),
        Value::Object(held) => self::value(&held.contents()),
        Value::None | Value::Function(_) | Value::Pending(_) | Value::Symbol(_) => Json::Null,
    }
}

/// What `atg run --json` prints for a run that finished.
pub fn reports(outcome: &Outcome) -> Json {
    json!({"reports": value(&outcome.record()), "digest": outcome.digest().to_string()})
}

/// What it prints for one that waits for recordings.
pub fn waiting(outcome: &Outcome) -> Json {
    let experiments = outcome
        .waiting()
        .map(|(reference, log)| json!({"reference": reference.to_string_lossy(), "log": log.to_string_lossy()}));
    json!({"waiting": experiments.collect::<Json>()})
}
