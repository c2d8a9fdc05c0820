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
