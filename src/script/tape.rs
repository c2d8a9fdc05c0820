//! The register tape: straight-line code in which operation i writes register i.

use std::fmt::Debug;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Binary, Builder, LANES, Machine, Recursion, Unary};
use crate::Result;

/// The result of one operation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Reg(pub u32);

/// One operation. It reads earlier registers only.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    /// The input slot with this number.
    Input(u32),
    /// The number with these bits.
    Constant(u64),
    /// A function of one register.
    Unary(Unary, Reg),
    /// A function of two.
    Binary(Binary, Reg, Reg),
    /// The second register if the first is not zero, else the third.
    Select(Reg, Reg, Reg),
    /// Calls the callback with this number. Its results are read by `Returned`.
    Call(u32, Box<[Reg]>),
    /// The result with this number of a `Call`.
    Returned(Reg, u32),
}

/// A function of the host that a tape can call, such as a model inside a control law.
pub trait Callback: Debug + Send + Sync {
    /// How many numbers it returns.
    fn outputs(&self) -> usize;

    /// Evaluates it once.
    fn call(&self, arguments: &[f64], outputs: &mut [f64]) -> Result<()>;

    /// For a function of one argument, its derivative, if that is known.
    fn derivative(&self) -> Option<Arc<dyn Callback>> {
        None
    }

    /// What it is, if it has a memory.
    fn recursion(&self) -> Option<&Recursion> {
        None
    }
}

/// A compiled function from input slots to outputs. One with callbacks cannot be serialised.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Tape {
    pub(super) ops: Vec<Op>,
    pub(super) outputs: Vec<Reg>,
    #[serde(with = "no_callbacks")]
    pub(super) callbacks: Vec<Arc<dyn Callback>>,
}

impl Op {
    /// The same operation on other registers.
    pub fn map(&self, mut rename: impl FnMut(Reg) -> Reg) -> Self {
        match *self {
            Self::Input(_) | Self::Constant(_) => self.clone(),
            Self::Unary(op, x) => Self::Unary(op, rename(x)),
            Self::Binary(op, a, b) => Self::Binary(op, rename(a), rename(b)),
            Self::Select(test, a, b) => Self::Select(rename(test), rename(a), rename(b)),
            Self::Call(callback, ref arguments) => Self::Call(callback, arguments.iter().map(|&x| rename(x)).collect()),
            Self::Returned(call, index) => Self::Returned(rename(call), index),
        }
    }
}

impl Tape {
    /// The operations, in order.
    pub fn ops(&self) -> &[Op] {
        &self.ops
    }

    /// The registers that hold the outputs.
    pub fn outputs(&self) -> &[Reg] {
        &self.outputs
    }

    /// The tape of these operations, if each reads earlier registers only and none calls out.
    pub fn from_ops(ops: Vec<Op>, outputs: Vec<Reg>) -> Option<Self> {
        let is_sound = |(index, op): (usize, &Op)| {
            let mut sound = !matches!(op, Op::Call(..) | Op::Returned(..));
            op.map(|reg| {
                sound &= (reg.0 as usize) < index;
                reg
            });
            sound
        };
        let sound = ops.iter().enumerate().all(is_sound) && outputs.iter().all(|reg| (reg.0 as usize) < ops.len());
        sound.then_some(Self { ops, outputs, callbacks: Vec::new() })
    }

    /// The callback with this number.
    pub fn callback(&self, number: u32) -> &dyn Callback {
        &*self.callbacks[number as usize]
    }

    /// The input slots that it reads.
    pub fn slots_read(&self) -> impl Iterator<Item = usize> + '_ {
        self.ops.iter().filter_map(|op| if let Op::Input(slot) = op { Some(*slot as usize) } else { None })
    }

    /// The input slot that an output hands on unchanged, if it does.
    pub fn picked(&self, output: usize) -> Option<usize> {
        if let Op::Input(slot) = self.ops[self.outputs[output].0 as usize] { Some(slot as usize) } else { None }
    }

    /// The slot of each output, if all of them only hand one on.
    pub fn picks(&self) -> Option<Vec<usize>> {
        (0..self.outputs.len()).map(|output| self.picked(output)).collect()
    }

    /// The tape of one output alone.
    pub fn only(&self, output: usize) -> Self {
        let mut builder = Builder::default();
        let inputs: Vec<Reg> = (0..self.slots()).map(|slot| builder.input(slot)).collect();
        let outputs = builder.inline(self, &inputs);
        builder.finish(&outputs[output..=output])
    }

    /// One more than the highest input slot that it reads.
    pub fn slots(&self) -> usize {
        self.slots_read().max().map_or(0, |slot| slot + 1)
    }

    /// Scratch space for evaluating the tape one sample at a time.
    pub fn machine(&self) -> Machine<'_> {
        Machine::new(self, 0)
    }

    /// Evaluates `rows` samples: one column for each input slot in, one for each output out.
    pub fn run_columns(&self, inputs: &[&[f64]], rows: usize) -> Result<Vec<Vec<f64>>> {
        let mut machine = Machine::<LANES>::new(self, 0);
        let mut columns: Vec<Vec<f64>> = self.outputs.iter().map(|_| Vec::with_capacity(rows)).collect();
        for first in (0..rows).step_by(LANES) {
            let lanes = LANES.min(rows - first);
            for (slot, column) in machine.slots_mut().iter_mut().zip(inputs) {
                slot[..lanes].copy_from_slice(&column[first..first + lanes]);
            }
            machine.evaluate(lanes)?;
            columns.iter_mut().zip(machine.outputs()).for_each(|(column, results)| column.extend(&results[..lanes]));
        }
        Ok(columns)
    }
}

mod no_callbacks {
    use serde::{Deserialize, Deserializer, Serializer, ser::Error};

    use super::{Arc, Callback};

    pub fn serialize<S: Serializer>(callbacks: &[Arc<dyn Callback>], out: S) -> Result<S::Ok, S::Error> {
        if callbacks.is_empty() {
            out.serialize_unit()
        } else {
            Err(S::Error::custom("a formula calls a model or a signal"))
        }
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(input: D) -> Result<Vec<Arc<dyn Callback>>, D::Error> {
        <()>::deserialize(input).map(|()| Vec::new())
    }
}
