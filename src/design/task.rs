//! The motions that the user wants to track, as samples.

use std::sync::OnceLock;

use super::observer::Observer;
use crate::caps::{Cap, SAMPLES};
use crate::data::Log;
use crate::learn::{Extents, Layout, Model, Ranges};
use crate::math::{Matrix, matrix, stats};
use crate::signal::{Interval, Limits, Signal};
use crate::{Error, Result, words};

/// One `Vec` for each channel.
pub(super) type Columns = Vec<Vec<f64>>;

const FEWEST_STEPS: f64 = 50.0;

/// Steps in one episode.
pub const EPISODE: Cap = Cap { what: "steps in one episode", most: 2_000_000, remedy: "use more, shorter episodes" };
inventory::submit!(EPISODE);

/// Signals like those to be tracked, at a plant's sample time.
#[derive(Debug, Clone)]
pub struct Task {
    signals: Vec<Signal>,
    pub(super) dt: f64,
    /// Each signal's channels, once they are needed.
    sampled: OnceLock<Vec<Columns>>,
}

impl Task {
    /// Refuses signals that a plant with this many outputs could not follow.
    pub fn new(signals: Vec<Signal>, outputs: usize, dt: f64) -> Result<Self> {
        let refuse = |message: String, hint| Err(Error::invalid(message).hint(hint).argument("task"));
        if signals.is_empty() {
            return refuse("the task is empty".into(), "give at least one signal like those to be tracked");
        }
        let mut samples = 0.0;
        for signal in &signals {
            if signal.channels() != outputs {
                let (has, needs) = (words::count(signal.channels(), "channel"), words::count(outputs, "output"));
                let message = format!("a task signal has {has}, but the plant has {needs}");
                return refuse(message, "a formula that returns a list has one channel for each entry");
            }
            samples += (signal.checked_steps(dt).map_err(|error| error.argument("task"))? * outputs) as f64;
        }
        SAMPLES.check(samples)?;
        Ok(Self { signals, dt, sampled: OnceLock::new() })
    }

    /// Stands in where no task is given. It stands still, and so says nothing of sizes.
    pub fn unknown(outputs: usize, dt: f64) -> Result<Self> {
        Self::new(vec![Signal::from_control_points(1, dt, &vec![vec![0.0; 2]; outputs])?], outputs, dt)
    }

    /// Accepts the duration of an episode that has enough samples to learn from, and not too many to hold.
    pub fn check_duration(&self, duration: f64) -> Result<f64> {
        if duration < FEWEST_STEPS * self.dt {
            let (duration, least) = (words::number(duration), words::number(FEWEST_STEPS * self.dt));
            return Err(Error::invalid(format!("an episode of {duration} s is too short to learn from"))
                .hint(format!("give a `duration` of at least {least} s, which is {FEWEST_STEPS} of the plant's steps"))
                .argument("duration"));
        }
        EPISODE.check(duration / self.dt).map_err(|error| error.argument("duration"))?;
        Ok(duration)
    }

    /// Each signal's channels, with `preview` samples past its end.
    pub(super) fn samples(&self, preview: usize) -> Result<Vec<Columns>> {
        self.signals.iter().map(|signal| signal.sample(self.dt, signal.steps(self.dt) + preview)).collect()
    }

    fn sampled(&self) -> Result<&[Columns]> {
        if let Some(samples) = self.sampled.get() {
            return Ok(samples);
        }
        let samples = self.samples(0)?;
        Ok(self.sampled.get_or_init(|| samples))
    }

    /// The range of each output over all signals.
    pub(super) fn extents(&self) -> Result<Vec<Interval>> {
        let samples = self.sampled()?;
        let around = |output: usize| {
            samples.iter().flat_map(|signal| &signal[output]).copied().fold(Interval::EMPTY, Interval::including)
        };
        Ok((0..samples[0].len()).map(around).collect())
    }

    /// Where each output is at the start of the first signal.
    pub(super) fn starts(&self) -> Result<Vec<f64>> {
        Ok(self.signals[0].sample(self.dt, 1)?.concat())
    }

