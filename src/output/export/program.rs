//! Straight-line code over vectors of fixed lengths, in the few operations that both C and ONNX have.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use crate::script::{self, Binary, Tape, Unary};

/// The result of one operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) struct Value(pub usize);

/// Operations on single numbers apply to each element, and repeat an operand of length 1. Truth is 1 and falsehood 0.
#[derive(Debug, Clone)]
pub(super) enum Op {
    Inputs,
    State,
    Constant(Vec<f64>),
    /// Never `Not`, `Sign` or `Wrap`.
    Unary(Unary, Value),
    /// Never `Mod`, `NotEqual`, `And` or `Or`. `Min` and `Max` pass a NaN on.
    Binary(Binary, Value, Value),
    /// The second where the first is not zero, else the third.
    Select(Value, Value, Value),
    /// The elements at these places.
    Gather(Value, Vec<usize>),
    /// Consecutive elements of the first, from the place that the second holds.
    Slide(Value, Value),
    Join(Vec<Value>),
    /// For each row of a constant matrix, a sum over that row and a vector.
    Rows(Reduction, Vec<f64>, Value),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Reduction {
    /// Σ rowⱼ·xⱼ.
    Dot,
    /// Σ (xⱼ − rowⱼ)².
    SquaredDistance,
}

#[derive(Debug, Default)]
pub(super) struct Program {
    ops: Vec<(Op, usize)>,
}

impl Program {
    pub fn op(&self, value: Value) -> &Op {
        &self.ops[value.0].0
    }

    pub fn length(&self, value: Value) -> usize {
        self.ops[value.0].1
    }

    /// The values that `results` depend on, in order.
    pub fn needed(&self, results: &[Value]) -> Vec<Value> {
        let mut needed = vec![false; self.ops.len()];
        results.iter().for_each(|result| needed[result.0] = true);
        for (index, (op, _)) in self.ops.iter().enumerate().rev() {
            let operands = match *op {
                _ if !needed[index] => continue,
                Op::Inputs | Op::State | Op::Constant(_) => continue,
                Op::Unary(_, x) | Op::Gather(x, _) | Op::Rows(_, _, x) => &[x][..],
                Op::Binary(_, a, b) | Op::Slide(a, b) => &[a, b],
                Op::Select(test, yes, no) => &[test, yes, no],
                Op::Join(ref parts) => parts,
            };
            operands.iter().for_each(|operand| needed[operand.0] = true);
        }
        (0..needed.len()).filter(|&index| needed[index]).map(Value).collect()
    }

    pub fn push(&mut self, op: Op, length: usize) -> Value {
        self.ops.push((op, length));
        Value(self.ops.len() - 1)
    }

    pub fn constant(&mut self, numbers: impl IntoIterator<Item = f64>) -> Value {
        let numbers: Vec<f64> = numbers.into_iter().collect();
        let length = numbers.len();
        self.push(Op::Constant(numbers), length)
    }

    pub fn unary(&mut self, op: Unary, x: Value) -> Value {
        match op {
            Unary::Not => self.with(Binary::Equal, x, [0.0]),
            Unary::Sign => {
                let [zero, one, minus_one] = [0.0, 1.0, -1.0].map(|number| self.constant([number]));
                let (positive, negative) = (self.binary(Binary::Less, zero, x), self.binary(Binary::Less, x, zero));
                let not_positive = self.select(negative, minus_one, x);
                self.select(positive, one, not_positive)
            }
            Unary::Wrap => {
                let shifted = self.with(Binary::Sub, x, [PI]);
                let turns = self.with(Binary::Div, shifted, [TAU]);
                let whole_turns = self.unary(Unary::Ceil, turns);
                let excess = self.with(Binary::Mul, whole_turns, [TAU]);
                self.binary(Binary::Sub, x, excess)
            }
            _ => self.push(Op::Unary(op, x), self.length(x)),
        }
    }

