//! Conversions between language values and Rust types. Each carries the [`Type`] that the checker and the manual show.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use super::value::Text;
use super::{Function, List, Record, Value};
use crate::lang::Type;
use crate::{Error, Result, words};

/// A Rust type that a node can take.
pub trait FromValue: Sized {
    /// What it accepts.
    const TYPE: Type;

    /// Converts a value, or says what was expected and what was found.
    fn from_value(value: &Value) -> Result<Self>;

    /// The files and folders that such an argument names, as far as it is known. No result is written over them.
    fn paths(_: &Value) -> Vec<PathBuf> {
        Vec::new()
    }
}

/// A Rust type that a node can give.
pub trait IntoValue {
    /// What it becomes.
    const TYPE: Type;

    /// Converts it.
    fn into_value(self) -> Value;

    /// Converts many into a list.
    fn into_list(items: Vec<Self>) -> List
    where
        Self: Sized,
    {
        List::new(items.into_iter().map(Self::into_value).collect())
    }
}

/// The return type of a node's function.
pub trait Returns {
    /// What the node gives when it succeeds.
    const TYPE: Type;
}

impl<T: IntoValue> Returns for Result<T> {
    const TYPE: Type = T::TYPE;
}

macro_rules! from_value {
    ($($rust:ty: $type:expr, $pattern:pat => $result:expr;)*) => {$(
        impl FromValue for $rust {
            const TYPE: Type = $type;

            fn from_value(value: &Value) -> Result<Self> {
                if let $pattern = value { $result } else { Err(<Self as FromValue>::TYPE.mismatch(value.describe())) }
            }
        }
    )*};
}

from_value! {
    f64: Type::Number, Value::Number(number) => finite(*number);
    usize: Type::Number, Value::Number(number) => whole(*number, 0.0).map(|number| number as Self);
    NonZeroUsize: Type::Number, Value::Number(number) => whole(*number, 1.0).map(|number| Self::MIN.saturating_add(number as usize - 1));
    i64: Type::Number, Value::Number(number) => whole(*number, f64::NEG_INFINITY).map(|number| number as Self);
    bool: Type::Truth, Value::Truth(truth) => Ok(*truth);
    String: Type::Text, Value::Text(text) => Ok(text.text.to_string());
    List: Type::LIST, Value::List(list) => Ok(list.clone());
    Record: Type::Record, Value::Record(record) => Ok(record.clone());
    Function: Type::Function, Value::Function(function) => Ok(function.clone());
}

impl FromValue for PathBuf {
    const TYPE: Type = Type::Text;

    fn from_value(value: &Value) -> Result<Self> {
        let Value::Text(text) = value else { return Err(Type::Text.mismatch(value.describe())) };
        Ok(text.folder.join(&*text.text))
    }

    /// That of a text, or those of a list of texts.
    fn paths(value: &Value) -> Vec<PathBuf> {
        let texts =
            value.parts().chain([value]).filter(|part| matches!(part, Value::Text(text) if !text.text.is_empty()));
        texts.filter_map(|text| text.cast().ok()).collect()
    }
}

fn finite(number: f64) -> Result<f64> {
    if number.is_finite() {
        return Ok(number);
    }
    Err(Error::invalid(format!("expected a finite number, found {number}")).hint("give a finite number here"))
}

fn whole(number: f64, least: f64) -> Result<f64> {
    if number.fract() == 0.0 && number >= least {
        return Ok(number);
    }
    let bound = if least.is_finite() { format!(" of at least {least}") } else { String::new() };
    let hint = if number >= least { "`round` gives the nearest whole number" } else { "give a larger number" };
    Err(Error::invalid(format!("expected a whole number{bound}, found {}", words::number(number))).hint(hint))
}

impl FromValue for Value {
    const TYPE: Type = Type::Any;

    fn from_value(value: &Value) -> Result<Self> {
        Ok(value.clone())
    }
}

