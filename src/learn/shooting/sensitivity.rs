//! The derivatives of a free run by its start and by the model's parameters, carried forward in time.
//!
//! A tick gives its results r = R(z, f(T(z), θ)) from the slots z, with T the tape to the features, f the map and R the
//! second tape. So dr = R_f·f_θ·dθ + (R_z + R_f·f_x·T_z)·dz. A slot that is fed back, a window of an output or a state
//! that depends on one, has as its dz a weighted sum of earlier dr.

use crate::Result;
use crate::learn::run::Step;
use crate::learn::{Layout, Model};
use crate::math::{self, Matrix, View};
use crate::script::{Builder, Reg, Tape};

/// Rows that are differentiated together, so that their Jacobian stays in the cache.
const BLOCK: usize = 256;

/// One stretch's free run.
pub(super) struct Run {
    /// Each output's weighted error at every step.
    pub errors: Vec<Vec<f64>>,
    /// Each slot at every step.
    pub values: Vec<Vec<f64>>,
}

/// One derivative that is not zero everywhere. `carried` counts the outputs and then the states that depend on them.
#[derive(Clone, Copy)]
enum Slope {
    Feature { feature: usize, fed: usize },
    Fed { carried: usize, fed: usize },
    Prediction { carried: usize, target: usize },
}

/// A slot that is fed back.
struct Fed {
    slot: usize,
    carried: usize,
    /// Its weights, each with the number of steps since that sample was written.
    lags: Vec<(usize, f64)>,
}

pub(super) struct Sensitivity {
    /// The samples that make up a start: output and shift.
    pub start: Vec<(usize, i32)>,
    /// For each of those, how many steps before the first it was written.
    ages: Vec<usize>,
    carried: usize,
    fed: Vec<Fed>,
    slopes: Vec<Slope>,
    /// Gives the slopes, from a run's values.
    tape: Tape,
}

impl Sensitivity {
    pub fn new(layout: &Layout, step: &Step, fitted_starts: bool) -> Result<Self> {
        let (outputs, mut fed, mut start) = (step.pushes.len(), Vec::new(), Vec::new());
        for window in &step.windows {
            let Some(carried) = step.pushes.iter().position(|push| push.0 == window.line) else { continue };
            let written = step.pushes[carried].1;
            let lags =
                (window.first..).zip(&window.weights).map(|(shift, &weight)| ((written - shift) as usize, weight));
            fed.push(Fed { slot: window.slot, carried, lags: lags.collect() });
            start.extend((window.first..written).map(|shift| (carried, shift)));
        }
        let mut results: Vec<usize> = (0..outputs).collect();
        while let Some(result) = (outputs..step.advance.outputs().len()).find(|result| {
            let is_fed = |slot: usize| slot >= layout.slots() || fed.iter().any(|fed| fed.slot == slot);
            !results.contains(result) && step.advance.only(*result).slots_read().any(is_fed)
        }) {
            fed.push(Fed { slot: step.states[result - outputs].slot, carried: results.len(), lags: vec![(1, 1.0)] });
            results.push(result);
        }

        let (mut builder, mut slopes, mut registers) = (Builder::default(), Vec::new(), Vec::new());
        let inputs: Vec<Reg> = (0..step.slots).map(|slot| builder.input(slot)).collect();
        let mut differentiate = |tape: &Tape, slot: usize, slope: &dyn Fn(usize) -> Option<Slope>| -> Result<()> {
            for (index, register) in builder.inline(&tape.derivative(slot)?, &inputs).into_iter().enumerate() {
                if let Some(slope) = slope(index).filter(|_| builder.as_constant(register) != Some(0.0)) {
                    slopes.push(slope);
                    registers.push(register);
                }
            }
            Ok(())
        };
        let place = |result: usize| results.iter().position(|&own| own == result);
        for target in 0..outputs {
            differentiate(&step.advance, layout.slots() + target, &|at| {
                Some(Slope::Prediction { carried: place(at)?, target })
            })?;
        }
        for (fed, Fed { slot, .. }) in fed.iter().enumerate() {
            differentiate(&step.features, *slot, &|feature| Some(Slope::Feature { feature, fed }))?;
            differentiate(&step.advance, *slot, &|at| Some(Slope::Fed { carried: place(at)?, fed }))?;
        }
        start.sort_unstable();
        start.dedup();
        start.retain(|_| fitted_starts);
        let ages = start.iter().map(|&(output, shift)| (step.pushes[output].1 - shift) as usize).collect();
        Ok(Self { start, ages, carried: results.len(), fed, slopes, tape: builder.finish(&registers) })
    }

