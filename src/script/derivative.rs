//! Forward-mode differentiation of a tape into another tape.

use std::f64::consts::{LN_2, LN_10};

use super::Binary::{Add, Div, Mul, Pow, Sub};
use super::{Binary, Builder, Op, Reg, Tape, Unary};
use crate::{Error, Result};

/// A derivative; `None` where it is zero whatever the inputs are.
type Slope = Option<Reg>;

impl Tape {
    /// The tape of each output's derivative with respect to one input slot. Steps count as flat.
    pub fn derivative(&self, slot: usize) -> Result<Tape> {
        let mut tape = Builder::default();
        let inputs: Vec<Reg> = (0..self.slots()).map(|slot| tape.input(slot)).collect();
        let values = tape.copy(self, &inputs);
        let zero = tape.constant(0.0);
        let mut slopes: Vec<Slope> = Vec::with_capacity(self.ops.len());
        for (op, &result) in self.ops.iter().zip(&values) {
            let (value, slope) = (|reg: Reg| values[reg.0 as usize], |reg: Reg| slopes[reg.0 as usize]);
            slopes.push(match *op {
                Op::Input(input) if input as usize == slot => Some(tape.constant(1.0)),
                Op::Input(_) | Op::Constant(_) | Op::Call(..) => None,
                Op::Unary(op, x) => chain(&mut tape, slope(x), |tape| unary_slope(tape, op, value(x), result)),
                Op::Binary(op, a, b) => binary_slope(&mut tape, op, [value(a), value(b)], [slope(a), slope(b)], result),
                Op::Select(test, a, b) => select(&mut tape, value(test), slope(a), slope(b)),
                Op::Returned(call, index) => match &self.ops[call.0 as usize] {
                    Op::Call(number, arguments) if arguments.iter().any(|&reg| slope(reg).is_some()) => {
                        let derivative = self.callbacks[*number as usize].derivative().ok_or_else(|| {
                            Error::invalid("a formula that calls a model has no exact derivative")
                                .hint("`sample` the signal and `differentiate` the log")
                        })?;
                        let outer = tape.call(derivative, &[value(arguments[0])])[index as usize];
                        chain(&mut tape, slope(arguments[0]), |_| Some(outer))
                    }
                    _ => None,
                },
            });
        }
        let outputs: Vec<Reg> = self.outputs.iter().map(|reg| slopes[reg.0 as usize].unwrap_or(zero)).collect();
        Ok(tape.finish(&outputs))
    }
}

fn chain(tape: &mut Builder, inner: Slope, outer: impl FnOnce(&mut Builder) -> Slope) -> Slope {
    let (inner, outer) = (inner?, outer(tape)?);
    Some(if tape.as_constant(inner) == Some(1.0) { outer } else { tape.binary(Mul, outer, inner) })
}

fn select(tape: &mut Builder, test: Reg, yes: Slope, no: Slope) -> Slope {
    let zero = tape.constant(0.0);
    yes.or(no).map(|_| tape.select(test, yes.unwrap_or(zero), no.unwrap_or(zero)))
}

/// f′(x), given x and f = f(x).
fn unary_slope(tape: &mut Builder, op: Unary, x: Reg, f: Reg) -> Slope {
    let one = tape.constant(1.0);
    let over = |tape: &mut Builder, numerator: f64, denominator: Reg| {
        let numerator = tape.constant(numerator);
        tape.binary(Div, numerator, denominator)
    };
    let (x_squared, f_squared) = (tape.binary(Mul, x, x), tape.binary(Mul, f, f));
    Some(match op {
        Unary::Not | Unary::Sign | Unary::Floor | Unary::Ceil | Unary::Round => return None,
        Unary::Wrap => one,
        Unary::Neg => tape.constant(-1.0),
        Unary::Abs => tape.unary(Unary::Sign, x),
        Unary::Sqrt => over(tape, 0.5, f),
        Unary::Cbrt => over(tape, 1.0 / 3.0, f_squared),
        Unary::Exp => f,
        Unary::Ln => over(tape, 1.0, x),
        Unary::Log10 => over(tape, 1.0 / LN_10, x),
        Unary::Log2 => over(tape, 1.0 / LN_2, x),
        Unary::Sin => tape.unary(Unary::Cos, x),
        Unary::Cos => {
            let sine = tape.unary(Unary::Sin, x);
            tape.unary(Unary::Neg, sine)
        }
        Unary::Tan => tape.binary(Add, one, f_squared),
        Unary::Asin | Unary::Acos => {
            let rest = tape.binary(Sub, one, x_squared);
            let root = tape.unary(Unary::Sqrt, rest);
            over(tape, if op == Unary::Asin { 1.0 } else { -1.0 }, root)
        }
        Unary::Atan => {
            let denominator = tape.binary(Add, one, x_squared);
            over(tape, 1.0, denominator)
        }
        Unary::Sinh => tape.unary(Unary::Cosh, x),
        Unary::Cosh => tape.unary(Unary::Sinh, x),
        Unary::Tanh => tape.binary(Sub, one, f_squared),
    })
}

/// ∂f/∂a · a′ + ∂f/∂b · b′, given f = f(a, b).
fn binary_slope(tape: &mut Builder, op: Binary, [a, b]: [Reg; 2], [slope_a, slope_b]: [Slope; 2], f: Reg) -> Slope {
    let (one, minus_one) = (tape.constant(1.0), tape.constant(-1.0));
    let (by_a, by_b) = match op {
        Add => (one, one),
        Sub => (one, minus_one),
        Mul => (b, a),
        Div => {
            let minus_f = tape.unary(Unary::Neg, f);
            (tape.binary(Div, one, b), tape.binary(Div, minus_f, b))
        }
        Binary::Rem | Binary::Mod => {
            let removed = tape.binary(Sub, f, a);
            (one, tape.binary(Div, removed, b))
        }
        Pow if tape.as_constant(b) == Some(0.0) => return None,
        Pow => {
            let exponent = tape.binary(Sub, b, one);
            let (power, logarithm) = (tape.binary(Pow, a, exponent), tape.unary(Unary::Ln, a));
            (tape.binary(Mul, b, power), tape.binary(Mul, f, logarithm))
        }
        Binary::Atan2 => {
            let (a_squared, b_squared) = (tape.binary(Mul, a, a), tape.binary(Mul, b, b));
            let (norm, minus_a) = (tape.binary(Add, a_squared, b_squared), tape.unary(Unary::Neg, a));
            (tape.binary(Div, b, norm), tape.binary(Div, minus_a, norm))
        }
        Binary::Hypot => (tape.binary(Div, a, f), tape.binary(Div, b, f)),
        Binary::Min | Binary::Max => {
            let took_b = tape.binary(Binary::Equal, f, b);
            return select(tape, took_b, slope_b, slope_a);
        }
        Binary::Less | Binary::LessOrEqual | Binary::Equal | Binary::NotEqual | Binary::And | Binary::Or => {
            return None;
        }
    };
    match (chain(tape, slope_a, |_| Some(by_a)), chain(tape, slope_b, |_| Some(by_b))) {
        (Some(first), Some(second)) => Some(tape.binary(Add, first, second)),
        (first, second) => first.or(second),
    }
}
