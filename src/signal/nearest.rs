//! The feasible samples that are nearest, in least squares, to a motion that is known whole.
//!
//! The limiter gives a feasible motion, and shows where the limits bind. Around each such stretch a quadratic program
//! corrects it, so the work grows with the stretches and not with the motion.

use std::ops::Range;

use clarabel::algebra::CscMatrix;

use super::compliance::differences;
use super::limiter::{PAST, Rule};
use super::{ChannelLimits, Interval, Limits, power};
use crate::math::quadratic;
use crate::{Error, Result};

/// The share of a limit that a correction leaves unused, to cover the solver's tolerance.
const MARGIN: f64 = 1e-6;

/// The most samples in one program. A longer stretch is corrected in overlapping parts.
const LONGEST: usize = 20_000;

impl Limits {
    /// The nearest samples that keep the limits, for a machine at rest at the first. Feasible ones come back unchanged.
    pub fn nearest(&self, dt: f64, columns: Vec<Vec<f64>>) -> Result<Vec<Vec<f64>>> {
        let channels = self.spread(columns.len())?;
        let nearest = |(wanted, limits): (Vec<f64>, &ChannelLimits)| {
            let rest = limits.value().clamp(wanted.first().copied().unwrap_or(limits.home));
            limits.nearest(dt, rest, wanted)
        };
        columns.into_iter().zip(&channels).map(nearest).collect()
    }
}

impl ChannelLimits {
    /// The nearest samples that keep the limits, for a machine at rest at `rest` before them.
    pub fn nearest(&self, dt: f64, rest: f64, wanted: Vec<f64>) -> Result<Vec<f64>> {
        self.check_stoppable()?;
        let wanted = [&[rest; PAST][..], &wanted].concat();
        if wanted.iter().any(|value| !value.is_finite()) {
            return Err(Error::failed("the set points are not finite"));
        }
        let mut samples = if self.admits(dt, &wanted) { wanted.clone() } else { self.limited(dt, &wanted) };
        for rows in binding(&samples, &wanted, Rule::lookahead(self, dt)) {
            for first in rows
                .clone()
                .step_by(LONGEST / 2)
                .take_while(|&first| first == rows.start || first + LONGEST / 2 < rows.end)
            {
                self.improve(dt, &mut samples, &wanted, first..rows.end.min(first + LONGEST));
            }
        }
        Ok(samples.split_off(PAST))
    }

    /// The nearest samples that keep the limits, with a rest at home before and after them.
    pub(super) fn nearest_from_home_to_home(&self, dt: f64, wanted: &[f64]) -> Vec<f64> {
        let (wanted, rows) = ([&[self.home; PAST], wanted, &[self.home; PAST]].concat(), PAST..PAST + wanted.len());
        let mut samples: Vec<f64> = wanted.iter().map(|&value| self.value().clamp(value)).collect();
        if !self.admits(dt, &samples) {
            samples.fill(self.home);
            self.improve(dt, &mut samples, &wanted, rows.clone());
        }
        samples[rows].into()
    }

    /// The limiter's samples, from rest at the first [`PAST`].
    fn limited(&self, dt: f64, wanted: &[f64]) -> Vec<f64> {
        let (rule, mut memory) = (Rule::new(self, dt, Rule::lookahead(self, dt)), Rule::resting(wanted[0]));
        let step = |row: usize| {
            memory =
                rule.step(memory, |shift| wanted[row.saturating_add_signed(shift as isize).min(wanted.len() - 1)], 1.0);
            memory[0]
        };
        wanted[..PAST].iter().copied().chain((PAST..wanted.len()).map(step)).collect()
    }

    /// Moves these rows of feasible samples towards the wanted ones. Where the solver fails they stay as they are.
    fn improve(&self, dt: f64, samples: &mut [f64], wanted: &[f64], rows: Range<usize>) {
        let around = rows.start - PAST..samples.len().min(rows.end + PAST);
        let Some(correction) = self.correction(dt, &samples[around.clone()], &wanted[rows]) else { return };
        let mut trial = samples[around.clone()].to_vec();
        for (sample, change) in trial[PAST..].iter_mut().zip(correction) {
            *sample = self.value().clamp(*sample + change);
        }
        if self.admits(dt, &trial) {
            samples[around].copy_from_slice(&trial);
        }
    }

