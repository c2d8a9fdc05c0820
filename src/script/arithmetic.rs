//! Lets a computation be written once, and either done now or put on a tape.

use super::{Binary, Builder, Reg, Unary};

/// Something that computes with numbers, or with stand-ins for them.
pub trait Arithmetic {
    /// A number or its stand-in.
    type Number: Copy;

    fn constant(&mut self, value: f64) -> Self::Number;
    fn unary(&mut self, op: Unary, x: Self::Number) -> Self::Number;
    fn binary(&mut self, op: Binary, a: Self::Number, b: Self::Number) -> Self::Number;

    /// a + factor·b.
    fn add_scaled(&mut self, a: Self::Number, factor: Self::Number, b: Self::Number) -> Self::Number {
        let product = self.binary(Binary::Mul, factor, b);
        self.binary(Binary::Add, a, product)
    }
}

/// Computes at once.
pub struct Direct;

impl Arithmetic for Direct {
    type Number = f64;

    fn constant(&mut self, value: f64) -> f64 {
        value
    }

    fn unary(&mut self, op: Unary, x: f64) -> f64 {
        op.apply(x)
    }

    fn binary(&mut self, op: Binary, a: f64, b: f64) -> f64 {
        op.apply(a, b)
    }
}

impl Arithmetic for Builder {
    type Number = Reg;

    fn constant(&mut self, value: f64) -> Reg {
        Builder::constant(self, value)
    }

    fn unary(&mut self, op: Unary, x: Reg) -> Reg {
        Builder::unary(self, op, x)
    }

    fn binary(&mut self, op: Binary, a: Reg, b: Reg) -> Reg {
        Builder::binary(self, op, a, b)
    }
}
