//! A model's predictions along a log: one step ahead, n steps ahead or in free run.

use std::fmt;
use std::ops::Range;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{Replay, Stepper, Stretch};
use crate::data::Log;
use crate::learn::Model;
use crate::math::stats;
use crate::script::{LANES, Unary};
use crate::signal::Interval;
use crate::{Error, Result, words};

/// Steps spent on an n-step forecast. Past this, it is made from evenly spaced rows and not from every one.
const MOST_STEPS: usize = 50_000_000;

/// A prediction has diverged when it is this many ranges of the data away from the data.
const DIVERGED: f64 = 1000.0;

/// How far a model runs on its own predictions.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Horizon {
    /// This many steps, at least one, from the logged history.
    Steps(usize),
    /// To the end of each episode.
    Free,
}

impl fmt::Display for Horizon {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Steps(steps) => write!(out, "{} ahead", words::count(steps, "step")),
            Self::Free => out.write_str("free run"),
        }
    }
}

/// Where a prediction ran away.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Divergence {
    /// The output that did.
    pub output: String,
    /// The episode, from 0.
    pub episode: usize,
    /// The row of that episode at which it left the range of the data, widened by itself, for good.
    pub step: usize,
}

impl Divergence {
    /// The error that stands in for the figures of such a run.
    pub fn error(&self) -> Error {
        let episode = if self.episode > 0 { format!(" of episode {}", self.episode + 1) } else { String::new() };
        Error::failed(format!("the model diverges: `{}` runs away from step {}{episode}", self.output, self.step))
            .hint("fit on simulation error with `fit(horizon: \"free\")`, lower the degree, or let `identify` choose")
    }
}

/// Predictions beside what was logged. Each list of samples has one entry for each of `rows`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Forecast {
    /// What is predicted: columns, or at one step the targets of a structure made from formulas.
    pub names: Vec<String>,
    /// The log's row that is "now" at each prediction's last step.
    pub rows: Vec<usize>,
    /// The logged samples of each name.
    pub measured: Vec<Vec<f64>>,
    /// The predicted ones. An angle is given within π of the logged one.
    pub predicted: Vec<Vec<f64>>,
    /// Where the first run diverged, if any did. The samples stop there.
    pub divergence: Option<Divergence>,
}

/// Predicts along a log. The first `warmup` rows of each episode, and those that the lags need, are taken as known.
pub fn forecast(model: &Model, log: &Log, horizon: Horizon, warmup: usize) -> Result<Forecast> {
    model.check_sample_time(log.dt(), "log")?;
    let layout = &model.layout;
    layout.count(log)?;
    let ahead = layout.writes().iter().map(|write| write.shift).min().unwrap_or(0);
    let scored = |episode: Range<usize>| {
        let (usable, first) = (layout.usable(&episode), episode.start.saturating_add(warmup));
        Stretch { rows: usable.start.max(first.saturating_add_signed(-ahead as isize))..usable.end, episode }
    };
    let steps = if let Horizon::Steps(steps) = horizon { steps } else { 1 };
    let spans: Vec<Stretch> = log.episodes().map(scored).filter(|span| span.rows.len() >= steps).collect();
    if steps == 0 {
        return Err(Error::invalid("a horizon is at least 1 step, or \"free\"").argument("horizon"));
    } else if spans.is_empty() {
        let (warmup, steps) = (words::count(warmup, "row"), words::count(steps, "step"));
        return Err(Error::invalid(format!(
            "no episode is long enough for the lags, a warm-up of {warmup} and {steps}"
        ))
        .hint("shorten the warm-up or the horizon"));
    }
    match horizon {
        Horizon::Steps(1) => one_step(model, log, &spans),
        Horizon::Free if spans.len() < LANES / 2 => Runs::new(model, log, 0)?.all::<1>(&spans),
        Horizon::Free => Runs::new(model, log, 0)?.all::<LANES>(&spans),
        Horizon::Steps(_) => {
            let starts = |span: &Stretch| span.rows.start..span.rows.end + 1 - steps;
            let stride = (spans.iter().map(|span| starts(span).len()).sum::<usize>() * steps).div_ceil(MOST_STEPS);
            let from = |span: &Stretch, start| Stretch { episode: span.episode.clone(), rows: start..start + steps };
            let stretches =
                spans.iter().flat_map(|span| starts(span).step_by(stride).map(move |start| from(span, start)));
            Runs::new(model, log, steps - 1)?.all::<LANES>(&stretches.collect::<Vec<_>>())
        }
    }
}

impl Forecast {
    fn empty(names: Vec<String>) -> Self {
        let none = vec![Vec::new(); names.len()];
        Self { names, measured: none.clone(), predicted: none, ..Self::default() }
    }

    /// Predicted minus logged, for one name.
    pub fn errors(&self, output: usize) -> Vec<f64> {
        self.predicted[output]
            .iter()
            .zip(&self.measured[output])
            .map(|(predicted, logged)| predicted - logged)
            .collect()
    }

    /// The root mean square error of each name.
    pub fn rmse(&self) -> Result<Vec<f64>> {
        match &self.divergence {
            Some(divergence) => Err(divergence.error()),
            None => {
                let overflow = || Error::failed("the errors are too large to square").hint("use larger units");
                let rmse = |output| Some(stats::rms(&self.errors(output))).filter(|rmse| rmse.is_finite());
                (0..self.names.len()).map(|output| rmse(output).ok_or_else(overflow)).collect()
            }
        }
    }
}

