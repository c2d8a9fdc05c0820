//! Fields and indices.

use std::sync::Arc;

use super::dag::Wait;
use super::eval::{Evaluator, Flow};
use super::place::Place;
use super::trace::Symbol;
use super::{Kind, List, Value};
use crate::lang::Type;
use crate::{Error, Result, words};

impl<'p> Evaluator<'p> {
    pub fn field(&mut self, owner: Value, name: Arc<str>, place: Place<'p>) -> Flow<Value> {
        let Value::Pending(pending) = &owner else { return self.locate(&place, known_field(&owner, &name)) };
        let ty = match (pending.ty, &pending.sketch) {
            (Type::Object(kind), sketch) => {
                let kind = Kind::named(kind).expect("every object type is declared with `object!`");
                let sketch = if let Some(Value::Object(sketch)) = sketch { Some(sketch) } else { None };
                if kind.open && sketch.is_none_or(|sketch| sketch.member(&name).is_some()) {
                    Type::Any
                } else {
                    self.locate(&place, kind.field(&name, &sketch.map(|sketch| sketch.members()).unwrap_or_default()))?
                        .ty
                }
            }
            (Type::Number | Type::Truth | Type::Text | Type::List(_), _) => {
                return self.locate(&place, Err(no_fields(&owner, &name)));
            }
            _ => Type::Any,
        };
        self.defer(vec![Wait::Top(owner)], format!(".{name}").into(), ty, place, |this, mut known, place| {
            this.field(known.remove(0), name, place)
        })
    }

    pub fn index(&mut self, [owner, index]: [Value; 2], place: Place<'p>) -> Flow<Value> {
        if let Value::Text(name) = &index {
            return self.field(owner, name.text.clone(), place);
        }
        let indexable = matches!(owner, Value::Symbol(Symbol::Column(_))) || owner.ty().overlaps(Type::LIST);
        if !indexable && !index.ty().overlaps(Type::Text) {
            return self.locate(&place, Err(not_a_list(&owner)));
        }
        if matches!(owner, Value::Pending(_)) || index.traits().pending {
            let ty = if let (Type::List(item), Type::Number) = (owner.ty(), index.ty()) { *item } else { Type::Any };
            let waits = vec![Wait::Top(owner), Wait::Whole(index)];
            return self.defer(waits, "[…]".into(), ty, place, |this, mut known, place| {
                this.index([known.remove(0), known.remove(0)], place)
            });
        }
        let picked = self.pick(&owner, &index);
        let value = self.locate(&place, picked)?;
        self.spend(&place, index.traits().size / 16)?;
        self.admit(&place, value)
    }

    fn pick(&mut self, owner: &Value, index: &Value) -> Result<Value> {
        match (owner, index) {
            (_, Value::List(indices)) => {
                Ok(Value::List(List::new(indices.iter().map(|index| self.pick(owner, &index)).collect::<Result<_>>()?)))
            }
            (Value::Symbol(Symbol::Column(name)), _) => self.column(name, index.cast()?),
            (Value::List(list), Value::Symbol(_)) => self.look_up(list, index),
            (Value::List(list), _) => Ok(list.item(position(index.cast()?, list.len())?)),
            _ => Err(not_a_list(owner)),
        }
    }
}

fn position(index: i64, length: usize) -> Result<usize> {
    let from_start = if index < 0 { index.saturating_add(length as i64) } else { index };
    usize::try_from(from_start).ok().filter(|&position| position < length).ok_or_else(|| {
        Error::invalid(format!("index {index} is outside a list of {}", words::count(length, "item")))
            .hint("the first item is `xs[0]` and the last is `xs[-1]`")
    })
}

fn known_field(owner: &Value, name: &Arc<str>) -> Result<Value> {
    match owner {
        Value::Record(record) => record.get(name).cloned().ok_or_else(|| words::unknown("field", name, record.names())),
        Value::Object(held) => {
            let value = held.field(name)?;
            if value.any_number(f64::is_nan) {
                return Err(Error::failed(format!("`.{name}` is not a number"))
                    .hint("check that the data is not empty or constant"));
            }
            held.key.get().into_iter().for_each(|key| key.with(name.as_bytes()).stamp(&value));
            Ok(value)
        }
        Value::Symbol(Symbol::Row) => Ok(Value::Symbol(Symbol::Column(name.clone()))),
        _ => Err(no_fields(owner, name)),
    }
}

fn no_fields(owner: &Value, name: &str) -> Error {
    let hint = match owner.ty() {
        Type::List(_) if matches!(name, "length" | "size" | "shape" | "len") => "write `len(xs)`".into(),
        Type::List(_) if matches!(name, "append" | "push") => "values never change: write `concat(xs, [item])`".into(),
        Type::List(_) => format!("for each item's field write `[for x in xs: x.{name}]`; for a function, `{name}(xs)`"),
        _ => "only records and the results of nodes have fields".into(),
    };
    Error::invalid(format!("{} has no field `{name}`", owner.describe())).hint(hint)
}

fn not_a_list(owner: &Value) -> Error {
    Error::invalid(format!("{} has no numbered items", owner.describe()))
        .hint("only a list has; a field is written `value.name`")
}
