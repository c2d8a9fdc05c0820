//! Arithmetic, comparison and logic: on numbers, item by item on lists, and onto the tape inside a formula.

use std::sync::Arc;

use super::eval::{Evaluator, Flow};
use super::place::Place;
use super::trace::Symbol;
use super::value::Text;
use super::{ITEMS, IntoValue, List, Value, digest};
use crate::caps::Cap;
use crate::lang::Type;
use crate::lang::syntax::Operator;
use crate::script::{Binary, Unary};
use crate::{Error, Result, words};

/// The length of a text made with `+`.
pub const TEXT_BYTES: Cap = Cap { what: "bytes in a text", most: 1 << 20, remedy: "use a list of shorter texts" };
inventory::submit!(TEXT_BYTES);

const OPERAND: Type = Type::OneOf(&[Type::Number, Type::Truth, Type::Text, Type::LIST]);

/// How an operator is written.
pub fn spelling(operator: Operator) -> &'static str {
    let op = match operator {
        Operator::Range => return "..",
        Operator::Flipped(Binary::Less) => return ">",
        Operator::Flipped(_) => return ">=",
        Operator::Plain(op) => op,
    };
    match op {
        Binary::Add => "+",
        Binary::Sub => "-",
        Binary::Mul => "*",
        Binary::Div => "/",
        Binary::Rem | Binary::Mod => "%",
        Binary::Pow => "**",
        Binary::Atan2 => "atan2",
        Binary::Hypot => "hypot",
        Binary::Min => "min",
        Binary::Max => "max",
        Binary::Less => "<",
        Binary::LessOrEqual => "<=",
        Binary::Equal => "==",
        Binary::NotEqual => "!=",
        Binary::And => "&&",
        Binary::Or => "||",
    }
}

pub fn compares(op: Binary) -> bool {
    matches!(op, Binary::Less | Binary::LessOrEqual | Binary::Equal | Binary::NotEqual)
}

fn gives_truth(op: Binary) -> bool {
    compares(op) || matches!(op, Binary::And | Binary::Or)
}

/// Whether the operator takes a scalar of this type. A truth value may multiply, as in `(t > 1) * 2`.
fn takes(op: Binary, ty: Type) -> bool {
    match op {
        Binary::And | Binary::Or => ty == Type::Truth,
        Binary::Mul | Binary::Equal | Binary::NotEqual => ty == Type::Number || ty == Type::Truth,
        _ => ty == Type::Number,
    }
}

fn scalar(value: &Value) -> Option<f64> {
    if let Value::Truth(truth) = value { Some(f64::from(*truth)) } else { value.number() }
}

/// Passes a result unless it is NaN, or is infinite although its operands were not.
fn checked(result: f64, operands: &[f64], expression: impl FnOnce() -> String) -> Result<f64> {
    if result.is_finite() || (!result.is_nan() && operands.iter().any(|operand| operand.is_infinite())) {
        return Ok(result);
    }
    let what = if result.is_nan() { "is not a number" } else { "is infinite" };
    Err(Error::failed(format!("`{}` {what}", expression()))
        .hint("leave that case out with `if`, or with `[for x in xs if …: …]`"))
}

fn apply_unary(op: Unary, x: f64) -> Result<f64> {
    checked(op.apply(x), &[x], || format!("{}({})", format!("{op:?}").to_lowercase(), words::number(x)))
}

fn apply_binary(op: Binary, a: f64, b: f64) -> Result<f64> {
    checked(op.apply(a, b), &[a, b], || {
        format!("{} {} {}", words::number(a), spelling(Operator::Plain(op)), words::number(b))
    })
}

fn mismatch(op: Binary, a: &Value, b: &Value) -> Error {
    let hint = match op {
        Binary::And | Binary::Or => "both sides must be `true` or `false`, such as `x > 0`",
        _ if compares(op) && a.ty() == Type::Truth => "write `a < b && b < c`",
        _ => "it works on numbers, and item by item on lists of them; take a field, such as `.rms`, to get one",
    };
    Error::invalid(format!("`{}` cannot take {} and {}", spelling(Operator::Plain(op)), a.describe(), b.describe()))
        .hint(hint)
}

fn equal(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a == b,
        (Value::List(a), Value::List(b)) => a.len() == b.len() && a.iter().zip(b.iter()).all(|(a, b)| equal(&a, &b)),
        (Value::Record(a), Value::Record(b)) => {
            a.names().len() == b.names().len() && a.iter().all(|(name, a)| b.get(name).is_some_and(|b| equal(a, b)))
        }
        _ => a.ty() == b.ty() && digest(a) == digest(b),
    }
}

fn join_text(a: &Value, b: &Value, first: &Text) -> Result<Value> {
    let part = |value: &Value| match value {
        Value::Number(number) => Ok(words::number(*number)),
        value => value.cast::<String>().map_err(|_| mismatch(Binary::Add, a, b)),
    };
    let text = part(a)? + part(b)?.as_str();
    TEXT_BYTES.check(text.len() as f64)?;
    Ok(Value::Text(Arc::new(Text { text: text.into(), folder: first.folder.clone() })))
}

fn range(start: &Value, end: &Value) -> Result<Value> {
    let (start, end) = (start.cast::<i64>()? as f64, end.cast::<i64>()? as f64);
    let count = ITEMS.check((end - start).max(0.0))?;
    Ok((0..count).map(|step| start + step as f64).collect::<Vec<_>>().into_value())
}

