//! Records a plant in closed loop, under a control law that the user wrote as a formula.

use super::{Plant, named_values, position};
use crate::data::Log;
use crate::math::Stream;
use crate::script::{Formula, Machine, Slot};
use crate::signal::{ChannelLimits, Limits};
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
    input: Vec<f64>,
    /// Empty where the inputs are not limited.
    limits: Vec<ChannelLimits>,
    clamped: usize,
}

enum Source {
    Time,
    Column { column: usize, lag: usize },
}

impl Plant {
    /// Simulates `rows` rows under `controller`, which logs them. Before an episode's first row, the law sees that
    /// row's measurements and inputs of zero.
    pub(super) fn close_loop(
        &self,
        controller: &mut Controller,
        rows: usize,
        start: Option<&[f64]>,
        stream: Stream,
    ) -> Result<()> {
        let mut simulation = self.simulate_from(&[stream.index(0)], start)?;
        for row in 1..=rows {
            let input = controller.respond(simulation.measured())?;
            if row == rows {
                break;
            } else if simulation.ended(0) {
                simulation = self.simulate(&[stream.index(controller.begin_episode())])?;
            } else {
                simulation.step(input)?;
            }
        }
        Ok(())
    }
}

impl<'a> Controller<'a> {
    /// With `limits`, the inputs are clamped to their values and velocities, from home.
    pub fn new(plant: &'a Plant, law: &'a Formula, limits: Option<&Limits>) -> Result<Self> {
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
            input: vec![0.0; inputs.len()],
            limits: limits.map_or(Ok(Vec::new()), |limits| limits.channels(inputs.len()))?,
            clamped: 0,
        })
    }

    pub fn clamping_note(&self) -> Option<String> {
        (self.clamped > 0)
            .then(|| format!("the limits clamped the control law at {}", words::count(self.clamped, "step")))
    }

    /// Logs a row of measurements, and chooses the input for it.
    pub fn respond(&mut self, measured: &[f64]) -> Result<&[f64]> {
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
        self.input.iter_mut().zip(&self.order).for_each(|(input, &result)| *input = self.results[result]);
        if self.input.iter().any(|value| !value.is_finite()) {
            let (input, time) = (named_values(self.plant.inputs(), &self.input), row as f64 * self.plant.dt);
            let (time, seen) = (words::number(time), named_values(&self.plant.measured, measured));
            return Err(Error::failed(format!("the control law gives {input} at t = {time} s, where {seen}"))
                .hint("look for a division by zero, or lower the gains if the loop is unstable"));
        }
        let mut clamped = false;
        for ((input, limits), past) in self.input.iter_mut().zip(&self.limits).zip(&self.columns[measured.len()..]) {
            let allowed =
                limits.clamp_step(past[first..].last().copied().unwrap_or(limits.home), *input, self.plant.dt);
            clamped |= std::mem::replace(input, allowed) != allowed;
        }
        self.clamped += usize::from(clamped);
        self.columns[measured.len()..].iter_mut().zip(&self.input).for_each(|(column, &value)| column.push(value));
        Ok(&self.input)
    }

    /// Makes the next row the first of a new episode, and returns that episode's number.
    pub fn begin_episode(&mut self) -> u64 {
        self.episode_starts.push(self.columns[0].len());
        self.episode_starts.len() as u64 - 1
    }

    pub fn into_log(mut self) -> Result<Log> {
        let inputs = self.columns.split_off(self.plant.measured.len());
        Ok(self.plant.log(self.columns, inputs)?.cut_at(self.episode_starts))
    }
}
