//! Runs a plant after desired outputs, with or without an inverse model in front of it.

mod outside;

use std::ops::RangeInclusive;
use std::sync::Arc;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Status, Step, Stepper};
use crate::caps;
use crate::learn::Model;
use crate::math::{Stream, matrix, stats};
use crate::plant::Plant;
use crate::script::LANES;
use crate::signal::{Limiter, Limits, Signal};
use crate::{Error, Result, words};

/// What to leave out of a [`Tracking`], and what to keep in it.
#[derive(Debug, Clone, Copy, Default)]
pub struct TrackOptions<'a> {
    /// Seconds at the start of each signal that are not scored.
    pub settle: f64,
    /// How many of the first signals keep their samples.
    pub traces: usize,
    /// Whether the traces include the model's predictive deviation.
    pub deviation: bool,
    /// What the reference keeps, in place of the model's limits.
    pub limits: Option<&'a Limits>,
}

/// One signal's samples, a list for each channel.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Trace {
    /// The output that was asked for.
    pub desired: Vec<Vec<f64>>,
    /// The plant's output; without sensor noise if it is simulated.
    pub output: Vec<Vec<f64>>,
    /// What was sent to the plant.
    pub reference: Vec<Vec<f64>>,
    /// The model's predictive standard deviation of the reference, if it was asked for.
    pub deviation: Vec<Vec<f64>>,
}

/// How well a plant followed some signals.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tracking {
    /// Each signal's root mean square error, over its scored samples and its channels.
    pub errors: Vec<f64>,
    /// The largest scored error in any signal and channel.
    pub worst: f64,
    /// The steps of all signals together.
    pub steps: usize,
    /// Those at which a limit changed the reference.
    pub clamped: usize,
    /// Those at which the model was outside its data.
    pub outside: usize,
    /// The sample time.
    pub dt: f64,
    /// The samples at the start of each signal that are not scored.
    pub settling: usize,
    /// One for each signal that was kept.
    pub traces: Vec<Trace>,
    /// What the user should know of an outside plant's recordings. They name files, so no digest covers them.
    #[serde(skip)]
    pub notes: Vec<String>,
}

impl Tracking {
    /// The mean over the signals of each one's RMS error.
    pub fn rms(&self) -> f64 {
        stats::mean(&self.errors)
    }

    fn append(&mut self, other: Self) {
        self.errors.extend(other.errors);
        self.traces.extend(other.traces);
        self.notes.extend(other.notes);
        self.worst = self.worst.max(other.worst);
        self.steps += other.steps;
        self.clamped += other.clamped;
        self.outside += other.outside;
    }
}

/// Runs a plant after each signal, from its start. Without a model the desired output is the reference.
pub fn track(
    plant: &Plant,
    signals: &[Signal],
    model: Option<&Model>,
    options: TrackOptions,
    stream: Stream,
) -> Result<Tracking> {
    let limited = model.zip(options.limits).map(|(model, limits)| with_limits(model, plant, limits)).transpose()?;
    let (job, mut all) = Job::new(plant, signals, limited.as_ref().or(model), options)?;
    let run = |(group, signals): (usize, &[Signal])| {
        let streams: Vec<Stream> = (0..signals.len()).map(|lane| stream.index((group * LANES + lane) as u64)).collect();
        let kept = options.traces.saturating_sub(group * LANES).min(signals.len());
        match signals.len() {
            1 => job.simulate::<1>(signals, &streams, kept),
            _ => job.simulate::<LANES>(signals, &streams, kept),
        }
    };
    if plant.is_outside() {
        for (index, signal) in signals.iter().enumerate() {
            all.append(job.try_outside(signal, stream.index(index as u64), index < options.traces)?);
        }
    } else {
        let groups: Vec<Result<Tracking>> = signals.par_chunks(LANES).enumerate().map(run).collect();
        groups.into_iter().try_for_each(|group| group.map(|group| all.append(group)))?;
    }
    if !all.rms().is_finite() {
        return Err(Error::failed("the loop diverged: the tracking error is too large to square")
            .hint("check that the plant is stable, and give the model `limits`"));
    }
    Ok(all)
}

/// The model under limits that are in the order of the plant's inputs.
fn with_limits(model: &Model, plant: &Plant, limits: &Limits) -> Result<Model> {
    let writes = Wiring::new(model, plant)?.inputs;
    let mut inputs: Vec<usize> = (0..writes.len()).collect();
    inputs.sort_by_key(|&input| writes[input]);
    model.clone().with_limits(&reordered(limits, &inputs)?)
}

