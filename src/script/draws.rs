//! The random numbers that a script asks for.

use crate::math::Random;

/// A standard random number, which the script's `uniform` or `normal` then scales.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Draw {
    /// Uniform on [0, 1).
    Uniform,
    /// Normal, with mean 0 and deviation 1.
    Normal,
}

impl Draw {
    /// The next such number from `random`, or its mean if there is no generator.
    #[inline]
    pub fn take(self, random: Option<&mut Random>) -> f64 {
        match self {
            Self::Uniform => random.map_or(0.5, |random| random.uniform(0.0, 1.0)),
            Self::Normal => random.map_or(0.0, Random::normal),
        }
    }
}

/// The draws of one sample. They are kept, so that every stage of an integrator sees the same disturbance.
#[derive(Debug, Default)]
pub struct Draws {
    random: Option<Random>,
    /// For each kind of draw, those made so far and how many of them the current stage has used.
    held: [(Vec<f64>, usize); 2],
}

impl Draws {
    /// Draws from `random`; without it, each draw is its mean.
    pub fn new(random: Option<Random>) -> Self {
        Self { random, held: Default::default() }
    }

    /// Gives these draws again.
    pub fn replay(made: &[(Draw, f64)]) -> Self {
        let mut draws = Self::default();
        made.iter().for_each(|&(draw, value)| draws.held[draw as usize].0.push(value));
        draws
    }

    /// Begins another stage of the same sample.
    pub fn rewind(&mut self) {
        self.held.iter_mut().for_each(|(_, used)| *used = 0);
    }

    /// Begins a new sample.
    pub fn forget(&mut self) {
        self.held = Default::default();
    }

    pub(super) fn next(&mut self, draw: Draw) -> f64 {
        let (values, used) = &mut self.held[draw as usize];
        if *used == values.len() {
            values.push(draw.take(self.random.as_mut()));
        }
        *used += 1;
        values[*used - 1]
    }
}
