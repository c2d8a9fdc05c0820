//! A layout to and from its stored form.

use super::{ensure, interval, sides, v2};
use crate::learn::{Bank, Layout, Mode, Narx, Restore, Source, Stage, States, Write};
use crate::script::{Binary, Op, Reg, Tape, Unary};
use crate::{Error, Result};

#[rustfmt::skip]
const UNARY: [(&str, Unary); 23] = {
    use Unary::*;
    [
        ("neg", Neg), ("not", Not), ("abs", Abs), ("sign", Sign), ("sqrt", Sqrt), ("cbrt", Cbrt), ("exp", Exp),
        ("ln", Ln), ("log10", Log10), ("log2", Log2), ("sin", Sin), ("cos", Cos), ("tan", Tan), ("asin", Asin),
        ("acos", Acos), ("atan", Atan), ("sinh", Sinh), ("cosh", Cosh), ("tanh", Tanh), ("floor", Floor),
        ("ceil", Ceil), ("round", Round), ("wrap", Wrap),
    ]
};

#[rustfmt::skip]
const BINARY: [(&str, Binary); 17] = {
    use Binary::*;
    [
        ("add", Add), ("sub", Sub), ("mul", Mul), ("div", Div), ("rem", Rem), ("mod", Mod), ("pow", Pow),
        ("atan2", Atan2), ("hypot", Hypot), ("min", Min), ("max", Max), ("less", Less),
        ("less_or_equal", LessOrEqual), ("equal", Equal), ("not_equal", NotEqual), ("and", And), ("or", Or),
    ]
};

pub(super) fn store(layout: &Layout, rest: &[f64]) -> v2::Structure {
    let Layout { sources, states, features, targets, restore, feedforward, lookahead, narx, bank } = layout.clone();
    let stage = |Stage { names, tape }| v2::Stage { names, tape: store_tape(&tape) };
    let write = |Write { column, shift, angle }| v2::Write { column, shift, angle };
    let mode = |Mode { serial, output, anticausal, decay, frequency }| v2::Mode {
        serial,
        output,
        anticausal,
        decay,
        frequency,
    };
    v2::Structure {
        sources: sources
            .into_iter()
            .map(|Source { column, first, weights }| v2::Source { column, first, weights })
            .collect(),
        states: v2::States { rest: store_tape(&states.rest), next: store_tape(&states.next) },
        features: stage(features),
        targets: stage(targets),
        restore: restore.map(|Restore { writes, tape }| v2::Restore {
            writes: writes.into_iter().map(write).collect(),
            tape: store_tape(&tape),
        }),
        rest: rest.into(),
        feedforward,
        lookahead,
        narx: narx.map(
            |Narx {
                 inputs,
                 outputs,
                 nu,
                 ny,
                 delay,
                 differences,
                 integrating,
                 angles,
                 friction,
                 memory,
                 saturation,
             }| {
                let saturation = saturation.into_iter().map(sides).collect();
                v2::Narx {
                    inputs,
                    outputs,
                    nu,
                    ny,
                    delay,
                    differences,
                    integrating,
                    angles,
                    friction,
                    memory,
                    saturation,
                }
            },
        ),
        bank: bank.map(|Bank { inputs, outputs, half_window, orders, delays, modes, averaging }| {
            let modes = modes.into_iter().map(mode).collect();
            v2::Bank { inputs, outputs, half_window, orders, delays, modes, averaging }
        }),
    }
}

