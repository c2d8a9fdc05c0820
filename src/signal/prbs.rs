//! Pseudo-random binary sequences of maximal length.

use super::{Signal, positive};
use crate::caps::SAMPLES;
use crate::math::Stream;
use crate::{Error, Result};

/// The feedback masks of Galois shift registers with 2, 3, … bits that visit every state but zero.
const MASKS: [u32; 26] = [
    0x3, 0x6, 0xC, 0x14, 0x30, 0x60, 0xB8, 0x110, 0x240, 0x500, 0x829, 0x100D, 0x2015, 0x6000, 0xD008, 0x1_2000,
    0x2_0400, 0x4_0023, 0x9_0000, 0x14_0000, 0x30_0000, 0x42_0000, 0xE1_0000, 0x120_0000, 0x200_0023, 0x400_0013,
];

/// A signal that jumps between two levels, with a spectrum that is flat up to about 0.44 / `hold` Hz.
#[derive(Debug, Clone)]
pub struct Prbs {
    /// For each channel, how far the two levels are from `offset`.
    pub amplitudes: Vec<f64>,
    /// The middle of the two levels.
    pub offset: f64,
    /// The seconds that each bit lasts.
    pub hold: f64,
    /// The seconds that the signal lasts.
    pub duration: f64,
    /// The register's bits; the sequence repeats after 2^order − 1. By default the fewest that avoid a repeat.
    pub order: Option<usize>,
}

impl Prbs {
    /// The signal, from a random place in the sequence. Channels are evenly spaced along it, so they are uncorrelated.
    pub fn signal(&self, stream: Stream) -> Result<Signal> {
        if self.amplitudes.is_empty() || self.amplitudes.iter().any(|size| !(size + self.offset).is_finite()) {
            return Err(Error::invalid("`amplitude` and `offset` must be finite, for at least one channel"));
        }
        let bits = (positive("duration", self.duration)? / positive("hold", self.hold)? - 1e-9).ceil().max(1.0);
        let needed = SAMPLES.check(bits * self.amplitudes.len() as f64)?;
        let order = self.order.unwrap_or((needed.ilog2() as usize + 1).max(2));
        let Some(&mask) = order.checked_sub(2).and_then(|index| MASKS.get(index)) else {
            return Err(Error::invalid(format!("`order` must be from 2 to {}", MASKS.len() + 1)).argument("order"));
        };
        let period = (1 << order) - 1;
        let advance = |state: u32| (state >> 1) ^ if state & 1 == 1 { mask } else { 0 };
        let mut first = 1 + stream.random().below(period) as u32;
        let mut channels = Vec::new();
        for amplitude in &self.amplitudes {
            if !channels.is_empty() {
                first = (0..period / self.amplitudes.len()).fold(first, |state, _| advance(state));
            }
            let states = std::iter::successors(Some(first), |&state| Some(advance(state))).take(bits as usize);
            channels.push(states.map(|state| self.offset + amplitude * (2.0 * f64::from(state & 1) - 1.0)).collect());
        }
        Ok(Signal::from_levels(self.hold, self.duration, channels))
    }
}
