//! Making one log from another. No operation reaches across the edge of an episode.

use std::ops::Range;
use std::sync::Arc;

use super::log::check_dt;
use super::resample::{Between, Grid, ON_SAMPLE, resample};
use super::{Log, NUMBERS};
use crate::script::{Formula, Slot};
use crate::{Error, Result, words};

impl Log {
    /// Only these rows. Each range is an episode, or several if it crosses an edge.
    pub fn take(&self, ranges: impl IntoIterator<Item = Range<usize>>) -> Result<Self> {
        let episodes: Vec<Range<usize>> = self.episodes().collect();
        let mut pieces = Vec::new();
        let mut total = 0;
        for range in ranges {
            let first = episodes.partition_point(|rows| rows.end <= range.start);
            for rows in episodes[first..].iter().take_while(|rows| rows.start < range.end) {
                let piece = rows.start.max(range.start)..rows.end.min(range.end);
                total = NUMBERS.check((total + piece.len() * self.columns().len()) as f64)?;
                pieces.extend((!piece.is_empty()).then_some(piece));
            }
        }
        let spans = pieces.iter().map(|rows| (self.time(rows.start), rows.len()));
        self.map_into(Self::frame(self.dt(), self.origin(), spans), |_, values| {
            pieces.iter().map(|rows| &values[rows.clone()]).collect::<Vec<_>>().concat()
        })
    }

    /// The rows of each episode whose [`time`](Self::time) is at least `from` and below `to`.
    pub fn rows_between(&self, from: f64, to: f64) -> impl Iterator<Item = Range<usize>> + '_ {
        self.episodes().map(move |rows| {
            let row_at = |time: f64| {
                let steps = (time - self.time(rows.start)) / self.dt().unwrap_or(1.0);
                rows.start + ((steps - ON_SAMPLE).ceil() as usize).min(rows.len())
            };
            row_at(from)..row_at(to)
        })
    }

    /// What `convert` makes of each episode of a column, end to end.
    pub fn by_episode(&self, name: &str, convert: impl Fn(&[f64]) -> Result<Vec<f64>>) -> Result<Vec<f64>> {
        let values = self.column(name)?;
        let mut result = Vec::new();
        for rows in self.episodes() {
            let part = convert(&values[rows])?;
            if result.is_empty() { result = part } else { result.extend(part) }
        }
        Ok(result)
    }

    /// The log at another sample time. The columns in `hold` keep each value until the next; the others are
    /// band-limited, so nothing aliases. An episode shorter than one new step is left out.
    pub fn resample(&self, dt: f64, hold: &[String]) -> Result<Self> {
        let old = self.require_dt("resampling")?;
        let step = check_dt(dt)? / old;
        let count = |rows: &Range<usize>| ((rows.len() - 1) as f64 / step + ON_SAMPLE).floor() + 1.0;
        NUMBERS.check(self.episodes().map(|rows| count(&rows)).sum::<f64>() * self.columns().len() as f64)?;
        let spans = self.episodes().filter(|rows| count(rows) >= 2.0);
        let pieces: Vec<Piece> = spans.map(|rows| Piece { first: 0.0, count: count(&rows) as usize, rows }).collect();
        if pieces.is_empty() {
            return Err(Error::invalid(format!("no episode lasts one step of {} s", words::number(dt)))
                .hint("`dt:` is the new sample time in seconds, not a rate")
                .argument("dt"));
        }
        let spans = pieces.iter().map(|piece| (self.time(piece.rows.start), piece.count));
        let hold = hold.iter().map(|name| self.resolve(name)).collect::<Result<Vec<_>>>();
        let hold = hold.map_err(|error| error.argument("hold"))?;
        self.map_into(Self::frame(Some(dt), self.origin(), spans), |name, values| {
            resample_pieces(values, &pieces, step, hold.contains(&name))
        })
    }

    /// Adds or replaces the columns that a formula over shifted columns returns as a record. Rows for which
    /// it would read past the edge of an episode are left out.
    pub fn derive(&self, formula: &Formula) -> Result<Self> {
        let names = &formula.names;
        if names.is_empty() {
            return Err(Error::invalid("the formula does not name its result")
                .hint("return a record of the new columns, such as `|s| {force: 2 * s.u}`"));
        }
        let mut taps = Vec::new();
        for slot in &formula.slots {
            taps.push(match slot {
                Slot::Column { name, shift } => (self.column_or_time(name)?, *shift as isize),
                Slot::Number(_) => (self.times().collect::<Vec<_>>().into(), 0),
            });
        }
        let back = taps.iter().map(|&(_, shift)| -shift).fold(0, isize::max) as usize;
        let ahead = taps.iter().map(|&(_, shift)| shift).fold(0, isize::max) as usize;
        let long_enough = self.episodes().filter(|rows| rows.len() > back + ahead);
        let kept: Vec<Range<usize>> = long_enough.map(|rows| rows.start + back..rows.end - ahead).collect();
        if kept.is_empty() {
            let rows = words::count(back + ahead + 1, "row");
            return Err(Error::invalid(format!("the formula spans {rows}, and no episode is that long"))
                .hint("use shorter shifts"));
        }
        NUMBERS.check(self.rows() as f64 * (self.columns().len() + names.len()) as f64)?;
        let mut columns = vec![Vec::new(); names.len()];
        for rows in &kept {
            let shifted = taps.iter().map(|(values, shift)| &values[rows.start.wrapping_add_signed(*shift)..]);
            let inputs: Vec<&[f64]> = shifted.map(|values| &values[..rows.len()]).collect();
            for (column, part) in columns.iter_mut().zip(formula.tape.run_columns(&inputs, rows.len())?) {
                column.extend(part);
            }
        }
        let log = if back + ahead == 0 { self.clone() } else { self.take(kept)? };
        names.iter().zip(columns).try_fold(log, |log, (name, values)| log.with_column(name.clone(), values))
    }

    /// A column; or the times, for `t` where no column has just that name.
    pub fn column_or_time(&self, name: &str) -> Result<Arc<Vec<f64>>> {
        if name == "t" && self.names().all(|taken| taken != name) {
            return Ok(self.times().collect::<Vec<_>>().into());
        }
        self.column(name).cloned()
    }
}

/// `count` new samples from one episode, beginning `first` old samples into it.
pub(super) struct Piece {
    pub rows: Range<usize>,
    pub first: f64,
    pub count: usize,
}

pub(super) fn resample_pieces(values: &[f64], pieces: &[Piece], step: f64, hold: bool) -> Vec<f64> {
    let between = if hold { Between::Hold } else { Between::Smooth };
    let mut result = Vec::with_capacity(pieces.iter().map(|piece| piece.count).sum());
    for Piece { rows, first, count } in pieces {
        result.extend(resample(&values[rows.clone()], Grid { first: *first, step, count: *count }, between));
    }
    result
}
