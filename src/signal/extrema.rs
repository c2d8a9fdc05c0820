//! The range of a signal that has no closed form for its peaks.

use super::Interval;
use super::waveform::{Waveform, finite};
use crate::Result;

/// How many of the highest peaks on the grid are refined, on each side.
const PEAKS: usize = 32;

/// A peak further below the highest than this share of the range cannot overtake it between grid points.
const CONTENDER: f64 = 0.02;

/// The range of each channel's value and derivatives, from a grid of `intervals` steps refined at its peaks.
pub(super) fn search<W: Waveform + ?Sized>(wave: &W, highest: usize, intervals: usize) -> Result<Vec<Vec<Interval>>> {
    let step = wave.duration() / intervals as f64;
    let mut extents: Vec<Vec<Interval>> = vec![Vec::new(); wave.channels()];
    let mut below: Vec<Vec<f64>> = Vec::new();
    for derivative in 0..=highest {
        let grid = wave.sample(step, intervals + 1, derivative)?;
        for (channel, values) in grid.iter().enumerate() {
            if let Some(index) = values.iter().position(|value| !value.is_finite()) {
                finite(values[index], index as f64 * step, derivative)?;
            }
            let mut extent = Interval::around(values);
            for sign in [1.0, -1.0] {
                for index in contenders(values, sign, CONTENDER * extent.width()) {
                    let height = |time: f64| Ok(sign * wave.at(time, derivative)?[channel]);
                    extent = extent.including(sign * climb(height, index as f64 * step, step, wave.duration())?);
                }
            }
            // A jump has no derivative of its own, but shows as a slope between grid points that no derivative has.
            if let Some(below) = below.get(channel) {
                let rounding = 1e-9 * extents[channel][derivative - 1].magnitude() / step;
                let explained = Interval::new(extent.low - rounding, extent.high + rounding);
                let slopes = below.windows(2).map(|pair| (pair[1] - pair[0]) / step);
                extent = slopes.filter(|&slope| !explained.contains(slope)).fold(extent, Interval::including);
            }
            extents[channel].push(extent);
        }
        below = grid;
    }
    Ok(extents)
}

/// The local maxima of `sign · values` that lie within `reach` of the highest.
fn contenders(values: &[f64], sign: f64, reach: f64) -> Vec<usize> {
    let height = |index: usize| values.get(index).map_or(f64::NEG_INFINITY, |value| sign * value);
    let floor = (0..values.len()).map(height).fold(f64::NEG_INFINITY, f64::max) - reach;
    let is_peak =
        |&at: &usize| height(at) >= floor && height(at) > height(at.wrapping_sub(1)) && height(at) >= height(at + 1);
    let mut peaks: Vec<usize> = (0..values.len()).filter(is_peak).collect();
    // Ranked by the top of the parabola through each peak and its neighbours.
    let top = |at: usize| {
        let (before, after) = (height(at.wrapping_sub(1)), height(at + 1));
        let rise = (after - before) * (after - before) / (8.0 * (2.0 * height(at) - before - after));
        height(at) + if rise.is_finite() { rise } else { reach }
    };
    peaks.sort_by(|&a, &b| top(b).total_cmp(&top(a)));
    peaks.truncate(PEAKS);
    peaks
}

/// The highest value found by moving to the top of ever narrower parabolas, without leaving [0, `end`].
fn climb(height: impl Fn(f64) -> Result<f64>, mut time: f64, mut step: f64, end: f64) -> Result<f64> {
    let mut best = f64::NEG_INFINITY;
    for _ in 0..4 {
        time = time.min(end - step).max(step);
        let (before, here, after) = (height(time - step)?, height(time)?, height(time + step)?);
        best = best.max(before).max(here).max(after);
        let bend = 2.0 * here - before - after;
        time += step * if bend > 0.0 { ((after - before) / (2.0 * bend)).clamp(-1.0, 1.0) } else { 0.0 };
        step /= 16.0;
    }
    Ok(best)
}
