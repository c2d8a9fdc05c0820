//! Turns a log into rows of features and targets, block by block, so that a long log is never copied whole.

use std::ops::Range;

use super::{Layout, Stage};
use crate::caps::Cap;
use crate::data::Log;
use crate::math::Matrix;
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
            let ((oldest, newest), longest) = (self.reach(), log.episodes().map(|e| e.len()).max().unwrap_or(0));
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
        for episode in log.episodes() {
            let usable = self.usable(&episode);
            let mut before = vec![None; self.sources.len()];
            for start in usable.clone().step_by(BLOCK) {
                let rows = start..usable.end.min(start + BLOCK);
                let local = rows.start - episode.start..rows.end - episode.start;
                let mut sources = Vec::with_capacity(before.len());
                for (source, before) in self.sources.iter().zip(&mut before) {
                    let values = source.filter(&log.column(&source.column)?[episode.clone()], local.clone(), *before);
                    *before = values.last().copied();
                    sources.push(values);
                }
                let sources: Vec<&[f64]> = sources.iter().map(Vec::as_slice).collect();
                let x = self.features.evaluate(&sources, rows.clone())?;
                visit(rows.clone(), Rows { x, y: self.targets.evaluate(&sources, rows)? })?;
            }
        }
        Ok(())
    }

    /// All usable rows of a log, episode after episode.
    pub fn rows(&self, log: &Log) -> Result<Rows> {
        self.spread_rows(log, usize::MAX)
    }

    /// At most `most` usable rows, evenly spread.
    pub fn spread_rows(&self, log: &Log, most: usize) -> Result<Rows> {
        let total = self.count(log)?;
        let (count, features, targets) = (total.min(most), self.features.names.len(), self.targets.names.len());
        NUMBERS.check(count as f64 * (features + targets) as f64)?;
        let mut all = Rows { x: Matrix::zeros(count, features), y: Matrix::zeros(count, targets) };
        let (mut seen, mut kept) = (0, 0);
        self.blocks(log, |rows, block| {
            let picks: Vec<usize> = (kept..count)
                .map(|index| (index as u64 * total as u64 / count as u64) as usize - seen)
                .take_while(|&row| row < rows.len())
                .collect();
            for (to, from) in [(&mut all.x, &block.x), (&mut all.y, &block.y)] {
                for column in 0..from.ncols() {
                    let (to, from) = (&mut to.col_as_slice_mut(column)[kept..], from.col_as_slice(column));
                    to.iter_mut().zip(&picks).for_each(|(to, &row)| *to = from[row]);
                }
            }
            (seen, kept) = (seen + rows.len(), kept + picks.len());
            Ok(())
        })?;
        Ok(all)
    }

    /// The features in every row of one episode, given by name as columns of equal length, which hold their first
    /// and last values beyond their ends. Columns that only the targets read may be missing.
    pub fn features_along<'a>(&self, rows: usize, column: impl Fn(&str) -> Option<&'a [f64]>) -> Result<Matrix> {
        let mut sources = vec![Vec::new(); self.sources.len()];
        for slot in super::slots_read(&self.features.tape).filter(|_| rows > 0) {
            let source = &self.sources[slot];
            let missing = || Error::invalid(format!("the model needs the column `{}`", source.column));
            sources[slot] = source.filter(column(&source.column).ok_or_else(missing)?, 0..rows, None);
        }
        sources.iter_mut().for_each(|values| values.resize(rows, 0.0));
        self.features.evaluate(&sources.iter().map(Vec::as_slice).collect::<Vec<_>>(), 0..rows)
    }
}

impl Stage {
    /// One column for each name, from one for each source. `rows` numbers them in a message.
    pub(crate) fn evaluate(&self, sources: &[&[f64]], rows: Range<usize>) -> Result<Matrix> {
        let picks: Option<Vec<usize>> = (0..self.names.len()).map(|output| self.picked(output)).collect();
        let computed = if picks.is_some() { Vec::new() } else { self.tape.run_columns(sources, rows.len())? };
        let mut matrix = Matrix::zeros(rows.len(), self.names.len());
        for (index, name) in self.names.iter().enumerate() {
            let values = picks.as_ref().map_or_else(|| &computed[index][..], |picks| sources[picks[index]]);
            if let Some(row) = values.iter().position(|value| !value.is_finite()) {
                return Err(Error::failed(format!("`{name}` is {} in row {}", values[row], rows.start + row))
                    .hint("guard the formula with `if`, or `slice` those rows out of the log"));
            }
            matrix.col_as_slice_mut(index).copy_from_slice(values);
        }
        Ok(matrix)
    }
}