/// The limits with their channels in this order.
fn reordered(limits: &Limits, order: &[usize]) -> Result<Limits> {
    let channels = limits.channels(order.len())?;
    Limits::new(order.iter().map(|&channel| channels[channel]).collect())?
        .with_outputs(limits.output_entries().to_vec())
}

/// How a model's columns meet a plant's.
#[derive(Default)]
struct Wiring {
    /// The shift at which the model writes the input that is sent now.
    present: i32,
    /// Each column that the model is given, with all the shifts that a tick reads from the present on.
    windows: Vec<(usize, RangeInclusive<i32>)>,
    /// The same after the first step, when only the newest sample and any measurement are news.
    news: Vec<(usize, RangeInclusive<i32>)>,
    /// For each of those, the plant's channel, and whether its present value is the measured one.
    channels: Vec<(usize, bool)>,
    /// The samples of the desired outputs that are needed after the present one.
    preview: usize,
    /// For each of the plant's inputs, the write that gives it.
    inputs: Vec<usize>,
}

impl Wiring {
    fn new(model: &Model, plant: &Plant) -> Result<Self> {
        model.check_sample_time(Some(plant.dt()), "plant")?;
        let (layout, writes) = (&model.layout, &model.layout.steppable()?.writes);
        let present = writes[0].shift;
        let write_of =
            |input: &String| writes.iter().position(|write| write.column == *input && write.shift == present);
        let inputs: Option<Vec<usize>> = plant.inputs().iter().map(write_of).collect();
        let Some(inputs) = inputs.filter(|inputs| inputs.len() == writes.len()) else {
            let gives = words::list(writes.iter().map(|write| &write.column));
            return Err(Error::invalid(format!(
                "the model gives {gives}, but the plant takes {}",
                words::list(plant.inputs())
            ))
            .hint("`track` needs an inverse model, whose targets are the plant's inputs")
            .argument("model"));
        };
        let mut wiring = Self { present, inputs, ..Self::default() };
        for (name, newest) in layout.read_only() {
            let (column, newest) = (layout.column_number(name), newest.max(present));
            let Some(channel) = plant.measured().iter().position(|measured| measured == name) else {
                return Err(words::unknown("column of the plant", name, plant.measured().iter().map(String::as_str))
                    .context("the model cannot run on this plant"));
            };
            let is_output = channel < plant.outputs().len();
            if !is_output && newest + layout.lookahead as i32 > present {
                return Err(Error::invalid(format!(
                    "the model needs future values of `{name}`, which is not an output"
                ))
                .hint("only the plant's outputs have desired values"));
            }
            let is_measured = !is_output || layout.measured().contains(&name);
            wiring.windows.push((column, present..=newest));
            wiring.news.push((column, if is_measured { present } else { newest }..=newest));
            wiring.channels.push((channel, is_measured));
            wiring.preview = wiring.preview.max((newest - present) as usize + layout.lookahead);
        }
        Ok(wiring)
    }

    fn has_feedback(&self) -> bool {
        self.channels.iter().any(|&(_, is_measured)| is_measured)
    }
}

struct Job<'a> {
    plant: &'a Plant,
    model: Option<&'a Model>,
    step: Option<Arc<Step>>,
    wiring: Wiring,
    options: TrackOptions<'a>,
    settling: usize,
}

impl<'a> Job<'a> {
    /// The checked job, and its result before any signal.
    fn new(
        plant: &'a Plant,
        signals: &[Signal],
        model: Option<&'a Model>,
        options: TrackOptions<'a>,
    ) -> Result<(Self, Tracking)> {
        let (dt, channels) = (plant.dt(), plant.outputs().len());
        if signals.is_empty() {
            return Err(Error::invalid("there is no signal to track").argument("signals"));
        } else if !(options.settle >= 0.0 && options.settle.is_finite()) {
            return Err(Error::invalid("`settle` is zero or a positive number of seconds").argument("settle"));
        } else if model.is_none() && plant.inputs().len() != channels {
            return Err(Error::invalid(
                "without a model the desired output is the reference, which needs as many inputs as outputs",
            )
            .hint("give `track` an inverse model"));
        }
        let (settling, mut total) = ((options.settle / dt - 1e-9).ceil() as usize, 0.0);
        for signal in signals {
            if signal.channels() != channels {
                let (has, needs) = (words::count(signal.channels(), "channel"), words::count(channels, "output"));
                return Err(
                    Error::invalid(format!("a signal has {has}, but the plant has {needs}")).argument("signals")
                );
            } else if signal.checked_steps(dt)? <= settling {
                return Err(Error::invalid(format!(
                    "a signal of {} s leaves nothing to score",
                    words::number(signal.duration())
                ))
                .hint("lengthen it, or shorten `settle`"));
            }
            total += signal.duration() / dt * (3 * channels) as f64;
        }
        caps::SAMPLES.check(total)?;
        let wiring = model.map(|model| Wiring::new(model, plant)).transpose()?.unwrap_or_default();
        let step = model.map(Step::guarded).transpose()?.map(Arc::new);
        Ok((Self { plant, model, step, wiring, options, settling }, Tracking { dt, settling, ..Tracking::default() }))
    }

