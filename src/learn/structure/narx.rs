//! The NARX structure: outputs now from earlier inputs and outputs.

use serde::{Deserialize, Serialize};

use super::layout::FEATURES;
use super::{Layout, Sketch, check_names, low_pass, tap_name};
use crate::script::{Reg, Unary};
use crate::signal::Interval;
use crate::{Error, Result, words};

/// y = f(y[-1] … y[-ny], u[-delay] … u[-nu]).
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Narx {
    /// The columns that drive the system.
    pub inputs: Vec<String>,
    /// The columns to predict.
    pub outputs: Vec<String>,
    /// The oldest lag of the inputs.
    pub nu: usize,
    /// The oldest lag of the outputs.
    pub ny: usize,
    /// The newest lag of the inputs; 0 lets them act at once.
    pub delay: usize,
    /// If not 0, the target is this difference of each output, and its lags enter as a level and differences. That
    /// separates lags that are nearly equal in a finely sampled log.
    pub differences: usize,
    /// Outputs that integrate: their level has no effect on the dynamics.
    pub integrating: Vec<String>,
    /// Columns that are angles in radians.
    pub angles: Vec<String>,
    /// For each output, the change per sample at which a Coulomb friction feature saturates. Empty for none.
    pub friction: Vec<f64>,
    /// Time constants, in samples, of low-passed copies of each input, which stand in for slow hidden states.
    pub memory: Vec<f64>,
    /// For each output, the values that it cannot leave, as at an end stop or an overflow. Empty for none.
    pub saturation: Vec<Interval>,
}

impl Narx {
    /// Plain lags, with the inputs acting after one sample.
    pub fn new(inputs: &[String], outputs: &[String], nu: usize, ny: usize) -> Self {
        Self {
            inputs: inputs.to_vec(),
            outputs: outputs.to_vec(),
            nu,
            ny,
            delay: 1,
            differences: 0,
            integrating: Vec::new(),
            angles: Vec::new(),
            friction: Vec::new(),
            memory: Vec::new(),
            saturation: Vec::new(),
        }
    }

    /// The features: each output's, then each input's, newest first.
    pub fn layout(&self) -> Result<Layout> {
        self.check()?;
        let mut sketch = Sketch::default();
        for (index, output) in self.outputs.iter().enumerate() {
            self.add_output(&mut sketch, output, self.friction.get(index).copied());
        }
        for input in &self.inputs {
            for shift in (self.delay..=self.nu).map(|lag| -(lag as i32)) {
                let tap = sketch.tap(input, shift);
                self.add_level(&mut sketch, input, shift, tap);
            }
            for &samples in &self.memory {
                let shift = -(self.delay as i32);
                let tap = sketch.tap(input, shift);
                let filtered = sketch.remember(&low_pass(samples), &[tap])[0];
                let name = format!("lowpass({}, {})", tap_name(input, shift), words::number(samples));
                sketch.features.push((name, filtered));
            }
        }
        let layout = sketch.finish()?;
        let restore = layout.restore.as_ref().map(|restore| restore.clamped(&self.saturation));
        Ok(Layout { narx: Some(self.clone()), restore, ..layout })
    }

    fn add_output(&self, sketch: &mut Sketch, output: &String, friction: Option<f64>) {
        let (angle, integrates) = (self.angles.contains(output), self.integrating.contains(output));
        let order = self.differences.max(usize::from(angle || integrates));
        // `table[lag]` is the current order's difference, ending `lag` rows ago.
        let mut table: Vec<Reg> = (0..=self.ny).map(|lag| sketch.tap(output, -(lag as i32))).collect();
        if order == 0 {
            sketch.targets.push((output.clone(), table[0]));
            sketch.features.extend((1..=self.ny).map(|lag| (tap_name(output, -(lag as i32)), table[lag])));
        } else if !integrates {
            self.add_level(sketch, output, -1, table[1]);
        }
        let name = |order: usize, lag: usize| {
            let order = if order > 1 { order.to_string() } else { String::new() };
            format!("d{order}({})", tap_name(output, -(lag as i32)))
        };
        if let Some(width) = friction {
            let rate = sketch.difference(table[1], table[2], angle);
            let sign = sketch.soft_sign(rate, width);
            sketch.features.push((format!("tanh({}/{})", name(1, 1), words::number(width)), sign));
        }
        for level in 1..=order {
            table = table.windows(2).map(|pair| sketch.difference(pair[0], pair[1], angle && level == 1)).collect();
            let lags = if level == order { table.len() - 1 } else { 1 };
            sketch.features.extend((1..=lags).map(|lag| (name(level, lag), table[lag])));
        }
        if order > 0 {
            sketch.targets.push((name(order, 0), table[0]));
        }
    }

    /// A column's value as a feature; for an angle, its sine and cosine.
    fn add_level(&self, sketch: &mut Sketch, column: &String, shift: i32, value: Reg) {
        let name = tap_name(column, shift);
        if !self.angles.contains(column) {
            return sketch.features.push((name, value));
        }
        for (function, op) in [("sin", Unary::Sin), ("cos", Unary::Cos)] {
            sketch.features.push((format!("{function}({name})"), sketch.tape.unary(op, value)));
        }
    }

    fn check(&self) -> Result<()> {
        check_names(&self.inputs, &self.outputs)?;
        let lags = (self.nu as f64 - self.delay as f64 + 1.0).max(0.0) + self.memory.len() as f64;
        FEATURES.check(lags * self.inputs.len() as f64 + self.ny as f64 * self.outputs.len() as f64)?;
        super::layout::SPAN.check(self.nu.max(self.delay) as f64)?;
        let columns = || self.inputs.iter().chain(&self.outputs).map(String::as_str);
        if let Some(name) = self.angles.iter().find(|name| !columns().any(|column| column == *name)) {
            return Err(words::unknown("input or output", name, columns()).argument("angles"));
        }
        if let Some(name) = self.integrating.iter().find(|name| !self.outputs.contains(name)) {
            return Err(words::unknown("output", name, self.outputs.iter().map(String::as_str)).argument("integrating"));
        }
        if !self.inputs.is_empty() && self.nu < self.delay {
            return Err(Error::invalid(format!("`nu` is {}, below the delay of {}", self.nu, self.delay))
                .hint("`nu` is the oldest lag of the inputs and `delay` the newest")
                .argument("nu"));
        }
        let differenced = self.outputs.iter().any(|name| self.angles.contains(name)) || !self.integrating.is_empty();
        let needed = self.differences.max(usize::from(differenced)).max(2 * usize::from(!self.friction.is_empty()));
        if self.ny < needed {
            return Err(
                Error::invalid(format!("these differences of the outputs need `ny: {needed}` or more")).argument("ny")
            );
        }
        if !self.friction.is_empty() && self.friction.len() != self.outputs.len() {
            return Err(Error::invalid("`friction` needs one number for each output").argument("friction"));
        }
        let ordered = self.saturation.iter().all(|bounds| bounds.low < bounds.high);
        if !ordered || ![0, self.outputs.len()].contains(&self.saturation.len()) {
            return Err(
                Error::invalid("`saturation` needs a low and a high end for each output").argument("saturation")
            );
        }
        for (argument, values) in [("friction", &self.friction), ("memory", &self.memory)] {
            if !values.iter().all(|value| *value > 0.0 && *value < 1e12) {
                return Err(Error::invalid(format!("`{argument}` takes positive numbers")).argument(argument));
            }
        }
        Ok(())
    }
}
