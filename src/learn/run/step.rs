//! The one description of a model's step in time. The stepper runs it, the sensitivities differentiate it, and the C
//! and ONNX files are printed from it.
//!
//! A tick reads windows from delay lines into slots, beside the states. One tape turns the slots into the features,
//! the fitted function turns those into predictions, and a second tape gives the samples to push onto the lines and
//! the next states.

use std::cell::RefCell;

use super::guard::Guard;
use crate::Result;
use crate::learn::Model;
use crate::script::{Builder, Reg, Symbol, Tape};

#[derive(Debug)]
pub(crate) struct Step {
    /// The level at rest of each delay line. The first are the layout's columns.
    pub lines: Vec<f64>,
    pub windows: Vec<Window>,
    /// The first are the layout's states.
    pub states: Vec<State>,
    /// The line and the shift of each pushed sample. The first are the layout's writes, which are the outputs.
    pub pushes: Vec<(usize, i32)>,
    /// The slots are the layout's, then the predictions, and then any that a guard adds.
    pub slots: usize,
    pub features: Tape,
    /// Gives the pushes, the next states and, with a guard, how many outputs a limit changed and the status.
    pub advance: Tape,
    pub guard: Option<Guard>,
}

/// A slot that holds Σᵢ weightsᵢ·line(now + first + i).
#[derive(Debug, Clone)]
pub(crate) struct Window {
    pub slot: usize,
    pub line: usize,
    pub first: i32,
    pub weights: Vec<f64>,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct State {
    pub slot: usize,
    /// Its value before a run.
    pub initial: f64,
}

/// A step whose tapes are still being written.
pub(super) struct Draft<'t> {
    pub step: Step,
    tape: &'t RefCell<Builder>,
    /// What the layout's tapes are given for each of their slots.
    pub slots: Vec<Symbol<'t>>,
}

impl Step {
    /// The bare dynamics, with no limits and no status: for free runs along a log, which sets the history itself.
    pub fn free(model: &Model) -> Result<Self> {
        let tape = RefCell::default();
        let draft = Draft::new(model, &tape)?;
        let results = [draft.run(&model.layout.steppable()?.tape), draft.run(&model.layout.states.next)].concat();
        Ok(draft.finish(model, &results))
    }

    /// The step of a controller: it starts without a bump, keeps the limits and reports a status.
    pub fn guarded(model: &Model) -> Result<Self> {
        let tape = RefCell::default();
        let mut draft = Draft::new(model, &tape)?;
        let results = draft.guard(model)?;
        Ok(draft.finish(model, &results))
    }

    /// The oldest shift of a line that is read, if any is.
    pub fn oldest(&self, line: usize) -> Option<i32> {
        self.windows.iter().filter(|window| window.line == line).map(|window| window.first).min()
    }
}

impl<'t> Draft<'t> {
    fn new(model: &Model, tape: &'t RefCell<Builder>) -> Result<Self> {
        let (layout, writes) = (&model.layout, &model.layout.steppable()?.writes);
        let windows = layout.sources.iter().enumerate().map(|(slot, source)| Window {
            slot,
            line: layout.column_number(&source.column),
            first: source.first,
            weights: source.weights.clone(),
        });
        let initial = layout.states_at_rest(|column| model.rest[layout.column_number(column)]);
        let step = Step {
            lines: model.rest.clone(),
            windows: windows.collect(),
            states: (layout.sources.len()..).zip(initial).map(|(slot, initial)| State { slot, initial }).collect(),
            pushes: writes.iter().map(|write| (layout.column_number(&write.column), write.shift)).collect(),
            slots: layout.slots() + writes.len(),
            features: Tape::default(),
            advance: Tape::default(),
            guard: None,
        };
        Ok(Self { slots: (0..step.slots).map(|slot| Symbol::input(tape, slot)).collect(), step, tape })
    }

    /// The outputs of one of the layout's tapes.
    pub fn run(&self, tape: &Tape) -> Vec<Symbol<'t>> {
        let outputs = self.tape.borrow_mut().inline(tape, &registers(&self.slots));
        outputs.into_iter().map(|output| Symbol::new(self.tape, output)).collect()
    }

    /// A further slot, with its number.
    pub fn slot(&mut self) -> (usize, Symbol<'t>) {
        self.step.slots += 1;
        (self.step.slots - 1, Symbol::input(self.tape, self.step.slots - 1))
    }

    /// A further state, with its number among the states.
    pub fn state(&mut self, initial: f64) -> (usize, Symbol<'t>) {
        let (slot, symbol) = self.slot();
        self.step.states.push(State { slot, initial });
        (self.step.states.len() - 1, symbol)
    }

    /// One sample of a line.
    pub fn tap(&mut self, line: usize, shift: i32) -> Symbol<'t> {
        let (slot, symbol) = self.slot();
        self.step.windows.push(Window { slot, line, first: shift, weights: vec![1.0] });
        symbol
    }

    fn finish(self, model: &Model, results: &[Symbol]) -> Step {
        let features = self.run(&model.layout.features.tape);
        let [features, advance] = [&features, results].map(|outputs| self.tape.borrow().finish(&registers(outputs)));
        let mut is_read = vec![false; self.step.slots];
        features.slots_read().chain(advance.slots_read()).for_each(|slot| is_read[slot] = true);
        let windows = self.step.windows.into_iter().filter(|window| is_read[window.slot]).collect();
        Step { windows, features, advance, ..self.step }
    }
}

fn registers(symbols: &[Symbol]) -> Vec<Reg> {
    symbols.iter().map(|symbol| symbol.reg).collect()
}
