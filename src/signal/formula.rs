//! A signal given by a formula of time, with exact derivatives.

use std::borrow::Cow;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use serde::{Deserialize, Serialize};

use super::waveform::{Shape, Waveform};
use super::{Signal, positive};
use crate::caps::Cap;
use crate::script::{Callback, Formula, Slot, Tape};
use crate::{Error, Result};

pub const OPERATIONS: Cap = Cap {
    what: "operations in a formula that is differentiated",
    most: 1_000_000,
    remedy: "ask for a lower derivative",
};
inventory::submit!(OPERATIONS);

/// The most numbers that a signal keeps from its last sampling.
const REMEMBERED: usize = 1 << 18;

/// Rows evaluated at once, so that the column of times stays small.
const BLOCK: usize = 4096;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct TimeFormula {
    /// From the time, in slot 0, to the channels.
    tape: Tape,
    duration: f64,
    #[serde(skip)]
    derivatives: [OnceLock<Result<Tape>>; 4],
    /// The last sample time and its samples: the same tests are tracked after every episode.
    #[serde(skip)]
    remembered: Mutex<(f64, Vec<Vec<f64>>)>,
}

impl Signal {
    /// The signal whose channels are the outputs of a formula of the time.
    pub fn from_formula(formula: Formula, duration: f64) -> Result<Self> {
        if formula.slots.len() > 1 || formula.slots.iter().any(|slot| *slot != Slot::Number(0)) {
            return Err(Error::invalid("a signal's formula reads the time and nothing else").hint("write `|t| …`"));
        }
        Self::from_tape(formula.tape, duration)
    }

    /// The signal whose channels are the outputs of a tape that reads the time from slot 0.
    pub fn from_tape(tape: Tape, duration: f64) -> Result<Self> {
        if tape.outputs().is_empty() {
            return Err(Error::invalid("a signal needs at least one channel").hint("return a number or a list"));
        }
        let (duration, derivatives, remembered) = (positive("duration", duration)?, <_>::default(), <_>::default());
        Ok(Self::new(Shape::Formula(Box::new(TimeFormula { tape, duration, derivatives, remembered }))))
    }

    /// A derivative of the signal as a function of time that another formula can call, and differentiate.
    pub fn callback(&self, derivative: usize) -> Arc<dyn Callback> {
        Arc::new(Lookup { signal: self.clone(), derivative })
    }
}

impl TimeFormula {
    fn tape(&self, derivative: usize) -> Result<Cow<'_, Tape>> {
        let Some(below) = derivative.checked_sub(1) else { return Ok(Cow::Borrowed(&self.tape)) };
        let differentiate = || {
            let tape = self.tape(below)?;
            OPERATIONS.check(tape.ops().len() as f64)?;
            tape.derivative(0)
        };
        match self.derivatives.get(below) {
            Some(kept) => kept.get_or_init(differentiate).as_ref().map(Cow::Borrowed).map_err(Error::clone),
            None => differentiate().map(Cow::Owned),
        }
    }

    fn evaluate(&self, dt: f64, steps: usize, derivative: usize) -> Result<Vec<Vec<f64>>> {
        let tape = self.tape(derivative)?;
        let mut channels: Vec<Vec<f64>> = (0..self.channels()).map(|_| Vec::with_capacity(steps)).collect();
        for first in (0..steps).step_by(BLOCK) {
            let times: Vec<f64> = (first..steps.min(first + BLOCK)).map(|step| step as f64 * dt).collect();
            for (channel, block) in channels.iter_mut().zip(tape.run_columns(&[&times], times.len())?) {
                channel.extend(block);
            }
        }
        Ok(channels)
    }
}

impl Waveform for TimeFormula {
    fn channels(&self) -> usize {
        self.tape.outputs().len()
    }

    fn duration(&self) -> f64 {
        self.duration
    }

    fn at(&self, time: f64, derivative: usize) -> Result<Vec<f64>> {
        let mut values = vec![0.0; self.channels()];
        self.tape(derivative)?.machine().run(&[time], &mut values)?;
        Ok(values)
    }

    fn sample(&self, dt: f64, steps: usize, derivative: usize) -> Result<Vec<Vec<f64>>> {
        if derivative > 0 || steps * self.channels() > REMEMBERED {
            return self.evaluate(dt, steps, derivative);
        }
        let lock = || self.remembered.lock().unwrap_or_else(PoisonError::into_inner);
        if let (known_dt, known) = &*lock()
            && *known_dt == dt
            && known[0].len() >= steps
        {
            return Ok(known.iter().map(|channel| channel[..steps].to_vec()).collect());
        }
        let channels = self.evaluate(dt, steps, 0)?;
        *lock() = (dt, channels.clone());
        Ok(channels)
    }
}

#[derive(Debug)]
struct Lookup {
    signal: Signal,
    derivative: usize,
}

impl Callback for Lookup {
    fn outputs(&self) -> usize {
        self.signal.channels()
    }

    fn call(&self, arguments: &[f64], outputs: &mut [f64]) -> Result<()> {
        outputs.copy_from_slice(&self.signal.at(arguments[0], self.derivative)?);
        Ok(())
    }

    fn derivative(&self) -> Option<Arc<dyn Callback>> {
        Some(self.signal.callback(self.derivative + 1))
    }
}
