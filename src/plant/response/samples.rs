//! A log as the linear fits see it: without units, and averaged over blocks of rows.
//!
//! Filters run at the full rate and only their outputs are averaged, so that a linear relation between columns holds
//! exactly between their blocks.

use std::ops::Range;

use super::basis::Chain;
use crate::data::Log;
use crate::math::{dot, stats};
use crate::{Error, Result};

/// One `Vec` for each column of a table.
pub(super) type Columns = Vec<Vec<f64>>;

/// The radians by which the inputs' highest frequencies may turn within a block.
const TURN_PER_BLOCK: f64 = 0.5;

/// Blocks in the longest episode, so that the plant's own ringing shows under a slow input.
const FEWEST_BLOCKS: usize = 150;

/// Blocks in the whole log, which bounds the memory.
const MOST_BLOCKS: usize = 20_000;

/// How a column loses its units: value = origin + size·scaled.
#[derive(Debug, Clone, Copy)]
pub(super) struct Axis {
    pub origin: f64,
    pub size: f64,
}

impl Axis {
    /// From the column's first value, in its RMS distance from there.
    fn of(column: &[f64]) -> Self {
        let (origin, (low, high)) = (column[0], stats::extent(column));
        // Dividing by the peak first keeps the squares of a diverging output finite.
        let peak = Self { origin, size: (high - origin).max(origin - low) };
        Self { origin, size: if peak.size > 0.0 { peak.size * stats::rms(&peak.scale(column)) } else { 1.0 } }
    }

    pub fn scale(self, column: &[f64]) -> Vec<f64> {
        column.iter().map(|value| (value - self.origin) / self.size).collect()
    }
}

#[derive(Debug, Clone)]
pub(super) struct Samples {
    pub inputs: Columns,
    pub outputs: Columns,
    pub input_axes: Vec<Axis>,
    pub output_axes: Vec<Axis>,
    pub episodes: Vec<Range<usize>>,
    /// The rows of the longest episode.
    pub longest: usize,
    /// The top of the inputs' band, in radians per sample.
    pub band: f64,
    /// The rows in a block.
    pub block: usize,
}

impl Samples {
    pub fn of(log: &Log) -> Result<Self> {
        let scaled = |names: &[String]| -> Result<(Vec<Axis>, Columns)> {
            if names.is_empty() || log.rows() == 0 {
                return Err(Error::invalid("the log has no rows of a plant's inputs and outputs")
                    .hint("give a log from `record` or `recordings`"));
            }
            let column = |name: &String| {
                let values = log.column(name)?;
                if values.iter().any(|value| !value.is_finite()) {
                    return Err(Error::invalid(format!("`{name}` has values that are not finite")));
                }
                let axis = Axis::of(values);
                Ok((axis, axis.scale(values)))
            };
            names.iter().map(column).collect()
        };
        let ((input_axes, inputs), (output_axes, outputs)) =
            (scaled(&log.roles().inputs)?, scaled(&log.roles().outputs)?);
        let episodes: Vec<_> = log.episodes().filter(|rows| !rows.is_empty()).collect();
        let longest = episodes.iter().map(Range::len).max().unwrap_or(1);
        let band = inputs.iter().map(|input| band(input, &episodes)).fold(1.0 / longest as f64, f64::max);
        let block = ((TURN_PER_BLOCK / band) as usize).min(longest / FEWEST_BLOCKS);
        let block = block.max(log.rows().div_ceil(MOST_BLOCKS)).min(longest);
        Ok(Self { inputs, outputs, input_axes, output_axes, episodes, longest, band, block })
    }

    /// The same, in only so many episodes: those in which an output ranges furthest.
    pub fn liveliest(&self, output: usize, count: usize) -> Self {
        let range = |rows: &Range<usize>| {
            let (low, high) = stats::extent(&self.outputs[output][rows.clone()]);
            (low - high, rows.clone())
        };
        let mut episodes = Vec::from_iter(self.episodes.iter().filter(|rows| rows.len() >= self.block).map(range));
        episodes.sort_by(|a, b| a.0.total_cmp(&b.0));
        episodes.truncate(count);
        episodes.sort_by_key(|episode| episode.1.start);
        Self { episodes: episodes.into_iter().map(|episode| episode.1).collect(), ..self.clone() }
    }

