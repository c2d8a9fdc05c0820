//! The quadratic program of equation (15) for one channel, on clarabel.
//!
//! The unknown is a correction to a curve's weights, in units that give the cost a unit diagonal and the largest
//! demand a size of one. The solver's tolerances are then relative to what has to change, whatever the units of time
//! and value are.

use std::ops::Range;

use clarabel::algebra::CscMatrix;

use super::basis::Curve;
use super::polynomial::Polynomial;
use super::problem::{Ends, Space};
use crate::caps::Cap;
use crate::math::quadratic::{Failure, minimize};
use crate::signal::power;
use crate::{Error, Result};

pub const UNKNOWNS: Cap = Cap {
    what: "coefficients in one channel of a spline that needs the solver",
    most: 200_000,
    remedy: "split it into several splines; without limits and at the default degree it needs no solver",
};
inventory::submit!(UNKNOWNS);

/// The weight of a lower derivative's energy, where the cost alone leaves the curve undetermined.
const TIE_BREAK: f64 = 1e-7;

/// sign · (a derivative by local time, at a place in a segment), and what it is compared with.
#[derive(Debug, Clone, Copy)]
pub(super) struct Condition {
    pub segment: usize,
    pub place: f64,
    pub derivative: usize,
    pub sign: f64,
    pub target: f64,
}

pub(super) struct Program<'a> {
    pub space: &'a Space,
    /// The basis functions on each segment.
    pub functions: Vec<Vec<Polynomial>>,
    /// The weights that the ends do not fix.
    free: Range<usize>,
    /// The size of one unit of each unknown.
    units: Vec<f64>,
    cost: CscMatrix<f64>,
}

impl<'a> Program<'a> {
    pub fn new(space: &'a Space) -> Result<Self> {
        let (basis, width) = (&space.basis, space.basis.degree + 1);
        let free = space.resting + 1..UNKNOWNS.check(basis.size() as f64)? - space.resting - 1;
        let functions: Vec<Vec<Polynomial>> = (0..basis.segments()).map(|segment| basis.functions(segment)).collect();
        let mut program = Self { space, functions, free, units: Vec::new(), cost: CscMatrix::zeros((0, 0)) };
        // band[column][distance above the diagonal]
        let mut band = vec![vec![0.0; width]; basis.size()];
        program.for_each_energy(|segment, weight, derivatives, _| {
            for (column, right) in derivatives.iter().enumerate() {
                for (row, left) in derivatives[..=column].iter().enumerate() {
                    band[basis.first(segment) + column][column - row] += weight * left.inner_product(right);
                }
            }
        });
        let band = &band[program.free.clone()];
        program.units = band.iter().map(|column| 1.0 / column[0].sqrt()).collect();
        let (mut starts, mut rows, mut values) = (vec![0], Vec::new(), Vec::new());
        for (column, entries) in band.iter().enumerate() {
            for distance in (0..width.min(column + 1)).rev().filter(|&distance| entries[distance] != 0.0) {
                rows.push(column - distance);
                values.push(entries[distance] * program.units[column] * program.units[column - distance]);
            }
            starts.push(rows.len());
        }
        program.cost = CscMatrix::new(band.len(), band.len(), starts, rows, values);
        Ok(program)
    }

    /// The optimum without limits, for a degree and continuity that have no classical solution.
    pub fn unbounded(&self, points: &[f64]) -> Result<Curve> {
        let mut curve = self.pinned(vec![points[0]; self.space.basis.size()], points);
        let waypoints = self.waypoints(points);
        // Later passes remove what the solver's regularisation left.
        for pass in 0..5 {
            let gradient = if pass < 3 { self.gradient(&curve) } else { Vec::new() };
            curve = self.solve(&curve, &gradient, &waypoints, &[]).unwrap_or(curve);
        }
        if self.passes_through(&curve, points) {
            return Ok(curve);
        }
        Err(Error::failed("no spline of this degree and continuity was found that passes through the waypoints")
            .hint("raise `degree`, lower `continuity`, or space the times more evenly"))
    }

    /// The curve with these weights, but with those at the ends exactly as the end conditions fix them.
    pub fn pinned(&self, mut weights: Vec<f64>, points: &[f64]) -> Curve {
        weights[..self.free.start].fill(points[0]);
        weights[self.free.end..].fill(points[points.len() - 1]);
        Curve { basis: self.space.basis.clone(), weights }
    }

    /// The equations for the inner waypoints.
    pub fn waypoints(&self, points: &[f64]) -> Vec<Condition> {
        let through = |segment| Condition { segment, place: 0.0, derivative: 0, sign: 1.0, target: points[segment] };
        (1..points.len() - 1).map(through).collect()
    }