    /// The δ that minimises ½·Σ(x + δ − wanted)², where x is `around` less its [`PAST`] fixed samples at each end.
    ///
    /// The third difference of a finely sampled motion is a billionth of its size, which a solver would lose. So each
    /// difference dₖ of δ is an unknown of its own, in units of size/τᵏ, tied to the last by dₖ[n] − dₖ[n−1] = dₖ₊₁[n]/τ.
    fn correction(&self, dt: f64, around: &[f64], wanted: &[f64]) -> Option<Vec<f64>> {
        let (rows, order) = (around.len() - PAST, self.order());
        let errors: Vec<f64> = around[PAST..].iter().zip(wanted).map(|(sample, wanted)| sample - wanted).collect();
        let size = Interval::around(&errors).magnitude();
        let Interval { low, high } = self.bounds[order];
        let tau = libm::pow(size / (high.min(-low) * power(dt, order)), 1.0 / order as f64).clamp(1.0, rows as f64);
        if order == 0 || size == 0.0 {
            return None;
        }
        let unknown = |row: usize, derivative: usize| row * (order + 1) + derivative;
        let mut program = Constraints::default();
        for row in 0..rows {
            for derivative in 0..order {
                let earlier = row.checked_sub(1).map(|earlier| (unknown(earlier, derivative), -1.0));
                let own = [(unknown(row, derivative), 1.0), (unknown(row, derivative + 1), -1.0 / tau)];
                program.push(earlier.into_iter().chain(own), 0.0);
            }
        }
        // Where the rows end before the motion does, δ and its differences have come back to zero.
        let joint = (wanted.len() < rows).then(|| (wanted.len() + order - 1).min(rows - 1));
        for (row, derivative) in joint.into_iter().flat_map(|row| (0..=row - wanted.len()).map(move |k| (row, k))) {
            program.push([(unknown(row, derivative), 1.0)], 0.0);
        }
        let equations = program.limits.len();
        for (derivative, present) in differences(around, dt).take(order + 1).enumerate() {
            let (bound, unit) = (self.bounds[derivative], size / power(tau * dt, derivative));
            let share = if derivative == 0 { 1.0 } else { 1.0 - MARGIN };
            for (row, &present) in present[PAST - derivative..].iter().enumerate() {
                for (sign, room) in [(1.0, share * bound.high - present), (-1.0, present - share * bound.low)] {
                    // The solver measures residuals against the largest limit, so a distant one is scaled down.
                    let distance = (room / unit).max(1.0);
                    if distance.is_finite() {
                        program.push([(unknown(row, derivative), sign / distance)], room.max(0.0) / unit / distance);
                    }
                }
            }
        }
        let count = unknown(rows, 0);
        let places: Vec<usize> = (0..wanted.len()).map(|row| unknown(row, 0)).collect();
        let mut slopes = vec![0.0; count];
        places.iter().zip(&errors).for_each(|(&place, error)| slopes[place] = error / size);
        let cost = CscMatrix::new_from_triplets(count, count, places.clone(), places.clone(), vec![1.0; places.len()]);
        let Constraints { rows, columns, factors, limits } = program;
        let matrix = CscMatrix::new_from_triplets(limits.len(), count, rows, columns, factors);
        let solution = quadratic::minimize(&cost, &slopes, &matrix, &limits, equations).ok()?;
        Some(places.iter().map(|&place| size * solution[place]).collect())
    }
}

/// The rows of A·x ≤ b or A·x = b, as triplets.
#[derive(Default)]
struct Constraints {
    rows: Vec<usize>,
    columns: Vec<usize>,
    factors: Vec<f64>,
    limits: Vec<f64>,
}

impl Constraints {
    fn push(&mut self, terms: impl IntoIterator<Item = (usize, f64)>, limit: f64) {
        for (column, factor) in terms {
            self.rows.push(self.limits.len());
            self.columns.push(column);
            self.factors.push(factor);
        }
        self.limits.push(limit);
    }
}

/// The stretches in which the samples differ from the wanted ones, each with room on both sides to spread into.
fn binding(samples: &[f64], wanted: &[f64], lookahead: usize) -> Vec<Range<usize>> {
    let changed: Vec<usize> = (PAST..samples.len()).filter(|&row| samples[row] != wanted[row]).collect();
    let mut stretches: Vec<Range<usize>> = Vec::new();
    for run in changed.chunk_by(|a, b| b - a <= PAST) {
        let (first, end) = (run[0], run[run.len() - 1] + 1);
        let room = 2 * (end - first) + lookahead + PAST;
        let mut rows = first.saturating_sub(room).max(PAST)..samples.len().min(end + room);
        while let Some(last) = stretches.pop_if(|last| last.end + PAST >= rows.start) {
            rows = last.start.min(rows.start)..last.end.max(rows.end);
        }
        stretches.push(rows);
    }
    stretches
}
