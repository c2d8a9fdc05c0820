//! The rows on which a growing network is fitted, and the averaging of their errors over time.
//!
//! Sensor noise reaches the error of an inverse differentiated, so most of it lies far above the band of the
//! references. Left in, it shrinks the weights of the derivatives and hides the misfit that a plant would follow.
//! Errors are therefore averaged under overlapping triangles, each a fraction of the references' time scale wide.

use crate::data::Log;
use crate::learn::{Layout, Rows};
use crate::math::{Matrix, add_scaled};
use crate::{Error, Result, words};

/// Rows from the foot of a triangle to its tip.
const PHASES: usize = 4;

/// Longer logs get wider triangles, so that the work stays bounded.
const MOST_BLOCKS: usize = 4000;

/// The fewest blocks that say anything about a function.
const FEWEST_BLOCKS: f64 = 12.0;

/// Evenly spaced rows of a log, in slots. A triangle rises over one slot and falls over the next.
#[derive(Debug, Clone)]
pub(crate) struct Blocks {
    /// The samples between the tips of neighbouring triangles.
    pub spacing: usize,
    /// Each slot's first row.
    slots: Vec<usize>,
    phases: usize,
    /// One for each slot but the last; 0 where its triangle would span two episodes.
    pub weights: Vec<f64>,
}

impl Blocks {
    /// Over the rows that are at least `margin` from the ends of their episode, or a fifth of the longest.
    pub fn new(log: &Log, spacing: usize, margin: usize) -> Result<Self> {
        let (spacing, longest) = (spacing.max(log.rows().div_ceil(MOST_BLOCKS)).max(1), log.longest());
        let (mut slots, mut weights, margin) = (Vec::new(), Vec::new(), margin.min(longest / 5));
        for episode in log.episodes() {
            let count = episode.len().saturating_sub(2 * margin) / spacing;
            slots.extend((0..count).map(|slot| episode.start + margin + slot * spacing));
            weights.extend((1..=count).map(|slot| f64::from(slot < count)));
        }
        weights.pop();
        let blocks = Self { spacing, slots, phases: spacing.min(PHASES), weights };
        if blocks.count() < FEWEST_BLOCKS {
            let longest = words::count(longest, "row");
            return Err(
                Error::failed(format!("episodes of {longest} are too short to learn from")).hint("record for longer")
            );
        }
        Ok(blocks)
    }

    /// Those that suit a layout.
    pub fn of(log: &Log, layout: &Layout) -> Result<Self> {
        Self::new(log, layout.bank.as_ref().map_or(1, |bank| bank.averaging), layout.margin())
    }

    /// How many hold data.
    pub fn count(&self) -> f64 {
        self.weights.iter().filter(|&&weight| weight > 0.0).count() as f64
    }

    /// Every slot's first row, then every slot's second, and so on, so that averaging runs along whole vectors.
    pub fn rows(&self, layout: &Layout, log: &Log) -> Result<Rows> {
        let (slots, phases) = (self.slots.len(), self.phases);
        let rows =
            self.slots.iter().flat_map(|slot| (0..phases).map(move |phase| slot + phase * self.spacing / phases));
        let Rows { x, y } = layout.rows_at(log, rows, slots * phases)?;
        let by_phase = |table: Matrix| {
            let mut sorted = table.clone();
            for column in 0..table.ncols() {
                for (phase, rows) in sorted.col_as_slice_mut(column).chunks_exact_mut(slots).enumerate() {
                    rows.iter_mut()
                        .zip(table.col_as_slice(column)[phase..].iter().step_by(phases))
                        .for_each(|(to, from)| *to = *from);
                }
            }
            sorted
        };
        Ok(Rows { x: by_phase(x), y: by_phase(y) })
    }

    /// Each block's mean of each column.
    pub fn average(&self, table: &Matrix) -> Matrix {
        let mut means = Matrix::zeros(self.weights.len(), table.ncols());
        (0..table.ncols())
            .for_each(|column| self.average_into(table.col_as_slice(column), means.col_as_slice_mut(column)));
        means
    }

    /// The same for one column, into zeros.
    pub fn average_into(&self, values: &[f64], means: &mut [f64]) {
        let area = (self.phases * self.phases) as f64;
        for (phase, slots) in values.chunks_exact(self.slots.len()).enumerate() {
            add_scaled(means, (phase + 1) as f64 / area, &slots[..slots.len() - 1]);
            add_scaled(means, (self.phases - 1 - phase) as f64 / area, &slots[1..]);
        }
        crate::learn::network::multiply(means, &self.weights);
    }
}
