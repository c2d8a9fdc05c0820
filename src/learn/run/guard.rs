//! What a step needs to drive a machine: a start without a bump, the limits, and a safe answer to bad input.
//!
//! An inverse takes the machine to be at rest at the first desired sample, so its first step is several ticks. The
//! first sees only that sample, and finds the set points that hold the machine there. One more for each sample of
//! lookahead lets the predictions run ahead of the output. The last is the first of the run.

use super::step::Draft;
use crate::Result;
use crate::learn::Model;
use crate::script::{Binary, Scalar, Symbol};
use crate::signal::limiter::{PAST, Rule};

/// What a step reports beside its outputs. Where several apply, the last in this list is given.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// Nothing to report.
    Fine,
    /// A limit changed an output.
    Clamped,
    /// A feature lies outside the training data.
    OutsideData,
    /// An input or a prediction is not finite. The outputs stop as soon as the limits allow, and the model itself
    /// stays as it was.
    BadInput,
}

/// Where a guard's own slots and states are.
#[derive(Debug, Clone)]
pub(crate) struct Guard {
    /// The slot for whether every given sample is finite.
    pub finite: usize,
    /// The slot for whether any feature lies outside the data.
    pub outside: usize,
    /// The state that counts the ticks left before the run's first.
    pub priming: usize,
    /// The state for whether the set points that the machine holds are known, and so not to be found.
    pub known: usize,
    /// The states that hold the last outputs.
    pub outputs: Vec<usize>,
}

/// One output's states.
struct Channel<'t> {
    rule: Option<Rule>,
    memory: Vec<Symbol<'t>>,
    /// The values that were wanted of it before now, newest first.
    past: Vec<Symbol<'t>>,
}

impl Model {
    /// Whether it is given a desired output, and so starts at the first sample of that. A forward model starts where
    /// its log did.
    pub(crate) fn is_inverse(&self) -> bool {
        let now = self.layout.writes().iter().map(|write| write.shift).min().unwrap_or(0);
        let looks_ahead = self.layout.read_only().iter().any(|&(_, newest)| newest >= now);
        self.layout.feedforward || looks_ahead && (self.layout.narx.is_none() || !self.limits.is_empty())
    }
}

impl<'t> Draft<'t> {
    /// Adds the guard, and returns the results of the second tape.
    pub(super) fn guard(&mut self, model: &Model) -> Result<Vec<Symbol<'t>>> {
        let (layout, lookahead) = (&model.layout, model.layout.lookahead);
        let [(finite_slot, finite), (outside_slot, outside)] = [self.slot(), self.slot()];
        let (priming_state, priming) = self.state(if model.is_inverse() { lookahead as f64 + 1.0 } else { 0.0 });
        // A model that reads its own outputs has no set points at rest to find.
        let (known_state, known) = self.state(layout.feeds_back().into());
        let zero = finite.fixed(0.0);
        let settling = if model.is_inverse() { zero.fixed(lookahead as f64).below(priming) } else { zero };

        let remembered = self.slots[layout.sources.len()..layout.slots()].to_vec();
        for (state, at_rest) in self.run(&layout.states.rest).into_iter().enumerate() {
            self.slots[layout.sources.len() + state] = settling.select(at_rest, remembered[state]);
        }
        let (wanted, next) = (self.run(&layout.steppable()?.tape), self.run(&layout.states.next));
        // x − x is zero unless x is infinite or NaN.
        let doubt = wanted.iter().chain(&next).fold(zero, |sum, &value| sum + value.binary(Binary::Sub, value));
        let sound = finite * doubt.binary(Binary::Equal, zero);
        let (settles, running) = (sound * settling, priming.select(zero, sound));

        let mut states: Vec<Symbol> = next.iter().zip(remembered).map(|(&new, old)| sound.select(new, old)).collect();
        // Whatever a bad step has sent, the machine now holds.
        states.extend([(priming - sound).most(zero), sound.select(known, zero.fixed(1.0))]);
        let (mut outputs, mut ahead, mut places, mut clamped) = (Vec::new(), Vec::new(), Vec::new(), zero);
        for (write, &latest) in wanted.iter().enumerate() {
            places.push(self.step.states.len());
            let Channel { rule, memory, past } = self.channel(model, write);
            let mut future = Vec::new();
            if lookahead > 0 {
                let line = self.step.lines.len();
                self.step.lines.push(self.step.lines[self.step.pushes[write].0]);
                self.step.pushes.push((line, 0));
                future.extend((-(lookahead as i32)..0).map(|shift| self.tap(line, shift)));
                ahead.push(latest);
            }
            future.push(latest);
            let (present, value) = (future[0], model.limits.get(write).map(|limits| limits.value()));
            let wanted = |shift: i32| if shift < 0 { past[(-shift - 1) as usize] } else { future[shift as usize] };
            let mut moved = match rule {
                Some(rule) => rule.step(std::array::from_fn(|part| memory[part]), wanted, running).to_vec(),
                None => vec![running.select(present, memory[0])],
            };
            let holding = value.map_or(latest, |value| latest.within(value.low, value.high));
            moved[0] = known.select(zero, settles).select(holding, moved[0]);
            clamped = clamped + moved[0].binary(Binary::NotEqual, present);
            outputs.push(moved[0]);
            states.extend(moved);
            let aged = [present].into_iter().chain(past.iter().copied()).zip(&past);
            states.extend(aged.map(|(newer, &own)| settles.select(latest, running.select(newer, own))));
        }
        let code = |status: Status| zero.fixed(f64::from(status as u8));
        let status = outside.select(code(Status::OutsideData), clamped.select(code(Status::Clamped), zero));
        let (finite, outside, priming, known) = (finite_slot, outside_slot, priming_state, known_state);
        self.step.guard = Some(Guard { finite, outside, priming, known, outputs: places });
        Ok([outputs, ahead, states, vec![clamped, sound.select(status, code(Status::BadInput))]].concat())
    }

    fn channel(&mut self, model: &Model, write: usize) -> Channel<'t> {
        let (level, limits) = (self.step.lines[self.step.pushes[write].0], model.limits.get(write));
        let rule = limits.map(|limits| Rule::new(limits, model.dt.unwrap_or(1.0), model.layout.lookahead));
        let (initial, past) = if rule.is_some() { (&Rule::resting(level)[..], PAST) } else { (&[level][..], 0) };
        let memory = initial.iter().map(|&initial| self.state(initial).1).collect();
        Channel { rule, memory, past: (0..past).map(|_| self.state(level).1).collect() }
    }
}
