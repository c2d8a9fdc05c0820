//! Runs a [`Step`] on several lanes at once.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::guard::Guard;
use super::{Status, Step};
use crate::Result;
use crate::learn::Model;
use crate::learn::map::Evaluator;
use crate::math::kernel::LaneVec;
use crate::math::simd::vectorized;
use crate::script::{Machine, Tape};

/// `W` independent runs of one model. Each delay line is a ring of samples around "now".
pub(crate) struct Stepper<'m, const W: usize> {
    model: &'m Model,
    step: Arc<Step>,
    history: LaneVec<W>,
    /// The length of each ring, a power of two.
    ring: usize,
    now: usize,
    slots: LaneVec<W>,
    to_features: Router<W>,
    advance: Router<W>,
    evaluator: Evaluator<'m, W>,
    features: LaneVec<W>,
    scaled: LaneVec<W>,
    /// What the last tick gave: the pushes, the states, and a guard's two results.
    results: LaneVec<W>,
}

/// Runs a tape, or only copies where that is all it does.
enum Router<const W: usize> {
    Copy(Vec<usize>),
    /// With the slots that it reads.
    Compute(Machine<'static, W>, Vec<usize>),
}

impl<const W: usize> Router<W> {
    fn new(tape: &Tape) -> Self {
        tape.picks()
            .map_or_else(|| Self::Compute(Machine::standalone(tape, 0), tape.slots_read().collect()), Self::Copy)
    }

    #[inline(always)]
    fn run(&mut self, inputs: &[[f64; W]], outputs: &mut [[f64; W]]) -> Result<()> {
        match self {
            Self::Copy(picks) => outputs.iter_mut().zip(picks).for_each(|(output, pick)| *output = inputs[*pick]),
            Self::Compute(machine, read) => {
                read.iter().for_each(|&slot| machine.slots_mut()[slot] = inputs[slot]);
                machine.evaluate(W)?;
                outputs.iter_mut().zip(machine.outputs()).for_each(|(output, result)| *output = *result);
            }
        }
        Ok(())
    }
}

impl<'m, const W: usize> Stepper<'m, W> {
    /// Every lane at rest. Only the first `lanes` need be computed.
    pub fn new(model: &'m Model, step: Arc<Step>, lanes: usize) -> Self {
        let ((oldest, newest), features) = (model.layout.reach(), model.layout.features.names.len());
        let ring = ((newest - oldest) as usize + 1).max(model.layout.lookahead + 1).next_power_of_two();
        let pushed = step.pushes.iter().map(|&(line, _)| step.lines[line]);
        let results = pushed.chain(step.states.iter().map(|state| state.initial)).chain([0.0; 2]);
        Self {
            model,
            history: LaneVec::splat(step.lines.iter().flat_map(|&level| std::iter::repeat_n(level, ring))),
            ring,
            now: 0,
            slots: LaneVec::zeros(step.slots),
            to_features: Router::new(&step.features),
            advance: Router::new(&step.advance),
            evaluator: model.map.evaluator(features, lanes),
            features: LaneVec::zeros(features),
            scaled: LaneVec::zeros(features),
            results: LaneVec::splat(results),
            step,
        }
    }

    #[inline(always)]
    fn place(&self, line: usize, shift: i32) -> usize {
        line * self.ring + (self.now.wrapping_add_signed(shift as isize) & (self.ring - 1))
    }

    /// A column's samples `shift` rows later than now. Columns are numbered as in the layout.
    #[inline(always)]
    pub fn sample(&mut self, column: usize, shift: i32) -> &mut [f64; W] {
        let place = self.place(column, shift);
        &mut self.history[place]
    }

    /// The states that the next tick begins with.
    pub fn states(&mut self) -> &mut [[f64; W]] {
        &mut self.results[self.step.pushes.len()..][..self.step.states.len()]
    }

    /// The slots of the last tick.
    pub fn slots(&self) -> &[[f64; W]] {
        &self.slots
    }

    /// The features of the last tick, in the user's units.
    pub fn features(&self) -> &[[f64; W]] {
        &self.features
    }

    /// What the last tick wrote, in the order of the layout's writes.
    #[inline(always)]
    pub fn outputs(&self) -> &[[f64; W]] {
        &self.results[..self.model.scaling.targets.len()]
    }

    /// One tick of every lane, on the samples that are in the lines.
    pub fn tick(&mut self) -> Result<()> {
        vectorized(
            #[inline(always)]
            || {
                self.read();
                self.predict()?;
                self.advance.run(&self.slots, &mut self.results)?;
                // Lanes move together, so several can only fail together.
                if self.step.guard.is_none() || self.status(0) != Status::BadInput {
                    for (&(line, shift), result) in self.step.pushes.iter().zip(self.results.iter()) {
                        let place = self.place(line, shift);
                        self.history[place] = *result;
                    }
                    self.now = self.now.wrapping_add(1);
                }
                Ok(())
            },
        )
    }