    /// For each output, half of its range, and its largest velocity and acceleration. Those are at least what a sine
    /// over that range has at the task's frequency, so that a ramp too has an acceleration.
    pub(super) fn peaks(&self, duration: f64) -> Result<Vec<[f64; 3]>> {
        let (samples, frequency) = (self.sampled()?, self.frequency(duration)?);
        let peaks = |(output, extent): (usize, Interval)| {
            let swing = extent.width() / 2.0;
            let (mut velocity, mut acceleration) = (swing * frequency, swing * frequency * frequency);
            for triple in samples.iter().flat_map(|signal| signal[output].windows(3)) {
                velocity = velocity.max((triple[1] - triple[0]).abs() / self.dt);
                acceleration = acceleration.max((triple[2] - 2.0 * triple[1] + triple[0]).abs() / (self.dt * self.dt));
            }
            [swing, velocity, acceleration]
        };
        Ok(self.extents()?.into_iter().enumerate().map(peaks).collect())
    }

    /// Its typical angular frequency: RMS acceleration over RMS velocity on the fastest output, held to what an
    /// episode of this duration can show.
    pub(super) fn frequency(&self, duration: f64) -> Result<f64> {
        let samples = self.sampled()?;
        let frequency = |output: usize| {
            let (mut rates, mut changes) = (Vec::new(), Vec::new());
            for triple in samples.iter().flat_map(|signal| signal[output].windows(3)) {
                rates.push(triple[1] - triple[0]);
                changes.push((triple[2] - 2.0 * triple[1] + triple[0]).abs());
            }
            // Corners and steps would outweigh all smooth motion.
            let most = 3.0 * stats::quantile(&changes, 0.95);
            changes.iter_mut().for_each(|change| *change = change.min(most));
            stats::rms(&changes) / stats::rms(&rates) / self.dt
        };
        Ok((0..samples[0].len()).map(frequency).fold(10.0 / duration, f64::max).min(0.5 / self.dt))
    }

    /// For each signal, a structure's features at every `stride`-th step, were the plant of this log to follow it exactly.
    pub(super) fn followed(&self, observer: &Observer, stride: usize) -> Result<Vec<Matrix>> {
        let features = |outputs: Columns| {
            let steps = outputs[0].len() - observer.margin();
            // A signal may start with a jump in velocity, which no plant follows.
            observer.features(&outputs, &Vec::from_iter((observer.margin().min(steps / 10)..steps).step_by(stride)))
        };
        self.samples(observer.margin())?.into_iter().map(features).collect()
    }

    /// The same at about `count` evenly spread instants of all signals.
    pub(super) fn spread(&self, observer: &Observer, count: usize) -> Result<Matrix> {
        let stride = self.signals.iter().map(|signal| signal.steps(self.dt)).sum::<usize>().div_ceil(count.max(1));
        let signals = self.followed(observer, stride)?;
        let rows: Vec<_> = signals.iter().flat_map(Matrix::row_iter).collect();
        Ok(Matrix::from_fn(rows.len(), signals[0].ncols(), |row, feature| rows[row][feature]))
    }

    /// A structure's features at about `count` evenly spread instants of the task.
    pub fn candidates(&self, layout: &Layout, log: &Log, count: usize) -> Result<Matrix> {
        self.spread(&Observer::new(layout, log)?, count)
    }

    /// The range of each feature over the log and somewhat beyond the task, and of each input within its limits.
    pub fn ranges(&self, layout: &Layout, log: &Log, limits: &Limits) -> Result<Ranges> {
        let (candidates, seen) = (self.candidates(layout, log, 2000)?, Extents::of(layout, log)?);
        let mut ranges = Ranges::new();
        for (index, (name, [low, high])) in layout.features.names.iter().zip(seen.features).enumerate() {
            let wanted = Interval::around(candidates.col_as_slice(index));
            let margin = wanted.width() / 8.0;
            ranges.insert(name.clone(), [low.min(wanted.low - margin), high.max(wanted.high + margin)]);
        }
        let inputs = &log.roles().inputs;
        for (name, limits) in
            inputs.iter().zip(super::closed_limits(limits, inputs.len(), self)?.channels(inputs.len())?)
        {
            if layout.targets.names.contains(name) {
                ranges.insert(name.clone(), [limits.value().low, limits.value().high]);
            }
        }
        Ok(ranges)
    }

    /// A model's RMS predictive standard deviation over the task.
    pub fn uncertainty(&self, model: &Model, log: &Log) -> Result<f64> {
        let variances = model.variances(&self.candidates(&model.layout, log, 2000)?)?;
        Ok(stats::mean(&matrix::entries(variances.as_ref())).sqrt())
    }
}
