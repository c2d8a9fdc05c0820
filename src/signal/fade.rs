//! An envelope that takes a signal from rest and back to rest.

use super::power;
use super::spline::Polynomial;
use crate::script::{Binary, Builder, Reg};
use crate::{Error, Result, words};

/// 35s⁴ − 84s⁵ + 70s⁶ − 20s⁷ rises from 0 to 1 with three zero derivatives at each end.
const RISE: [f64; 8] = [0.0, 0.0, 0.0, 0.0, 35.0, -84.0, 70.0, -20.0];

/// Accepts a fade that fits into the duration twice. Zero is no fade.
pub(super) fn check(fade: f64, duration: f64) -> Result<()> {
    if (0.0..=duration / 2.0).contains(&fade) {
        return Ok(());
    }
    Err(Error::invalid(format!("`fade` must be from 0 to half the duration, {} s", words::number(duration / 2.0)))
        .argument("fade"))
}

/// A derivative of the envelope, which rises over the first `fade` seconds and falls over the last.
pub(super) fn envelope(time: f64, fade: f64, duration: f64, derivative: usize) -> f64 {
    let (inside, direction) = if time <= duration / 2.0 { (time, 1.0) } else { (duration - time, -1.0) };
    if fade == 0.0 || inside >= fade {
        f64::from(derivative == 0)
    } else if inside < 0.0 {
        0.0
    } else {
        Polynomial::new(&RISE).derivative(derivative).at(inside / fade) * power(direction / fade, derivative)
    }
}

/// Writes the envelope onto a tape.
pub(super) fn write(tape: &mut Builder, time: Reg, fade: f64, duration: f64) -> Reg {
    let [zero, one, length, end] = [0.0, 1.0, fade, duration].map(|value| tape.constant(value));
    if fade == 0.0 {
        return one;
    }
    let left = tape.binary(Binary::Sub, end, time);
    let inside = tape.binary(Binary::Min, time, left);
    let share = tape.binary(Binary::Div, inside, length);
    let share = tape.binary(Binary::Max, share, zero);
    let share = tape.binary(Binary::Min, share, one);
    RISE.iter().rev().fold(zero, |sum, &coefficient| {
        let (product, coefficient) = (tape.binary(Binary::Mul, sum, share), tape.constant(coefficient));
        tape.binary(Binary::Add, product, coefficient)
    })
}
