//! The rows of a log on which the default inverse is fitted, and the averaging of their errors over time.
//!
//! Sensor noise reaches the error of an inverse differentiated, so most of it lies far above the band of the
//! references. Left in, it shrinks the weights of the derivatives and hides the misfit that a plant would follow.
//! Errors are therefore averaged under overlapping triangles, each a fraction of the references' time scale wide.

use std::ops::Range;

use super::bank::Bank;
use super::tail::Tail;
use crate::Result;
use crate::data::Log;
use crate::math::simd::vectorized;
use crate::math::{add_scaled, dot, stats};

/// One `Vec` for each column of a table.
pub type Columns = Vec<Vec<f64>>;

/// Rows from the foot of a triangle to its tip.
const PHASES: usize = 4;

/// Longer logs get wider triangles.
const MOST_BLOCKS: usize = 4000;

/// A log's inputs and outputs.
#[derive(Debug, Clone)]
pub struct Recording<'a> {
    /// Over all episodes.
    pub inputs: Vec<&'a [f64]>,
    /// Over all episodes.
    pub outputs: Vec<&'a [f64]>,
    /// The rows of each episode.
    pub episodes: Vec<Range<usize>>,
    /// The samples in which the fastest input turns by one radian.
    pub time_scale: f64,
    /// The standard deviation of each output's sensor noise.
    pub noise: Vec<f64>,
}

impl<'a> Recording<'a> {
    /// These columns of a log.
    pub fn of(log: &'a Log, inputs: &[String], outputs: &[String]) -> Result<Self> {
        let columns = |names: &[String]| names.iter().map(|name| Ok(&log.column(name)?[..])).collect::<Result<_>>();
        let (inputs, outputs, episodes) = (columns(inputs)?, columns(outputs)?, log.episodes().collect());
        let own = Self { inputs, outputs, episodes, time_scale: 0.0, noise: Vec::new() };
        let scales = own.inputs.iter().map(|input| own.roughness(input, 1) / own.roughness(input, 2));
        // A sixth difference multiplies the variance of white noise by 924, and leaves nothing of a smooth signal.
        let noise = own.outputs.iter().map(|output| own.roughness(output, 6) / 924f64.sqrt()).collect();
        Ok(Self { time_scale: scales.fold(own.longest() as f64 / 20.0, f64::min), noise, ..own })
    }

    /// One episode of outputs alone.
    pub fn of_outputs(outputs: &'a [Vec<f64>]) -> Self {
        let episodes = std::iter::once(0..outputs[0].len()).collect();
        Self {
            inputs: Vec::new(),
            outputs: outputs.iter().map(Vec::as_slice).collect(),
            episodes,
            time_scale: 0.0,
            noise: Vec::new(),
        }
    }

    /// The rows of the longest episode.
    pub fn longest(&self) -> usize {
        self.episodes.iter().map(Range::len).max().unwrap_or(0)
    }

    /// The RMS of a column's `order`-th differences within episodes.
    fn roughness(&self, column: &[f64], order: usize) -> f64 {
        let differences = self.episodes.iter().flat_map(|episode| {
            (0..order).fold(column[episode.clone()].to_vec(), |values, _| {
                values.windows(2).map(|pair| pair[1] - pair[0]).collect()
            })
        });
        stats::rms(&differences.collect::<Vec<_>>())
    }

    /// The samples between the tips of neighbouring triangles.
    pub fn spacing(&self) -> usize {
        let rows = self.episodes.last().map_or(0, |episode| episode.end);
        ((0.25 * self.time_scale).round() as usize).max(rows.div_ceil(MOST_BLOCKS)).max(1)
    }
}

/// Evenly spaced rows of a recording. A block is the weighted mean of the rows under one triangle.
#[derive(Debug, Clone)]
pub struct Samples<'a> {
    /// What they are rows of.
    pub recording: &'a Recording<'a>,
    /// The episode and the row within it: every slot's first row, then every slot's second, so that averaging runs
    /// along whole vectors. A triangle rises over one slot and falls over the next.
    places: Vec<(usize, usize)>,
    phases: usize,
    /// One for each slot but the last; 0 where its triangle would span two episodes.
    weights: Vec<f64>,
}