    /// Whether a curve meets its waypoints to nine digits of their range.
    pub fn passes_through(&self, curve: &Curve, points: &[f64]) -> bool {
        let range = crate::signal::Interval::around(points);
        let tolerance = 1e-9 * range.width() + 1e-13 * range.magnitude();
        self.waypoints(points).iter().all(|waypoint| self.slack(curve, waypoint).abs() <= tolerance)
    }

    /// The cheapest change of `base` that meets the equations and keeps each ceiling. `gradient` is the cost's at
    /// `base`, or empty if `base` is the optimum under the waypoints.
    pub fn solve(
        &self,
        base: &Curve,
        gradient: &[f64],
        equations: &[Condition],
        ceilings: &[Condition],
    ) -> Result<Curve, Failure> {
        let (mut starts, mut columns, mut values, mut slacks) = (vec![0], Vec::new(), Vec::new(), Vec::new());
        let mut demand = gradient.iter().fold(0.0, |most: f64, slope| most.max(slope.abs()));
        for (index, condition) in equations.iter().chain(ceilings).enumerate() {
            let first = self.space.basis.first(condition.segment);
            for (offset, function) in self.functions[condition.segment].iter().enumerate() {
                let factor = condition.sign * function.derivative(condition.derivative).at(condition.place);
                if self.free.contains(&(first + offset)) && factor != 0.0 {
                    columns.push(first + offset - self.free.start);
                    values.push(factor * self.units[first + offset - self.free.start]);
                }
            }
            let row = &mut values[starts[index]..];
            let length = row.iter().map(|value| value * value).sum::<f64>().sqrt();
            row.iter_mut().for_each(|value| *value /= length);
            let slack = self.slack(base, condition);
            if length == 0.0 && slack < 0.0 && index >= equations.len() {
                return Err(Failure::Infeasible(index - equations.len()));
            }
            slacks.push(if length > 0.0 { slack / length } else { 0.0 });
            demand = demand.max(if index < equations.len() { slacks[index].abs() } else { -slacks[index] });
            starts.push(columns.len());
        }
        if demand == 0.0 {
            return Ok(base.clone());
        }
        for (slack, row) in slacks.iter_mut().zip(starts.windows(2)) {
            // The solver measures residuals against the largest slack, so a distant ceiling is scaled down.
            let distance = (*slack / demand).max(1.0);
            *slack /= demand * distance;
            values[row[0]..row[1]].iter_mut().for_each(|value| *value /= distance);
        }
        let mut linear = vec![0.0; self.free.len()];
        linear.iter_mut().zip(gradient).for_each(|(term, slope)| *term = slope / demand);
        let matrix = CscMatrix::new(self.free.len(), slacks.len(), starts, columns, values).t().into();
        let changes = minimize(&self.cost, &linear, &matrix, &slacks, equations.len())?;
        let mut curve = base.clone();
        for ((weight, change), unit) in curve.weights[self.free.clone()].iter_mut().zip(changes).zip(&self.units) {
            *weight += demand * change * unit;
        }
        Ok(curve)
    }

    /// How far a curve is below a condition's target.
    pub fn slack(&self, curve: &Curve, condition: &Condition) -> f64 {
        let piece = curve.combine(condition.segment, &self.functions[condition.segment]);
        condition.target - condition.sign * piece.derivative(condition.derivative).at(condition.place)
    }

    /// The gradient of half the cost, in the unknowns' units.
    fn gradient(&self, curve: &Curve) -> Vec<f64> {
        let mut gradient = vec![0.0; curve.weights.len()];
        self.for_each_energy(|segment, weight, derivatives, order| {
            let piece = curve.combine(segment, &self.functions[segment]).derivative(order);
            for (slope, function) in gradient[curve.basis.first(segment)..].iter_mut().zip(derivatives) {
                *slope += weight * function.inner_product(&piece);
            }
        });
        gradient[self.free.clone()].iter().zip(&self.units).map(|(slope, unit)| slope * unit).collect()
    }

    /// Visits each term of the cost: a segment, a weight, the derivatives of its functions, and their order.
    fn for_each_energy(&self, mut visit: impl FnMut(usize, f64, &[Polynomial], usize)) {
        let Space { basis, minimize, ends, .. } = self.space;
        let unit = (basis.times[basis.segments()] - basis.times[0]) / basis.segments() as f64;
        let determined = (basis.continuity + 1).min(if *ends == Ends::Free { basis.times.len() } else { *minimize });
        let tie_break = (determined < *minimize).then_some((determined, TIE_BREAK));
        for (order, weight) in [(*minimize, 1.0)].into_iter().chain(tie_break) {
            for (segment, functions) in self.functions.iter().enumerate() {
                let derivatives: Vec<Polynomial> =
                    functions.iter().map(|function| function.derivative(order)).collect();
                visit(segment, weight * power(unit / basis.span(segment), 2 * order - 1), &derivatives, order);
            }
        }
    }
}
