//! The classical Runge–Kutta method, for the interpreter and the tape alike.

use crate::Result;
use crate::math::{Matrix, spectral_radius};
use crate::script::Scalar;

/// One step of length `h`: x + h/6·(k₁ + 2k₂ + 2k₃ + k₄), with the input held.
pub fn runge_kutta<S: Scalar>(state: &[S], h: f64, mut rate: impl FnMut(&[S]) -> Result<Vec<S>>) -> Result<Vec<S>> {
    let add_scaled = |base: &[S], factor: f64, slope: &[S]| -> Vec<S> {
        base.iter().zip(slope).map(|(&base, &slope)| base + slope.fixed(factor) * slope).collect()
    };
    let mut slope = rate(state)?;
    let mut sum = slope.clone();
    for (reach, weight) in [(h / 2.0, 2.0), (h / 2.0, 2.0), (h, 1.0)] {
        slope = rate(&add_scaled(state, reach, &slope))?;
        sum = add_scaled(&sum, weight, &slope);
    }
    Ok(add_scaled(state, h / 6.0, &sum))
}

/// Enough substeps for the fastest mode near `state` to move by at most one time constant in each. RK4 then errs by
/// under 1% of that mode in a substep, and is far from its stability limit of 2.78.
pub fn substeps(state: &[f64], dt: f64, rate: impl Fn(&[f64]) -> Result<Vec<f64>>) -> Option<usize> {
    /// Past this, the eigenvalues would take longer than a run.
    const LARGEST_ORDER: usize = 200;
    const MOST: f64 = 1000.0;
    // A little off the state, because friction and contact often switch exactly there.
    let nudge = |x: f64| 1e-3 * (1.0 + x.abs());
    let base: Vec<f64> = state.iter().map(|&x| x + nudge(x)).collect();
    let at_base = rate(&base).ok().filter(|_| state.len() <= LARGEST_ORDER)?;
    let mut jacobian = Matrix::zeros(state.len(), state.len());
    for column in 0..state.len() {
        let (mut moved, step) = (base.clone(), 1e-3 * nudge(state[column]));
        moved[column] += step;
        for (row, rate) in rate(&moved).ok()?.iter().enumerate() {
            jacobian[(row, column)] = Some((rate - at_base[row]) / step).filter(|slope| slope.is_finite())?;
        }
    }
    // The margin keeps rounding from deciding a tie such as a time constant of exactly `dt`.
    let needed = spectral_radius(jacobian.as_ref()).ok()? * dt - 1e-3;
    Some(needed.ceil().clamp(1.0, MOST) as usize)
}