    /// A column's mean over each whole block.
    pub fn blocks(&self, column: &[f64]) -> Vec<f64> {
        self.episodes.iter().flat_map(|rows| column[rows.clone()].chunks_exact(self.block)).map(stats::mean).collect()
    }

    /// The standard deviation of an output's sensor noise, or more if the output is not smooth.
    pub fn noise(&self, output: usize) -> f64 {
        stats::sensor_noise(self.episodes.iter().map(|rows| &self.outputs[output][rows.clone()]))
    }

    /// The blocks of each filter of a column, which has held its first value before each episode.
    pub fn filtered(&self, chain: &Chain, column: &[f64]) -> Columns {
        self.by_episode(chain, |rows| {
            self.means(chain, chain.resting(column[rows.start]), column[rows].iter().copied())
        })
    }

    /// The same for filters that run backwards in time, as the bounded response of a growing mode does.
    pub fn filtered_backwards(&self, chain: &Chain, column: &[f64]) -> Columns {
        self.by_episode(chain, |rows| {
            let whole = &column[rows.start..rows.end - rows.len() % self.block];
            reversed(self.means(chain, chain.resting(0.0), whole.iter().rev().copied()))
        })
    }

    /// The blocks of the chain's free motions from the start of each episode.
    pub fn free(&self, chain: &Chain) -> Columns {
        let longest = self.means(chain, chain.struck(), (0..self.longest).map(|_| 0.0));
        self.by_episode(chain, |rows| longest.iter().map(|column| column[..rows.len() / self.block].into()).collect())
    }

    /// The blocks of the chain's free motions, backwards from the end of each episode.
    pub fn free_backwards(&self, chain: &Chain) -> Columns {
        self.by_episode(chain, |rows| reversed(self.means(chain, chain.struck(), rows.map(|_| 0.0))))
    }

    fn by_episode(&self, chain: &Chain, blocks: impl Fn(Range<usize>) -> Columns) -> Columns {
        let mut columns = vec![Vec::new(); chain.order()];
        for rows in self.episodes.iter().filter(|_| chain.order() > 0) {
            columns.iter_mut().zip(blocks(rows.clone())).for_each(|(column, more)| column.extend(more));
        }
        columns
    }

    /// Each state's mean over each whole block, as the input drives the chain on from `states`.
    fn means(&self, chain: &Chain, mut states: Vec<f64>, mut input: impl ExactSizeIterator<Item = f64>) -> Columns {
        let (blocks, share) = (input.len() / self.block, 1.0 / self.block as f64);
        let (mut columns, mut sums) = (vec![vec![0.0; blocks]; states.len()], vec![0.0; states.len()]);
        for block in 0..blocks {
            for value in input.by_ref().take(self.block) {
                chain.step_with(&mut states, value, |at, state| sums[at] += state);
            }
            for ((column, sum), state) in columns.iter_mut().zip(&mut sums).zip(&mut states) {
                column[block] = share * std::mem::take(sum);
                // A state that has died away would go on among the subnormal numbers, which are slow.
                *state = if state.abs() < 1e-50 { 0.0 } else { *state };
            }
        }
        columns
    }
}

fn reversed(mut columns: Columns) -> Columns {
    columns.iter_mut().for_each(|column| column.reverse());
    columns
}

/// The RMS of third differences over that of second ones, which the highest frequencies dominate.
fn band(input: &[f64], episodes: &[Range<usize>]) -> f64 {
    let (mut seconds, mut thirds) = (f64::MIN_POSITIVE, 0.0);
    for four in episodes.iter().flat_map(|rows| input[rows.clone()].windows(4)) {
        let (second, third) = (four[2] - 2.0 * four[1] + four[0], four[3] - four[0] - 3.0 * (four[2] - four[1]));
        (seconds, thirds) = (seconds + second * second, thirds + third * third);
    }
    (thirds / seconds).sqrt().min(2.0)
}

/// How many independent values a residual holds, by the method of batch means.
pub(super) fn independent(residuals: &[f64]) -> f64 {
    const BATCH: usize = 16;
    let means: Vec<f64> = residuals.chunks(BATCH).map(stats::mean).collect();
    let correlation_time = (BATCH * BATCH) as f64 * dot(&means, &means) / dot(residuals, residuals);
    (residuals.len() as f64 / correlation_time.max(1.0)).max(BATCH as f64)
}
