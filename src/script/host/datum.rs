//! Plain values that pass between a script and its host.

use indexmap::IndexMap;
use rhai::Dynamic;

use crate::script::maths::whole;
use crate::{Error, Result};

/// A value in a script's description or among its parameters.
#[derive(Debug, Clone, PartialEq)]
pub enum Datum {
    /// A real number.
    Number(f64),
    /// `true` or `false`.
    Truth(bool),
    /// A string.
    Text(String),
    /// An array.
    List(Vec<Datum>),
    /// An object map.
    Map(IndexMap<String, Datum>),
}

/// The map that a script's functions take as their last argument.
#[derive(Debug, Clone)]
pub struct Parameters {
    values: IndexMap<String, Datum>,
    map: Dynamic,
}

impl Parameters {
    pub fn new(values: IndexMap<String, Datum>) -> Self {
        Self { map: Datum::Map(values.clone()).to_dynamic(), values }
    }

    pub fn values(&self) -> &IndexMap<String, Datum> {
        &self.values
    }

    pub(in crate::script) fn as_dynamic(&self) -> &Dynamic {
        &self.map
    }
}

impl Datum {
    /// Its type in words, with an article.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Number(_) => "a number",
            Self::Truth(_) => "`true` or `false`",
            Self::Text(_) => "text",
            Self::List(_) => "a list",
            Self::Map(_) => "a record",
        }
    }

    pub(in crate::script) fn from_dynamic(value: &Dynamic) -> Result<Self> {
        Self::nested(value, 0)
    }

    fn nested(value: &Dynamic, depth: usize) -> Result<Self> {
        const DEEPEST: usize = 32;
        let inner = |value| Self::nested(value, depth + 1);
        if depth > DEEPEST {
            Err(Error::invalid(format!("a value is nested more than {DEEPEST} deep")).hint("flatten it"))
        } else if let Some(number) = number(value) {
            Ok(Self::Number(number))
        } else if let Ok(truth) = value.as_bool() {
            Ok(Self::Truth(truth))
        } else if let Ok(text) = value.as_immutable_string_ref() {
            Ok(Self::Text(text.to_string()))
        } else if let Ok(array) = value.as_array_ref() {
            array.iter().map(|item| Self::nested(item, depth + 1)).collect::<Result<_>>().map(Self::List)
        } else if let Ok(map) = value.as_map_ref() {
            map.iter().map(|(key, value)| Ok((key.to_string(), inner(value)?))).collect::<Result<_>>().map(Self::Map)
        } else {
            Err(Error::invalid(format!("the result holds {}", kind(value)))
                .hint("it can hold numbers, `true` and `false`, text, arrays and maps"))
        }
    }

    /// A whole number becomes an integer, so that it can count a loop or index an array.
    fn to_dynamic(&self) -> Dynamic {
        match self {
            Self::Number(number) => whole(*number).map_or((*number).into(), Dynamic::from),
            Self::Truth(truth) => (*truth).into(),
            Self::Text(text) => text.into(),
            Self::List(items) => Dynamic::from_array(items.iter().map(Self::to_dynamic).collect()),
            Self::Map(map) => {
                Dynamic::from_map(map.iter().map(|(key, value)| (key.into(), value.to_dynamic())).collect())
            }
        }
    }
}

pub fn number(value: &Dynamic) -> Option<f64> {
    value.as_float().ok().or_else(|| value.as_int().ok().map(|integer| integer as f64))
}

/// An array of numbers, or one number.
pub fn numbers(value: &Dynamic) -> Option<Vec<f64>> {
    match value.as_array_ref() {
        Ok(array) => array.iter().map(number).collect(),
        Err(_) => number(value).map(|number| vec![number]),
    }
}

/// A value's type in words. For an array, it says what is in it besides numbers.
pub fn kind(value: &Dynamic) -> String {
    let array = value.as_array_ref().ok();
    match array.as_ref().and_then(|array| array.iter().find(|item| number(item).is_none())) {
        Some(odd) => format!("an array that holds {}", type_in_words(odd.type_name())),
        None => type_in_words(value.type_name()),
    }
}

/// One of Rhai's type names in words.
pub fn type_in_words(name: &str) -> String {
    match name {
        "f64" | "i64" => "a number".into(),
        "bool" => "`true` or `false`".into(),
        "()" => "nothing".into(),
        "array" => "an array".into(),
        "map" => "a map".into(),
        "Fn" => "a function".into(),
        text if text.contains("tring") => "text".into(),
        other => format!("a `{other}`"),
    }
}
