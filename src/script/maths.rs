//! The operators and functions that a Rhai script has on numbers, defined once for the interpreter and the tape.
//!
//! Every number is real. Rhai needs integers for indices and ranges, so a whole result of integers stays one, but it
//! is computed in floating point like any other: its type never changes a value.

use std::f64::consts::{E, PI, TAU};

use super::{Binary, Draw, Scalar, Unary};

/// The constants that every script can name.
pub const CONSTANTS: [(&str, f64); 4] = [("PI", PI), ("pi", PI), ("TAU", TAU), ("E", E)];

/// What an operator or a function computes.
#[derive(Debug, Clone, Copy)]
pub enum Function {
    Constant(f64),
    Times(f64),
    One(Unary),
    Two(Binary),
    /// With its arguments exchanged.
    Swapped(Binary),
    Truncate,
    Clamp,
    /// With no arguments, the standard draw. With two, on [low, high) or with a mean and a deviation.
    Random(Draw),
}

use Function::{Clamp, Constant, One, Random, Swapped, Times, Truncate, Two};

/// Each name, with its number of arguments.
pub const FUNCTIONS: &[(&str, usize, Function)] = &[
    ("+", 2, Two(Binary::Add)),
    ("-", 2, Two(Binary::Sub)),
    ("*", 2, Two(Binary::Mul)),
    ("/", 2, Two(Binary::Div)),
    ("%", 2, Two(Binary::Rem)),
    ("**", 2, Two(Binary::Pow)),
    ("<", 2, Two(Binary::Less)),
    ("<=", 2, Two(Binary::LessOrEqual)),
    (">", 2, Swapped(Binary::Less)),
    (">=", 2, Swapped(Binary::LessOrEqual)),
    ("==", 2, Two(Binary::Equal)),
    ("!=", 2, Two(Binary::NotEqual)),
    ("-", 1, One(Unary::Neg)),
    ("+", 1, Times(1.0)),
    ("abs", 1, One(Unary::Abs)),
    ("sign", 1, One(Unary::Sign)),
    ("sqrt", 1, One(Unary::Sqrt)),
    ("cbrt", 1, One(Unary::Cbrt)),
    ("exp", 1, One(Unary::Exp)),
    ("ln", 1, One(Unary::Ln)),
    ("log10", 1, One(Unary::Log10)),
    ("log2", 1, One(Unary::Log2)),
    ("sin", 1, One(Unary::Sin)),
    ("cos", 1, One(Unary::Cos)),
    ("tan", 1, One(Unary::Tan)),
    ("asin", 1, One(Unary::Asin)),
    ("acos", 1, One(Unary::Acos)),
    ("atan", 1, One(Unary::Atan)),
    ("sinh", 1, One(Unary::Sinh)),
    ("cosh", 1, One(Unary::Cosh)),
    ("tanh", 1, One(Unary::Tanh)),
    ("floor", 1, One(Unary::Floor)),
    ("ceil", 1, One(Unary::Ceil)),
    ("ceiling", 1, One(Unary::Ceil)),
    ("round", 1, One(Unary::Round)),
    ("wrap", 1, One(Unary::Wrap)),
    ("int", 1, Truncate),
    ("to_int", 1, Truncate),
    ("to_float", 1, Times(1.0)),
    ("to_radians", 1, Times(PI / 180.0)),
    ("to_degrees", 1, Times(180.0 / PI)),
    ("atan", 2, Two(Binary::Atan2)),
    ("atan2", 2, Two(Binary::Atan2)),
    ("hypot", 2, Two(Binary::Hypot)),
    ("min", 2, Two(Binary::Min)),
    ("max", 2, Two(Binary::Max)),
    ("pow", 2, Two(Binary::Pow)),
    ("mod", 2, Two(Binary::Mod)),
    ("clamp", 3, Clamp),
    ("PI", 0, Constant(PI)),
    ("E", 0, Constant(E)),
    ("uniform", 0, Random(Draw::Uniform)),
    ("uniform", 2, Random(Draw::Uniform)),
    ("normal", 0, Random(Draw::Normal)),
    ("normal", 2, Random(Draw::Normal)),
];

impl Function {
    pub fn named(name: &str, arguments: usize) -> Option<Self> {
        FUNCTIONS.iter().find(|entry| (entry.0, entry.1) == (name, arguments)).map(|entry| entry.2)
    }

    /// The result. A random function takes its standard draw as one more argument, and `fixed` makes a constant.
    pub fn apply<S: Scalar>(self, x: &[S], fixed: impl Fn(f64) -> S) -> S {
        match self {
            Constant(value) => fixed(value),
            Times(1.0) => x[0],
            Times(factor) => x[0] * factor,
            One(op) => x[0].unary(op),
            Two(op) => x[0].binary(op, x[1]),
            Swapped(op) => x[1].binary(op, x[0]),
            Truncate => x[0] - x[0].binary(Binary::Rem, fixed(1.0)) + 0.0,
            Clamp => x[0].most(x[1]).least(x[2]),
            Random(_) if x.len() == 1 => x[0],
            Random(Draw::Uniform) => x[0] + (x[1] - x[0]) * x[2],
            Random(Draw::Normal) => x[0] + x[1] * x[2],
        }
    }

    pub fn is_comparison(self) -> bool {
        matches!(self, Two(Binary::Less | Binary::LessOrEqual | Binary::Equal | Binary::NotEqual) | Swapped(_))
    }

    /// `result` as an integer, where a script should get one.
    pub fn integer(self, result: f64, from_integers: bool) -> Option<i64> {
        let rounds = matches!(self, One(Unary::Floor | Unary::Ceil | Unary::Round | Unary::Sign) | Truncate);
        whole(result).filter(|_| from_integers || rounds)
    }
}

/// The integer that converts back to exactly these bits.
pub fn whole(value: f64) -> Option<i64> {
    Some(value as i64).filter(|&whole| (whole as f64).to_bits() == value.to_bits())
}
