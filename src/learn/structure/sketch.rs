//! Builds a layout one feature and one target at a time.

use super::{Layout, Source, Stage};
use crate::Result;
use crate::script::{Binary, Builder, Reg, Unary};

/// A layout under construction.
#[derive(Debug, Default)]
pub struct Sketch {
    /// The code shared by features and targets.
    pub tape: Builder,
    /// The features so far.
    pub features: Vec<(String, Reg)>,
    /// The targets so far.
    pub targets: Vec<(String, Reg)>,
    sources: Vec<Source>,
}

impl Sketch {
    /// The register that holds a source. Equal sources share one.
    pub fn source(&mut self, source: Source) -> Reg {
        let slot = self.sources.iter().position(|known| *known == source).unwrap_or_else(|| {
            self.sources.push(source);
            self.sources.len() - 1
        });
        self.tape.input(slot)
    }

    /// The register that holds a shifted column.
    pub fn tap(&mut self, column: &str, shift: i32) -> Reg {
        self.source(Source::tap(column, shift))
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
        Layout::new(self.sources, Stage::of(&self.tape, self.features), Stage::of(&self.tape, self.targets))
    }
}
