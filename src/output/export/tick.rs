//! A model's [`Step`] as a program from inputs and a state to outputs, a status and the next state.
//!
//! The step's tapes say what is computed. All that is added here is what the stepper also does for itself: keeping
//! the delay lines, and calling the fitted function.

use std::ops::{Range, RangeInclusive};

use super::prediction::predict;
use super::program::{Op, Program, Value};
use crate::Result;
use crate::learn::{Model, Status, Step, tap_name};
use crate::script::Binary;

pub(super) struct Tick<'m> {
    pub model: &'m Model,
    pub program: Program,
    /// The given columns in the order of the inputs, each with the shifts of its samples there.
    pub given: Vec<(&'m str, RangeInclusive<i32>)>,
    /// The state before a run: the step's states, and then the samples that the lines keep.
    pub rest: Vec<f64>,
    /// The place of the state that counts the ticks before the run's first, if there are any.
    pub priming: Option<usize>,
    /// The place of the state for whether the machine's set points are known.
    pub known: usize,
    /// For each output, the places in the state that hold its earlier values.
    pub held: Vec<[Range<usize>; 2]>,
    pub outputs: Value,
    pub status: Value,
    pub next_state: Value,
}

/// What a tick knows of one delay line: consecutive samples from the shift `oldest` on. The first are the state's.
struct Line {
    oldest: i32,
    kept: Range<usize>,
    samples: Value,
}

impl<'m> Tick<'m> {
    pub fn new(model: &'m Model) -> Result<Self> {
        let (layout, step, mut program) = (&model.layout, Step::guarded(model)?, Program::default());
        let (guard, lookahead) = (step.guard.as_ref().expect("the step is guarded"), layout.lookahead);
        let given = layout.given().into_iter().map(|(name, newest)| (name, newest.min(0)..=newest));
        let given: Vec<_> = given.collect();
        let inputs = program.push(Op::Inputs, given.iter().map(|(_, shifts)| shifts.clone().count()).sum());
        let (state, mut rest) =
            (program.push(Op::State, 0), Vec::from_iter(step.states.iter().map(|state| state.initial)));
        let stored = |program: &mut Program, places: Range<usize>| {
            program.push(Op::Gather(state, places.clone().collect()), places.len())
        };

        let mut slots = vec![inputs; step.slots];
        for (place, own) in step.states.iter().enumerate() {
            slots[own.slot] = stored(&mut program, place..place + 1);
        }
        // While the run is primed, the prediction's time moves from before the first sample up to the lookahead.
        let priming = Some(guard.priming).filter(|&priming| rest[priming] > 0.0);
        let whole = program.constant([lookahead as f64]);
        let ahead = program.binary(Binary::Sub, whole, slots[step.states[guard.priming].slot]);
        let (settling, ahead) = (program.with(Binary::Less, ahead, [0.0]), program.with(Binary::Max, ahead, [0.0]));

        let (mut lines, mut taken) = (Vec::new(), 0);
        for (line, &level) in step.lines.iter().enumerate() {
            let shifts = given.iter().find(|(name, _)| layout.column_number(name) == line).map(|given| given.1.clone());
            let pushed = step.pushes.iter().find(|push| push.0 == line).map_or(0, |push| push.1);
            let first_new = shifts.as_ref().map_or(pushed, |shifts| *shifts.start());
            let oldest = step.oldest(line).map_or(first_new, |oldest| oldest.min(first_new));
            let kept = rest.len()..rest.len() + (first_new - oldest) as usize;
            rest.resize(kept.end, level);
            let mut samples = stored(&mut program, kept.clone());
            if let Some(count) = shifts.map(Iterator::count) {
                let (first, all) =
                    (program.slice(inputs, taken..taken + 1), program.slice(inputs, taken..taken + count));
                let fresh = if lookahead > 0 { program.push(Op::Slide(all, ahead), count - lookahead) } else { all };
                samples = program.join(vec![samples, fresh]);
                samples = if priming.is_some() { program.select(settling, first, samples) } else { samples };
                taken += count;
            }
            lines.push(Line { oldest, kept, samples });
        }
        for window in &step.windows {
            let start = (window.first - lines[window.line].oldest) as usize;
            let samples = program.slice(lines[window.line].samples, start..start + window.weights.len());
            slots[window.slot] =
                if window.weights == [1.0] { samples } else { program.dot(window.weights.clone(), samples) };
        }

        let features = program.tape(&step.features, &slots);
        let features = program.join(features);
        let (predictions, targets) = (predict(&mut program, model, features)?, layout.writes().len());
        (0..targets).for_each(|target| slots[layout.slots() + target] = program.slice(predictions, target..target + 1));
        (slots[guard.finite], slots[guard.outside]) =
            (all_finite(&mut program, inputs), outside(&mut program, model, features));
        let results = program.tape(&step.advance, &slots);
        let (status, mut next) =
            (results[results.len() - 1], results[step.pushes.len()..][..step.states.len()].to_vec());

        for (&(line, _), &pushed) in step.pushes.iter().zip(&results) {
            lines[line].samples = program.join(vec![lines[line].samples, pushed]);
        }
        let is_bad = program.with(Binary::Equal, status, [f64::from(Status::BadInput as u8)]);
        for Line { kept, samples, .. } in lines.iter().filter(|line| !line.kept.is_empty()) {
            let (unmoved, moved) = (stored(&mut program, kept.clone()), program.slice(*samples, 1..kept.len() + 1));
            next.push(program.select(is_bad, unmoved, moved));
        }
        let held = guard
            .outputs
            .iter()
            .zip(&step.pushes)
            .map(|(&last, &(line, _))| [last..last + 1, lines[line].kept.clone()]);
        let (held, outputs, next_state) =
            (held.collect(), program.join(results[..targets].to_vec()), program.join(next));
        Ok(Self { model, program, given, rest, priming, known: guard.known, held, outputs, status, next_state })
    }

    /// The name of each input, as `y[3]`.
    pub fn input_names(&self) -> Vec<String> {
        self.given.iter().flat_map(|(column, shifts)| shifts.clone().map(|shift| tap_name(column, shift))).collect()
    }

    /// The name of each output.
    pub fn output_names(&self) -> Vec<String> {
        self.model.layout.writes().iter().map(|write| tap_name(&write.column, write.shift)).collect()
    }
}

/// x − x is zero unless x is infinite or NaN.
fn all_finite(program: &mut Program, values: Value) -> Value {
    let differences = program.binary(Binary::Sub, values, values);
    let total = program.sum(differences);
    program.with(Binary::Equal, total, [0.0])
}

/// How many features lie outside the box that the model trusts.
fn outside(program: &mut Program, model: &Model, features: Value) -> Value {
    if model.trusted.is_empty() {
        return program.constant([0.0]);
    }
    let [low, high] = [0, 1].map(|side| program.constant(model.trusted.iter().map(|range| range[side])));
    let (below, above) = (program.binary(Binary::Less, features, low), program.binary(Binary::Less, high, features));
    let beyond = program.binary(Binary::Add, below, above);
    program.sum(beyond)
}
