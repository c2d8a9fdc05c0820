//! Tables in which a row holds only some of the columns, as when each topic of a robot is logged on its own rows.

use std::ops::Range;

use super::Missing;
use super::table::{Column, Table};
use super::timing::typical_step;
use crate::math::stats;
use crate::{Error, Result, words};

/// Merges rows with the same stamp, and refuses stamps that fall. Says whether any rows were merged.
pub fn merge_equal_stamps(table: &mut Table) -> Result<bool> {
    let segments = table.segments();
    let Some(stamps) = &table.stamps else { return Ok(false) };
    let (name, times) = (&stamps.name, &stamps.values);
    let mut keep = Vec::new();
    let mut repeats = 0;
    for rows in segments {
        let mut kept = rows.start;
        for row in rows.start + 1..rows.end {
            if times[row] > times[kept] {
                kept = row;
                continue;
            }
            let clashes = |column: &Column| (column.values[row] - column.values[kept]).abs() > 0.0;
            if times[row] < times[kept] {
                let (here, before, by) = (table.place(row), table.place(row - 1), times[kept] - times[row]);
                let by = words::number(by);
                return Err(Error::failed(format!(
                    "{here}: time goes backwards: `{name}` is {by} less than on {before}"
                ))
                .hint(
                    "correct the stamp, save each run as a file, or ignore the stamps with `time: false` and `dt:`",
                ));
            } else if table.columns.iter().any(clashes) {
                let (here, before) = (table.place(row), table.place(kept));
                return Err(Error::failed(format!(
                    "{here}: `{name}` is the same as on {before}, but the values differ"
                ))
                .hint("if the stamps are coarser than the samples, ignore them with `time: false` and give `dt:`"));
            }
            let mut is_repeat = true;
            for Column { values, .. } in &mut table.columns {
                if values[kept].is_nan() && !values[row].is_nan() {
                    (values[kept], is_repeat) = (values[row], false);
                }
            }
            repeats += usize::from(is_repeat && table.columns.iter().any(|column| !column.values[row].is_nan()));
            keep.resize(times.len(), true);
            keep[row] = false;
        }
    }
    if repeats > 0 {
        table.notes.push(format!("left out {} repeating the one before", words::count(repeats, "row")));
    }
    if !keep.is_empty() {
        table.retain(&keep);
    }
    Ok(!keep.is_empty())
}

