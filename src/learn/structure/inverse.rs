//! The inverse structure of Zhou & Schoellig, eq. (3): u(k) from x(k) and y(k + r).

use serde::{Deserialize, Serialize};

use super::{Layout, Sketch, check_names, tap_name};
use crate::data::Roles;
use crate::{Error, Result};

/// An inverse with state feedback. Columns that are not named are the plant's, as its log records them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Inverse {
    /// The steps that an input takes to reach each output; one number serves all of them.
    pub relative_degree: Vec<usize>,
    /// The columns to produce.
    pub inputs: Option<Vec<String>>,
    /// The columns to track.
    pub outputs: Option<Vec<String>>,
    /// The columns that are fed back.
    pub states: Option<Vec<String>>,
}

impl Inverse {
    /// The structure on all of a plant's columns.
    pub fn of_degree(relative_degree: usize) -> Self {
        Self { relative_degree: vec![relative_degree], ..Self::default() }
    }

    /// The features are the states now and then each output r rows later. Where no state is logged, the outputs
    /// now and one row earlier stand in for it.
    pub fn layout(&self, roles: &Roles) -> Result<Layout> {
        let (inputs, outputs) = inputs_and_outputs(self.inputs.as_deref(), self.outputs.as_deref(), roles)?;
        let degrees = &self.relative_degree;
        if degrees.len() != 1 && degrees.len() != outputs.len() {
            let message = format!("there are {} relative degrees for {} outputs", degrees.len(), outputs.len());
            return Err(Error::invalid(message).hint("give one for all, or one for each").argument("relative_degree"));
        }
        self.check()?;
        let mut taps: Vec<(&String, i32)> =
            self.states.as_ref().unwrap_or(&roles.states).iter().map(|x| (x, 0)).collect();
        if taps.is_empty() && self.states.is_none() {
            taps.extend(outputs.iter().flat_map(|output| [(output, 0), (output, -1)]));
        }
        taps.extend(outputs.iter().zip(degrees.iter().cycle().map(|&degree| degree as i32)));
        let mut sketch = Sketch::default();
        sketch.features =
            taps.into_iter().map(|(name, shift)| (tap_name(name, shift), sketch.tap(name, shift))).collect();
        sketch.targets = inputs.iter().map(|input| (input.clone(), sketch.tap(input, 0))).collect();
        sketch.finish()
    }

    /// Refuses relative degrees that no plant has.
    pub fn check(&self) -> Result<()> {
        if self.relative_degree.is_empty() || self.relative_degree.contains(&0) {
            return Err(Error::invalid("a relative degree is at least 1").argument("relative_degree"));
        }
        self.relative_degree.iter().try_for_each(|&degree| super::layout::SPAN.check(degree as f64).map(drop))
    }
}

/// The named inputs and outputs, or else those of the plant that made the log.
pub fn inputs_and_outputs<'a>(
    inputs: Option<&'a [String]>,
    outputs: Option<&'a [String]>,
    roles: &'a Roles,
) -> Result<(&'a [String], &'a [String])> {
    let (inputs, outputs) = (inputs.unwrap_or(&roles.inputs), outputs.unwrap_or(&roles.outputs));
    if inputs.is_empty() || outputs.is_empty() {
        return Err(Error::invalid("the log does not say which columns are inputs and which are outputs")
            .hint("name them, as in `inputs: [\"u\"], outputs: [\"y\"]`"));
    }
    check_names(inputs, outputs)?;
    Ok((inputs, outputs))
}