impl<'a> Samples<'a> {
    /// The rows that are at least `margin` from the ends of their episode, or a fifth of the longest.
    pub fn new(recording: &'a Recording<'a>, spacing: usize, margin: usize) -> Self {
        let (phases, margin) = (spacing.min(PHASES), margin.min(recording.longest() / 5));
        let slots: Vec<(usize, usize)> = (recording.episodes.iter().enumerate())
            .flat_map(|(episode, rows)| {
                (0..rows.len().saturating_sub(2 * margin) / spacing).map(move |slot| (episode, margin + slot * spacing))
            })
            .collect();
        let shifted = |phase: usize| slots.iter().map(move |&(episode, row)| (episode, row + phase * spacing / phases));
        let weights = slots.windows(2).map(|pair| f64::from(pair[0].0 == pair[1].0)).collect();
        Self { recording, places: (0..phases).flat_map(shifted).collect(), phases, weights }
    }

    /// The given rows of a recording's first episode, for their features alone.
    pub fn at(recording: &'a Recording<'a>, rows: impl IntoIterator<Item = usize>) -> Self {
        Self { recording, places: rows.into_iter().map(|row| (0, row)).collect(), phases: 1, weights: Vec::new() }
    }

    /// How many blocks [`Samples::average`] gives.
    pub fn blocks(&self) -> usize {
        self.weights.len()
    }

    /// How many of those hold data.
    pub fn count(&self) -> f64 {
        self.weights.iter().filter(|&&weight| weight > 0.0).count() as f64
    }

    /// Each block's mean of a value in every row.
    pub fn average(&self, values: &[f64]) -> Vec<f64> {
        let mut means = vec![0.0; self.blocks()];
        self.average_into(values, &mut means);
        means
    }

    /// [`Samples::average`], into zeros.
    pub fn average_into(&self, values: &[f64], means: &mut [f64]) {
        let area = (self.phases * self.phases) as f64;
        for (phase, slots) in values.chunks_exact(self.blocks() + 1).enumerate() {
            add_scaled(means, (phase + 1) as f64 / area, &slots[..slots.len() - 1]);
            add_scaled(means, (self.phases - 1 - phase) as f64 / area, &slots[1..]);
        }
        vectorized(
            #[inline(always)]
            || means.iter_mut().zip(&self.weights).for_each(|(mean, weight)| *mean *= weight),
        );
    }

    /// Each input in every row.
    pub fn inputs(&self) -> Columns {
        let at = |input: &[f64], &(episode, row): &(usize, usize)| input[self.recording.episodes[episode].start + row];
        self.recording.inputs.iter().map(|input| self.places.iter().map(|place| at(input, place)).collect()).collect()
    }

    /// Each feature of a bank in every row.
    pub fn features(&self, bank: &Bank) -> Columns {
        let stencils = bank.stencils();
        let mut columns: Columns = (0..bank.delays.len())
            .flat_map(|output| self.derivatives(output, bank.delays[output], &stencils))
            .collect();
        columns.extend(bank.tails.iter().flat_map(|tail| self.tail(tail, bank.delays[tail.output])));
        columns
    }

    fn derivatives(&self, output: usize, delay: usize, stencils: &[Vec<f64>]) -> Columns {
        let (column, width) = (self.recording.outputs[output], stencils[0].len());
        let hold_ends = |rows: &Range<usize>| -> Vec<f64> {
            let sample =
                |index: usize| column[(rows.start + (index + delay).saturating_sub(width / 2)).min(rows.end - 1)];
            (0..rows.len() + width).map(sample).collect()
        };
        let padded: Columns = self.recording.episodes.iter().map(hold_ends).collect();
        let filter = |stencil: &Vec<f64>| {
            self.places.iter().map(|&(episode, row)| dot(stencil, &padded[episode][row..row + width])).collect()
        };
        stencils.iter().map(filter).collect()
    }

    /// Each part of a tail in every row.
    pub(super) fn tail(&self, tail: &Tail, delay: usize) -> Columns {
        let column = self.recording.outputs[tail.output];
        let states: Vec<_> = self.recording.episodes.iter().map(|rows| tail.run(&column[rows.clone()])).collect();
        let state = |&(episode, row): &(usize, usize)| states[episode][(row + delay).min(states[episode].len() - 1)];
        (0..tail.parts()).map(|part| self.places.iter().map(|place| state(place)[part]).collect()).collect()
    }
}
