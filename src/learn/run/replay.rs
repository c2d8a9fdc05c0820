//! Drives a stepper with the given columns of a log, from the history that the log holds at any row.

use std::ops::Range;

use super::Stepper;
use crate::Result;
use crate::data::Log;
use crate::learn::Layout;
use crate::learn::structure::Write;

/// Rows of one episode over which a model runs on its own predictions.
#[derive(Debug, Clone)]
pub(crate) struct Stretch {
    pub episode: Range<usize>,
    /// The values of "now". Never empty.
    pub rows: Range<usize>,
}

/// A log, arranged for one layout.
pub(crate) struct Replay<'a> {
    columns: Vec<&'a [f64]>,
    reach: (i32, i32),
    /// Each given column's number and newest shift.
    given: Vec<(usize, i32)>,
    /// Each produced column's number, and how it is written.
    pub writes: Vec<(usize, Write)>,
    /// Each source with a pole, and its value just before every row.
    memories: Vec<(usize, Vec<f64>)>,
}

impl<'a> Replay<'a> {
    pub fn new(layout: &Layout, log: &'a Log) -> Result<Self> {
        let writes =
            layout.steppable()?.writes.iter().map(|write| (layout.column_number(&write.column), write.clone()));
        let columns = layout.columns().iter().map(|name| Ok(&log.column(name)?[..])).collect::<Result<Vec<_>>>()?;
        let mut memories = Vec::new();
        for (slot, source) in layout.sources.iter().enumerate().filter(|(_, source)| source.pole != 0.0) {
            let mut before = Vec::with_capacity(log.rows());
            for episode in log.episodes() {
                let samples = &columns[layout.column_number(&source.column)][episode];
                before.push(source.steady(samples[0]));
                before.extend(source.filter(samples, 0..samples.len() - 1, None));
            }
            memories.push((slot, before));
        }
        let given = layout.given().into_iter().map(|(name, newest)| (layout.column_number(name), newest)).collect();
        Ok(Self { columns, reach: layout.reach(), given, writes: writes.collect(), memories })
    }

    /// The logged value `shift` rows later than a step of a stretch. Beyond the episode it is the nearest in it.
    #[inline(always)]
    pub fn logged(&self, column: usize, stretch: &Stretch, step: usize, shift: i32) -> f64 {
        let row = (stretch.rows.start + step).saturating_add_signed(shift as isize);
        self.columns[column][row.max(stretch.episode.start).min(stretch.episode.end - 1)]
    }

    /// Gives each lane the logged history at the start of its stretch. Spare lanes repeat the first.
    pub fn begin<const W: usize>(&self, stepper: &mut Stepper<W>, stretches: &[Stretch]) {
        let lanes: [&Stretch; W] = std::array::from_fn(|lane| stretches.get(lane).unwrap_or(&stretches[0]));
        for column in 0..self.columns.len() {
            for shift in self.reach.0..=self.reach.1 {
                *stepper.sample(column, shift) = lanes.map(|stretch| self.logged(column, stretch, 0, shift));
            }
        }
        for (slot, before) in &self.memories {
            stepper.values()[*slot] = lanes.map(|stretch| before[stretch.rows.start]);
        }
        for (last, (column, write)) in stepper.written().iter_mut().zip(&self.writes) {
            *last = lanes.map(|stretch| self.logged(*column, stretch, 0, write.shift - 1));
        }
    }

    /// Takes the step with this number.
    #[inline(always)]
    pub fn step<const W: usize>(&self, stepper: &mut Stepper<W>, stretches: &[Stretch], step: usize) -> Result<()> {
        for &(column, newest) in &self.given {
            for (sample, stretch) in stepper.sample(column, newest).iter_mut().zip(stretches) {
                *sample = self.logged(column, stretch, step, newest);
            }
        }
        stepper.step()
    }
}