    /// For each run, the Gram matrix of its weighted errors' derivatives by the start, by the parameters, and then
    /// of the errors themselves.
    pub fn grams<'a>(
        &'a self,
        model: &'a Model,
        runs: &'a [Run],
        weights: &'a [f64],
        parameters: usize,
    ) -> impl Iterator<Item = Result<Matrix>> + 'a {
        let (width, depth) =
            (self.start.len() + parameters + 1, self.fed.iter().map(|fed| fed.lags[0].0).max().unwrap_or(0));
        // Each carried result's derivatives, a row for each step: `depth` rows of history and then one block.
        let mut tables = vec![vec![0.0; (depth + BLOCK) * width]; self.carried];
        runs.iter().map(move |run| {
            tables.iter_mut().for_each(|table| table[..depth * width].fill(0.0));
            for (index, (&(output, _), age)) in self.start.iter().zip(&self.ages).enumerate() {
                tables[output][(depth - age) * width + index] = 1.0;
            }
            let (mut gram, steps) = (Matrix::zeros(width, width), run.errors[0].len());
            for first in (0..steps).step_by(BLOCK) {
                let rows = BLOCK.min(steps - first);
                let values: Vec<&[f64]> = run.values.iter().map(|values| &values[first..][..rows]).collect();
                let gains = self.linearize_steps(model, &values, &mut tables, depth, width)?;
                self.propagate(&gains, &mut tables, depth..depth + rows, width);
                for ((table, errors), weight) in tables.iter_mut().zip(&run.errors).zip(weights) {
                    let block = &mut table[depth * width..][..rows * width];
                    block
                        .chunks_exact_mut(width)
                        .zip(&errors[first..])
                        .for_each(|(row, error)| row[width - 1] = error / weight);
                    gram += math::gram(View::from_row_major_slice(block, rows, width)) * faer::Scale(weight * weight);
                }
                tables.iter_mut().for_each(|table| table.copy_within(rows * width..(rows + depth) * width, 0));
            }
            Ok(gram)
        })
    }

    /// Fills the tables' block with each step's direct part R_f·f_θ, and returns each carried result's gain on
    /// every fed slot at every step.
    fn linearize_steps(
        &self,
        model: &Model,
        values: &[&[f64]],
        tables: &mut [Vec<f64>],
        depth: usize,
        width: usize,
    ) -> Result<Vec<Matrix>> {
        let (rows, scaling) = (values[0].len(), &model.scaling);
        let x = scaling.scale_features(&model.layout.features.evaluate(values, &Vec::from_iter(0..rows))?);
        let (slopes, mut gains) =
            (self.tape.run_columns(values, rows)?, vec![Matrix::zeros(rows, self.fed.len()); self.carried]);
        tables.iter_mut().for_each(|table| table[depth * width..][..rows * width].fill(0.0));
        for (slope, values) in self.slopes.iter().zip(&slopes) {
            let (carried, target) = match *slope {
                Slope::Prediction { carried, target } => (carried, target),
                Slope::Fed { carried, fed } => {
                    math::add_scaled(gains[carried].col_as_slice_mut(fed), 1.0, values);
                    continue;
                }
                Slope::Feature { .. } => continue,
            };
            let by_prediction: Vec<f64> =
                values.iter().map(|value| value * scaling.targets[target].half_width).collect();
            let (by_features, direct) =
                (model.map.by_features(x.as_ref(), target), model.map.by_parameters(x.as_ref(), target));
            for (slope, values) in self.slopes.iter().zip(&slopes) {
                let Slope::Feature { feature, fed } = *slope else { continue };
                let (unit, by_feature) =
                    (scaling.features[feature].half_width.recip(), by_features.col_as_slice(feature));
                for (row, gain) in gains[carried].col_as_slice_mut(fed).iter_mut().enumerate() {
                    *gain += by_prediction[row] * by_feature[row] * unit * values[row];
                }
            }
            for parameter in 0..direct.ncols() {
                let entries = tables[carried][depth * width + self.start.len() + parameter..].iter_mut().step_by(width);
                for (entry, (direct, factor)) in entries.zip(direct.col_as_slice(parameter).iter().zip(&by_prediction))
                {
                    *entry += direct * factor;
                }
            }
        }
        Ok(gains)
    }

    /// Adds to each row what it inherits from earlier ones. The last entry of a row is left alone.
    fn propagate(&self, gains: &[Matrix], tables: &mut [Vec<f64>], rows: std::ops::Range<usize>, width: usize) {
        let mut sum = vec![0.0; width - 1];
        math::simd::vectorized(
            #[inline(always)]
            || {
                for row in rows.clone() {
                    for (output, gain) in gains.iter().enumerate() {
                        sum.copy_from_slice(&tables[output][row * width..][..width - 1]);
                        for (index, fed) in self.fed.iter().enumerate() {
                            for &(lag, weight) in &fed.lags {
                                let factor = weight * gain[(row - rows.start, index)];
                                for (sum, earlier) in sum.iter_mut().zip(&tables[fed.carried][(row - lag) * width..]) {
                                    *sum = earlier.mul_add(factor, *sum);
                                }
                            }
                        }
                        tables[output][row * width..][..width - 1].copy_from_slice(&sum);
                    }
                }
            },
        );
    }
}
