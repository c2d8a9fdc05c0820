//! Turns a log into rows of features and targets, block by block, so that a long log is never copied whole.

use std::ops::Range;

use super::{Layout, Stage};
use crate::caps::Cap;
use crate::data::Log;
use crate::math::Matrix;
use crate::script::Machine;
use crate::{Error, Result, words};

const BLOCK: usize = 2048;

const NUMBERS: Cap = Cap {
    what: "numbers in a table of features",
    most: 100_000_000,
    remedy: "use `linear()` or `polynomial()`, which read the log in blocks, or `resample` or `slice` the log",
};
inventory::submit!(NUMBERS);

/// Features and targets in the log's own units. A row is a sample.
#[derive(Debug, Clone)]
pub struct Rows {
    /// The features.
    pub x: Matrix,
    /// The targets.
    pub y: Matrix,
}

/// A layout's way along one episode, from rest at its first row.
pub(crate) struct Walk<'a> {
    layout: &'a Layout,
    /// Each source's column; `None` where the caller has none, since nothing that it wants reads it.
    columns: Vec<Option<&'a [f64]>>,
    next: Machine<'a>,
    /// The first row that the states have not seen.
    row: usize,
    states: Vec<f64>,
}

impl<'a> Walk<'a> {
    pub fn new(layout: &'a Layout, column: impl Fn(&str) -> Option<&'a [f64]>) -> Self {
        let columns: Vec<_> = layout.sources.iter().map(|source| column(&source.column)).collect();
        let states = layout.states_at_rest(|name| column(name).and_then(<[f64]>::first).copied().unwrap_or(0.0));
        Self { layout, columns, next: Machine::new(&layout.states.next, layout.slots()), row: 0, states }
    }

    /// Along one episode of a log.
    pub fn of(layout: &'a Layout, log: &'a Log, episode: &Range<usize>) -> Self {
        Self::new(layout, |name| Some(&log.column(name).ok()?[episode.clone()]))
    }

    /// A column for each slot, the sources and then the states, in these rows. They ascend from call to call.
    pub fn slots(&mut self, rows: &[usize]) -> Result<Vec<Vec<f64>>> {
        let mut slots: Vec<Vec<f64>> = (0..self.columns.len()).map(|source| self.source(source, rows)).collect();
        let Some(&last) = rows.last().filter(|_| !self.states.is_empty()) else {
            slots.resize(self.layout.slots(), Vec::new());
            return Ok(slots);
        };
        let passed: Vec<usize> = (self.row..=last).collect();
        let read = self.layout.states.next.slots_read().filter(|&slot| slot < self.columns.len());
        let inputs: Vec<(usize, Vec<f64>)> = read.map(|slot| (slot, self.source(slot, &passed))).collect();
        let (mut kept, mut wanted) = (vec![Vec::with_capacity(rows.len()); self.states.len()], rows.iter().peekable());
        for (index, row) in passed.iter().enumerate() {
            if wanted.next_if_eq(&row).is_some() {
                kept.iter_mut().zip(&self.states).for_each(|(kept, &state)| kept.push(state));
            }
            let registers = self.next.slots_mut().as_flattened_mut();
            inputs.iter().for_each(|(slot, values)| registers[*slot] = values[index]);
            registers[self.columns.len()..].iter_mut().zip(&self.states).for_each(|(slot, &state)| *slot = state);
            self.next.evaluate(1)?;
            self.states.iter_mut().zip(self.next.outputs()).for_each(|(state, &[next])| *state = next);
        }
        self.row = last + 1;
        slots.extend(kept);
        Ok(slots)
    }

    fn source(&self, source: usize, rows: &[usize]) -> Vec<f64> {
        self.columns[source]
            .map_or_else(|| vec![0.0; rows.len()], |column| self.layout.sources[source].at(column, rows))
    }
}

impl Layout {
    /// The rows of an episode at which every source lies inside it.
    pub fn usable(&self, episode: &Range<usize>) -> Range<usize> {
        let (oldest, newest) = self.reach();
        let start = episode.start + oldest.unsigned_abs() as usize;
        start..episode.end.saturating_sub(newest as usize).max(start)
    }

    /// How many usable rows a log has. None at all is an error, as is a missing column.
    pub fn count(&self, log: &Log) -> Result<usize> {
        self.columns().iter().try_for_each(|column| log.column(column).map(drop))?;
        let count = log.episodes().map(|episode| self.usable(&episode).len()).sum();
        if count == 0 {
            let ((oldest, newest), longest) = (self.reach(), log.longest());
            let needed = newest - oldest + 1;
            let longest = words::count(longest, "row");
            return Err(Error::failed(format!(
                "the structure spans {needed} rows, but the longest episode has {longest}"
            ))
            .hint("record for longer, or use fewer lags"));
        }
        Ok(count)
    }

