//! Compiles a user's function to a tape, by evaluating it on symbols in place of numbers.

use std::sync::Arc;

use indexmap::IndexSet;

use super::eval::{Evaluator, Flow};
use super::place::Place;
use super::{Function, List, Value};
use crate::caps::Cap;
use crate::lang::Type;
use crate::math::Stream;
use crate::script::{Builder, Callback, Formula, Reg, Slot};
use crate::{Error, Result};

/// Operations in one formula, with its loops unrolled.
pub const TAPE_SIZE: Cap = Cap {
    what: "operations in a formula",
    most: 1_000_000,
    remedy: "shorten its loops, or compute the fixed parts outside it",
};
inventory::submit!(TAPE_SIZE);

/// The furthest that a formula may look from its row.
const MOST_SHIFT: i64 = 100_000;

/// What varies from sample to sample.
#[derive(Clone)]
pub enum Symbol {
    Number(Reg),
    Truth(Reg),
    /// The `s` of `|s| s.y[-1]`.
    Row,
    /// Its `s.y`, which is a number unless a shift follows.
    Column(Arc<str>),
}

impl Symbol {
    pub fn value(register: Reg, is_truth: bool) -> Value {
        Value::Symbol(if is_truth { Self::Truth(register) } else { Self::Number(register) })
    }
}

