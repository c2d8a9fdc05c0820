//! Puts a recording on the plant's clock: one row for each sample of the reference that it covers.

use std::path::Path;

use super::{evidence, folder};
use crate::data::{Between, Grid, Log, resample};
use crate::math::stats;
use crate::plant::Plant;
use crate::{Error, Result, words};

/// How many samples two clocks or two lengths may differ by and still agree.
pub const SLACK: i64 = 2;
/// A recording that is sampled more than this many times slower than the plant is refused.
pub const COARSEST: f64 = 3.0;

/// A recording as it is in its file.
pub struct Raw {
    log: Log,
    /// The measured columns, then the inputs if all of them were logged.
    columns: Vec<Vec<f64>>,
    outputs: usize,
    measured: usize,
    pub notes: Vec<String>,
}

/// A recording on the plant's clock.
pub struct Aligned {
    /// For each row, its sample of the reference.
    pub steps: Vec<i64>,
    /// The rows at which an episode or a gap begins.
    cuts: Vec<usize>,
    pub measured: Vec<Vec<f64>>,
    pub outputs: usize,
    /// What really ran: as logged, or else the reference.
    pub inputs: Vec<Vec<f64>>,
    pub inputs_were_logged: bool,
    /// How many samples longer than the reference it was.
    pub surplus: i64,
    /// Whether its clock was another than the reference's, so that its first row was taken as the start.
    pub reclocked: bool,
    pub dt: f64,
    pub notes: Vec<String>,
}

impl Raw {
    pub fn read(plant: &Plant, path: &Path) -> Result<Self> {
        let (log, notes) = folder::read(path, plant.dt)?;
        let mentioned = plant.inputs().iter().any(|name| log.resolve(name).is_ok());
        let names = plant.measured().iter().chain(plant.inputs().iter().filter(|_| mentioned));
        let columns = names.map(|name| Ok(folder::column(&log, name, path)?.to_vec())).collect::<Result<_>>()?;
        Ok(Self { log, columns, outputs: plant.outputs().len(), measured: plant.measured().len(), notes })
    }

    pub fn outputs(&self) -> impl Iterator<Item = &[f64]> {
        self.columns[..self.outputs].iter().map(Vec::as_slice)
    }

    pub fn measured(&self) -> impl Iterator<Item = &[f64]> {
        self.columns[..self.measured].iter().map(Vec::as_slice)
    }

    pub fn episodes(&self) -> impl Iterator<Item = std::ops::Range<usize>> {
        self.log.episodes()
    }

    fn has_inputs(&self) -> bool {
        self.columns.len() > self.measured
    }
}

impl Aligned {
    pub fn new(plant: &Plant, raw: &Raw, reference: Option<&[Vec<f64>]>) -> Result<Self> {
        let (dt, number) = (plant.dt, words::number);
        let length = reference.map_or(raw.log.rows(), |reference| reference[0].len()) as i64;
        if reference.is_none() && !raw.has_inputs() {
            return Err(Error::failed("it has no inputs, and the reference that it answers is missing")
                .hint("restore the reference"));
        }
        let logged_dt = match raw.log.dt() {
            Some(logged) => logged,
            None if raw.log.rows() as i64 == length => dt,
            None => {
                return Err(Error::failed("it has no time column, and not as many rows as the reference")
                    .hint("add `t`, in seconds"));
            }
        };
        if logged_dt > COARSEST * dt {
            return Err(Error::failed(format!(
                "it has a row every {} s, too few for a plant at {} s",
                number(logged_dt),
                number(dt)
            ))
            .hint("log faster, and give `t` in seconds"));
        }
        let start = if raw.log.dt().is_some() { raw.log.time(0) } else { 0.0 };
        let mut aligned = Self::on_grid(raw, logged_dt, dt, start, length);
        let Some(reference) = reference else { return Ok(aligned) };

        // The clock is the reference's, unless it is far off, or is offset while the length is just right.
        let offset = (start / dt).round() as i64;
        let complete = aligned.surplus.abs() <= SLACK;
        aligned.reclocked = offset.saturating_abs() > length || (complete && offset.abs() > SLACK);
        if !aligned.reclocked {
            aligned = Self::on_grid(raw, logged_dt, dt, 0.0, length);
        }
        if aligned.inputs_were_logged {
            let shift = evidence::input_shift(&aligned, reference);
            aligned.steps.iter_mut().for_each(|step| *step += shift);
        }
        aligned.trim(length);
        let covered = aligned.steps.len() as i64;
        if 2 * covered < length {
            let (covered, whole) = (number(covered as f64 * dt), number(length as f64 * dt));
            return Err(Error::failed(format!("it covers only {covered} s of the reference's {whole} s, under half"))
                .hint("move it away and record again; `t` is in seconds since the reference began"));
        }
        let resampled = !crate::data::same_rate(logged_dt, dt);
        if !aligned.inputs_were_logged || (resampled && aligned.follows(reference)) {
            aligned.inputs = aligned.along(reference, 0);
        }
        aligned.note(length, Some(logged_dt).filter(|_| resampled));
        Ok(aligned)
    }

