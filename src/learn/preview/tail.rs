//! One mode of an inverse: an exponentially weighted mean of an output's past or, for an unstable zero, its future.

use serde::{Deserialize, Serialize};

use crate::learn::Source;

/// A tail that is not a first-order filter of the past becomes a window of this many time constants.
const TIME_CONSTANTS: f64 = 9.0;

/// z(k) = p·z(k ∓ 1) + (1 − |p|)·y(k + delay), with the pole p = exp(−decay + i·frequency).
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Tail {
    /// Tells it from the other tails of its bank.
    pub serial: usize,
    /// The output that it reads.
    pub output: usize,
    /// Whether it runs backwards in time, over the preview.
    pub ahead: bool,
    /// Per sample.
    pub decay: f64,
    /// In radians per sample; 0 for a real pole.
    pub frequency: f64,
}

impl Tail {
    /// How many features it gives, and how many numbers fix its pole.
    pub(super) fn parts(&self) -> usize {
        if self.frequency == 0.0 { 1 } else { 2 }
    }

    /// The logarithms of the decay and of any frequency, in which training moves the pole.
    pub(super) fn coordinates(&self) -> Vec<f64> {
        [self.decay, self.frequency][..self.parts()].iter().map(|&value| libm::log(value)).collect()
    }

    /// The tail at these coordinates, or the nearest that episodes of `length` samples can show.
    pub(super) fn moved(self, coordinates: &[f64], length: usize) -> Self {
        let lifetimes = if self.ahead { 12.0 } else { [1.0, 4.0][self.parts() - 1] };
        let bounded = |value: f64| libm::exp(value).max(lifetimes / length as f64).min(2.0);
        Self {
            decay: bounded(coordinates[0]),
            frequency: coordinates.get(1).map_or(0.0, |&value| bounded(value)),
            ..self
        }
    }

    fn pole(&self) -> [f64; 2] {
        let (size, (sine, cosine)) = (libm::exp(-self.decay), libm::sincos(self.frequency));
        [size * cosine, size * sine]
    }

    /// The state at which a constant output of 1 leaves it.
    fn steady(&self) -> [f64; 2] {
        let [real, imaginary] = self.pole();
        let size = -libm::expm1(-self.decay) / ((1.0 - real) * (1.0 - real) + imaginary * imaginary);
        [size * (1.0 - real), size * imaginary]
    }

    /// z at every sample of one episode, which holds its ends, before the delay.
    pub(super) fn run(&self, episode: &[f64]) -> Vec<[f64; 2]> {
        let (pole, gain, last) = (self.pole(), -libm::expm1(-self.decay), episode.len() - 1);
        let place = |step: usize| if self.ahead { last - step } else { step };
        let mut state = self.steady().map(|part| part * episode[place(0)]);
        let mut states = vec![state; episode.len()];
        for row in (0..episode.len()).map(place) {
            state = multiply(pole, state);
            state[0] += gain * episode[row];
            states[row] = state;
        }
        states
    }

    /// One filter for each part.
    pub(super) fn sources(&self, column: &str, delay: usize) -> Vec<Source> {
        if !self.ahead && self.parts() == 1 {
            return vec![Source::low_pass(column, delay as i32, 1.0 / self.decay)];
        }
        let (length, pole) = ((TIME_CONSTANTS / self.decay).ceil() as usize, self.pole());
        let powers: Vec<[f64; 2]> =
            std::iter::successors(Some([1.0, 0.0]), |&power| Some(multiply(power, pole))).take(length + 1).collect();
        let source = |part: usize| {
            let mut weights: Vec<f64> = powers.iter().map(|power| -libm::expm1(-self.decay) * power[part]).collect();
            // The farthest sample stands in for all beyond it.
            weights[length] = multiply(powers[length], self.steady())[part];
            if self.ahead {
                return Source::window(column, delay as i32, weights);
            }
            weights.reverse();
            Source::window(column, delay as i32 - length as i32, weights)
        };
        (0..self.parts()).map(source).collect()
    }
}

fn multiply(a: [f64; 2], b: [f64; 2]) -> [f64; 2] {
    [a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]]
}