    fn simulate<const W: usize>(&self, signals: &[Signal], streams: &[Stream], kept: usize) -> Result<Tracking> {
        let (lanes, channels) = (signals.len(), self.plant.outputs().len());
        let mut follower = Follower::<W>::new(self, signals, kept)?;
        let mut simulation = self.plant.simulate(streams)?;
        let (mut inputs, longest) = (vec![0.0; self.plant.inputs().len() * lanes], follower.longest());
        let mut outputs = vec![0.0; channels * lanes];
        for step in 0..longest {
            outputs.copy_from_slice(simulation.outputs());
            follower.reference(step, simulation.measured(), &mut inputs)?;
            follower.observe(step, &outputs);
            if step + 1 < longest {
                simulation.step(&inputs)?;
            }
        }
        follower.finish()
    }
}

/// The controller's side of up to `W` runs, with their books. Slices are channel after channel, a lane each.
struct Follower<'a, const W: usize> {
    job: &'a Job<'a>,
    stepper: Option<Stepper<'a, W>>,
    /// Without a model, one for each of the inputs' values, if they are limited.
    limiters: Vec<Limiter>,
    /// Each lane's channels, with the preview past the end.
    desired: Vec<Vec<Vec<f64>>>,
    lengths: Vec<usize>,
    squares: [f64; W],
    /// Each lane's features at every step, where the deviation is wanted.
    features: Vec<Vec<Vec<f64>>>,
    result: Tracking,
}

impl<'a, const W: usize> Follower<'a, W> {
    fn new(job: &'a Job<'a>, signals: &[Signal], kept: usize) -> Result<Self> {
        let dt = job.plant.dt();
        let lengths: Vec<usize> = signals.iter().map(|signal| signal.steps(dt)).collect();
        let desired =
            signals.iter().zip(&lengths).map(|(signal, length)| signal.sample(dt, length + job.wiring.preview));
        let empty = |count: usize| vec![Vec::new(); count];
        let trace = Trace {
            output: empty(job.plant.outputs().len()),
            reference: empty(job.plant.inputs().len()),
            ..Trace::default()
        };
        let traces = vec![trace; kept];
        let features =
            job.model.filter(|_| job.options.deviation).map(|model| empty(model.layout.features.names.len()));
        let desired: Vec<Vec<Vec<f64>>> = desired.collect::<Result<_>>()?;
        let mut limiters = Vec::new();
        if let Some(limits) = job.options.limits.filter(|_| job.model.is_none()) {
            for (channel, limits) in limits.channels(job.plant.inputs().len())?.iter().enumerate() {
                let at_rest = |lane: &Vec<Vec<f64>>| Limiter::new(limits, dt, limits.value().clamp(lane[channel][0]));
                limiters.extend(desired.iter().map(at_rest));
            }
        }
        Ok(Self {
            job,
            limiters,
            stepper: job.model.zip(job.step.clone()).map(|(model, step)| Stepper::new(model, step, signals.len())),
            desired,
            squares: [0.0; W],
            features: features.map(|features| vec![features; traces.len()]).unwrap_or_default(),
            result: Tracking { steps: lengths.iter().sum(), traces, ..Tracking::default() },
            lengths,
        })
    }

    fn longest(&self) -> usize {
        self.lengths.iter().copied().max().unwrap_or(0)
    }