    /// Resamples to the instants `origin` + k·`dt`.
    fn on_grid(raw: &Raw, logged_dt: f64, dt: f64, origin: f64, length: i64) -> Self {
        let (mut steps, mut cuts, mut columns) = (Vec::<i64>::new(), Vec::new(), vec![Vec::new(); raw.columns.len()]);
        for rows in raw.log.episodes() {
            let mut begin = if raw.log.dt().is_some() { (raw.log.time(rows.start) - origin) / dt } else { 0.0 };
            // Episodes whose clocks each start anew ran one after the other.
            begin = steps.last().map_or(begin, |&last| begin.max(last as f64 + 1.0));
            let span = (rows.len() - 1) as f64 * logged_dt / dt;
            let on_samples = (span - (rows.len() - 1) as f64).abs() < 0.25 && (begin - begin.round()).abs() < 0.25;
            let (first, last) = ((begin - 1e-6).ceil(), (begin + span + 1e-6).floor());
            let grid = Grid {
                first: (first - begin).max(0.0) * dt / logged_dt,
                step: dt / logged_dt,
                count: (last - first + 1.0) as usize,
            };
            let (first, count) = if on_samples { (begin.round(), rows.len()) } else { (first, grid.count) };
            cuts.push(steps.len());
            steps.extend((0..count as i64).map(|row| first.clamp(-1e15, 1e15) as i64 + row));
            for (column, values) in columns.iter_mut().zip(&raw.columns) {
                let values = &values[rows.clone()];
                column.extend(if on_samples { values.to_vec() } else { resample(values, grid, Between::Smooth) });
            }
        }
        Self {
            surplus: steps.last().zip(steps.first()).map_or(0, |(last, first)| last - first + 1) - length,
            steps,
            cuts,
            inputs: columns.split_off(raw.measured),
            measured: columns,
            outputs: raw.outputs,
            inputs_were_logged: raw.has_inputs(),
            reclocked: false,
            dt,
            notes: Vec::new(),
        }
    }

    /// Leaves out the rows before and after the reference.
    fn trim(&mut self, length: i64) {
        let (first, end) =
            (self.steps.partition_point(|&step| step < 0), self.steps.partition_point(|&step| step < length));
        self.steps = self.steps[first..end].to_vec();
        self.measured.iter_mut().chain(&mut self.inputs).for_each(|column| *column = column[first..end].to_vec());
        self.cuts.iter_mut().for_each(|cut| *cut = cut.saturating_sub(first));
    }

    /// The values that `channels` have `shift` samples after each row. They rest before and after their ends.
    pub fn along(&self, channels: &[Vec<f64>], shift: i64) -> Vec<Vec<f64>> {
        channels
            .iter()
            .map(|channel| self.steps.iter().map(|step| evidence::held(channel, step + shift)).collect())
            .collect()
    }

    /// Whether the logged inputs differ from the reference by no more than sampling at another rate explains.
    fn follows(&self, reference: &[Vec<f64>]) -> bool {
        self.inputs.iter().zip(self.along(reference, 0)).all(|(logged, sent)| {
            let changes: Vec<f64> = sent.windows(2).map(|pair| pair[1] - pair[0]).collect();
            let misses: Vec<f64> = logged.iter().zip(&sent).map(|(logged, sent)| logged - sent).collect();
            stats::rms(&misses) <= stats::rms(&changes) + 1e-9 * stats::rms(&sent)
        })
    }

    fn note(&mut self, length: i64, resampled_from: Option<f64>) {
        let seconds = |steps: i64| words::number(steps as f64 * self.dt);
        let (first, end) = (self.steps.first().map_or(0, |&first| first), self.steps.last().map_or(0, |last| last + 1));
        self.notes = [
            resampled_from.map(|from| format!("resampled from a row every {} s", words::number(from))),
            (first > SLACK).then(|| format!("it begins {} s after the reference", seconds(first))),
            (end < length - SLACK).then(|| format!("it ends {} s before the reference", seconds(length - end))),
            (self.surplus > SLACK).then(|| "the rows before and after the reference are left out".into()),
            (self.reclocked && !self.inputs_were_logged)
                .then(|| "its first row is taken as the reference's first".into()),
        ]
        .into_iter()
        .flatten()
        .collect();
    }

    pub fn into_log(self, plant: &Plant) -> Result<Log> {
        Ok(plant.log(self.measured, self.inputs)?.cut_at(self.cuts))
    }
}
