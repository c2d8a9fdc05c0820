//! Records a plant in closed loop, under a control law that the user wrote as a formula.

use super::{Experiment, Pilot, Plant, named_values, position};
use crate::data::Log;
use crate::script::{Formula, Machine, Slot};
use crate::signal::Limiter;
use crate::{Error, Result, words};

/// A control law, with the rows that it has seen and the inputs that it has chosen.
pub(super) struct Controller<'a> {
    plant: &'a Plant,
    machine: Machine<'a>,
    sources: Vec<Source>,
    /// For each of the plant's inputs, which of the formula's results it is.
    order: Vec<usize>,
    /// The measured columns, then the inputs.
    columns: Vec<Vec<f64>>,
    episode_starts: Vec<usize>,
    slots: Vec<f64>,
    results: Vec<f64>,
}

enum Source {
    Time,
    Column { column: usize, lag: usize },
}

impl Plant {
    /// Simulates `rows` rows under `controller`, which logs them, and returns how many the limits changed. Before an
    /// episode's first row, the law sees that row's measurements and inputs of zero.
    pub(super) fn close_loop(
        &self,
        controller: &mut Controller,
        rows: usize,
        start: Option<&[f64]>,
        &Experiment { stream, limits, .. }: &Experiment,
    ) -> Result<usize> {
        let channels = limits.map_or(Ok(Vec::new()), |limits| limits.channels(self.inputs().len()))?;
        let at_home = || Vec::from_iter(channels.iter().map(|limits| Limiter::new(limits, self.dt, limits.home)));
        let (mut simulation, mut limiters, mut clamped) =
            (self.simulate_from(&[stream.index(0)], start)?, at_home(), 0);
        for row in 1..=rows {
            let (mut inputs, mut changed) = (controller.steer(simulation.measured())?, false);
            for (input, limiter) in inputs.iter_mut().zip(&mut limiters) {
                let allowed = limiter.step(*input);
                changed |= std::mem::replace(input, allowed) != allowed;
            }
            clamped += usize::from(changed);
            controller.sent(&inputs);
            if row == rows {
                break;
            } else if simulation.ended(0) {
                simulation = self.simulate(&[stream.index(controller.episode_starts.len() as u64)])?;
                controller.restart();
                limiters = at_home();
            } else {
                simulation.step(&inputs)?;
            }
        }
        Ok(clamped)
    }
}

pub(super) fn clamping_note(steps: usize) -> Option<String> {
    (steps > 0).then(|| format!("the limits clamped the control law at {}", words::count(steps, "step")))
}

impl<'a> Controller<'a> {
    pub fn new(plant: &'a Plant, law: &'a Formula) -> Result<Self> {
        let names = [plant.measured(), plant.inputs()].concat();
        let source = |slot: &Slot| {
            let Slot::Column { name, shift } = slot else { return Ok(Source::Time) };
            let column = position("column", name, &names)?;
            let latest = if column < plant.measured.len() { 0 } else { -1 };
            if *shift > latest {
                return Err(Error::invalid(format!(
                    "a control law cannot read `{name}[{shift}]`: it is not known yet"
                ))
                .hint(format!("the latest that it can read is `{name}[{latest}]`")));
            }
            Ok(Source::Column { column, lag: shift.unsigned_abs() as usize })
        };
        let inputs = plant.inputs();
        law.names.iter().try_for_each(|name| position("input", name, inputs).map(drop))?;
        plant.check_channels(law.tape.outputs().len())?;
        let by_name = |(index, name)| law.names.iter().position(|given| given == name).unwrap_or(index);
        Ok(Self {
            plant,
            machine: law.tape.machine(),
            sources: law.slots.iter().map(source).collect::<Result<_>>()?,
            order: inputs.iter().enumerate().map(by_name).collect(),
            columns: vec![Vec::new(); names.len()],
            episode_starts: vec![0],
            slots: vec![0.0; law.slots.len()],
            results: vec![0.0; inputs.len()],
        })
    }

    pub fn into_log(mut self) -> Result<Log> {
        let inputs = self.columns.split_off(self.plant.measured.len());
        Ok(self.plant.log(self.columns, inputs)?.cut_at(self.episode_starts))
    }
}

impl Pilot for Controller<'_> {
    fn start(&mut self, _: &[f64]) -> Result<Option<Vec<f64>>> {
        Ok(None)
    }

    fn steer(&mut self, measured: &[f64]) -> Result<Vec<f64>> {
        let (row, first) = (self.columns[0].len(), self.episode_starts.last().copied().unwrap_or(0));
        self.columns.iter_mut().zip(measured).for_each(|(column, &value)| column.push(value));
        for (slot, source) in self.slots.iter_mut().zip(&self.sources) {
            *slot = match *source {
                Source::Time => row as f64 * self.plant.dt,
                Source::Column { column, lag } if lag <= row - first => self.columns[column][row - lag],
                Source::Column { column, .. } if column < measured.len() => self.columns[column][first],
                Source::Column { .. } => 0.0,
            };
        }
        self.machine.run(&self.slots, &mut self.results)?;
        let inputs: Vec<f64> = self.order.iter().map(|&result| self.results[result]).collect();
        if inputs.iter().any(|value| !value.is_finite()) {
            let (input, time) = (named_values(self.plant.inputs(), &inputs), row as f64 * self.plant.dt);
            let (time, seen) = (words::number(time), named_values(&self.plant.measured, measured));
            return Err(Error::failed(format!("the control law gives {input} at t = {time} s, where {seen}"))
                .hint("look for a division by zero, or lower the gains if the loop is unstable"));
        }
        Ok(inputs)
    }

    fn sent(&mut self, inputs: &[f64]) {
        let columns = &mut self.columns[self.plant.measured.len()..];
        columns.iter_mut().zip(inputs).for_each(|(column, &value)| column.push(value));
    }

    fn restart(&mut self) {
        self.episode_starts.push(self.columns[0].len());
    }
}
