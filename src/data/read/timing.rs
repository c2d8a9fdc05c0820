//! The step of rising time stamps, and where it breaks. Stamps that only jitter leave the samples evenly spaced.

use std::ops::Range;

use crate::math::stats;

/// Stretches of evenly spaced stamps.
#[derive(Debug)]
pub struct Timing {
    /// In the stamps' own unit.
    pub step: f64,
    /// How far `step` could be from the truth.
    pub tolerance: f64,
    pub episodes: Vec<Range<usize>>,
    /// The rows that follow lost samples.
    pub gaps: Vec<usize>,
    /// A row at which the rate itself changes, with the step there.
    pub uneven: Option<(usize, f64)>,
}

/// The stamps on each side of an odd step that decide whether the clock stays shifted after it.
const WITNESSES: usize = 5;
/// How far the mean step of a long stretch may be from that of the whole.
const DRIFT: f64 = 0.05;

impl Timing {
    /// The stamps rise within each segment. `None` if no segment has two.
    pub fn of(stamps: &[f64], segments: &[Range<usize>]) -> Option<Self> {
        let typical = typical_step(stamps, segments)?;
        let mut timing = Self { step: typical, tolerance: 0.0, episodes: Vec::new(), gaps: Vec::new(), uneven: None };
        for rows in segments {
            let mut start = rows.start;
            for row in rows.start + 1..rows.end {
                let step = (stamps[row] - stamps[row - 1]) / typical;
                if (step - 1.0).abs() < 0.3 {
                    continue;
                }
                // A late stamp is made up by the next ones. A lost or an extra sample shifts all that follow.
                let offset = |witnesses: Range<usize>| {
                    let offsets = witnesses.map(|k| (stamps[k] - stamps[row]) / typical - (k as f64 - row as f64));
                    stats::median(&offsets.collect::<Vec<_>>())
                };
                let before = start.max(row.saturating_sub(WITNESSES))..row;
                let last = rows.end.min(row + WITNESSES);
                let is_next_gap = |&k: &usize| (stamps[k] - stamps[k - 1]) / typical > step.max(1.5);
                let after = row..(row + 1..last).find(is_next_gap).unwrap_or(last);
                let is_inside = before.len().min(after.len()) >= 3;
                let shift = offset(after) - offset(before);
                if step > 1.0 && shift > 0.5 {
                    timing.episodes.push(std::mem::replace(&mut start, row)..row);
                    timing.gaps.push(row);
                } else if step < 1.0 && shift < -0.5 && is_inside {
                    timing.uneven.get_or_insert((row, step * typical));
                }
            }
            timing.episodes.push(start..rows.end);
        }
        timing.fit(stamps);
        timing.uneven = timing.uneven.or_else(|| timing.drift(stamps));
        Some(timing)
    }

    /// The least-squares slope of stamp against row, with an intercept for each episode.
    fn fit(&mut self, stamps: &[f64]) {
        let (mut products, mut squares) = (0.0, 0.0);
        for rows in &self.episodes {
            let middle = (rows.len() - 1) as f64 / 2.0;
            for (k, residual) in self.residuals(&stamps[rows.clone()]).enumerate() {
                products += (k as f64 - middle) * residual;
                squares += (k as f64 - middle) * (k as f64 - middle);
            }
        }
        if squares > 0.0 {
            self.step += products / squares;
        }
        let residuals = self.episodes.iter().flat_map(|rows| self.residuals(&stamps[rows.clone()]));
        let jitter = residuals.fold(0.0, |worst: f64, residual| worst.max(residual.abs()));
        let longest = self.episodes.iter().map(|rows| rows.len() - 1).fold(1, usize::max);
        self.tolerance = (2.0 * jitter / longest as f64).min(0.01 * self.step);
    }

    fn residuals(&self, stamps: &[f64]) -> impl Iterator<Item = f64> {
        stamps.iter().enumerate().map(|(k, stamp)| stamp - stamps[0] - k as f64 * self.step)
    }

    fn drift(&self, stamps: &[f64]) -> Option<(usize, f64)> {
        let stretches = self.episodes.iter().flat_map(|rows| {
            let length = (rows.len() / 16).max(24);
            let firsts = (rows.start..rows.end.saturating_sub(length)).step_by(length);
            firsts.map(move |row| (row, (stamps[row + length] - stamps[row]) / length as f64))
        });
        stretches.into_iter().find(|(_, step)| (step / self.step - 1.0).abs() > DRIFT)
    }
}

/// The mean of the steps near their median. A long record is judged by stretches spread over it.
pub fn typical_step(stamps: &[f64], segments: &[Range<usize>]) -> Option<f64> {
    const STRETCH: usize = 1024;
    let stride = stamps.len() / (64 * STRETCH) + 1;
    let rows = segments.iter().flat_map(|rows| rows.start + 1..rows.end).enumerate();
    let sampled = rows.filter(|(count, _)| (count / STRETCH).is_multiple_of(stride));
    let mut steps: Vec<f64> = sampled.map(|(_, row)| stamps[row] - stamps[row - 1]).collect();
    let middle = steps.len().checked_sub(1)? / 2;
    let median = *steps.select_nth_unstable_by(middle, f64::total_cmp).1;
    steps.retain(|step| (step / median - 1.0).abs() < 0.6);
    steps.sort_unstable_by(f64::total_cmp);
    Some(stats::mean(&steps))
}

/// The sample time that a person would have set: the one within `tolerance` whose value or rate has fewest digits.
pub fn simplest(dt: f64, tolerance: f64) -> f64 {
    let rounded = |value: f64, decimals: usize| format!("{value:.decimals$e}").parse().unwrap_or(value);
    let candidates = (0..15).flat_map(|decimals| [rounded(dt, decimals), 1.0 / rounded(1.0 / dt, decimals)]);
    candidates.into_iter().find(|candidate| (candidate - dt).abs() <= tolerance + 1e-11 * dt).unwrap_or(dt)
}