impl<'p> Evaluator<'p> {
    /// An operator as the user wrote it, on operands that may not be known yet.
    pub fn operate(&mut self, operator: Operator, [a, b]: [Value; 2], place: Place<'p>) -> Flow<Value> {
        let (op, operands) = match operator {
            Operator::Plain(op) => (op, [a, b]),
            Operator::Flipped(op) => (op, [b, a]),
            Operator::Range => {
                return self
                    .compute([a, b], "..", Type::List(&Type::Number), place, |_, [start, end]| range(&start, &end));
            }
        };
        let types = [operands[0].ty(), operands[1].ty()];
        if matches!(op, Binary::Equal | Binary::NotEqual) {
            // `x == none` must not wait for x where its type settles the matter.
            if types.contains(&Type::None) && !types[0].overlaps(types[1]) {
                return Ok(Value::Truth(op == Binary::NotEqual));
            }
        } else if !types.iter().all(|&ty| OPERAND.overlaps(ty)) {
            return self.locate(&place, Err(mismatch(op, &operands[0], &operands[1])));
        }
        let scalar_result = if gives_truth(op) { Type::Truth } else { Type::Number };
        let ty = if types == [Type::Number; 2] { scalar_result } else { Type::Any };
        self.compute(operands, spelling(operator), ty, place, move |this, [a, b]| this.binary(op, &a, &b))
    }

    pub fn unary(&mut self, op: Unary, x: &Value) -> Result<Value> {
        let wanted = if op == Unary::Not { Type::Truth } else { Type::Number };
        match x {
            Value::List(list) => match list.numbers().filter(|_| op != Unary::Not) {
                Some(numbers) => {
                    Ok(numbers.iter().map(|&x| apply_unary(op, x)).collect::<Result<Vec<_>>>()?.into_value())
                }
                None => Ok(Value::list(list.iter().map(|item| self.unary(op, &item)).collect::<Result<Vec<_>>>()?)),
            },
            _ if x.ty() != wanted => Err(wanted.mismatch(x.describe())),
            Value::Number(x) => apply_unary(op, *x).map(Value::Number),
            Value::Truth(truth) => Ok(Value::Truth(!truth)),
            _ => {
                let x = self.register(x)?;
                Ok(Symbol::value(self.tape()?.unary(op, x), op == Unary::Not))
            }
        }
    }

    pub fn binary(&mut self, op: Binary, a: &Value, b: &Value) -> Result<Value> {
        let symbolic = a.is_symbolic() || b.is_symbolic();
        let tests_equality = matches!(op, Binary::Equal | Binary::NotEqual);
        match (a, b) {
            (Value::List(_), Value::Number(_)) | (Value::Number(_), Value::List(_)) => self.item_by_item(op, a, b),
            _ if tests_equality && !symbolic => Ok(Value::Truth(equal(a, b) == (op == Binary::Equal))),
            (Value::List(_), _) | (_, Value::List(_)) => self.item_by_item(op, a, b),
            (Value::Text(first), _) | (_, Value::Text(first)) if op == Binary::Add => join_text(a, b, first),
            _ if !takes(op, a.ty()) || !takes(op, b.ty()) => Err(mismatch(op, a, b)),
            _ => match scalar(a).zip(scalar(b)) {
                Some((a, b)) if gives_truth(op) => Ok(Value::Truth(op.apply(a, b) != 0.0)),
                Some((a, b)) => apply_binary(op, a, b).map(Value::Number),
                None => {
                    let (a, b) = (self.register(a)?, self.register(b)?);
                    Ok(Symbol::value(self.tape()?.binary(op, a, b), gives_truth(op)))
                }
            },
        }
    }

    fn item_by_item(&mut self, op: Binary, a: &Value, b: &Value) -> Result<Value> {
        let lists = [a, b].map(|side| if let Value::List(list) = side { Some(list) } else { None });
        if let [Some(a), Some(b)] = lists
            && a.len() != b.len()
        {
            let name = spelling(Operator::Plain(op));
            return Err(Error::invalid(format!("`{name}` cannot take lists of {} and {} items", a.len(), b.len()))
                .hint("it works item by item, so the lengths must agree; `concat` joins lists"));
        }
        let count = lists[0].or(lists[1]).map_or(0, List::len);
        if let (Some(a), Some(b), false) = (numbers(a), numbers(b), gives_truth(op)) {
            let pairs = a.iter().cycle().zip(b.iter().cycle()).take(count).enumerate();
            let results = pairs.map(|(index, (&a, &b))| {
                apply_binary(op, a, b).map_err(|error| error.context(format_args!("item {index}")))
            });
            return Ok(results.collect::<Result<Vec<_>>>()?.into_value());
        }
        let item = |side: &Value, index| if let Value::List(list) = side { list.item(index) } else { side.clone() };
        let results = (0..count).map(|index| self.binary(op, &item(a, index), &item(b, index)));
        Ok(Value::List(List::new(results.collect::<Result<_>>()?)))
    }
}

fn numbers(value: &Value) -> Option<&[f64]> {
    match value {
        Value::Number(number) => Some(std::slice::from_ref(number)),
        Value::List(list) => list.numbers().map(|numbers| &numbers[..]),
        _ => None,
    }
}