/// One argument of a formula. Its numbers become [`Slot::Number`]s, counted in the order written.
#[derive(Debug, Clone)]
pub enum Shape {
    /// One number.
    Number,
    /// A row of a log, whose columns and shifts become [`Slot::Column`]s.
    Row,
    /// A list of this many numbers.
    List(usize),
    /// A record.
    Record(Vec<(&'static str, Shape)>),
}

/// A formula being compiled.
#[derive(Default)]
pub struct Tracer {
    tape: Builder,
    slots: IndexSet<Slot>,
}

impl Tracer {
    fn read(&mut self, slot: Slot) -> Reg {
        let (index, _) = self.slots.insert_full(slot);
        self.tape.input(index)
    }

    /// Numbers take the first slots, so `Slot::Number(i)` is input i of the tape.
    fn argument(&mut self, shape: &Shape) -> Value {
        match shape {
            Shape::Number => Symbol::value(self.read(Slot::Number(self.slots.len())), false),
            Shape::Row => Value::Symbol(Symbol::Row),
            Shape::List(count) => Value::list((0..*count).map(|_| self.argument(&Shape::Number))),
            Shape::Record(entries) => Value::record(entries.iter().map(|(name, shape)| (*name, self.argument(shape)))),
        }
    }
}

impl<'p> Evaluator<'p> {
    pub fn compile(&mut self, function: &Function, shapes: &[Shape], place: Place<'p>) -> Flow<Formula> {
        let mut tracer = Tracer::default();
        let arguments = shapes.iter().map(|shape| tracer.argument(shape)).collect();
        let outer = self.tracer.replace(tracer);
        let result = self.apply(function, arguments, place.clone(), Stream::new(0)).and_then(|result| {
            let outputs = self.outputs(&result);
            self.locate(&place, outputs)
        });
        let Tracer { tape, slots } = std::mem::replace(&mut self.tracer, outer).unwrap_or_default();
        let (names, outputs) = result?;
        Ok(Formula { tape: tape.finish(&outputs), slots: slots.into_iter().collect(), names })
    }

    fn outputs(&mut self, result: &Value) -> Result<(Vec<String>, Vec<Reg>)> {
        let (names, values) = match result {
            Value::Record(record) => record.iter().map(|(name, value)| (name.to_owned(), value.clone())).unzip(),
            Value::List(list) => (Vec::new(), list.iter().collect()),
            _ => (Vec::new(), vec![result.clone()]),
        };
        if values.is_empty() || values.iter().any(|value| !matches!(value.ty(), Type::Number | Type::Truth)) {
            return Err(Error::invalid(format!("this formula gives {}", result.describe()))
                .hint("a formula gives a number, or a flat list or record of at least one number"));
        }
        Ok((names, values.iter().map(|value| self.register(value)).collect::<Result<_>>()?))
    }

    fn tracer(&mut self) -> Result<&mut Tracer> {
        let tracer =
            self.tracer.as_mut().ok_or_else(|| Error::invalid("this needs to be inside a formula, such as `|s| …`"))?;
        TAPE_SIZE.check(tracer.tape.size() as f64)?;
        Ok(tracer)
    }

    pub fn tape(&mut self) -> Result<&mut Builder> {
        Ok(&mut self.tracer()?.tape)
    }

    /// The register that holds a number or a truth value.
    pub fn register(&mut self, value: &Value) -> Result<Reg> {
        match value {
            Value::Number(number) => Ok(self.tape()?.constant(*number)),
            Value::Truth(truth) => Ok(self.tape()?.constant(f64::from(*truth))),
            Value::Symbol(Symbol::Number(register) | Symbol::Truth(register)) => Ok(*register),
            Value::Symbol(Symbol::Column(name)) => self.column(name, 0).and_then(|now| self.register(&now)),
            _ => Err(Type::Number.mismatch(value.describe())),
        }
    }

    pub fn column(&mut self, name: &str, shift: i64) -> Result<Value> {
        if !(-MOST_SHIFT..=MOST_SHIFT).contains(&shift) {
            return Err(Error::invalid(format!("a shift of {shift} rows is too far"))
                .hint(format!("the limit is {MOST_SHIFT}")));
        }
        Ok(Symbol::value(self.tracer()?.read(Slot::Column { name: name.into(), shift: shift as i32 }), false))
    }

    /// `if test { yes } else { no }` for a test that varies. Both sides are computed, so they must have one shape.
    pub fn select(&mut self, test: &Value, yes: &Value, no: &Value) -> Result<Value> {
        match (yes, no) {
            (Value::List(yes), Value::List(no)) if yes.len() == no.len() => {
                let items = yes.iter().zip(no.iter()).map(|(yes, no)| self.select(test, &yes, &no));
                Ok(Value::List(List::new(items.collect::<Result<_>>()?)))
            }
            (Value::Record(yes), Value::Record(no)) if yes.names().eq(no.names()) => {
                let entries =
                    yes.iter().zip(no.iter()).map(|((name, yes), (_, no))| Ok((name, self.select(test, yes, no)?)));
                Ok(Value::record(entries.collect::<Result<Vec<_>>>()?))
            }
            _ if yes.ty() == no.ty() && matches!(yes.ty(), Type::Number | Type::Truth) => {
                let registers = (self.register(test)?, self.register(yes)?, self.register(no)?);
                Ok(Symbol::value(self.tape()?.select(registers.0, registers.1, registers.2), yes.ty() == Type::Truth))
            }
            _ => Err(Error::invalid(format!("one branch gives {} and the other {}", yes.describe(), no.describe()))
                .hint("inside a formula both branches give numbers, or lists or records of the same shape")),
        }
    }

    /// Calls the host: now if the arguments are numbers, else at every sample.
    pub fn call_back(&mut self, callback: Arc<dyn Callback>, arguments: &[Value]) -> Result<Vec<Value>> {
        if !arguments.iter().any(Value::is_symbolic) {
            let mut results = vec![0.0; callback.outputs()];
            callback.call(&arguments.iter().map(Value::cast).collect::<Result<Vec<f64>>>()?, &mut results)?;
            return Ok(results.into_iter().map(Value::Number).collect());
        }
        let registers = arguments.iter().map(|argument| self.register(argument)).collect::<Result<Vec<_>>>()?;
        Ok(self.tape()?.call(callback, &registers).into_iter().map(|register| Symbol::value(register, false)).collect())
    }

    /// `xs[i]` for an index that varies.
    pub fn look_up(&mut self, list: &List, index: &Value) -> Result<Value> {
        let numbers = list.numbers().ok_or_else(|| {
            Error::invalid("an index that varies from sample to sample needs a list of fixed numbers")
                .hint("choose with `if`")
        })?;
        Ok(self.call_back(Arc::new(Table(numbers.clone())), std::slice::from_ref(index))?.remove(0))
    }
}

#[derive(Debug)]
struct Table(Arc<Vec<f64>>);

impl Callback for Table {
    fn outputs(&self) -> usize {
        1
    }

    /// A bad index gives NaN and not an error, because it may be in a branch that is not taken.
    fn call(&self, arguments: &[f64], outputs: &mut [f64]) -> Result<()> {
        let position = if arguments[0] < 0.0 { arguments[0] + self.0.len() as f64 } else { arguments[0] };
        let item = self.0.get(position as usize).filter(|_| position >= 0.0 && position.fract() == 0.0);
        outputs[0] = item.copied().unwrap_or(f64::NAN);
        Ok(())
    }

    fn derivative(&self) -> Option<Arc<dyn Callback>> {
        Some(Arc::new(Self(Arc::new(vec![0.0; self.0.len()]))))
    }
}
