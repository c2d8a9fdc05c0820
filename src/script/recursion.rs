//! A function with memory, such as a recursive filter or a hysteresis operator.

use std::cell::RefCell;

use super::{Builder, Callback, Reg, Symbol, Tape};
use crate::{Error, Result};

/// states(k) = next(inputs(k), states(k − 1)). Its results are the new states.
#[derive(Debug, Clone)]
pub struct Recursion {
    /// The states at which inputs that have always been the same leave it. Its slots are the inputs.
    pub rest: Tape,
    /// Its slots are the inputs and then the states.
    pub next: Tape,
}

impl Recursion {
    /// From its two formulas, of `I` inputs and `S` states.
    pub fn new<const I: usize, const S: usize>(
        rest: impl for<'t> FnOnce([Symbol<'t>; I]) -> [Symbol<'t>; S],
        next: impl for<'t> FnOnce([Symbol<'t>; I], [Symbol<'t>; S]) -> [Symbol<'t>; S],
    ) -> Self {
        let tape = RefCell::new(Builder::default());
        let inputs = std::array::from_fn(|slot| Symbol::input(&tape, slot));
        let states = std::array::from_fn(|state| Symbol::input(&tape, I + state));
        let finish = |results: [Symbol; S]| tape.borrow().finish(&results.map(|result| -> Reg { result.reg }));
        Self { rest: finish(rest(inputs)), next: finish(next(inputs, states)) }
    }
}

/// In a formula it stands as a call, which only a model's structure can give a past to.
impl Callback for Recursion {
    fn outputs(&self) -> usize {
        self.next.outputs().len()
    }

    fn call(&self, _: &[f64], _: &mut [f64]) -> Result<()> {
        Err(Error::invalid("this function has a memory, which only a model can keep for it")
            .hint("use it on a column, in the `from:` of `features`"))
    }

    fn recursion(&self) -> Option<&Self> {
        Some(self)
    }
}