    pub fn binary(&mut self, op: Binary, a: Value, b: Value) -> Value {
        match op {
            Binary::NotEqual => {
                let equal = self.binary(Binary::Equal, a, b);
                self.unary(Unary::Not, equal)
            }
            Binary::And | Binary::Or => {
                let (settled, open) =
                    (self.constant([f64::from(op == Binary::Or)]), self.with(Binary::NotEqual, b, [0.0]));
                if op == Binary::Or { self.select(a, settled, open) } else { self.select(a, open, settled) }
            }
            Binary::Mod => {
                let (rest, sign) = (self.binary(Binary::Rem, a, b), self.unary(Unary::Sign, b));
                let (agreement, moved) = (self.binary(Binary::Mul, rest, sign), self.binary(Binary::Add, rest, b));
                let opposed = self.with(Binary::Less, agreement, [0.0]);
                self.select(opposed, moved, rest)
            }
            Binary::Pow if matches!(self.op(b), Op::Constant(power) if *power == [2.0]) => {
                self.binary(Binary::Mul, a, a)
            }
            _ => self.push(Op::Binary(op, a, b), self.length(a).max(self.length(b))),
        }
    }

    /// A binary operation whose second operand is constant.
    pub fn with(&mut self, op: Binary, a: Value, numbers: impl IntoIterator<Item = f64>) -> Value {
        let b = self.constant(numbers);
        self.binary(op, a, b)
    }

    pub fn select(&mut self, test: Value, yes: Value, no: Value) -> Value {
        self.push(Op::Select(test, yes, no), self.length(test).max(self.length(yes)).max(self.length(no)))
    }

    pub fn gather(&mut self, x: Value, places: Vec<usize>) -> Value {
        let length = places.len();
        if length > 0 && places.iter().copied().eq(0..self.length(x)) {
            x
        } else {
            self.push(Op::Gather(x, places), length)
        }
    }

    pub fn slice(&mut self, x: Value, places: Range<usize>) -> Value {
        self.gather(x, places.collect())
    }

    pub fn join(&mut self, mut parts: Vec<Value>) -> Value {
        parts.retain(|&part| self.length(part) > 0);
        let length = parts.iter().map(|&part| self.length(part)).sum();
        if let [only] = parts[..] { only } else { self.push(Op::Join(parts), length) }
    }

    /// `matrix` holds row after row, each as long as `x`.
    pub fn rows(&mut self, reduction: Reduction, matrix: Vec<f64>, x: Value) -> Value {
        let rows = matrix.len() / self.length(x);
        self.push(Op::Rows(reduction, matrix, x), rows)
    }

    /// Σ weightⱼ·xⱼ; zero if there are none.
    pub fn dot(&mut self, weights: Vec<f64>, x: Value) -> Value {
        if weights.is_empty() { self.constant([0.0]) } else { self.rows(Reduction::Dot, weights, x) }
    }

    pub fn sum(&mut self, x: Value) -> Value {
        if self.length(x) == 1 { x } else { self.dot(vec![1.0; self.length(x)], x) }
    }

    /// Copies in a tape that calls nothing, with single numbers for its slots, and returns its outputs.
    pub fn tape(&mut self, tape: &Tape, slots: &[Value]) -> Vec<Value> {
        let mut registers: Vec<Value> = Vec::with_capacity(tape.ops().len());
        for op in tape.ops() {
            let of = |reg: script::Reg| registers[reg.0 as usize];
            registers.push(match *op {
                script::Op::Input(slot) => slots[slot as usize],
                script::Op::Constant(bits) => self.constant([f64::from_bits(bits)]),
                script::Op::Unary(op, x) => self.unary(op, of(x)),
                script::Op::Binary(op, a, b) => self.binary(op, of(a), of(b)),
                script::Op::Select(test, yes, no) => self.select(of(test), of(yes), of(no)),
                script::Op::Call(..) | script::Op::Returned(..) => unreachable!("a structure's formulas call nothing"),
            });
        }
        tape.outputs().iter().map(|reg| registers[reg.0 as usize]).collect()
    }
}
