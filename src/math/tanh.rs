//! Hyperbolic tangents without a branch or a table, so that a loop over them vectorises. Inside
//! [`vectorized`](super::simd::vectorized) they are about ten times faster than libm's.

use std::f64::consts::{LN_2, LOG2_E};

/// tanh to within 1e-15, absolute.
///
/// With 2x = n·ln 2 + r, Padé's [5/5] form gives eʳ = (E + O)/(E − O) in an even and an odd polynomial. So with
/// P = 2ⁿ·(E + O) and Q = E − O, tanh x = (P − Q)/(P + Q).
#[inline(always)]
pub fn tanh(x: f64) -> f64 {
    // Adding 1.5·2⁵² rounds to a whole number, and leaves it in the low bits.
    const ROUND: f64 = 6_755_399_441_055_744.0;
    let x = x.clamp(-20.0, 20.0);
    let rounded = x.mul_add(2.0 * LOG2_E, ROUND);
    let half_r = (rounded - ROUND).mul_add(-LN_2 / 2.0, x);
    let square = half_r * half_r;
    let even = square.mul_add(15.0, 420.0).mul_add(square, 945.0);
    let odd = (square + 105.0).mul_add(square, 945.0) * half_r;
    let (p, q) = (f64::from_bits((even + odd).to_bits().wrapping_add(rounded.to_bits() << 52)), even - odd);
    (p - q) / (p + q)
}

/// tanh to within 4e-6: the minimax rational function of degrees 7 and 6 on ±6.6.
#[inline(always)]
pub(crate) fn tanh_single(x: f32) -> f32 {
    let x = x.clamp(-6.6, 6.6);
    let square = x * x;
    let above = square.mul_add(0.02817773, 15.75789).mul_add(square, 837.9112).mul_add(square, 6782.847);
    let below = (square + 144.3796).mul_add(square, 3098.799).mul_add(square, 6782.866);
    x * above / below
}
