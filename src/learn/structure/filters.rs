//! Recursive linear filters.

use crate::script::Recursion;

/// A first-order low-pass of unit gain, with a time constant in samples.
pub fn low_pass(samples: f64) -> Recursion {
    let pole = libm::exp(-1.0 / samples);
    Recursion::new(|[x]| [x], |[x], [z]| [x * (1.0 - pole) + z * pole])
}

/// The real and imaginary parts of z(k) = p·z(k − 1) + (1 − |p|)·x(k), with p = exp(−decay + i·frequency) per sample.
pub fn resonator(decay: f64, frequency: f64) -> Recursion {
    let (size, (sine, cosine), gain) = (libm::exp(-decay), libm::sincos(frequency), -libm::expm1(-decay));
    let (real, imaginary) = (size * cosine, size * sine);
    let steady = gain / ((1.0 - real) * (1.0 - real) + imaginary * imaginary);
    Recursion::new(
        |[x]| [x * (steady * (1.0 - real)), x * (steady * imaginary)],
        |[x], [a, b]| [a * real - b * imaginary + x * gain, a * imaginary + b * real],
    )
}
