//! The weighted sum of squares of a calibration, with its slopes by central differences.

use rayon::prelude::*;

use super::data::{Data, Horizon};
use crate::math::{FirstStates, Linearization, Problem, Reduced, gram_in_chunks};
use crate::plant::Plant;
use crate::{Fault, Result};

/// The relative step of a difference: about the cube root of the rounding error.
const STEP: f64 = 1e-5;

pub struct Weighted<'a> {
    pub data: &'a Data<'a>,
    pub horizon: Horizon,
    /// For each compared column.
    pub weights: Vec<f64>,
    pub states: FirstStates,
    /// That of the first states.
    pub damping: f64,
    /// The diagonal of the last JᵀJ, with the first states held.
    pub sensitivities: Vec<f64>,
}

impl Problem for Weighted<'_> {
    fn cost(&mut self, parameters: &[f64]) -> Result<f64> {
        self.states.follow(parameters);
        let weighted =
            |(errors, weight): (&Vec<f64>, &f64)| errors.iter().map(|e| (weight * e) * (weight * e)).sum::<f64>();
        match self.data.errors(self.horizon, parameters, self.states.trial()) {
            Ok(errors) => Ok(errors.iter().zip(&self.weights).map(weighted).sum()),
            Err(error) if error.fault == Fault::Failed => Ok(f64::INFINITY),
            Err(error) => Err(error),
        }
    }

    fn linearize(&mut self, parameters: &[f64]) -> Result<Linearization> {
        let (data, horizon, states) = (self.data, self.horizon, self.data.estimated(self.horizon));
        let plant = data.plant_with(parameters)?;
        let neighbour = |(index, guess): (usize, &f64)| {
            let (step, [up, down]) = sides(parameters, index, guess.abs());
            Ok((step, [data.plant_with(&up)?, data.plant_with(&down)?]))
        };
        let neighbours = data.guesses.values().enumerate().map(neighbour).collect::<Result<Vec<_>>>()?;

        let (mut reduced, mut sensitivities) = (Reduced::new(parameters.len()), vec![0.0; parameters.len()]);
        for (episode, start) in self.states.trial().iter().enumerate() {
            let errors = |plant: &Plant, start: &[f64]| data.episode_errors(plant, horizon, episode, start);
            let column = |index: usize| -> Result<Vec<f64>> {
                if index < states {
                    let (step, [up, down]) = sides(start, index, 0.1);
                    Ok(self.slopes(&errors(&plant, &up)?, &errors(&plant, &down)?, step))
                } else if let Some((step, [up, down])) = neighbours.get(index - states) {
                    Ok(self.slopes(&errors(up, start)?, &errors(down, start)?, *step))
                } else {
                    let weighted = errors(&plant, start)?.into_iter().zip(&self.weights);
                    Ok(weighted.flat_map(|(errors, weight)| errors.into_iter().map(move |e| weight * e)).collect())
                }
            };
            let columns: Vec<_> = (0..=states + parameters.len()).into_par_iter().map(column).collect();
            let columns = columns.into_iter().collect::<Result<Vec<_>>>()?;
            let gram = gram_in_chunks(columns[0].len(), columns.len(), |rows, mut chunk| {
                for (index, column) in columns.iter().enumerate() {
                    column[rows.clone()].iter().enumerate().for_each(|(row, &value)| chunk[(row, index)] = value);
                }
            });
            sensitivities.iter_mut().zip(states..).for_each(|(sum, index)| *sum += gram[(index, index)]);
            reduced.add(gram.as_ref(), self.damping);
        }
        self.sensitivities = sensitivities;
        Ok(self.states.accept(parameters, reduced))
    }

    fn eliminated_gain(&self) -> f64 {
        self.states.gain()
    }
}

impl Weighted<'_> {
    /// The weighted central differences of all columns' errors.
    fn slopes(&self, up: &[Vec<f64>], down: &[Vec<f64>], step: f64) -> Vec<f64> {
        let mut slopes = Vec::new();
        for (place, column) in self.data.columns.iter().enumerate() {
            let factor = self.weights[place] / (2.0 * step);
            slopes.extend(up[place].iter().zip(&down[place]).map(|(&a, &b)| factor * column.difference(a, b)));
        }
        slopes
    }
}

/// The step for one of these values, whose size counts as at least `usual`, and the values with it added and taken away.
fn sides(values: &[f64], index: usize, usual: f64) -> (f64, [Vec<f64>; 2]) {
    let size = values[index].abs().max(usual);
    let step = STEP * if size > 0.0 { size } else { 1.0 };
    let moved = |step: f64| {
        let mut moved = values.to_vec();
        moved[index] += step;
        moved
    };
    (step, [moved(step), moved(-step)])
}
