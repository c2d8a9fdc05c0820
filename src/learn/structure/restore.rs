//! Solves a structure's targets for their newest samples, so that predictions can be fed back or sent to a plant.

use serde::{Deserialize, Serialize};

use super::{Layout, Source};
use crate::script::{Binary, Builder, Op, Reg, Tape, Unary};
use crate::signal::Interval;

/// The way back from predicted targets to samples of columns.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Restore {
    /// Where each output of the tape goes: one for each target.
    pub writes: Vec<Write>,
    /// Its input slots are the layout's, and then the predictions.
    pub tape: Tape,
}

/// A sample that a step produces.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Write {
    /// Its column.
    pub column: String,
    /// How many rows later than now it lies.
    pub shift: i32,
    /// Whether it is an angle, whose errors are measured on the circle.
    pub angle: bool,
}

/// How a register depends on one input slot.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Dependence {
    Constant,
    Affine,
    /// Affine up to whole turns.
    Circular,
    Other,
}

impl Restore {
    /// For a target T that is affine in its newest sample z, the prediction p gives z = (p − T(0)) / T′.
    pub(super) fn solve(layout: &Layout) -> Option<Self> {
        let (Layout { sources, states, features, targets, .. }, mut tape) = (layout, Builder::default());
        let inputs: Vec<Reg> = (0..layout.slots() + targets.names.len()).map(|slot| tape.input(slot)).collect();
        let known = features.tape.slots_read().chain(states.next.slots_read()).filter_map(|slot| sources.get(slot));
        let known: Vec<&Source> = known.collect();
        let (mut writes, mut results) = (Vec::<Write>::new(), Vec::new());
        for (index, &prediction) in inputs[layout.slots()..].iter().enumerate() {
            let target = targets.tape.only(index);
            let is_news = |&slot: &usize| {
                let Some(source) = sources.get(slot).filter(|source| source.is_tap()) else { return false };
                known.iter().all(|known| known.column != source.column || known.last() < source.first)
            };
            let slot = target.slots_read().filter(is_news).max_by_key(|&slot| sources[slot].first)?;
            let (dependence, Source { column, first, .. }) = (dependence(&target, slot), &sources[slot]);
            if dependence == Dependence::Other || writes.iter().any(|write| write.column == *column) {
                return None;
            }
            let angle = dependence == Dependence::Circular;
            writes.push(Write { column: column.clone(), shift: *first, angle });
            if targets.tape.picked(index).is_some() {
                results.push(prediction);
                continue;
            }
            let mut at_zero = inputs.clone();
            at_zero[slot] = tape.constant(0.0);
            let offset = tape.inline(&target, &at_zero)[0];
            let slope = tape.inline(&target.derivative(slot).ok()?, &at_zero)[0];
            let mut sample = tape.binary(Binary::Sub, prediction, offset);
            match tape.as_constant(slope) {
                Some(0.0) => return None,
                Some(1.0) => {}
                _ => sample = tape.binary(Binary::Div, sample, slope),
            }
            results.push(if angle { tape.unary(Unary::Wrap, sample) } else { sample });
        }
        let tape = tape.finish(&results);
        let is_written_later =
            |source: &Source| writes.iter().any(|write| write.column == source.column && source.last() >= write.shift);
        let causal = !tape.slots_read().filter_map(|slot| sources.get(slot)).any(is_written_later);
        causal.then_some(Self { writes, tape })
    }

    /// The same, with each of the first samples kept inside its interval.
    pub(super) fn clamped(&self, intervals: &[Interval]) -> Self {
        let mut tape = Builder::default();
        let inputs: Vec<Reg> = (0..self.tape.slots()).map(|slot| tape.input(slot)).collect();
        let mut samples = tape.inline(&self.tape, &inputs);
        for (sample, interval) in samples.iter_mut().zip(intervals) {
            for (op, end) in [(Binary::Max, interval.low), (Binary::Min, interval.high)] {
                if end.is_finite() {
                    let end = tape.constant(end);
                    *sample = tape.binary(op, *sample, end);
                }
            }
        }
        Self { writes: self.writes.clone(), tape: tape.finish(&samples) }
    }
}

fn dependence(tape: &Tape, slot: usize) -> Dependence {
    use Dependence::{Affine, Circular, Constant, Other};
    let mut found: Vec<Dependence> = Vec::with_capacity(tape.ops().len());
    for op in tape.ops() {
        let of = |reg: Reg| found[reg.0 as usize];
        let mut most = Constant;
        op.map(|reg| {
            most = most.max(of(reg));
            reg
        });
        found.push(match *op {
            Op::Input(input) if input as usize == slot => Affine,
            _ if most == Constant => Constant,
            Op::Unary(Unary::Wrap, _) => most.max(Circular),
            Op::Unary(Unary::Neg, _) | Op::Binary(Binary::Add | Binary::Sub, ..) => most,
            Op::Binary(Binary::Mul, a, b) if of(a).min(of(b)) == Constant => most,
            Op::Binary(Binary::Div, _, b) if of(b) == Constant => most,
            _ => Other,
        });
    }
    found[tape.outputs()[0].0 as usize]
}