    #[inline(always)]
    fn read(&mut self) {
        for (state, value) in self.step.states.iter().zip(&self.results[self.step.pushes.len()..]) {
            self.slots[state.slot] = *value;
        }
        for window in &self.step.windows {
            let mut sum = self.history[self.place(window.line, window.first)].map(|sample| window.weights[0] * sample);
            for (shift, weight) in (window.first + 1..).zip(&window.weights[1..]) {
                let samples = &self.history[self.place(window.line, shift)];
                for lane in 0..W {
                    sum[lane] += weight * samples[lane];
                }
            }
            self.slots[window.slot] = sum;
        }
    }

    #[inline(always)]
    fn predict(&mut self) -> Result<()> {
        let scaling = &self.model.scaling;
        self.to_features.run(&self.slots, &mut self.features)?;
        if let Some(guard) = &self.step.guard {
            let mut outside = [false; W];
            for (features, [low, high]) in self.features.iter().zip(&self.model.trusted) {
                for lane in 0..W {
                    outside[lane] |= (features[lane] < *low) | (features[lane] > *high);
                }
            }
            self.slots[guard.outside] = outside.map(f64::from);
        }
        for ((scaled, features), axis) in self.scaled.iter_mut().zip(self.features.iter()).zip(&scaling.features) {
            for lane in 0..W {
                scaled[lane] = axis.scale(features[lane]);
            }
        }
        let predictions = &mut self.slots[self.model.layout.slots()..][..scaling.targets.len()];
        self.evaluator.run(&self.scaled, predictions);
        for (prediction, axis) in predictions.iter_mut().zip(&scaling.targets) {
            for value in prediction {
                *value = axis.unscale(*value);
            }
        }
        Ok(())
    }
}

/// For a guarded step.
impl<const W: usize> Stepper<'_, W> {
    fn guard(&self) -> &Guard {
        self.step.guard.as_ref().expect("the step is guarded")
    }

    /// A lane's status after the last tick.
    #[inline(always)]
    pub fn status(&self, lane: usize) -> Status {
        [Status::Fine, Status::Clamped, Status::OutsideData, Status::BadInput]
            [self.results[self.results.len() - 1][lane] as usize]
    }

    /// Whether a limit changed one of a lane's outputs in the last tick, whatever its status.
    #[inline(always)]
    pub fn is_clamped(&self, lane: usize) -> bool {
        self.results[self.results.len() - 2][lane] != 0.0
    }

    /// The ticks that are left before the run's first.
    #[inline(always)]
    pub fn priming(&self) -> usize {
        self.results[self.step.pushes.len() + self.guard().priming][0] as usize
    }

    /// Makes the outputs move on from these, which the machine holds now.
    pub fn hold(&mut self, set_points: &[f64]) {
        let Guard { known, outputs, .. } = self.guard().clone();
        self.states()[known] = [1.0; W];
        for (write, (state, &level)) in outputs.into_iter().zip(set_points).enumerate() {
            self.history[self.step.pushes[write].0 * self.ring..][..self.ring].fill([level; W]);
            (self.results[write], self.states()[state]) = ([level; W], [level; W]);
        }
    }

    /// One step, and before the first the ticks that prime the run. Each of `fresh` is a column with the shifts of it
    /// that a tick takes anew, and `given(index, shift)` has that one's samples so many rows after the output's time.
    /// Without `given` the input was bad. `ticked` sees each tick from which an output will follow.
    #[inline(always)]
    pub fn step(
        &mut self,
        fresh: &[(usize, RangeInclusive<i32>)],
        given: Option<impl Fn(usize, i32) -> [f64; W]>,
        mut ticked: impl FnMut(&Self),
    ) -> Result<()> {
        let finite = self.guard().finite;
        self.slots[finite] = [given.is_some().into(); W];
        for left in (0..=self.priming()).rev() {
            let ahead = self.model.layout.lookahead as i32 - left as i32;
            for (given, (index, (line, shifts))) in given.iter().cycle().zip(fresh.iter().enumerate()) {
                if ahead < 0 {
                    self.history[line * self.ring..][..self.ring].fill(given(index, *shifts.start()));
                } else {
                    shifts.clone().for_each(|shift| *self.sample(*line, shift) = given(index, shift + ahead));
                }
            }
            self.tick()?;
            if self.status(0) == Status::BadInput {
                break;
            } else if ahead >= 0 {
                ticked(self);
            }
        }
        Ok(())
    }
}
