//! What lowering knows of a value: its shape exactly, and its numbers as registers.

use std::collections::BTreeMap;
use std::rc::Rc;

use rhai::{Dynamic, ImmutableString};

use super::{Lowering, Outcome};
use crate::script::{Builder, Datum, Reg};

#[derive(Debug, Clone)]
pub enum Value {
    Nothing,
    /// Known while lowering, so it can index an array.
    Integer(i64),
    Number(Reg),
    Truth(Reg),
    Text(ImmutableString),
    Array(Rc<Vec<Value>>),
    Map(Rc<BTreeMap<ImmutableString, Value>>),
    /// Of a type that the tape does not have, or that depends on a branch. It does no harm until it is used.
    Unknown,
}

impl Value {
    pub fn array(items: Vec<Self>) -> Self {
        Self::Array(Rc::new(items))
    }

    /// A parameter or a constant.
    pub fn fixed(value: &Dynamic, tape: &mut Builder) -> Self {
        if Datum::from_dynamic(value).is_ok() { Self::plain(value, tape) } else { Self::Unknown }
    }

    fn plain(value: &Dynamic, tape: &mut Builder) -> Self {
        if let Ok(integer) = value.as_int() {
            Self::Integer(integer)
        } else if let Ok(number) = value.as_float() {
            Self::Number(tape.constant(number))
        } else if let Ok(truth) = value.as_bool() {
            Self::Truth(tape.constant(truth.into()))
        } else if let Ok(array) = value.as_array_ref() {
            Self::array(array.iter().map(|item| Self::plain(item, tape)).collect())
        } else if let Ok(map) = value.as_map_ref() {
            Self::Map(Rc::new(map.iter().map(|(key, item)| (key.as_str().into(), Self::plain(item, tape))).collect()))
        } else {
            value.as_immutable_string_ref().map_or(Self::Unknown, |text| Self::Text(text.clone()))
        }
    }
}

impl Lowering<'_> {
    pub(super) fn number(&mut self, value: &Value) -> Outcome<Reg> {
        match *value {
            Value::Number(number) => Ok(number),
            Value::Integer(integer) => Ok(self.tape.constant(integer as f64)),
            _ => self.give_up("a value that is not always a number, or arrays whose length depends on the state"),
        }
    }

    pub(super) fn truth(&mut self, value: &Value) -> Outcome<Reg> {
        match *value {
            Value::Truth(truth) => Ok(truth),
            _ => self.give_up("a condition that is not always `true` or `false`"),
        }
    }

    /// Counts every element of a value that goes inside another, which bounds the size and the depth of them all.
    pub(super) fn weigh(&mut self, value: &Value) -> Outcome<()> {
        self.spend(1)?;
        match value {
            Value::Array(items) => items.iter().try_for_each(|item| self.weigh(item)),
            Value::Map(fields) => fields.values().try_for_each(|field| self.weigh(field)),
            _ => Ok(()),
        }
    }

    /// `yes` where `test` holds, else `no`.
    pub(super) fn select(&mut self, test: Reg, yes: &Value, no: &Value) -> Outcome {
        use Value::{Array, Integer, Map, Nothing, Number, Text, Truth};
        self.spend(1)?;
        Ok(match (yes, no) {
            (Nothing, Nothing) => Nothing,
            (Integer(a), Integer(b)) if a == b => yes.clone(),
            (Text(a), Text(b)) if a == b => yes.clone(),
            (Array(a), Array(b)) if Rc::ptr_eq(a, b) => yes.clone(),
            (Map(a), Map(b)) if Rc::ptr_eq(a, b) => yes.clone(),
            (Integer(_) | Number(_), Integer(_) | Number(_)) => {
                let (yes, no) = (self.number(yes)?, self.number(no)?);
                Number(self.tape.select(test, yes, no))
            }
            (&Truth(a), &Truth(b)) => Truth(self.tape.select(test, a, b)),
            (Array(a), Array(b)) if a.len() == b.len() => {
                Value::array(a.iter().zip(b.iter()).map(|(a, b)| self.select(test, a, b)).collect::<Outcome<_>>()?)
            }
            (Map(a), Map(b)) if a.keys().eq(b.keys()) => {
                let fields = a.iter().zip(b.values()).map(|((key, a), b)| Ok((key.clone(), self.select(test, a, b)?)));
                Map(Rc::new(fields.collect::<Outcome<_>>()?))
            }
            _ => Value::Unknown,
        })
    }
}
