//! The structure that a user writes as two formulas.

use super::{Layout, Sketch, tap_name};
use crate::script::{Binary, Formula, Op, Reg, Slot};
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
    if formula.tape.ops().iter().any(|op| matches!(op, Op::Call(..))) {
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
    let name = |index: usize| match (formula.names.get(index), super::picked(&formula.tape, index)) {
        (Some(name), _) => name.clone(),
        (None, Some(slot)) => tap_name(taps[slot].0, taps[slot].1),
        (None, None) => format!("{prefix}{}", index + 1),
    };
    sketch.tape.inline(&formula.tape, &inputs).into_iter().enumerate().map(|(index, reg)| (name(index), reg)).collect()
}
