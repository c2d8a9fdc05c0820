//! The optimum without limits. Of all curves through the waypoints, the one with the least ∫ (y⁽ᵐ⁾)² is the spline
//! of degree 2m − 1 with 2m − 2 continuous derivatives, so one banded solve finds it.

use std::sync::Arc;

use super::Ends;
use super::basis::{Basis, Curve};
use super::polynomial::TERMS;

/// The curve for each channel of waypoints that minimises derivative `order`. Free ends need `order` waypoints.
pub(super) fn interpolate(times: &Arc<Vec<f64>>, channels: &[Vec<f64>], order: usize, ends: Ends) -> Vec<Curve> {
    let basis = Basis { times: times.clone(), degree: 2 * order - 1, continuity: 2 * order - 2 };
    // With the order a constant, the loops over the band unroll.
    let solve = [solve::<1>, solve::<2>, solve::<3>, solve::<4>, solve::<5>, solve::<6>, solve::<7>, solve::<8>];
    let weights = solve[order - 1](times, channels, ends);
    weights.into_iter().map(|weights| Curve { basis: basis.clone(), weights }).collect()
}

/// One equation: the factors of the weights from M − 1 before its own to M − 1 after.
type Row = [f64; TERMS];

/// There is one equation for each weight: the first waypoint, M − 1 end conditions, the inner waypoints, M − 1 end
/// conditions and the last waypoint. Collocation matrices of B-splines are totally positive, so elimination needs
/// no pivoting, and each row is eliminated as soon as it is made.
fn solve<const M: usize>(times: &[f64], channels: &[Vec<f64>], ends: Ends) -> Vec<Vec<f64>> {
    let (last, reach) = (times.len() - 1, M - 1);
    let size = last + 2 * M - 1;
    // What is left of each row right of its diagonal, divided by the diagonal. Entry 0 is unused.
    let mut upper = vec![[0.0; M]; size];
    let mut solutions: Vec<Vec<f64>> = channels.iter().map(|_| Vec::with_capacity(size)).collect();
    for index in 0..size {
        let (mut row, waypoint) = if (M..size - M).contains(&index) {
            (collocation::<M>(times, index - reach), Some(index - reach))
        } else if ends == Ends::Rest || index == 0 || index == size - 1 {
            // At rest, the M weights at an end all equal its waypoint.
            (std::array::from_fn(|column| f64::from(column == reach)), Some(if index < M { 0 } else { last }))
        } else {
            (free_end::<M>(times, index), None)
        };
        for column in (0..reach).filter(|column| index + column >= reach) {
            let above = &upper[index + column - reach];
            (1..M).for_each(|offset| row[column + offset] -= row[column] * above[offset]);
        }
        let scale = 1.0 / row[reach];
        (1..M).for_each(|offset| upper[index][offset] = row[reach + offset] * scale);
        for (solution, points) in solutions.iter_mut().zip(channels) {
            let mut target = waypoint.map_or(0.0, |waypoint| points[waypoint] - points[0]);
            for column in (0..reach).filter(|column| index + column >= reach) {
                target -= row[column] * solution[index + column - reach];
            }
            solution.push(target * scale);
        }
    }
    for (index, upper) in upper.iter().enumerate().rev() {
        for solution in &mut solutions {
            let later = (1..M).rev().filter(|offset| index + offset < size);
            solution[index] =
                later.fold(solution[index], |rest, offset| rest - upper[offset] * solution[index + offset]);
        }
    }
    // Solved relative to the first waypoint, so that a constant stays exactly constant.
    for (solution, points) in solutions.iter_mut().zip(channels) {
        solution.iter_mut().for_each(|weight| *weight += points[0]);
        solution[size - if ends == Ends::Rest { M } else { 1 }..].fill(points[last]);
    }
    solutions
}

/// The values at an inner time of the 2M − 1 functions that are not zero there, by de Boor's triangle.
#[inline(always)]
fn collocation<const M: usize>(times: &[f64], at: usize) -> Row {
    let (mut before, mut after, mut values) = ([0.0; TERMS], [0.0; TERMS], [0.0; TERMS]);
    for distance in 1..2 * M {
        before[distance] = times[at] - times[at.saturating_sub(distance)];
        after[distance] = times[(at + distance).min(times.len() - 1)] - times[at];
    }
    values[0] = 1.0;
    for level in 1..2 * M - 1 {
        let mut carried = 0.0;
        for index in 0..level {
            let (right, left) = (after[index + 1], before[level - index]);
            let share = values[index] / (right + left);
            values[index] = carried + right * share;
            carried = left * share;
        }
        values[level] = carried;
    }
    values
}

/// At a free end, derivatives M to 2M − 2 vanish, and with them the M − 1 outermost weights of derivative M. Each of
/// those is a divided difference of M + 1 weights of the curve.
fn free_end<const M: usize>(times: &[f64], index: usize) -> Row {
    let degree = 2 * M - 1;
    let knot = |knot: usize| times[knot.saturating_sub(degree).min(times.len() - 1)];
    let first = if index < M { index - 1 } else { index + 1 - M };
    let unit = knot(first + degree + 1) - knot(first + M);
    let mut factors = [0.0; TERMS];
    factors[0] = 1.0;
    for level in (1..=M).rev() {
        for term in (0..=M - level).rev() {
            let share = factors[term] * unit / (knot(first + term + degree + 1) - knot(first + term + level));
            factors[term + 1] += share;
            factors[term] = -share;
        }
    }
    let mut row = [0.0; TERMS];
    row[first + M - 1 - index..][..=M].copy_from_slice(&factors[..=M]);
    row
}