/// The layout, and its columns' levels at rest.
pub(super) fn open(stored: v2::Structure) -> Result<(Layout, Vec<f64>)> {
    let v2::Structure { sources, states, features, targets, restore, rest, feedforward, lookahead, narx, bank } =
        stored;
    let stage = |v2::Stage { names, tape }| -> Result<_> { Ok(Stage { names, tape: open_tape(tape)? }) };
    let write = |v2::Write { column, shift, angle }| Write { column, shift, angle };
    let steps = |v2::Restore { writes, tape }| -> Result<_> {
        Ok(Restore { writes: writes.into_iter().map(write).collect(), tape: open_tape(tape)? })
    };
    let mode = |v2::Mode { serial, output, anticausal, decay, frequency }| Mode {
        serial,
        output,
        anticausal,
        decay,
        frequency,
    };
    let layout = Layout {
        sources: sources
            .into_iter()
            .map(|v2::Source { column, first, weights }| Source { column, first, weights })
            .collect(),
        states: States { rest: open_tape(states.rest)?, next: open_tape(states.next)? },
        features: stage(features)?,
        targets: stage(targets)?,
        restore: restore.map(steps).transpose()?,
        feedforward,
        lookahead,
        narx: narx.map(
            |v2::Narx {
                 inputs,
                 outputs,
                 nu,
                 ny,
                 delay,
                 differences,
                 integrating,
                 angles,
                 friction,
                 memory,
                 saturation,
             }| {
                let saturation = saturation.into_iter().map(interval).collect();
                Narx { inputs, outputs, nu, ny, delay, differences, integrating, angles, friction, memory, saturation }
            },
        ),
        bank: bank.map(|v2::Bank { inputs, outputs, half_window, orders, delays, modes, averaging }| Bank {
            inputs,
            outputs,
            half_window,
            orders,
            delays,
            modes: modes.into_iter().map(mode).collect(),
            averaging,
        }),
    };
    layout.check()?;
    let writes = layout.writes();
    let read: Vec<&Source> = layout.restore.iter().flat_map(|restore| layout.sources_read(restore)).collect();
    let is_written_once = |write: &Write| writes.iter().filter(|other| other.column == write.column).count() == 1;
    let is_past =
        |source: &Source| writes.iter().all(|write| write.column != source.column || source.last() < write.shift);
    ensure("steps", writes.iter().all(is_written_once) && read.into_iter().all(is_past))?;
    ensure("lags", layout.narx.iter().all(|narx| narx.outputs.len() == layout.targets.names.len()))?;
    ensure(
        "filters",
        layout.bank.iter().all(|bank| bank.layout().is_ok_and(|own| own.features.names == layout.features.names)),
    )?;
    ensure("levels at rest", rest.len() == layout.columns().len() && rest.iter().all(|level| level.is_finite()))?;
    Ok((layout, rest))
}

fn store_tape(tape: &Tape) -> v2::Tape {
    fn name<T: PartialEq>(names: &[(&str, T)], op: T) -> String {
        names.iter().find(|named| named.1 == op).expect("every operator has a stored name").0.into()
    }
    let places = |registers: &[Reg]| registers.iter().map(|register| register.0 as usize).collect();
    let op = |op: &Op| match *op {
        Op::Input(slot) => v2::Op::Slot(slot as usize),
        Op::Constant(bits) => v2::Op::number(f64::from_bits(bits)),
        Op::Unary(op, x) => v2::Op::Apply(name(&UNARY, op), places(&[x])),
        Op::Binary(op, a, b) => v2::Op::Apply(name(&BINARY, op), places(&[a, b])),
        Op::Select(test, yes, no) => v2::Op::Apply("select".into(), places(&[test, yes, no])),
        Op::Call(..) | Op::Returned(..) => unreachable!("a structure's formulas call nothing"),
    };
    v2::Tape { ops: tape.ops().iter().map(op).collect(), outputs: places(tape.outputs()) }
}

fn open_tape(tape: v2::Tape) -> Result<Tape> {
    let registers =
        |places: Vec<usize>| places.into_iter().map(|place| place.try_into().ok().map(Reg)).collect::<Option<Vec<_>>>();
    let op = |op: v2::Op| match op {
        v2::Op::Slot(slot) => slot.try_into().ok().map(Op::Input),
        v2::Op::Number(text) => Some(Op::Constant(text.parse::<f64>().ok()?.to_bits())),
        v2::Op::Apply(name, operands) => match registers(operands)?[..] {
            [x] => Some(Op::Unary(UNARY.iter().find(|named| named.0 == name)?.1, x)),
            [a, b] => Some(Op::Binary(BINARY.iter().find(|named| named.0 == name)?.1, a, b)),
            [test, yes, no] if name == "select" => Some(Op::Select(test, yes, no)),
            _ => None,
        },
    };
    let parts = tape.ops.into_iter().map(op).collect::<Option<_>>().zip(registers(tape.outputs));
    parts
        .and_then(|(ops, outputs)| Tape::from_ops(ops, outputs))
        .ok_or_else(|| Error::failed("a formula makes no sense"))
}