    /// Visits the usable rows in order, a block at a time, with the log's row numbers of each block.
    pub fn blocks(&self, log: &Log, mut visit: impl FnMut(Range<usize>, Rows) -> Result<()>) -> Result<()> {
        self.count(log)?;
        let usable = log.episodes().flat_map(|episode| self.usable(&episode));
        self.visit(log, usable, |rows, block| visit(rows[0]..rows[0] + rows.len(), block))
    }

    /// All usable rows of a log, episode after episode.
    pub fn rows(&self, log: &Log) -> Result<Rows> {
        self.spread_rows(log, usize::MAX)
    }

    /// At most `most` usable rows, evenly spread.
    pub fn spread_rows(&self, log: &Log, most: usize) -> Result<Rows> {
        let total = self.count(log)?;
        let count = total.min(most);
        let mut picks = (0..count).map(|index| (index as u64 * total as u64 / count as u64) as usize).peekable();
        let usable = log.episodes().flat_map(|episode| self.usable(&episode)).enumerate();
        self.rows_at(log, usable.filter_map(|(index, row)| picks.next_if_eq(&index).and(Some(row))), count)
    }

    /// These `count` rows of a log, in ascending order. Beyond its episode a column holds its first or last value.
    pub fn rows_at(&self, log: &Log, rows: impl Iterator<Item = usize>, count: usize) -> Result<Rows> {
        self.columns().iter().try_for_each(|column| log.column(column).map(drop))?;
        let (features, targets) = (self.features.names.len(), self.targets.names.len());
        NUMBERS.check(count as f64 * (features + targets) as f64)?;
        let (mut all, mut kept) = (Rows { x: Matrix::zeros(count, features), y: Matrix::zeros(count, targets) }, 0);
        self.visit(log, rows, |rows, block| {
            all.x.subrows_mut(kept, rows.len()).copy_from(block.x);
            all.y.subrows_mut(kept, rows.len()).copy_from(block.y);
            kept += rows.len();
            Ok(())
        })?;
        Ok(all)
    }

    fn visit(
        &self,
        log: &Log,
        rows: impl Iterator<Item = usize>,
        mut visit: impl FnMut(&[usize], Rows) -> Result<()>,
    ) -> Result<()> {
        let mut rows = rows.peekable();
        for episode in log.episodes() {
            let mut walk = Walk::of(self, log, &episode);
            while rows.peek().is_some_and(|&row| row < episode.end) {
                let block: Vec<usize> = (0..BLOCK).map_while(|_| rows.next_if(|&row| row < episode.end)).collect();
                let slots = walk.slots(&block.iter().map(|row| row - episode.start).collect::<Vec<_>>())?;
                visit(
                    &block,
                    Rows { x: self.features.evaluate(&slots, &block)?, y: self.targets.evaluate(&slots, &block)? },
                )?;
            }
        }
        Ok(())
    }

    /// The features in some ascending rows of one episode, whose columns are given by name and hold their first and
    /// last values beyond their ends. Columns that only the targets read may be missing.
    pub fn features_at<'a>(&'a self, rows: &[usize], column: impl Fn(&str) -> Option<&'a [f64]>) -> Result<Matrix> {
        if let Some(name) = self.feature_columns().into_iter().find(|name| column(name).is_none()) {
            return Err(Error::invalid(format!("the model needs the column `{name}`")));
        }
        self.features.evaluate(&Walk::new(self, column).slots(rows)?, rows)
    }
}

impl Stage {
    /// One column for each name, from one for each slot. `rows` numbers them in a message.
    pub(crate) fn evaluate(&self, slots: &[impl AsRef<[f64]>], rows: &[usize]) -> Result<Matrix> {
        let slots: Vec<&[f64]> = slots.iter().map(AsRef::as_ref).collect();
        let picks = self.tape.picks();
        let computed = if picks.is_some() { Vec::new() } else { self.tape.run_columns(&slots, rows.len())? };
        let mut matrix = Matrix::zeros(rows.len(), self.names.len());
        for (index, name) in self.names.iter().enumerate() {
            let values = picks.as_ref().map_or_else(|| &computed[index][..], |picks| slots[picks[index]]);
            if let Some(row) = values.iter().position(|value| !value.is_finite()) {
                return Err(Error::failed(format!("`{name}` is {} in row {}", values[row], rows[row]))
                    .hint("guard the formula with `if`, or `slice` those rows out of the log"));
            }
            matrix.col_as_slice_mut(index).copy_from_slice(values);
        }
        Ok(matrix)
    }
}
