//! The structure that a user writes as two formulas.

use super::{Layout, Sketch, tap_name};
use crate::script::{Binary, Formula, Op, Reg, Slot, Tape};
use crate::{Error, Result, words};

impl Layout {
    /// Features and targets from formulas over shifted columns. Every sample of a column in `angles` is first moved
    /// by whole turns to within π of its neighbour nearer to now, so that differences take the short way round.
    pub fn from_formulas(from: &Formula, to: &Formula, angles: &[String]) -> Result<Self> {
        let (known, wanted) = (taps(from, "from")?, taps(to, "to")?);
        let columns = || known.iter().chain(&wanted).map(|&(column, _)| column);
        if let Some(name) = angles.iter().find(|name| !columns().any(|column| column == *name)) {
            return Err(words::unknown("column of the formulas", name, columns()).argument("angles"));
        }
        let mut sketch = Sketch::default();
        sketch.features = inline(&mut sketch, from, &known, &[], angles, "x");
        sketch.targets = inline(&mut sketch, to, &wanted, &known, angles, "y");
        sketch.finish()
    }
}

fn taps<'a>(formula: &'a Formula, argument: &'static str) -> Result<Vec<(&'a str, i32)>> {
    let calls_out = |op: &Op| matches!(op, Op::Call(number, _) if formula.tape.callback(*number).recursion().is_none());
    if formula.tape.ops().iter().any(calls_out) {
        return Err(Error::invalid("a structure's formula cannot call a model or a signal")
            .hint("`derive` that value as a column of the log first")
            .argument(argument));
    }
    let tap = |slot: &'a Slot| match slot {
        Slot::Column { name, shift } => Ok((name.as_str(), *shift)),
        Slot::Number(_) => Err(Error::invalid("this formula takes one argument, the row").argument(argument)),
    };
    formula.slots.iter().map(tap).collect()
}

fn inline(
    sketch: &mut Sketch,
    formula: &Formula,
    taps: &[(&str, i32)],
    anchors: &[(&str, i32)],
    angles: &[String],
    prefix: &str,
) -> Vec<(String, Reg)> {
    let mut read = |&(column, shift): &(&str, i32)| {
        if !angles.iter().any(|angle| angle == column) {
            return sketch.tap(column, shift);
        }
        let shifts_in =
            |taps: &[(&str, i32)]| -> Vec<i32> { taps.iter().filter(|tap| tap.0 == column).map(|tap| tap.1).collect() };
        let (own, anchored) = (shifts_in(taps), shifts_in(anchors));
        let nearest_now =
            |shifts: &[i32]| shifts.iter().copied().min_by_key(|&shift| (shift > 0, shift.unsigned_abs()));
        let anchor = nearest_now(&anchored).or(nearest_now(&own)).unwrap_or(shift);
        let between = |other: &i32| *other != anchor && (anchor.min(shift)..=anchor.max(shift)).contains(other);
        let mut path: Vec<i32> = own.into_iter().chain(anchored).filter(between).collect();
        path.sort_by_key(|step| step.abs_diff(anchor));
        path.dedup();
        let start = sketch.tap(column, anchor);
        path.into_iter().fold(start, |last, step| {
            let sample = sketch.tap(column, step);
            let turn = sketch.difference(sample, last, true);
            sketch.tape.binary(Binary::Add, last, turn)
        })
    };
    let inputs: Vec<Reg> = taps.iter().map(&mut read).collect();
    let name = |index: usize| match (formula.names.get(index), formula.tape.picked(index)) {
        (Some(name), _) => name.clone(),
        (None, Some(slot)) => tap_name(taps[slot].0, taps[slot].1),
        (None, None) => format!("{prefix}{}", index + 1),
    };
    copy(sketch, &formula.tape, &inputs).into_iter().enumerate().map(|(index, reg)| (name(index), reg)).collect()
}

/// Copies a tape in, with states of the model in place of its calls of functions that have a memory.
fn copy(sketch: &mut Sketch, tape: &Tape, inputs: &[Reg]) -> Vec<Reg> {
    let mut copies: Vec<Vec<Reg>> = Vec::with_capacity(tape.ops().len());
    for op in tape.ops() {
        copies.push(match (op, op.map(|reg| copies[reg.0 as usize][0])) {
            (Op::Input(slot), _) => vec![inputs[*slot as usize]],
            (Op::Returned(call, result), _) => vec![copies[call.0 as usize][*result as usize]],
            (_, Op::Call(number, arguments)) => {
                sketch.remember(tape.callback(number).recursion().expect("other calls were refused"), &arguments)
            }
            (_, op) => vec![sketch.tape.apply(op)],
        });
    }
    tape.outputs().iter().map(|reg| copies[reg.0 as usize][0]).collect()
}
