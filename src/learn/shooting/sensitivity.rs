//! The derivatives of a free run by its start and by the model's parameters, carried forward in time.
//!
//! A step writes y = R(z, f(T(z), θ)) from the sources z, with T the tape to the features, f the map and R the way back.
//! So dy = R_f·f_θ·dθ + (R_z + R_f·f_x·T_z)·dz, where dz is a weighted sum of earlier dy.

use crate::Result;
use crate::learn::structure::slots_read;
use crate::learn::{Layout, Model};
use crate::math::{self, Matrix, View};
use crate::script::{Builder, Reg, Tape};

/// Rows that are differentiated together, so that their Jacobian stays in the cache.
const BLOCK: usize = 256;

/// One stretch's free run.
pub(super) struct Run {
    /// Each output's weighted error at every step.
    pub errors: Vec<Vec<f64>>,
    /// Each source, and then each prediction, at every step.
    pub values: Vec<Vec<f64>>,
}

/// One derivative that is not zero everywhere. `fed` counts the sources that read an output.
#[derive(Clone, Copy)]
enum Slope {
    Feature { feature: usize, fed: usize },
    Write { output: usize, fed: usize },
    Prediction { output: usize },
}

/// A source that reads an output.
struct Fed {
    output: usize,
    /// Its weights, each with the number of steps since that sample was written.
    lags: Vec<(usize, f64)>,
}

pub(super) struct Sensitivity {
    /// The samples that make up a start: output and shift.
    pub start: Vec<(usize, i32)>,
    /// For each of those, how many steps before the first it was written.
    ages: Vec<usize>,
    fed: Vec<Fed>,
    slopes: Vec<Slope>,
    /// Gives the slopes, from a run's values.
    tape: Tape,
}

impl Sensitivity {
    pub fn new(layout: &Layout, fitted_starts: bool) -> Result<Self> {
        let (restore, sources) = (layout.steppable()?, layout.sources.len());
        let needed: Vec<usize> = slots_read(&layout.features.tape).chain(slots_read(&restore.tape)).collect();
        let mut builder = Builder::default();
        let inputs: Vec<Reg> = (0..sources + restore.writes.len()).map(|slot| builder.input(slot)).collect();
        let (mut slopes, mut registers) = (Vec::new(), Vec::new());
        let mut differentiate = |tape: &Tape, slot: usize, slope: &dyn Fn(usize) -> Slope| -> Result<()> {
            for (index, register) in builder.inline(&tape.derivative(slot)?, &inputs).into_iter().enumerate() {
                if builder.as_constant(register) != Some(0.0) {
                    slopes.push(slope(index));
                    registers.push(register);
                }
            }
            Ok(())
        };
        for output in 0..restore.writes.len() {
            differentiate(&restore.tape, sources + output, &|_| Slope::Prediction { output })?;
        }
        let (mut all_fed, mut start) = (Vec::new(), Vec::new());
        for (slot, source) in layout.sources.iter().enumerate().filter(|(slot, _)| needed.contains(slot)) {
            let Some(output) = restore.writes.iter().position(|write| write.column == source.column) else { continue };
            let (fed, written) = (all_fed.len(), restore.writes[output].shift);
            differentiate(&layout.features.tape, slot, &|feature| Slope::Feature { feature, fed })?;
            differentiate(&restore.tape, slot, &|output| Slope::Write { output, fed })?;
            let lags =
                (source.first..).zip(&source.weights).map(|(shift, &weight)| ((written - shift) as usize, weight));
            all_fed.push(Fed { output, lags: lags.collect() });
            start.extend((source.first..written).map(|shift| (output, shift)));
        }
        start.sort_unstable();
        start.dedup();
        start.retain(|_| fitted_starts);
        let ages = start.iter().map(|&(output, shift)| (restore.writes[output].shift - shift) as usize).collect();
        Ok(Self { start, ages, fed: all_fed, slopes, tape: builder.finish(&registers) })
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
        let (states, outputs) = (self.start.len(), weights.len());
        let (width, depth) = (states + parameters + 1, self.fed.iter().map(|fed| fed.lags[0].0).max().unwrap_or(0));
        // Each output's derivatives, a row for each step: `depth` rows of history and then one block.
        let mut tables = vec![vec![0.0; (depth + BLOCK) * width]; outputs];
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
                    table.copy_within(rows * width..(rows + depth) * width, 0);
                }
            }
            Ok(gram)
        })
    }

    /// Fills the tables' block with each step's direct part R_f·f_θ, and returns each output's gain on every fed
    /// source at every step.
    fn linearize_steps(
        &self,
        model: &Model,
        values: &[&[f64]],
        tables: &mut [Vec<f64>],
        depth: usize,
        width: usize,
    ) -> Result<Vec<Matrix>> {
        let (rows, scaling) = (values[0].len(), &model.scaling);
        let x =
            scaling.scale_features(&model.layout.features.evaluate(&values[..model.layout.sources.len()], 0..rows)?);
        let slopes = self.tape.run_columns(values, rows)?;
        let mut gains = Vec::with_capacity(tables.len());
        for (own, table) in tables.iter_mut().enumerate() {
            let (by_features, mut gain) = (model.map.by_features(x.as_ref(), own), Matrix::zeros(rows, self.fed.len()));
            let mut to_output = vec![0.0; rows];
            for (slope, values) in self.slopes.iter().zip(&slopes) {
                match *slope {
                    Slope::Prediction { output } if output == own => {
                        math::add_scaled(&mut to_output, scaling.targets[own].half_width, values);
                    }
                    Slope::Write { output, fed } if output == own => {
                        math::add_scaled(gain.col_as_slice_mut(fed), 1.0, values)
                    }
                    Slope::Feature { feature, fed } => {
                        let (unit, by_feature) =
                            (scaling.features[feature].half_width.recip(), by_features.col_as_slice(feature));
                        for (row, gain) in gain.col_as_slice_mut(fed).iter_mut().enumerate() {
                            *gain += to_output[row] * by_feature[row] * unit * values[row];
                        }
                    }
                    _ => {}
                }
            }
            let (direct, block) =
                (model.map.by_parameters(x.as_ref(), own), &mut table[depth * width..][..rows * width]);
            block.chunks_exact_mut(width).for_each(|row| row[..self.start.len()].fill(0.0));
            for parameter in 0..direct.ncols() {
                let entries = block[self.start.len() + parameter..].iter_mut().step_by(width);
                for (entry, (direct, factor)) in entries.zip(direct.col_as_slice(parameter).iter().zip(&to_output)) {
                    *entry = direct * factor;
                }
            }
            gains.push(gain);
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
                                for (sum, earlier) in sum.iter_mut().zip(&tables[fed.output][(row - lag) * width..]) {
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
