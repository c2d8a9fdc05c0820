//! Comprehensions and `repeat`. Both unroll as far as what is known allows, and leave a node for the rest.

use super::dag::Wait;
use super::eval::{CALL_STEPS, Evaluator, Flow};
use super::place::{Frame, Place};
use super::value::VALUE_SIZE;
use super::{Function, ITEMS, List, Value};
use crate::Error;
use crate::lang::Type;
use crate::lang::syntax::{Clause, Expr};
use crate::math::Stream;

/// The items of a loop so far.
#[derive(Default)]
struct Gathered {
    items: Vec<Value>,
    /// The positions of the items that are pending lists, to be spliced in.
    spliced: Vec<usize>,
    size: usize,
}

/// A `repeat` in progress.
pub struct Repetition {
    pub count: usize,
    pub next: Function,
    pub until: Option<Function>,
    pub stream: Stream,
}

impl<'p> Evaluator<'p> {
    fn gather(&mut self, gathered: &mut Gathered, item: Value, place: &Place) -> Flow<()> {
        gathered.size = gathered.size.saturating_add(item.traits().size);
        gathered.items.push(item);
        self.enforce(place, ITEMS, gathered.items.len())?;
        self.enforce(place, VALUE_SIZE, gathered.size)
    }

    pub fn comprehension(&mut self, clauses: &'p [Clause], item: &'p Expr, frame: &mut Frame<'p>) -> Flow<Value> {
        let mut gathered = Gathered::default();
        self.unroll(clauses, item, frame, &mut gathered)?;
        self.splice(gathered, frame.at(item.span))
    }

    fn unroll(
        &mut self,
        clauses: &'p [Clause],
        item: &'p Expr,
        frame: &mut Frame<'p>,
        gathered: &mut Gathered,
    ) -> Flow<()> {
        let Some(Clause::Each(_, source) | Clause::Only(source)) = clauses.first() else {
            let value = self.eval(item, frame)?;
            return self.gather(gathered, value, &frame.at(item.span));
        };
        let value = self.eval(source, frame)?;
        self.unroll_over(value, clauses, item, frame, gathered)
    }

    /// Goes on with the value of the first clause.
    fn unroll_over(
        &mut self,
        value: Value,
        clauses: &'p [Clause],
        item: &'p Expr,
        frame: &mut Frame<'p>,
        gathered: &mut Gathered,
    ) -> Flow<()> {
        let (ty, source) = match &clauses[0] {
            Clause::Each(_, source) => (Type::LIST, source),
            Clause::Only(source) => (Type::Truth, source),
        };
        let place = frame.at(source.span);
        if let (Clause::Each(..), Value::Number(count)) = (&clauses[0], &value) {
            return self
                .locate(&place, Err(ty.mismatch(value.describe()).hint(format!("write `0..{count}` to count"))));
        }
        self.expect(&value, ty, &place)?;
        match (&clauses[0], &value) {
            (Clause::Each(variable, _), Value::List(list)) => {
                let (stream, mistakes) = (frame.stream, self.mistakes);
                let result = list.iter().enumerate().try_for_each(|(index, each)| {
                    self.spend(&place, CALL_STEPS)?;
                    frame.stream = stream.index(index as u64);
                    frame.variables.push((variable.id, each));
                    let result = self.unroll(&clauses[1..], item, frame, gathered);
                    frame.variables.pop();
                    // The other turns would only meet the same mistake.
                    result.and(if self.mistakes > mistakes { Err(None) } else { Ok(()) })
                });
                frame.stream = stream;
                result
            }
            (_, Value::Truth(true)) => self.unroll(&clauses[1..], item, frame, gathered),
            (_, Value::Truth(false)) => Ok(()),
            (_, Value::Pending(_)) => {
                let mut frame = frame.clone();
                let rest = self.defer(
                    vec![Wait::Top(value)],
                    "for …".into(),
                    Type::LIST,
                    place,
                    move |this, mut known, place| {
                        let mut gathered = Gathered::default();
                        this.unroll_over(known.remove(0), clauses, item, &mut frame, &mut gathered)?;
                        this.splice(gathered, place)
                    },
                )?;
                gathered.spliced.push(gathered.items.len());
                gathered.items.push(rest);
                Ok(())
            }
            _ => self.locate(&place, Err(varying_length())),
        }
    }

    fn splice(&mut self, Gathered { mut items, spliced, .. }: Gathered, place: Place<'p>) -> Flow<Value> {
        if spliced.is_empty() {
            return self.admit(&place, Value::List(List::new(items)));
        }
        if items.len() == 1 {
            return Ok(items.remove(0));
        }
        let waits = spliced.iter().map(|&position| Wait::Top(items[position].clone())).collect();
        self.defer(waits, "concat".into(), Type::LIST, place, move |this, known, place| {
            let (mut lists, mut all) = (spliced.into_iter().zip(known).peekable(), Gathered::default());
            for (position, item) in items.into_iter().enumerate() {
                match lists.next_if(|(at, _)| *at == position) {
                    Some((_, Value::List(list))) => {
                        list.iter().try_for_each(|item| this.gather(&mut all, item, &place))?
                    }
                    _ => this.gather(&mut all, item, &place)?,
                }
            }
            this.splice(all, place)
        })
    }

    pub fn repeat(&mut self, repetition: Repetition, first: Value, place: Place<'p>) -> Flow<Value> {
        self.locate(&place, ITEMS.check(repetition.count as f64))?;
        let mut states = Gathered::default();
        if repetition.count > 0 {
            self.gather(&mut states, first, &place)?;
        }
        self.go_on(repetition, states, None, place)
    }

    /// Adds states until there are enough. `verdict` is `until` of the last state, if that has been asked already.
    fn go_on(
        &mut self,
        repetition: Repetition,
        mut states: Gathered,
        mut verdict: Option<Value>,
        place: Place<'p>,
    ) -> Flow<Value> {
        // The user's functions get `repeat`'s own arguments, not those written in its call.
        let (inner, mistakes) = (Place { call: None, ..place.clone() }, self.mistakes);
        while states.items.len() < repetition.count {
            let (k, last) = (states.items.len(), states.items[states.items.len() - 1].clone());
            let stream = repetition.stream.index(k as u64);
            let done = match (verdict.take(), &repetition.until) {
                (Some(verdict), _) => verdict,
                (None, Some(until)) => self.apply(until, vec![last.clone()], inner.clone(), stream.child("until"))?,
                (None, None) => Value::Truth(false),
            };
            self.locate(
                &place,
                if Type::Truth.overlaps(done.ty()) {
                    Ok(())
                } else {
                    Err(Type::Truth.mismatch(done.describe()).argument("until"))
                },
            )?;
            match done {
                Value::Truth(true) => break,
                Value::Truth(false) => {}
                Value::Pending(_) => {
                    return self.defer(
                        vec![Wait::Top(done)],
                        "repeat …".into(),
                        Type::LIST,
                        place,
                        |this, mut known, place| this.go_on(repetition, states, known.pop(), place),
                    );
                }
                _ => return self.locate(&place, Err(varying_length())),
            }
            let next = self.apply(&repetition.next, vec![last, Value::Number(k as f64)], inner.clone(), stream)?;
            if self.mistakes > mistakes {
                return Err(None);
            }
            self.gather(&mut states, next, &place)?;
        }
        self.splice(states, place)
    }
}

fn varying_length() -> Error {
    Error::invalid("the length of a list cannot vary from sample to sample")
        .hint("keep every item, and choose its value with `if`")
}
