//! Drives a stepper with the given columns of a log, from the history that the log holds at any row.

use std::ops::Range;
use std::sync::Arc;

use super::{Step, Stepper};
use crate::Result;
use crate::data::Log;
use crate::learn::Model;
use crate::learn::structure::{Walk, Write};

/// Rows of one episode over which a model runs on its own predictions.
#[derive(Debug, Clone)]
pub(crate) struct Stretch {
    pub episode: Range<usize>,
    /// The values of "now". Never empty.
    pub rows: Range<usize>,
}

/// A log, arranged for one model's free runs.
pub(crate) struct Replay<'a> {
    pub step: Arc<Step>,
    columns: Vec<&'a [f64]>,
    reach: (i32, i32),
    /// Each given column's number and newest shift.
    given: Vec<(usize, i32)>,
    /// Each produced column's number, and how it is written.
    pub writes: Vec<(usize, Write)>,
    /// Each state, as every row finds it.
    states: Vec<Vec<f64>>,
}

impl<'a> Replay<'a> {
    pub fn new(model: &Model, log: &'a Log) -> Result<Self> {
        let (layout, step) = (&model.layout, Arc::new(Step::free(model)?));
        let writes = layout.writes().iter().map(|write| (layout.column_number(&write.column), write.clone())).collect();
        let columns = layout.columns().iter().map(|name| Ok(&log.column(name)?[..])).collect::<Result<Vec<_>>>()?;
        let mut states = vec![Vec::new(); step.states.len()];
        for episode in log.episodes().filter(|_| !step.states.is_empty()) {
            let mut walk = Walk::of(layout, log, &episode);
            for rows in (0..episode.len()).collect::<Vec<_>>().chunks(4096) {
                states
                    .iter_mut()
                    .zip(&walk.slots(rows)?[layout.sources.len()..])
                    .for_each(|(all, more)| all.extend(more));
            }
        }
        let given = layout.read_only().into_iter().map(|(name, newest)| (layout.column_number(name), newest)).collect();
        Ok(Self { step, columns, reach: layout.reach(), given, writes, states })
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
        for (state, logged) in stepper.states().iter_mut().zip(&self.states) {
            *state = lanes.map(|stretch| logged[stretch.rows.start]);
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
        stepper.tick()
    }
}
