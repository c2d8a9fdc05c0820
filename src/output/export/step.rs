//! One step of a model as a program from inputs and a state to outputs, a status and the next state. It follows
//! [`Runner`](crate::learn::Runner), against which every exported C file carries a test.

use std::ops::RangeInclusive;

use super::prediction::predict;
use super::program::{Op, Program, Value};
use crate::learn::{Model, Source, Status, tap_name};
use crate::script::{self, Binary};
use crate::signal::{ChannelLimits, Interval};
use crate::{Error, Result};

pub(super) struct Step<'m> {
    pub model: &'m Model,
    pub program: Program,
    /// The given columns in the order of the inputs, each with the shifts of its samples there.
    pub given: Vec<(&'m str, RangeInclusive<i32>)>,
    /// The state at rest.
    pub rest: Vec<f64>,
    pub outputs: Value,
    pub status: Value,
    pub next_state: Value,
}

/// What a step knows of one column: consecutive samples from the shift `oldest` on. The first `kept` are the state's.
struct Line {
    oldest: i32,
    kept: usize,
    samples: Value,
}

/// The state, laid out as the step comes to need it.
struct Memory {
    state: Value,
    rest: Vec<f64>,
}

impl Memory {
    fn keep(&mut self, program: &mut Program, count: usize, level: f64) -> Value {
        self.rest.extend(std::iter::repeat_n(level, count));
        program.push(Op::Gather(self.state, (self.rest.len() - count..self.rest.len()).collect()), count)
    }
}

impl<'m> Step<'m> {
    pub fn new(model: &'m Model) -> Result<Self> {
        let (layout, mut program) = (&model.layout, Program::default());
        let (restore, columns) = (layout.steppable()?, layout.columns());
        let given: Vec<_> = layout.given().into_iter().map(|(name, newest)| (name, newest.min(0)..=newest)).collect();
        let inputs = program.push(Op::Inputs, given.iter().map(|(_, shifts)| shifts.clone().count()).sum());
        let mut memory = Memory { state: program.push(Op::State, 0), rest: Vec::new() };

        let mut is_read = vec![false; layout.sources.len() + restore.writes.len()];
        for op in layout.features.tape.ops().iter().chain(restore.tape.ops()) {
            if let script::Op::Input(slot) = *op {
                is_read[slot as usize] = true;
            }
        }
        let read = || layout.sources.iter().zip(&is_read).filter(|(_, is_read)| **is_read).map(|(source, _)| source);

        let (mut lines, mut taken) = (Vec::new(), 0);
        for (&column, &level) in columns.iter().zip(&model.rest) {
            let fresh = given.iter().find(|(name, _)| *name == column).map(|(_, shifts)| shifts.clone());
            let written = restore.writes.iter().find(|write| write.column == column).map(|write| write.shift);
            let (first_new, count) =
                fresh.map_or((written.unwrap_or(0), 0), |shifts| (*shifts.start(), shifts.count()));
            let sources = || read().filter(|source| source.column == column);
            if written.is_some() && sources().any(|source| source.last() >= first_new) {
                return Err(Error::invalid(format!(
                    "the model reads samples of `{column}` that it has yet to produce"
                )));
            }
            // A written column keeps at least its last sample: the safe value, and where a velocity limit starts.
            let oldest = sources().map(|source| source.first).fold(first_new - i32::from(count == 0), i32::min);
            let kept = (first_new - oldest) as usize;
            let parts = vec![memory.keep(&mut program, kept, level), program.slice(inputs, taken..taken + count)];
            lines.push(Line { oldest, kept, samples: program.join(parts) });
            taken += count;
        }

        let (mut slots, mut poles) = (vec![inputs; layout.sources.len()], Vec::new());
        for (slot, source) in layout.sources.iter().enumerate().filter(|&(slot, _)| is_read[slot]) {
            let column = layout.column_number(&source.column);
            slots[slot] = window(&mut program, source, &lines[column]);
            if source.pole != 0.0 {
                let before = memory.keep(&mut program, 1, source.steady(model.rest[column]));
                let remembered = program.with(Binary::Mul, before, [source.pole]);
                slots[slot] = program.binary(Binary::Add, slots[slot], remembered);
                poles.push(slots[slot]);
            }
        }

        let features = program.tape(&layout.features.tape, &slots);
        let features = program.join(features);
        let predictions = predict(&mut program, model, features)?;
        slots.extend((0..restore.writes.len()).map(|target| program.slice(predictions, target..target + 1)));
        let wanted = program.tape(&restore.tape, &slots);

        let (mut last, mut allowed) = (Vec::new(), wanted.clone());
        for (index, write) in restore.writes.iter().enumerate() {
            let line = &mut lines[layout.column_number(&write.column)];
            last.push(program.slice(line.samples, line.kept - 1..line.kept));
            if let Some(limits) = model.limits.get(index) {
                allowed[index] = limit(&mut program, limits, last[index], wanted[index], model.dt.unwrap_or(1.0));
            }
            line.samples = program.join(vec![line.samples, allowed[index]]);
        }
        let moved = lines.iter().map(|line| program.slice(line.samples, 1..line.kept + 1));
        let moved: Vec<Value> = moved.chain(poles.iter().copied()).collect();
        let [moved, last, wanted, allowed, poles] =
            [moved, last, wanted, allowed, poles].map(|parts| program.join(parts));

        let watched = program.join(vec![inputs, poles, wanted]);
        let (is_sound, status) = status(&mut program, model, watched, features, [wanted, allowed]);
        let state = program.push(Op::Gather(memory.state, (0..memory.rest.len()).collect()), memory.rest.len());
        let (outputs, next_state) = (program.select(is_sound, allowed, last), program.select(is_sound, moved, state));
        Ok(Self { model, program, given, rest: memory.rest, outputs, status, next_state })
    }

