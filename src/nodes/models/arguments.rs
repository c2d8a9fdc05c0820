//! Arguments and results that the model nodes share.

use crate::data::Log;
use crate::learn::Horizon;
use crate::nodes::prelude::*;

/// One item, or a list of them.
pub struct Several<T>(pub Vec<T>);

impl<T: FromValue> FromValue for Several<T> {
    const TYPE: Type = Type::OneOf(&[T::TYPE, Type::List(&T::TYPE)]);

    fn from_value(value: &Value) -> Result<Self> {
        if let Value::List(_) = value { value.cast().map(Self) } else { Ok(Self(vec![value.cast()?])) }
    }
}

impl<T> Several<T> {
    /// The items of an argument that may be left out.
    pub fn or_empty(given: Option<Self>) -> Vec<T> {
        given.map_or_else(Vec::new, |given| given.0)
    }
}

impl FromValue for Horizon {
    const TYPE: Type = Type::OneOf(&[Type::Number, Type::Text]);

    fn from_value(value: &Value) -> Result<Self> {
        match value {
            Value::Number(_) => Ok(Self::Steps(value.cast::<NonZeroUsize>()?.get())),
            Value::Text(_) if value.cast::<String>()? == "free" => Ok(Self::Free),
            _ => Err(Error::invalid(format!("expected a horizon, found {}", value.describe()))
                .hint("give a number of steps, or \"free\"")),
        }
    }
}

/// The item itself for one name, and a record by name for several.
pub fn one_or_record<T: IntoValue>(names: &[String], items: impl IntoIterator<Item = T>) -> Value {
    let mut items = items.into_iter();
    match names {
        [_] => items.next().into_value(),
        _ => Value::record(names.iter().map(String::as_str).zip(items)),
    }
}

/// Refuses a name that is not among the columns of the `log` argument, if those are known before the run.
pub fn check_columns<'a>(preview: &Preview, names: impl IntoIterator<Item = &'a str>) -> Result<()> {
    let Some(log) = preview.get::<Arc<Log>>("log") else { return Ok(()) };
    names.into_iter().try_for_each(|name| log.resolve(name).map(drop))
}