impl<T: FromValue> FromValue for Option<T> {
    const TYPE: Type = Type::Maybe(&T::TYPE);

    fn from_value(value: &Value) -> Result<Self> {
        if let Value::None = value { Ok(None) } else { T::from_value(value).map(Some) }
    }

    fn paths(value: &Value) -> Vec<PathBuf> {
        T::paths(value)
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    const TYPE: Type = Type::List(&T::TYPE);

    fn from_value(value: &Value) -> Result<Self> {
        let Value::List(list) = value else { return Err(<Self as FromValue>::TYPE.mismatch(value.describe())) };
        let items = list.iter().enumerate();
        items.map(|(index, item)| item.cast().map_err(|error| error.context(format_args!("item {index}")))).collect()
    }
}

impl<T: FromValue> FromValue for IndexMap<String, T> {
    const TYPE: Type = Type::Record;

    fn from_value(value: &Value) -> Result<Self> {
        let entry = |(name, value): (&str, &Value)| match value.cast() {
            Ok(value) => Ok((name.into(), value)),
            Err(error) => Err(error.context(format_args!("`{name}`"))),
        };
        value.cast::<Record>()?.iter().map(entry).collect()
    }
}

macro_rules! into_value {
    ($($rust:ty: $type:expr, $this:ident => $result:expr;)*) => {$(
        impl IntoValue for $rust {
            const TYPE: Type = $type;

            fn into_value(self) -> Value {
                let $this = self;
                $result
            }
        }
    )*};
}

into_value! {
    Value: Type::Any, value => value;
    usize: Type::Number, number => Value::Number(number as f64);
    i32: Type::Number, number => Value::Number(number.into());
    bool: Type::Truth, truth => Value::Truth(truth);
    &str: Type::Text, text => Value::Text(Arc::new(Text { text: text.into(), folder: Path::new("").into() }));
    String: Type::Text, text => text.as_str().into_value();
    List: Type::LIST, list => Value::List(list);
    Record: Type::Record, record => Value::Record(record);
    Arc<Vec<f64>>: Type::List(&Type::Number), numbers => Value::List(List::packed(numbers));
}

impl IntoValue for f64 {
    const TYPE: Type = Type::Number;

    fn into_value(self) -> Value {
        Value::Number(self)
    }

    fn into_list(items: Vec<Self>) -> List {
        List::packed(Arc::new(items))
    }
}

impl<T: IntoValue> IntoValue for Option<T> {
    const TYPE: Type = Type::Maybe(&T::TYPE);

    fn into_value(self) -> Value {
        self.map_or(Value::None, T::into_value)
    }
}

impl<T: IntoValue> IntoValue for Vec<T> {
    const TYPE: Type = Type::List(&T::TYPE);

    fn into_value(self) -> Value {
        Value::List(T::into_list(self))
    }
}

impl<T: IntoValue, const N: usize> IntoValue for [T; N] {
    const TYPE: Type = Type::List(&T::TYPE);

    fn into_value(self) -> Value {
        Value::list(self)
    }
}

impl<T: IntoValue> IntoValue for IndexMap<String, T> {
    const TYPE: Type = Type::Record;

    fn into_value(self) -> Value {
        Value::record(self)
    }
}

/// Lets nodes take an enum as one of a few words: `choice!(Ends { "rest" => Ends::Rest, "free" => Ends::Free })`.
macro_rules! choice {
    ($type:ty { $($word:literal => $value:expr),+ $(,)? }) => {
        impl $crate::graph::FromValue for $type {
            const TYPE: $crate::lang::Type = $crate::lang::Type::Text;

            fn from_value(value: &$crate::graph::Value) -> $crate::Result<Self> {
                match value.cast::<String>()?.as_str() {
                    $($word => Ok($value),)+
                    other => Err($crate::words::unknown("choice", other, [$($word),+])),
                }
            }
        }
    };
}
pub(crate) use choice;
