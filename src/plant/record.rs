//! Records a simulated plant in open loop.

use super::Plant;
use crate::data::Log;
use crate::math::Stream;
use crate::signal::Signal;
use crate::{Error, Result, caps, words};

impl Plant {
    /// Runs the plant under `signal`, from the state `start` or else from its own. A state that ends an episode is
    /// that episode's last row, and the next row begins a new one while the signal goes on.
    pub fn record(&self, signal: &Signal, start: Option<&[f64]>, stream: Stream) -> Result<Log> {
        self.record_samples(self.sample(signal)?, start, stream)
    }

    /// Like [`Plant::record`], with one column of samples for each input.
    pub fn record_samples(&self, inputs: Vec<Vec<f64>>, start: Option<&[f64]>, stream: Stream) -> Result<Log> {
        self.check_channels(inputs.len())?;
        let rows = inputs.iter().map(Vec::len).min().unwrap_or(0);
        let mut columns: Vec<Vec<f64>> = self.measured.iter().map(|_| Vec::with_capacity(rows)).collect();
        let mut episode_starts = Vec::new();
        while let Some(first) = columns.first().map(Vec::len).filter(|&first| first < rows) {
            let stream = stream.index(episode_starts.len() as u64);
            self.begin(&[stream], start.filter(|_| first == 0))?.run(&inputs, first..rows, &mut columns)?;
            for (column, deviation, mut random) in self.sensors(stream) {
                columns[column][first..].iter_mut().for_each(|value| *value += deviation * random.normal());
            }
            episode_starts.push(first);
        }
        Ok(self.log(columns, inputs)?.cut_at(episode_starts))
    }

    /// The samples that this plant would be sent for `signal`.
    pub fn sample(&self, signal: &Signal) -> Result<Vec<Vec<f64>>> {
        self.check_channels(signal.channels())?;
        signal.sample(self.dt, self.rows(signal.duration())?)
    }

    /// The number of rows in a recording of `duration` seconds.
    pub fn rows(&self, duration: f64) -> Result<usize> {
        let rows = (duration / self.dt).round();
        if rows.is_nan() || rows < 1.0 {
            let (duration, dt) = (words::number(duration), words::number(self.dt));
            return Err(Error::invalid(format!("a recording of {duration} s holds no sample of {dt} s"))
                .hint("lengthen the duration")
                .argument("duration"));
        }
        caps::SAMPLES.check(rows * (self.measured.len() + self.inputs().len()) as f64)?;
        Ok(rows as usize)
    }

    /// Refuses a number of channels other than that of the inputs.
    pub fn check_channels(&self, channels: usize) -> Result<()> {
        if channels == self.inputs().len() {
            return Ok(());
        }
        let (given, wanted) = (words::count(channels, "channel"), words::count(self.inputs().len(), "input"));
        Err(Error::invalid(format!("the plant has {wanted}, but is given {given}"))
            .hint(format!("give one channel for each of {}", words::list(self.inputs()))))
    }

    /// A log with this plant's columns and no rows.
    pub fn empty_log(&self) -> Result<Log> {
        self.log(vec![Vec::new(); self.measured.len()], vec![Vec::new(); self.inputs().len()])
    }

    /// A log of the states, the inputs and the outputs, in that order.
    pub(super) fn log(&self, measured: Vec<Vec<f64>>, inputs: Vec<Vec<f64>>) -> Result<Log> {
        let mut columns: Vec<_> = self.measured.iter().cloned().zip(measured).collect();
        columns.rotate_left(self.outputs().len());
        let states = columns.len() - self.outputs().len();
        columns.splice(states..states, self.inputs().iter().cloned().zip(inputs));
        Ok(Log::new(Some(self.dt), columns)?.with_roles(self.roles.clone()))
    }
}
