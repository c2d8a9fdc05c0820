//! The register tape: straight-line code in which operation i writes register i.

use std::fmt::Debug;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Binary, LANES, Machine, Unary};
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
}

/// A compiled function from input slots to outputs. One with callbacks cannot be serialised.
#[derive(Debug, Clone, Serialize, Deserialize)]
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

    /// Whether every operation reads earlier registers only, and none calls out. Only a damaged file breaks the first.
    pub fn stands_alone(&self) -> bool {
        let is_sound = |(index, op): (usize, &Op)| {
            let mut sound = !matches!(op, Op::Call(..) | Op::Returned(..));
            op.map(|reg| {
                sound &= (reg.0 as usize) < index;
                reg
            });
            sound
        };
        self.ops.iter().enumerate().all(is_sound) && self.outputs.iter().all(|reg| (reg.0 as usize) < self.ops.len())
    }

    /// One more than the highest input slot that it reads.
    pub fn slots(&self) -> usize {
        let slots = self.ops.iter().filter_map(|op| if let Op::Input(slot) = op { Some(slot + 1) } else { None });
        slots.max().unwrap_or(0) as usize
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
