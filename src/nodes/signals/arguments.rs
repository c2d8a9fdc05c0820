//! Arguments that may be written for one channel or for several.

use crate::nodes::prelude::*;
use crate::signal::Interval;

/// A number, or a list with one for each channel.
pub struct PerChannel(pub Vec<f64>);

/// A list of numbers, or of lists with a number for each channel; held channel by channel.
pub struct Channels(pub Vec<Vec<f64>>);

/// A limit: a number for ±, a pair for low and high, or a list of those with one for each channel.
pub struct Limit(pub Vec<Interval>);

const NUMBER_OR_LIST: Type = Type::OneOf(&[Type::Number, Type::LIST]);

impl FromValue for PerChannel {
    const TYPE: Type = Type::OneOf(&[Type::Number, Type::List(&Type::Number)]);

    fn from_value(value: &Value) -> Result<Self> {
        match value {
            Value::List(list) if list.is_empty() => Err(<Self as FromValue>::TYPE.mismatch(value.describe())),
            Value::List(_) => value.cast().map(Self),
            _ => Ok(Self(vec![value.cast()?])),
        }
    }
}

impl FromValue for Channels {
    const TYPE: Type = Type::LIST;

    fn from_value(value: &Value) -> Result<Self> {
        if !matches!(value, Value::List(list) if list.numbers().is_none()) {
            return Ok(Self(vec![value.cast()?]));
        }
        let rows: Vec<PerChannel> = value.cast()?;
        let count = rows[0].0.len();
        if let Some(index) = rows.iter().position(|row| row.0.len() != count) {
            let found = words::count(rows[index].0.len(), "number");
            return Err(Error::invalid(format!("item {index} has {found}, but item 0 has {count}"))
                .hint("each item is a list with one number for each channel"));
        }
        Ok(Self((0..count).map(|channel| rows.iter().map(|row| row.0[channel]).collect()).collect()))
    }
}

impl FromValue for Limit {
    const TYPE: Type = NUMBER_OR_LIST;

    fn from_value(value: &Value) -> Result<Self> {
        let one = |value: &Value| match value {
            Value::None => Some(Interval::ALL),
            Value::Number(size) => Some(Interval::symmetric(*size)),
            Value::List(list) => {
                list.numbers().filter(|pair| pair.len() == 2).map(|pair| Interval::new(pair[0], pair[1]))
            }
            _ => None,
        };
        let intervals = match value {
            Value::List(list) if one(value).is_none() && !list.is_empty() => {
                list.iter().map(|item| one(&item)).collect()
            }
            _ => one(value).map(|interval| vec![interval]),
        };
        intervals.map(Self).ok_or_else(|| {
            Error::invalid(format!("expected a limit, found {}", value.describe()))
                .hint("write a number for ±, a pair `[low, high]`, or a list of pairs with one for each channel")
        })
    }
}

/// The item itself for one channel, and a list for several.
pub fn one_or_list<T: IntoValue>(channels: impl IntoIterator<Item = T>) -> Value {
    let mut items: Vec<T> = channels.into_iter().collect();
    if items.len() == 1 { items.remove(0).into_value() } else { items.into_value() }
}

/// The inverse of [`Channels`].
pub fn rows(channels: &[Vec<f64>]) -> Value {
    Value::list((0..channels[0].len()).map(|row| one_or_list(channels.iter().map(|channel| channel[row]))))
}