fn one_step(model: &Model, log: &Log, spans: &[Stretch]) -> Result<Forecast> {
    let layout = &model.layout;
    // A NARX target is its output less known samples, so the two have the same error.
    let outputs = layout.narx.as_ref().map(|narx| &narx.outputs);
    let mut forecast = Forecast::empty(outputs.unwrap_or(&layout.targets.names).clone());
    layout.blocks(log, |rows, block| {
        let span = spans.get(spans.partition_point(|span| span.episode.end <= rows.start));
        let first = span.map_or(rows.end, |span| span.rows.start.clamp(rows.start, rows.end));
        let (predicted, skipped) = (model.predict(&block.x)?, first - rows.start);
        forecast.rows.extend(first..rows.end);
        for (index, name) in forecast.names.iter().enumerate() {
            let (targets, predicted) =
                (&block.y.col_as_slice(index)[skipped..], &predicted.col_as_slice(index)[skipped..]);
            let logged = if outputs.is_some() { &log.column(name)?[first..rows.end] } else { targets };
            forecast.measured[index].extend(logged);
            let bounds = layout.narx.iter().find_map(|narx| narx.saturation.get(index)).unwrap_or(&Interval::ALL);
            let sample = |row: usize| bounds.clamp(predicted[row] + (logged[row] - targets[row]));
            forecast.predicted[index].extend((0..logged.len()).map(sample));
        }
        Ok(())
    })?;
    Ok(forecast)
}

/// Runs of a model on its own predictions.
struct Runs<'a> {
    model: &'a Model,
    log: &'a Log,
    replay: Replay<'a>,
    /// The middle and the width of each produced column's range.
    ranges: Vec<(f64, f64)>,
    /// The steps of each run that are not kept.
    skipped: usize,
}

impl<'a> Runs<'a> {
    fn new(model: &'a Model, log: &'a Log, skipped: usize) -> Result<Self> {
        let replay = Replay::new(model, log)?;
        let mut ranges = Vec::new();
        for ((_, write), axis) in replay.writes.iter().zip(&model.scaling.targets) {
            let (low, high) = stats::extent(log.column(&write.column)?);
            ranges.push((low / 2.0 + high / 2.0, (high - low).max(2.0 * axis.half_width)));
        }
        Ok(Self { model, log, replay, ranges, skipped })
    }

    fn all<const W: usize>(&self, stretches: &[Stretch]) -> Result<Forecast> {
        let parts: Vec<Result<Forecast>> = stretches.par_chunks(W * 64).map(|part| self.some::<W>(part)).collect();
        let mut parts = parts.into_iter();
        let mut all = parts.next().unwrap_or_else(|| Ok(Forecast::default()))?;
        while all.divergence.is_none()
            && let Some(part) = parts.next().transpose()?
        {
            all.rows.extend(part.rows);
            all.measured.iter_mut().zip(part.measured).for_each(|(all, part)| all.extend(part));
            all.predicted.iter_mut().zip(part.predicted).for_each(|(all, part)| all.extend(part));
            all.divergence = part.divergence;
        }
        Ok(all)
    }

    fn some<const W: usize>(&self, stretches: &[Stretch]) -> Result<Forecast> {
        let writes = &self.replay.writes;
        let mut forecast = Forecast::empty(writes.iter().map(|(_, write)| write.column.clone()).collect());
        let (mut stepper, mut paths) = (
            Stepper::<W>::new(self.model, self.replay.step.clone(), W.min(stretches.len())),
            vec![Vec::new(); W * writes.len()],
        );
        for group in stretches.chunks(W) {
            paths.iter_mut().for_each(Vec::clear);
            self.replay.begin(&mut stepper, group);
            for step in 0..group.iter().map(|stretch| stretch.rows.len()).max().unwrap_or(0) {
                self.replay.step(&mut stepper, group, step)?;
                paths.iter_mut().zip(stepper.outputs().as_flattened()).for_each(|(path, &value)| path.push(value));
            }
            for (lane, stretch) in group.iter().enumerate() {
                let path = |output: usize| &paths[output * W + lane][..stretch.rows.len()];
                let runaway =
                    (0..writes.len()).filter_map(|output| Some((self.runaway(output, path(output))?, output))).min();
                let kept = self.skipped..runaway.map_or(stretch.rows.len(), |(step, _)| step);
                forecast.rows.extend(kept.clone().map(|step| stretch.rows.start + step));
                for (output, (column, write)) in writes.iter().enumerate() {
                    for step in kept.clone() {
                        let (logged, value) =
                            (self.replay.logged(*column, stretch, step, write.shift), path(output)[step]);
                        forecast.measured[output].push(logged);
                        forecast.predicted[output].push(if write.angle {
                            logged + Unary::Wrap.apply(value - logged)
                        } else {
                            value
                        });
                    }
                }
                if let Some((step, output)) = runaway {
                    let (write, row) = (&writes[output].1, stretch.rows.start - stretch.episode.start + step);
                    let episode = self.log.episodes().position(|episode| episode == stretch.episode).unwrap_or(0);
                    let step = row.saturating_add_signed(write.shift as isize);
                    forecast.divergence = Some(Divergence { output: write.column.clone(), episode, step });
                    return Ok(forecast);
                }
            }
        }
        Ok(forecast)
    }

    /// The step at which a path that diverges left the data for good.
    fn runaway(&self, output: usize, path: &[f64]) -> Option<usize> {
        let (middle, width) = self.ranges[output];
        let within = |value: f64, widths: f64| (value - middle).abs() <= widths * width;
        let gone = path.iter().position(|&value| !within(value, DIVERGED))?;
        Some(path[..gone].iter().rposition(|&value| within(value, 1.5)).map_or(0, |last| last + 1))
    }
}