    /// The inputs to send at this step. A lane whose signal has ended holds its last desired value.
    #[inline(always)]
    fn reference(&mut self, step: usize, measured: &[f64], inputs: &mut [f64]) -> Result<()> {
        let (lanes, wiring) = (self.lengths.len(), &self.job.wiring);
        let wanted = |channel: usize, row: usize, lane: usize| {
            let desired: &[f64] = &self.desired[lane][channel];
            desired[row.min(desired.len() - 1)]
        };
        if let Some(stepper) = &mut self.stepper {
            let given = |index: usize, shift: i32| {
                let ((channel, is_measured), ahead) = (wiring.channels[index], (shift - wiring.present) as usize);
                let mut samples = [0.0; W];
                for (lane, sample) in samples[..lanes].iter_mut().enumerate() {
                    *sample = match is_measured && ahead == 0 {
                        true => measured[channel * lanes + lane],
                        false => wanted(channel, step + ahead, lane),
                    };
                }
                samples
            };
            let keep_features = |stepper: &Stepper<W>| {
                for (lane, columns) in self.features.iter_mut().enumerate() {
                    columns.iter_mut().zip(stepper.features()).for_each(|(column, values)| column.push(values[lane]));
                }
            };
            stepper.step(if step == 0 { &wiring.windows } else { &wiring.news }, Some(given), keep_features)?;
            for (channel, &write) in inputs.chunks_exact_mut(lanes).zip(&wiring.inputs) {
                channel.copy_from_slice(&stepper.outputs()[write][..lanes]);
            }
            for lane in 0..lanes {
                if stepper.status(lane) == Status::BadInput {
                    return Err(Error::failed(format!("the model's reference is not finite at step {step}"))
                        .hint("check that the loop is stable, and keep the signal near the model's data"));
                } else if step < self.lengths[lane] {
                    self.result.clamped += usize::from(stepper.is_clamped(lane));
                    self.result.outside += usize::from(stepper.status(lane) == Status::OutsideData);
                }
            }
        } else {
            for (channel, inputs) in inputs.chunks_exact_mut(lanes).enumerate() {
                inputs.iter_mut().enumerate().for_each(|(lane, input)| *input = wanted(channel, step, lane));
            }
            let mut changed = [false; W];
            for (at, (input, limiter)) in inputs.iter_mut().zip(&mut self.limiters).enumerate() {
                let allowed = limiter.step(*input);
                changed[at % lanes] |= std::mem::replace(input, allowed) != allowed;
            }
            self.result.clamped += (0..lanes).filter(|&lane| changed[lane] && step < self.lengths[lane]).count();
        }
        self.keep(step, inputs, |trace| &mut trace.reference);
        Ok(())
    }

    /// Scores the plant's outputs at this step.
    #[inline(always)]
    fn observe(&mut self, step: usize, outputs: &[f64]) {
        self.keep(step, outputs, |trace| &mut trace.output);
        if step < self.job.settling {
            return;
        }
        for (channel, outputs) in outputs.chunks_exact(self.lengths.len()).enumerate() {
            for (lane, output) in outputs.iter().enumerate().filter(|&(lane, _)| step < self.lengths[lane]) {
                let error = (output - self.desired[lane][channel][step]).abs();
                self.squares[lane] += error * error;
                if error > self.result.worst {
                    self.result.worst = error;
                }
            }
        }
    }

    #[inline(always)]
    fn keep(&mut self, step: usize, values: &[f64], part: impl Fn(&mut Trace) -> &mut Vec<Vec<f64>>) {
        let lanes = self.lengths.len();
        for (lane, trace) in self.result.traces.iter_mut().enumerate().filter(|&(lane, _)| step < self.lengths[lane]) {
            part(trace)
                .iter_mut()
                .zip(values.chunks_exact(lanes))
                .for_each(|(channel, values)| channel.push(values[lane]));
        }
    }

    fn finish(mut self) -> Result<Tracking> {
        let channels = self.job.plant.outputs().len();
        let error =
            |(length, squares): (&usize, f64)| (squares / ((length - self.job.settling) * channels) as f64).sqrt();
        self.result.errors = self.lengths.iter().zip(self.squares).map(error).collect();
        for ((trace, mut desired), &length) in self.result.traces.iter_mut().zip(self.desired).zip(&self.lengths) {
            desired.iter_mut().for_each(|channel| channel.truncate(length));
            trace.desired = desired;
        }
        if let Some(model) = self.job.model {
            for (trace, features) in self.result.traces.iter_mut().zip(&self.features) {
                let variances =
                    model.variances(&matrix::from_columns(features).subrows(0, trace.desired[0].len()).to_owned())?;
                let deviations =
                    |&write: &usize| variances.col_as_slice(write).iter().map(|variance| variance.sqrt()).collect();
                trace.deviation = self.job.wiring.inputs.iter().map(deviations).collect();
            }
        }
        Ok(self.result)
    }
}
