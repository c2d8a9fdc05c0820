//! A sine whose frequency sweeps.

use std::f64::consts::TAU;

use super::{Signal, fade, positive};
use crate::script::{Binary, Builder, Reg, Unary};
use crate::{Error, Result};

/// How the frequency moves.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Sweep {
    /// The same number of hertz in each second.
    Linear,
    /// The same number of octaves in each second.
    Logarithmic,
}

/// offset + amplitude · sin(2π ∫ f dt), with f going from `from` to `to`.
#[derive(Debug, Clone)]
pub struct Chirp {
    /// The first frequency, in hertz.
    pub from: f64,
    /// The last.
    pub to: f64,
    /// How it gets there.
    pub sweep: Sweep,
    /// The peak, about `offset`.
    pub amplitude: f64,
    /// The value that it swings about.
    pub offset: f64,
    /// The seconds that it lasts.
    pub duration: f64,
    /// The seconds over which it rises from rest, and falls back to rest; or 0.
    pub fade: f64,
}

impl Chirp {
    /// The signal.
    pub fn signal(&self) -> Result<Signal> {
        fade::check(self.fade, positive("duration", self.duration)?)?;
        for (name, frequency) in [("from", self.from), ("to", self.to)] {
            if frequency != 0.0 || self.sweep == Sweep::Logarithmic {
                positive(name, frequency)?;
            }
        }
        if !(self.amplitude + self.offset).is_finite() {
            return Err(Error::invalid("`amplitude` and `offset` must be finite numbers"));
        }
        let tape = &mut Builder::default();
        let time = tape.input(0);
        let phase = self.phase(tape, time);
        let (sine, envelope) = (tape.unary(Unary::Sin, phase), fade::write(tape, time, self.fade, self.duration));
        let faded = tape.binary(Binary::Mul, envelope, sine);
        let value = affine(tape, faded, self.amplitude, self.offset);
        Signal::from_tape(tape.finish(&[value]), self.duration)
    }

    fn phase(&self, tape: &mut Builder, time: Reg) -> Reg {
        let growth = libm::log(self.to / self.from) / self.duration;
        if self.sweep == Sweep::Logarithmic && (growth * self.duration).abs() > 1e-6 {
            // 2π f₀ (e^(g t) − 1) / g
            let exponent = affine(tape, time, growth, 0.0);
            let (ratio, scale) = (tape.unary(Unary::Exp, exponent), TAU * self.from / growth);
            return affine(tape, ratio, scale, -scale);
        }
        // 2π t (f₀ + (f₁ − f₀) t / 2T)
        let mean_rate = affine(tape, time, TAU * (self.to - self.from) / (2.0 * self.duration), TAU * self.from);
        tape.binary(Binary::Mul, mean_rate, time)
    }
}

fn affine(tape: &mut Builder, x: Reg, gain: f64, offset: f64) -> Reg {
    let (gain, offset) = (tape.constant(gain), tape.constant(offset));
    let product = tape.binary(Binary::Mul, gain, x);
    tape.binary(Binary::Add, product, offset)
}
