//! The weighted sum of squares of a calibration, with its slopes by central differences.

use rayon::prelude::*;

use super::data::{Data, Horizon};
use crate::math::{Linearization, Matrix, Problem, gram_in_chunks};
use crate::plant::Plant;
use crate::{Fault, Result};

/// The relative step of a difference: about the cube root of the rounding error.
const STEP: f64 = 1e-5;

pub struct Weighted<'a> {
    pub data: &'a Data<'a>,
    pub horizon: Horizon,
    /// For each compared column.
    pub weights: Vec<f64>,
}

impl Problem for Weighted<'_> {
    fn cost(&mut self, unknowns: &[f64]) -> Result<f64> {
        let weighted =
            |(errors, weight): (&Vec<f64>, &f64)| errors.iter().map(|e| (weight * e) * (weight * e)).sum::<f64>();
        match self.data.errors(self.horizon, unknowns) {
            Ok(errors) => Ok(errors.iter().zip(&self.weights).map(weighted).sum()),
            Err(error) if error.fault == Fault::Failed => Ok(f64::INFINITY),
            Err(error) => Err(error),
        }
    }

    /// An episode depends on the parameters and on its own initial state only, so each adds one small Gram matrix.
    fn linearize(&mut self, unknowns: &[f64]) -> Result<Linearization> {
        let (data, horizon) = (self.data, self.horizon);
        let (params, states) = (data.guesses.len(), data.estimated(horizon));
        let step = |index: usize| {
            let size = unknowns[index].abs().max(data.guesses.get_index(index).map_or(0.1, |(_, guess)| guess.abs()));
            STEP * if size > 0.0 { size } else { 1.0 }
        };
        let moved = |index: usize, side: f64| {
            let mut moved = unknowns.to_vec();
            moved[index] += side * step(index);
            moved
        };
        let plant = data.plant_with(unknowns)?;
        let sides = |index| Ok([data.plant_with(&moved(index, 1.0))?, data.plant_with(&moved(index, -1.0))?]);
        let neighbours = (0..params).map(sides).collect::<Result<Vec<_>>>()?;

        let mut gram = Matrix::zeros(unknowns.len() + 1, unknowns.len() + 1);
        for episode in 0..data.episodes.len() {
            let errors = |plant: &Plant, unknowns: &[f64]| {
                data.episode_errors(plant, horizon, episode, data.initial_state(horizon, episode, unknowns))
            };
            let own_state = (0..states).map(|state| params + episode * states + state);
            let places: Vec<usize> = (0..params).chain(own_state).chain([unknowns.len()]).collect();
            let column = |&index: &usize| -> Result<Vec<f64>> {
                if index == unknowns.len() {
                    let weighted = errors(&plant, unknowns)?.into_iter().zip(&self.weights);
                    return Ok(weighted
                        .flat_map(|(errors, weight)| errors.into_iter().map(move |e| weight * e))
                        .collect());
                }
                let [up, down] = neighbours.get(index).map_or([&plant; 2], <[Plant; 2]>::each_ref);
                let (up, down) = (errors(up, &moved(index, 1.0))?, errors(down, &moved(index, -1.0))?);
                let mut slopes = Vec::new();
                for (place, column) in data.columns.iter().enumerate() {
                    let factor = self.weights[place] / (2.0 * step(index));
                    slopes.extend(up[place].iter().zip(&down[place]).map(|(&a, &b)| factor * column.difference(a, b)));
                }
                Ok(slopes)
            };
            let columns = places.par_iter().map(column).collect::<Vec<_>>().into_iter().collect::<Result<Vec<_>>>()?;
            let part = gram_in_chunks(columns[0].len(), columns.len(), |rows, mut chunk| {
                for (index, column) in columns.iter().enumerate() {
                    column[rows.clone()].iter().enumerate().for_each(|(row, &value)| chunk[(row, index)] = value);
                }
            });
            for (i, &row) in places.iter().enumerate() {
                places.iter().enumerate().for_each(|(j, &column)| gram[(row, column)] += part[(i, j)]);
            }
        }
        Ok(Linearization::from_gram(gram.as_ref()))
    }
}