/// Brings every column onto the rows of the fullest one: by pairing where it has the same rate, and else as `missing`
/// says. What cannot be brought stays NaN.
pub fn gather(table: &mut Table, missing: Missing, was_merged: bool) {
    let counts: Vec<usize> = table.columns.iter().map(Column::present).collect();
    if counts.iter().all(|&count| count == table.rows()) {
        return;
    }
    let fullest = (0..counts.len()).fold(0, |best, index| if counts[index] > counts[best] { index } else { best });
    let mut keep: Vec<bool> = table.columns[fullest].values.iter().map(|value| !value.is_nan()).collect();
    let shared =
        |column: &Column| column.values.iter().zip(&keep).filter(|&(value, &kept)| kept && !value.is_nan()).count();
    let apart = table.columns.iter().zip(&counts).any(|(column, &count)| 2 * shared(column) < count);
    // Rows without any value belong to topics that were not chosen.
    let is_empty = |row: usize| table.columns.iter().all(|column| column.values[row].is_nan());
    let many_empty = (0..table.rows()).filter(|&row| is_empty(row)).count() * 20 > table.rows();
    let own_rows = table.stamps.is_some() && (apart || many_empty);
    if !own_rows {
        keep.fill(true);
    }

    let indices;
    let times = match &table.stamps {
        Some(stamps) => &stamps.values,
        None => {
            indices = (0..table.rows()).map(|row| row as f64).collect();
            &indices
        }
    };
    let segments = table.segments();
    let mut trim = vec![false; table.rows()];
    for (column, &count) in table.columns.iter_mut().zip(&counts) {
        let same_rate = count * 10 >= counts[fullest] * 9;
        let fills = matches!(missing, Missing::Linear | Missing::Hold);
        let mut filled = 0;
        for rows in &segments {
            let targets: Vec<usize> = rows.clone().filter(|&row| keep[row]).collect();
            let series = Series::of(times, &column.values, rows.clone());
            let pairing = (own_rows && same_rate).then(|| series.pairing(targets.iter().map(|&row| times[row])));
            let pairing = pairing.flatten();
            for &row in &targets {
                let value = &mut column.values[row];
                if let Some((offset, reach)) = pairing {
                    *value = series.nearest(times[row] + offset, reach);
                }
                if value.is_nan() && fills {
                    *value = series.between(times[row], missing);
                    filled += usize::from(!value.is_nan());
                }
            }
            if fills || (same_rate && (own_rows || was_merged)) {
                let is_absent = |&&row: &&usize| column.values[row].is_nan();
                let edges = targets.iter().take_while(is_absent).chain(targets.iter().rev().take_while(is_absent));
                edges.for_each(|&row| trim[row] = true);
            }
        }
        if filled > 0 {
            table.notes.push(format!("filled in {} of `{}`", words::count(filled, "value"), column.source));
        }
    }
    let trimmed = trim.iter().filter(|&&trimmed| trimmed).count();
    if trimmed > 0 {
        table.notes.push(format!("left out {} at the ends, where a column has no value", words::count(trimmed, "row")));
    }
    keep.iter_mut().zip(trim).for_each(|(kept, trimmed)| *kept &= !trimmed);
    table.retain(&keep);
}

/// The values that a column has, with their rising times.
pub struct Series {
    times: Vec<f64>,
    values: Vec<f64>,
}

impl Series {
    pub fn of(times: &[f64], values: &[f64], rows: Range<usize>) -> Self {
        let (times, values) = rows.filter(|&row| !values[row].is_nan()).map(|row| (times[row], values[row])).unzip();
        Self { times, values }
    }

    /// The value at any time from the first on; NaN where it would have to be extrapolated.
    pub fn between(&self, time: f64, missing: Missing) -> f64 {
        let Some(last) = self.times.partition_point(|&own| own <= time).checked_sub(1) else { return f64::NAN };
        if missing == Missing::Hold || self.times[last] == time {
            return self.values[last];
        }
        let Some(next_time) = self.times.get(last + 1) else { return f64::NAN };
        let share = (time - self.times[last]) / (next_time - self.times[last]);
        self.values[last] + share * (self.values[last + 1] - self.values[last])
    }

    /// The usual offset from the targets, and half a step. Pairing at one offset keeps jitter from changing partners.
    fn pairing(&self, targets: impl Iterator<Item = f64>) -> Option<(f64, f64)> {
        let step = typical_step(&self.times, std::slice::from_ref(&(0..self.times.len())))?;
        // The mean direction of the offsets, as angles on a circle one step long.
        let angles =
            targets.take(1000).map(|time| std::f64::consts::TAU * (self.times[self.closest(time)] - time) / step);
        let (sines, cosines): (Vec<f64>, Vec<f64>) = angles.map(libm::sincos).unzip();
        let turns = libm::atan2(stats::mean(&sines), stats::mean(&cosines)) / std::f64::consts::TAU;
        Some((turns * step, step / 2.0))
    }

    fn nearest(&self, time: f64, reach: f64) -> f64 {
        let index = self.closest(time);
        if (self.times[index] - time).abs() < reach { self.values[index] } else { f64::NAN }
    }

    fn closest(&self, time: f64) -> usize {
        let after = self.times.partition_point(|&own| own < time).min(self.times.len() - 1);
        let before = after.saturating_sub(1);
        if time - self.times[before] <= self.times[after] - time { before } else { after }
    }
}
