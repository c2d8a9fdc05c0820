//! Builds a layout one feature and one target at a time.

use super::{Layout, Source, Stage, States};
use crate::Result;
use crate::script::{Binary, Builder, Recursion, Reg, Unary};

/// A layout under construction. Until it is finished, sources have the even slots of its tape and states the odd ones.
#[derive(Debug, Default)]
pub struct Sketch {
    /// The code shared by states, features and targets.
    pub tape: Builder,
    /// The features so far.
    pub features: Vec<(String, Reg)>,
    /// The targets so far.
    pub targets: Vec<(String, Reg)>,
    sources: Vec<Source>,
    /// Each state's value at rest, and its next.
    states: Vec<(Reg, Reg)>,
}

impl Sketch {
    /// The register that holds a source. Equal sources share one.
    pub fn source(&mut self, source: Source) -> Reg {
        let slot = self.sources.iter().position(|known| *known == source).unwrap_or_else(|| {
            self.sources.push(source);
            self.sources.len() - 1
        });
        self.tape.input(2 * slot)
    }

    /// The register that holds a shifted column.
    pub fn tap(&mut self, column: &str, shift: i32) -> Reg {
        self.source(Source::tap(column, shift))
    }

    /// Gives the model the states of a recursion on these inputs, and returns their values in the present row.
    pub fn remember(&mut self, recursion: &Recursion, inputs: &[Reg]) -> Vec<Reg> {
        let rest = self.tape.inline(&recursion.rest, inputs);
        let earlier = (self.states.len()..).take(rest.len()).map(|state| self.tape.input(2 * state + 1));
        let slots: Vec<Reg> = inputs.iter().copied().chain(earlier).collect();
        let next = self.tape.inline(&recursion.next, &slots);
        self.states.extend(rest.into_iter().zip(next.iter().copied()));
        next
    }

    /// a − b, by the shorter way round the circle if they are angles.
    pub fn difference(&mut self, a: Reg, b: Reg, angle: bool) -> Reg {
        let difference = self.tape.binary(Binary::Sub, a, b);
        if angle { self.tape.unary(Unary::Wrap, difference) } else { difference }
    }

    /// tanh(rate / width): the sign of a rate, as in Coulomb friction, smooth enough to be differentiated.
    pub fn soft_sign(&mut self, rate: Reg, width: f64) -> Reg {
        let width = self.tape.constant(width);
        let ratio = self.tape.binary(Binary::Div, rate, width);
        self.tape.unary(Unary::Tanh, ratio)
    }

    /// The finished layout.
    pub fn finish(self) -> Result<Layout> {
        let (mut tape, sources) = (Builder::default(), self.sources.len());
        let slot = |provisional: usize| provisional / 2 + provisional % 2 * sources;
        let slots: Vec<Reg> = (0..2 * sources.max(self.states.len())).map(|own| tape.input(slot(own))).collect();
        // One recursion may read another, which is then at rest as well.
        let (mut resting, mut rest) = (slots.clone(), Vec::new());
        for (state, &(at_rest, _)) in self.states.iter().enumerate() {
            resting[2 * state + 1] = tape.inline(&self.tape.finish(&[at_rest]), &resting)[0];
            rest.push(resting[2 * state + 1]);
        }
        let rest = tape.finish(&rest);
        let mut renumbered = |registers: Vec<Reg>| {
            let outputs = tape.inline(&self.tape.finish(&registers), &slots);
            tape.finish(&outputs)
        };
        let states = States { rest, next: renumbered(self.states.iter().map(|state| state.1).collect()) };
        let [features, targets] = [self.features, self.targets].map(|named| {
            let (names, registers) = named.into_iter().unzip();
            Stage { names, tape: renumbered(registers) }
        });
        Layout::new(self.sources, states, features, targets)
    }
}
