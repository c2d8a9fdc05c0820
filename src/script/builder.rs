//! Writes a tape, folding constants and sharing repeated operations. Neither changes a bit of the result.

use std::sync::Arc;

use indexmap::IndexSet;

use super::{Binary, Callback, Op, Reg, Tape, Unary};

/// A tape under construction.
#[derive(Debug, Default)]
pub struct Builder {
    ops: IndexSet<Op>,
    callbacks: Vec<Arc<dyn Callback>>,
}

impl Builder {
    /// Reads an input slot.
    pub fn input(&mut self, slot: usize) -> Reg {
        self.push(Op::Input(slot as u32))
    }

    /// A fixed number.
    pub fn constant(&mut self, value: f64) -> Reg {
        self.push(Op::Constant(value.to_bits()))
    }

    /// The value of a register, if it is fixed.
    pub fn as_constant(&self, reg: Reg) -> Option<f64> {
        if let Op::Constant(bits) = self.ops[reg.0 as usize] { Some(f64::from_bits(bits)) } else { None }
    }

    /// A function of one register.
    pub fn unary(&mut self, op: Unary, x: Reg) -> Reg {
        match self.as_constant(x) {
            Some(x) => self.constant(op.apply(x)),
            None => self.push(Op::Unary(op, x)),
        }
    }

    /// A function of two registers.
    pub fn binary(&mut self, op: Binary, a: Reg, b: Reg) -> Reg {
        match (self.as_constant(a), self.as_constant(b)) {
            (Some(a), Some(b)) => self.constant(op.apply(a, b)),
            (_, Some(2.0)) if op == Binary::Pow => self.push(Op::Binary(Binary::Mul, a, a)),
            _ => self.push(Op::Binary(op, a, b)),
        }
    }

    /// `yes` where `test` is not zero, else `no`.
    pub fn select(&mut self, test: Reg, yes: Reg, no: Reg) -> Reg {
        match self.as_constant(test) {
            Some(0.0) => no,
            Some(_) => yes,
            None if yes == no => yes,
            None => self.push(Op::Select(test, yes, no)),
        }
    }

    /// Calls the host, and returns the registers of its results.
    pub fn call(&mut self, callback: Arc<dyn Callback>, arguments: &[Reg]) -> Vec<Reg> {
        let call = self.push(Op::Call(self.callbacks.len() as u32, arguments.into()));
        let results = (0..callback.outputs() as u32).map(|index| self.push(Op::Returned(call, index))).collect();
        self.callbacks.push(callback);
        results
    }

    /// Copies a whole tape in, with `inputs` for its slots, and returns the registers of its outputs.
    pub fn inline(&mut self, tape: &Tape, inputs: &[Reg]) -> Vec<Reg> {
        let copies = self.copy(tape, inputs);
        tape.outputs.iter().map(|reg| copies[reg.0 as usize]).collect()
    }

    /// How many operations there are so far.
    pub fn size(&self) -> usize {
        self.ops.len()
    }

    /// The tape that computes `outputs`, without the operations that they do not need.
    pub fn finish(&self, outputs: &[Reg]) -> Tape {
        let mut needed = vec![false; self.ops.len()];
        outputs.iter().for_each(|reg| needed[reg.0 as usize] = true);
        for (index, op) in self.ops.iter().enumerate().rev() {
            if needed[index] {
                op.map(|reg| {
                    needed[reg.0 as usize] = true;
                    reg
                });
            }
        }
        let (mut ops, mut renamed) = (Vec::new(), vec![Reg(0); self.ops.len()]);
        for (index, op) in self.ops.iter().enumerate().filter(|&(index, _)| needed[index]) {
            renamed[index] = Reg(ops.len() as u32);
            ops.push(op.map(|reg| renamed[reg.0 as usize]));
        }
        let outputs = outputs.iter().map(|reg| renamed[reg.0 as usize]).collect();
        Tape { ops, outputs, callbacks: self.callbacks.clone() }
    }

    /// Copies every operation of `tape`, and returns where each one's result now is.
    pub(super) fn copy(&mut self, tape: &Tape, inputs: &[Reg]) -> Vec<Reg> {
        let first_callback = self.callbacks.len() as u32;
        self.callbacks.extend(tape.callbacks.iter().cloned());
        let mut copies: Vec<Reg> = Vec::with_capacity(tape.ops.len());
        for op in &tape.ops {
            copies.push(match op.map(|reg| copies[reg.0 as usize]) {
                Op::Input(slot) => inputs[slot as usize],
                Op::Call(number, arguments) => self.push(Op::Call(first_callback + number, arguments)),
                other => self.apply(other),
            });
        }
        copies
    }

    /// Any operation on its own registers.
    pub fn apply(&mut self, op: Op) -> Reg {
        match op {
            Op::Unary(op, x) => self.unary(op, x),
            Op::Binary(op, a, b) => self.binary(op, a, b),
            Op::Select(test, yes, no) => self.select(test, yes, no),
            other => self.push(other),
        }
    }

    fn push(&mut self, op: Op) -> Reg {
        Reg(self.ops.insert_full(op).0 as u32)
    }
}
