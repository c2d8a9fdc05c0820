//! The nonlinearity of the hidden units.

use serde::{Deserialize, Serialize};

use crate::math::simd::{Real, vectorized};
use crate::{Result, words};

/// The function that each hidden unit applies.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Activation {
    /// tanh z.
    #[default]
    Tanh,
    /// max(z, 0).
    Relu,
    /// σ(z) = 1 / (1 + e⁻ᶻ).
    Sigmoid,
    /// z·σ(z): a smooth relu.
    Silu,
}

impl Activation {
    /// Every activation.
    pub const ALL: [Self; 4] = [Self::Tanh, Self::Relu, Self::Sigmoid, Self::Silu];

    /// The activation that users call by this name.
    pub fn named(name: &str) -> Result<Self> {
        let known = Self::ALL.into_iter().find(|activation| activation.name() == name);
        known.ok_or_else(|| words::unknown("activation", name, Self::ALL.map(Self::name)).argument("activation"))
    }

    /// What users call it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Tanh => "tanh",
            Self::Relu => "relu",
            Self::Sigmoid => "sigmoid",
            Self::Silu => "silu",
        }
    }

    /// Replaces each z by its value, in the caller's own instruction set.
    #[inline(always)]
    pub(super) fn apply_here(self, units: &mut [f64]) {
        match self {
            Self::Tanh => values(units, tanh),
            Self::Relu => values(units, relu),
            Self::Sigmoid => values(units, sigmoid),
            Self::Silu => values(units, silu),
        }
    }

    /// Replaces each z by its value, and writes the slope there if asked.
    pub(super) fn apply<T: Real>(self, units: &mut [T], slopes: Option<&mut [T]>) {
        match self {
            Self::Tanh => map(units, slopes, tanh),
            Self::Relu => map(units, slopes, relu),
            Self::Sigmoid => map(units, slopes, sigmoid),
            Self::Silu => map(units, slopes, silu),
        }
    }
}

#[inline(never)]
fn map<T: Real>(units: &mut [T], slopes: Option<&mut [T]>, function: impl Fn(T) -> (T, T)) {
    vectorized(
        #[inline(always)]
        move || match slopes {
            Some(slopes) => {
                for (unit, slope) in units.iter_mut().zip(slopes) {
                    (*unit, *slope) = function(*unit);
                }
            }
            None => values(units, function),
        },
    );
}

#[inline(always)]
fn values<T: Real>(units: &mut [T], function: impl Fn(T) -> (T, T)) {
    for unit in units {
        *unit = function(*unit).0;
    }
}

#[inline(always)]
fn tanh<T: Real>(z: T) -> (T, T) {
    let value = z.tanh();
    (value, value.fused(-value, T::of(1.0)))
}

/// A NaN is passed on, so that a diverging run is noticed.
#[inline(always)]
fn relu<T: Real>(z: T) -> (T, T) {
    if z <= T::of(0.0) { (T::of(0.0), T::of(0.0)) } else { (z, T::of(1.0)) }
}

#[inline(always)]
fn sigmoid<T: Real>(z: T) -> (T, T) {
    let half = T::of(0.5);
    let value = (z * half).tanh().fused(half, half);
    (value, value.fused(-value, value))
}

#[inline(always)]
fn silu<T: Real>(z: T) -> (T, T) {
    let (gate, slope) = sigmoid(z);
    (z * gate, z.fused(slope, gate))
}
