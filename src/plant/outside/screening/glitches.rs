//! What no machine does from one sample to the next.

use std::ops::Range;

use super::{FEWEST_ROWS, Run};
use crate::math::stats;
use crate::plant::Plant;
use crate::plant::outside::alignment::Raw;
use crate::signal::Interval;
use crate::words;

/// The samples to either side in a running median. Up to this many bad ones in a row leave no trace in it.
const NEIGHBOURS: usize = 3;
/// A glitch is at least this share of its column's range, and an input that steps by less is smooth.
const MATERIAL: f64 = 0.05;
/// Where an input is rough, or the column is no output, a sharp peak may be real unless it is this many ranges high.
const GROSS: f64 = 3.0;
/// A glitch is this many times the noise, and this many times the steps that its column takes elsewhere.
const OUTSTANDING: f64 = 10.0;

/// No noisy sensor gives the same reading this many times in a row.
const REPEATS: usize = 12;

/// In words, a stray sample, a reading that repeats or a jump.
pub(super) fn find(plant: &Plant, raw: &Raw, run: &Run) -> Option<String> {
    let is_smooth = run.inputs.iter().all(|input| largest_step(input) <= MATERIAL * Interval::around(input).width());
    let stray = raw.measured().zip(plant.measured()).enumerate().find_map(|(column, (values, name))| {
        let least = if is_smooth && column < plant.outputs().len() { MATERIAL } else { GROSS };
        let (row, usual) = raw
            .episodes()
            .find_map(|rows| stray(&values[rows.clone()], least).map(|(row, usual)| (rows.start + row, usual)))?;
        let (value, usual) = (words::number(values[row]), words::number(usual));
        Some(format!("`{name}` has a stray sample in row {}: {value}, among values near {usual}", row + 1))
    });
    let outputs = || run.outputs().iter().zip(plant.outputs()).filter(|_| is_smooth);
    let repeat =
        || outputs().find_map(|(values, name)| repeat(values).map(|rows| frozen(name, values[rows.start], rows, run)));
    let jump = || {
        outputs().find_map(|(values, name)| {
            let row = jump(&values[..run.unbroken()])?;
            let [from, to, time] = [values[row - 1], values[row], run.time(row)].map(words::number);
            Some(format!("`{name}` jumps from {from} to {to} at {time} s, although the inputs are smooth"))
        })
    };
    stray.or_else(repeat).or_else(jump)
}

pub(super) fn frozen(name: &str, level: f64, rows: Range<usize>, run: &Run) -> String {
    let [level, from, to] = [level, run.time(rows.start), run.time(rows.end - 1)].map(words::number);
    format!("`{name}` stays at {level} from {from} to {to} s: its sensor seems frozen")
}

/// The deviation of the white noise on a smooth column. A second difference has six times its variance, and half of
/// all normal draws are within 0.6745 deviations.
pub(super) fn noise(values: &[f64]) -> f64 {
    let bends: Vec<f64> = values.windows(3).map(|y| (y[0] - 2.0 * y[1] + y[2]).abs()).collect();
    stats::median(&bends) / (0.6745 * 6f64.sqrt())
}

fn largest_step(values: &[f64]) -> f64 {
    values.windows(2).map(|pair| (pair[1] - pair[0]).abs()).fold(0.0, f64::max)
}

/// A row that is far from its running median, by at least `least` ranges, and that median.
fn stray(values: &[f64], least: f64) -> Option<(usize, f64)> {
    let medians: Vec<f64> = values.windows(2 * NEIGHBOURS + 1).map(stats::median).collect();
    let (last, range) = (medians.len().checked_sub(1)?, Interval::around(&medians).width());
    // A column that only flickers in its last digit is no glitch.
    let flicker = if range > 0.0 { 0.0 } else { stats::median(values).abs().max(1.0) };
    let usual = (OUTSTANDING * largest_step(&medians).max(noise(values))).max(flicker);
    (0..values.len()).map(|row| (row, medians[row.saturating_sub(NEIGHBOURS).min(last)])).find(|&(row, median)| {
        // The first rows may show a machine that is still settling.
        let least = if row < NEIGHBOURS { GROSS } else { least };
        (values[row] - median).abs() > usual.max(least * range)
    })
}

/// The rows of one reading that repeats, in a column whose noise otherwise spans several steps of its resolution. At the
/// start, or at the end of its range, a sensor may do that and be sound.
fn repeat(values: &[f64]) -> Option<Range<usize>> {
    let mut end = 0;
    let runs = values.chunk_by(|a, b| a == b).map(|run| {
        end += run.len();
        end - run.len()..end
    });
    let rows = runs.skip(1).max_by_key(Range::len).filter(|rows| rows.len() >= REPEATS && rows.start >= FEWEST_ROWS)?;
    let (before, level, range) = (&values[..rows.start], values[rows.start], Interval::around(values));
    // The second differences of white noise change their sign in three cases of four, and a motion's seldom do.
    let bends: Vec<f64> = before.windows(3).map(|y| y[0] - 2.0 * y[1] + y[2]).collect();
    let is_noisy = 2 * bends.windows(2).filter(|pair| pair[0] * pair[1] < 0.0).count() > bends.len();
    let mut sorted = before.to_vec();
    sorted.sort_by(f64::total_cmp);
    // Rounding makes two readings of one count differ in their last bits.
    let gaps = sorted.windows(2).map(|pair| pair[1] - pair[0]).filter(|&gap| gap > 1e-12 * range.magnitude());
    let resolution = gaps.fold(f64::INFINITY, f64::min);
    (is_noisy && noise(before) > 2.0 * resolution && range.low < level && level < range.high).then_some(rows)
}

/// The row after a step that dwarfs all but a few others.
fn jump(values: &[f64]) -> Option<usize> {
    let step = |row: usize| (values[row] - values[row - 1]).abs();
    let mut rows: Vec<usize> = (NEIGHBOURS..values.len()).collect();
    rows.sort_by(|&a, &b| step(b).total_cmp(&step(a)));
    let (&largest, ordinary) = (rows.first()?, step(*rows.get(NEIGHBOURS)?));
    let least = (OUTSTANDING * ordinary).max(MATERIAL * Interval::around(values).width());
    (ordinary > 0.0 && step(largest) > least).then_some(largest)
}