    /// The name of each input, as `y[3]`.
    pub fn input_names(&self) -> Vec<String> {
        self.given.iter().flat_map(|(column, shifts)| shifts.clone().map(|shift| tap_name(column, shift))).collect()
    }

    /// The name of each output.
    pub fn output_names(&self) -> Vec<String> {
        let writes = self.model.layout.restore.iter().flat_map(|restore| &restore.writes);
        writes.map(|write| tap_name(&write.column, write.shift)).collect()
    }
}

/// A source without its pole.
fn window(program: &mut Program, source: &Source, line: &Line) -> Value {
    let start = (source.first - line.oldest) as usize;
    let samples = program.slice(line.samples, start..start + source.weights.len());
    if source.weights == [1.0] { samples } else { program.dot(source.weights.clone(), samples) }
}

/// The velocity limit and then the value limit.
fn limit(program: &mut Program, limits: &ChannelLimits, last: Value, mut wanted: Value, dt: f64) -> Value {
    let Interval { low, high } = limits.velocity();
    for (op, rate) in [(Binary::Max, low), (Binary::Min, high)].into_iter().filter(|(_, rate)| rate.is_finite()) {
        let reachable = program.with(Binary::Add, last, [rate * dt]);
        wanted = program.binary(op, wanted, reachable);
    }
    let Interval { low, high } = limits.value();
    let sides = [(Binary::Max, low), (Binary::Min, high)].into_iter().filter(|(_, bound)| bound.is_finite());
    sides.fold(wanted, |wanted, (op, bound)| program.with(op, wanted, [bound]))
}

/// Whether all of `watched` is finite, and the step's status.
fn status(
    program: &mut Program,
    model: &Model,
    watched: Value,
    features: Value,
    [wanted, allowed]: [Value; 2],
) -> (Value, Value) {
    // x − x is zero unless x is infinite or NaN.
    let differences = program.binary(Binary::Sub, watched, watched);
    let total = program.sum(differences);
    let is_sound = program.with(Binary::Equal, total, [0.0]);

    let [fine, clamped, outside, bad] = [Status::Fine, Status::Clamped, Status::OutsideData, Status::BadInput]
        .map(|status| program.constant([f64::from(status as u8)]));
    let (mut status, trusted) = (fine, model.trusted());
    if !model.limits.is_empty() {
        let changed = program.binary(Binary::NotEqual, wanted, allowed);
        let changes = program.sum(changed);
        status = program.select(changes, clamped, status);
    }
    if !trusted.is_empty() {
        let [low, high] = [0, 1].map(|side| program.constant(trusted.iter().map(|range| range[side])));
        let (below, above) =
            (program.binary(Binary::Less, features, low), program.binary(Binary::Less, high, features));
        let beyond = program.binary(Binary::Add, below, above);
        let count = program.sum(beyond);
        status = program.select(count, outside, status);
    }
    (is_sound, program.select(is_sound, status, bad))
}
