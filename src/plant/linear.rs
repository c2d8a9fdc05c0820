//! Linear plants in discrete time: x(k+1) = A·x(k) + B·u(k) and y(k) = C·x(k).

use std::sync::Arc;

use super::compiled::{Compiled, Failure};
use super::{Dynamics, Plant, Rollouts, channel_names, named_values};
use crate::caps::Cap;
use crate::data::Roles;
use crate::math::Random;
use crate::script::{Binary, Builder, Tape};
use crate::{Error, Result, words};

/// The size of a linear plant.
const ENTRIES: Cap =
    Cap { what: "entries in a linear plant's matrices", most: 2_000_000, remedy: "reduce the order of the model" };
inventory::submit!(ENTRIES);

#[derive(Debug)]
struct Linear {
    states: Vec<String>,
    code: Compiled,
}

impl Plant {
    /// A linear plant from its matrices, each a list of rows. Its columns are `x1`…, `u` and `y`, or `u1`… and `y1`….
    pub fn linear(a: &[Vec<f64>], b: &[Vec<f64>], c: &[Vec<f64>], dt: f64) -> Result<Self> {
        let (order, inputs) = check_sizes(a, b, c)?;

        let advance = product(a.iter().zip(b).map(|(a, b)| [&a[..], b].concat()));
        let never_ends = Vec::new();
        let identity = (0..order).map(|state| (0..=state).map(|column| f64::from(column == state)).collect());
        let observe = product(c.iter().cloned().chain(identity).chain([never_ends]));
        let states: Vec<String> = (1..=order).map(|number| format!("x{number}")).collect();
        let roles =
            Roles { inputs: channel_names("u", inputs), outputs: channel_names("y", c.len()), states: states.clone() };
        let code = Compiled::new(&advance, &observe, inputs, Vec::new(), 1);
        Self::simulated(dt, roles, Arc::new(Linear { states, code }))
    }

    /// The plant dx/dt = A·x + B·u, sampled exactly with its input held over each step.
    pub fn continuous_linear(a: &[Vec<f64>], b: &[Vec<f64>], c: &[Vec<f64>], dt: f64) -> Result<Self> {
        check_sizes(a, b, c)?;
        let (a, b) = super::sampling::hold(a, b, dt)?;
        Self::linear(&a, &b, c, dt)
    }
}

/// The numbers of states and of inputs, if the matrices agree on them.
fn check_sizes(a: &[Vec<f64>], b: &[Vec<f64>], c: &[Vec<f64>]) -> Result<(usize, usize)> {
    let (order, inputs) = (a.len(), b.first().map_or(0, Vec::len));
    check_matrix("a", a, order, order, "one row and one column for each state")?;
    check_matrix("b", b, order, inputs, "one row for each state and one column for each input")?;
    check_matrix("c", c, c.len(), order, "one row for each output and one column for each state")?;
    ENTRIES.check(order as f64 * (order + inputs + c.len()) as f64).map(|_| (order, inputs))
}

impl Dynamics for Linear {
    fn states(&self) -> &[String] {
        &self.states
    }

    fn rollouts(&self, starts: &[Vec<f64>], _noise: Option<Vec<Random>>) -> Result<Box<dyn Rollouts + '_>> {
        let explain = |failure: Failure| {
            let (step, state) = (failure.step.unwrap_or(0), named_values(&self.states, &failure.state));
            Error::failed(format!("the plant's state stops being finite at step {step}, from {state}")).hint(
                "the plant, or the loop around it, is unstable; `a` is in discrete time, stable inside the unit circle",
            )
        };
        self.code.rollouts(starts, None, Box::new(explain))
    }
}

fn check_matrix(name: &'static str, matrix: &[Vec<f64>], rows: usize, columns: usize, shape: &str) -> Result<()> {
    let odd_row = matrix.iter().find(|row| row.len() != columns);
    let fault = if matrix.iter().all(Vec::is_empty) {
        "is empty".into()
    } else if matrix.len() != rows {
        format!("has {}, but the plant has {}", words::count(matrix.len(), "row"), words::count(rows, "state"))
    } else if let Some(row) = odd_row {
        format!("has a row of {}, but must be {rows}×{columns}", words::count(row.len(), "number"))
    } else if matrix.iter().flatten().any(|entry| !entry.is_finite()) {
        "has an entry that is not finite".into()
    } else {
        return Ok(());
    };
    Err(Error::invalid(format!("`{name}` {fault}")).hint(format!("it is a list of rows, with {shape}")).argument(name))
}

/// The tape that multiplies its slots by a matrix, summing from the left and skipping zeros.
fn product(rows: impl Iterator<Item = Vec<f64>>) -> Tape {
    let mut tape = Builder::default();
    let mut results = Vec::new();
    for row in rows {
        let mut sum = None;
        for (slot, &entry) in row.iter().enumerate().filter(|&(_, &entry)| entry != 0.0) {
            let (factor, value) = (tape.constant(entry), tape.input(slot));
            let term = if entry == 1.0 { value } else { tape.binary(Binary::Mul, factor, value) };
            sum = Some(sum.map_or(term, |sum| tape.binary(Binary::Add, sum, term)));
        }
        results.push(sum.unwrap_or_else(|| tape.constant(0.0)));
    }
    tape.finish(&results)
}
