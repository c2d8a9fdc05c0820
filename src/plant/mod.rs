//! Plants: simulated dynamics, and machines outside the program. Knows nothing of the language.

mod calibrate;
mod compiled;
mod dynamics;
mod law;
mod linear;
mod outside;
mod record;
mod response;
mod sampling;
mod scripted;
mod simulation;
mod standard;

use std::sync::Arc;

pub use calibrate::Calibration;
pub use dynamics::{Dynamics, Rollouts};
use outside::{Bench, Process};
pub use outside::{Experiment, Pilot, ProcessOptions, Recording, Trial, Tried, interrupt};
pub use response::{Errors, Prediction, Response, check_stable};
use scripted::Scripted;
pub use simulation::Simulation;
pub use standard::{StandardPlant, standard_plants};

use crate::data::Roles;
use crate::{Error, Result, words};

/// Something that takes inputs and gives outputs at a fixed sample time.
#[derive(Debug, Clone)]
pub struct Plant {
    dt: f64,
    roles: Roles,
    measured: Vec<String>,
    /// The deviation of each measured column's sensor noise.
    noise: Vec<f64>,
    kind: Kind,
}

#[derive(Debug, Clone)]
enum Kind {
    Script(Arc<Scripted>),
    Other(Arc<dyn Dynamics>),
    Bench(Arc<Bench>),
    Process(Arc<Process>),
}

impl Plant {
    /// A plant that `dynamics` simulates. A state may also be an output; it then has one column.
    pub fn simulated(dt: f64, roles: Roles, dynamics: Arc<dyn Dynamics>) -> Result<Self> {
        Self::new(dt, roles, Kind::Other(dynamics))
    }

    fn new(dt: f64, roles: Roles, kind: Kind) -> Result<Self> {
        if !(dt > 0.0 && dt.is_finite()) {
            return Err(Error::invalid(format!("the sample time is {}", words::number(dt)))
                .hint("`dt` is a positive number of seconds")
                .argument("dt"));
        }
        let measured = measured_columns(&roles);
        let mut seen = indexmap::IndexSet::new();
        if let Some(name) = measured.iter().chain(&roles.inputs).find(|&name| !seen.insert(name)) {
            return Err(Error::invalid(format!("the plant has two columns named `{name}`")).hint("rename one"));
        }
        Ok(Self { dt, noise: vec![0.0; measured.len()], measured, roles, kind })
    }

    /// The same plant with sensor noise of this standard deviation on every measured column.
    pub fn with_noise(self, deviation: f64) -> Result<Self> {
        self.measured.clone().iter().try_fold(self, |plant, name| plant.with_noise_on(name, deviation))
    }

    /// The same plant with sensor noise of this standard deviation on one measured column.
    pub fn with_noise_on(mut self, name: &str, deviation: f64) -> Result<Self> {
        if !(deviation >= 0.0 && deviation.is_finite()) {
            return Err(Error::invalid(format!("the sensor noise is {}", words::number(deviation)))
                .hint("`noise` is a standard deviation: zero or more")
                .argument("noise"));
        }
        let column = position("measured column", name, &self.measured).map_err(|error| error.argument("noise"))?;
        self.noise[column] = deviation;
        Ok(self)
    }

    /// The sample time in seconds.
    pub fn dt(&self) -> f64 {
        self.dt
    }

    /// Which columns of its logs are inputs, outputs and states.
    pub fn roles(&self) -> &Roles {
        &self.roles
    }

    /// The names of its inputs.
    pub fn inputs(&self) -> &[String] {
        &self.roles.inputs
    }

    /// The names of its outputs.
    pub fn outputs(&self) -> &[String] {
        &self.roles.outputs
    }

    /// The names of the states that are not hidden.
    pub fn states(&self) -> &[String] {
        &self.roles.states
    }

    /// What a controller can see: the outputs, then the other states that are not hidden.
    pub fn measured(&self) -> &[String] {
        &self.measured
    }

    /// Whether it is a bench or a process, whose experiments are effects.
    pub fn is_outside(&self) -> bool {
        matches!(self.kind, Kind::Bench(_) | Kind::Process(_))
    }

    fn dynamics(&self) -> Result<&dyn Dynamics> {
        match &self.kind {
            Kind::Script(scripted) => Ok(&**scripted),
            Kind::Other(dynamics) => Ok(&**dynamics),
            Kind::Bench(_) | Kind::Process(_) => {
                Err(Error::invalid("this needs a simulated plant, and the plant is outside")
                    .hint("`record` a signal on it, from where it rests"))
            }
        }
    }
}

fn measured_columns(roles: &Roles) -> Vec<String> {
    let outputs: indexmap::IndexSet<&String> = roles.outputs.iter().collect();
    roles.outputs.iter().chain(roles.states.iter().filter(|name| !outputs.contains(name))).cloned().collect()
}

/// `stem` for one channel, else `stem1`, `stem2`, ….
fn channel_names(stem: &str, count: usize) -> Vec<String> {
    if count == 1 { vec![stem.into()] } else { (1..=count).map(|number| format!("{stem}{number}")).collect() }
}

/// The place of `name` among `names`.
fn position(what: &str, name: &str, names: &[String]) -> Result<usize> {
    let found = names.iter().position(|known| known == name);
    found.ok_or_else(|| words::unknown(what, name, names.iter().map(String::as_str)))
}

/// Names with their values, as "angle = 0.1, rate = 2". A long list is cut short.
fn named_values(names: &[String], values: &[f64]) -> String {
    const SHOWN: usize = 16;
    let pairs = names.iter().zip(values).take(SHOWN).map(|(name, &value)| format!("{name} = {}", words::number(value)));
    pairs.chain((names.len() > SHOWN).then(|| "…".into())).collect::<Vec<_>>().join(", ")
}
