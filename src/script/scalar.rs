//! Formulas in ordinary notation that either compute at once or write a tape.

use std::cell::RefCell;
use std::ops::{Add, Div, Mul, Neg, Sub};

use super::{Binary, Builder, Reg, Unary};

/// A number, or a [`Symbol`] that stands for one. Truth is 1 and falsehood 0.
pub trait Scalar:
    Copy
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
    + Div<f64, Output = Self>
{
    /// A fixed number of the same kind as this one.
    fn fixed(self, value: f64) -> Self;
    /// A function of it.
    fn unary(self, op: Unary) -> Self;
    /// A function of it and another.
    fn binary(self, op: Binary, other: Self) -> Self;
    /// `yes` if it is not zero, else `no`.
    fn select(self, yes: Self, no: Self) -> Self;

    /// The lesser of the two.
    fn least(self, other: Self) -> Self {
        self.binary(Binary::Min, other)
    }

    /// The greater of the two.
    fn most(self, other: Self) -> Self {
        self.binary(Binary::Max, other)
    }

    /// Whether it is less than the other.
    fn below(self, other: Self) -> Self {
        self.binary(Binary::Less, other)
    }

    /// The nearest number from `low` to `high`. An infinite end costs nothing.
    fn within(self, low: f64, high: f64) -> Self {
        let raised = if low.is_finite() { self.most(self.fixed(low)) } else { self };
        if high.is_finite() { raised.least(self.fixed(high)) } else { raised }
    }
}

impl Scalar for f64 {
    fn fixed(self, value: f64) -> f64 {
        value
    }

    fn unary(self, op: Unary) -> f64 {
        op.apply(self)
    }

    fn binary(self, op: Binary, other: f64) -> f64 {
        op.apply(self, other)
    }

    fn select(self, yes: f64, no: f64) -> f64 {
        if self != 0.0 { yes } else { no }
    }
}

/// A register of a tape under construction. Arithmetic on it adds to the tape.
#[derive(Debug, Clone, Copy)]
pub struct Symbol<'t> {
    tape: &'t RefCell<Builder>,
    /// The register.
    pub reg: Reg,
}

impl<'t> Symbol<'t> {
    /// The symbol for a register of this tape.
    pub fn new(tape: &'t RefCell<Builder>, reg: Reg) -> Self {
        Self { tape, reg }
    }

    /// The symbol for an input slot of this tape.
    pub fn input(tape: &'t RefCell<Builder>, slot: usize) -> Self {
        Self::new(tape, tape.borrow_mut().input(slot))
    }

    fn with(self, write: impl FnOnce(&mut Builder) -> Reg) -> Self {
        Self { reg: write(&mut self.tape.borrow_mut()), ..self }
    }
}

impl Scalar for Symbol<'_> {
    fn fixed(self, value: f64) -> Self {
        self.with(|tape| tape.constant(value))
    }

    fn unary(self, op: Unary) -> Self {
        self.with(|tape| tape.unary(op, self.reg))
    }

    fn binary(self, op: Binary, other: Self) -> Self {
        self.with(|tape| tape.binary(op, self.reg, other.reg))
    }

    fn select(self, yes: Self, no: Self) -> Self {
        self.with(|tape| tape.select(self.reg, yes.reg, no.reg))
    }
}

impl Neg for Symbol<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.unary(Unary::Neg)
    }
}

macro_rules! operator {
    ($($name:ident $method:ident),*) => {$(
        impl $name for Symbol<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.binary(Binary::$name, other)
            }
        }

        impl $name<f64> for Symbol<'_> {
            type Output = Self;

            fn $method(self, other: f64) -> Self {
                self.binary(Binary::$name, self.fixed(other))
            }
        }
    )*};
}
operator!(Add add, Sub sub, Mul mul, Div div);
