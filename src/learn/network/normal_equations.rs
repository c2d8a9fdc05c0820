//! JᵀJ and Jᵀr of a network's residuals, for Levenberg–Marquardt training and for the Fisher matrix.
//!
//! The derivative by the weight from input k to unit i is δᵢ·aₖ, so an entry of JᵀJ is Σ (δᵢ·δⱼ)·(aₖ·aₗ) over the rows
//! and the outputs. Taken in that order, a layer with itself has each distinct entry once where J has it four times, and
//! the outputs are summed inside δᵢ·δⱼ, so that several cost little more than one. The residual is one more layer, of
//! one unit with δ = r and a = 1.

use std::ops::Range;

use super::{Architecture, Pass};
use crate::Result;
use crate::math::kernel::{Aligned, Part, chunk_height, chunks, dots};
use crate::math::simd::vectorized;
use crate::math::{Linearization, Matrix, Problem, View, dot, stats, sum_over_rows};

/// How many outputs' deltas, products of two deltas and products of two inputs are held at once.
const OUTPUTS: usize = 8;
const UNIT_PAIRS: usize = 120;
const INPUT_PAIRS: usize = 8;

/// The normal equations in all the parameters. J is never formed.
fn normal_equations(&Regression { architecture, x, y, ref weights }: &Regression, parameters: &[f64]) -> Linearization {
    let blocks = blocks(architecture);
    let count = blocks.last().map_or(0, |block| block.sums.end);
    let sums = sum_over_rows(x.nrows(), count, UNIT_PAIRS + INPUT_PAIRS, |share, sums, panel| {
        let height = chunk_height(share.len());
        let mut pass = Pass::new(architecture, height);
        let length = pass.deltas().len();
        let mut deltas = Aligned::zeros(length * architecture.outputs.min(OUTPUTS));
        for chunk in chunks(share, height) {
            pass.load(x.subrows(chunk.start, chunk.len()));
            pass.forward(parameters, |_, _| ());
            for outputs in chunks(0..architecture.outputs, OUTPUTS) {
                for (output, deltas) in outputs.clone().zip(deltas.chunks_exact_mut(length)) {
                    pass.differentiate(parameters, [output], chunk.len());
                    deltas.copy_from_slice(pass.deltas());
                    // The first input has no delta, so its column is free.
                    let (targets, predictions) = (y.col(output).subrows(chunk.start, chunk.len()), pass.outputs());
                    let residuals = predictions[output * height..].iter().zip(targets.iter()).map(|(a, b)| a - b);
                    deltas.iter_mut().zip(residuals).for_each(|(place, residual)| *place = residual);
                    deltas.iter_mut().filter(|_| weights.len() > 1).for_each(|delta| *delta *= weights[output]);
                }
                let deltas = Buffers { numbers: &deltas[..length * outputs.len()], length, height };
                let values = Buffers { numbers: pass.values(), length, height };
                blocks.iter().for_each(|block| block.add(sums, deltas, values, panel));
            }
        }
    });
    let mut gram = Matrix::zeros(parameters.len() + 1, parameters.len() + 1);
    blocks.iter().for_each(|block| block.spread(&sums, &mut gram));
    Linearization::from_gram(gram.as_ref())
}

/// A layer: the columns of a pass that hold its deltas and its inputs, and its first parameter.
#[derive(Clone, PartialEq)]
struct Side {
    units: Range<usize>,
    inputs: Range<usize>,
    offset: usize,
}

/// The entries that two layers share: one for each pair of units and each pair of inputs.
struct Block {
    sides: [Side; 2],
    units: Vec<[usize; 2]>,
    inputs: Vec<[usize; 2]>,
    sums: Range<usize>,
}

/// One or more buffers of a pass, each `length` long.
#[derive(Clone, Copy)]
struct Buffers<'a> {
    numbers: &'a [f64],
    length: usize,
    height: usize,
}

fn blocks(architecture: &Architecture) -> Vec<Block> {
    let side = |link: super::pass::Link| Side {
        units: link.to..link.to + link.layer.outputs,
        inputs: link.from..link.from + link.layer.stride(),
        offset: link.layer.offset,
    };
    let ones = architecture.inputs..architecture.inputs + 1;
    let residual = Side { units: 0..1, inputs: ones, offset: architecture.parameters() };
    let sides: Vec<Side> = architecture.links(|width| width).into_iter().map(side).chain([residual]).collect();
    let (mut blocks, mut end) = (Vec::new(), 0);
    for (index, left) in sides.iter().enumerate() {
        for right in &sides[index..] {
            let pairs = |first: &Range<usize>, second: &Range<usize>| -> Vec<[usize; 2]> {
                let partners = |i| (if left == right { i } else { second.start }..second.end).map(move |j| [i, j]);
                first.clone().flat_map(partners).collect()
            };
            let (units, inputs) = (pairs(&left.units, &right.units), pairs(&left.inputs, &right.inputs));
            let sums = end..end + units.len() * inputs.len();
            end = sums.end;
            blocks.push(Block { sides: [left.clone(), right.clone()], units, inputs, sums });
        }
    }
    blocks
}

impl Block {
    fn add(&self, sums: &mut [f64], deltas: Buffers, values: Buffers, panel: &mut [f64]) {
        let (height, stride) = (deltas.height, self.inputs.len());
        let (by_units, by_inputs) = panel.split_at_mut(UNIT_PAIRS * height);
        for units in chunks(0..self.units.len(), UNIT_PAIRS) {
            deltas.multiply(&self.units[units.clone()], by_units);
            for inputs in chunks(0..stride, INPUT_PAIRS) {
                values.multiply(&self.inputs[inputs.clone()], by_inputs);
                let sums = &mut sums[self.sums.start + units.start * stride + inputs.start..];
                dots(sums, stride, by_units, by_inputs, height, [units.len(), inputs.len()], Part::All);
            }
        }
    }

    /// Writes each sum wherever the matrix has it.
    fn spread(&self, sums: &[f64], gram: &mut Matrix) {
        let [left, right] = &self.sides;
        for (&[i, j], sums) in self.units.iter().zip(sums[self.sums.clone()].chunks_exact(self.inputs.len())) {
            for (&[k, l], &sum) in self.inputs.iter().zip(sums) {
                for &[k, l] in &[[k, l], [l, k]][..1 + usize::from(left == right)] {
                    let (row, column) = (left.parameter(i, k), right.parameter(j, l));
                    (gram[(row, column)], gram[(column, row)]) = (sum, sum);
                }
            }
        }
    }
}

impl Side {
    fn parameter(&self, unit: usize, input: usize) -> usize {
        self.offset + (unit - self.units.start) * self.inputs.len() + (input - self.inputs.start)
    }
}

impl Buffers<'_> {
    /// For each pair of columns, their product summed over the buffers.
    fn multiply(self, pairs: &[[usize; 2]], products: &mut [f64]) {
        let Self { numbers, length, height } = self;
        vectorized(
            #[inline(always)]
            || {
                for (&[i, j], products) in pairs.iter().zip(products.chunks_exact_mut(height)) {
                    for (index, buffer) in numbers.chunks_exact(length).enumerate() {
                        let lines = |column: usize| buffer[column * height..][..height].as_chunks::<8>().0;
                        for ((product, a), b) in products.as_chunks_mut::<8>().0.iter_mut().zip(lines(i)).zip(lines(j))
                        {
                            let before = if index == 0 { [0.0; 8] } else { *product };
                            *product = std::array::from_fn(|lane| a[lane].mul_add(b[lane], before[lane]));
                        }
                    }
                }
            },
        );
    }
}

/// Weights that make errors with these sums of squares equally large, and whose product is 1. With them, least squares
/// is the most likely fit when each output has its own noise.
pub(crate) fn balance(squares: impl IntoIterator<Item = f64>) -> Vec<f64> {
    /// The weights of two outputs differ by at most the root of this, so that an exact one leaves the other a say.
    const RANGE: f64 = 1e8;
    let squares: Vec<f64> = squares.into_iter().collect();
    let floor = (squares.iter().sum::<f64>() / RANGE).max(f64::MIN_POSITIVE);
    let logarithms: Vec<f64> = squares.iter().map(|squares| libm::log(squares.max(floor))).collect();
    logarithms.iter().map(|own| libm::exp((stats::mean(&logarithms) - own) / 2.0)).collect()
}

/// The squared error of a network on rows of inputs and targets. Each linearisation balances the outputs anew.
pub(crate) struct Regression<'a> {
    architecture: &'a Architecture,
    x: View<'a>,
    y: View<'a>,
    weights: Vec<f64>,
}

impl<'a> Regression<'a> {
    pub fn new(architecture: &'a Architecture, x: View<'a>, y: View<'a>) -> Self {
        Self { architecture, x, y, weights: vec![1.0; y.ncols()] }
    }

    /// Each output's sum of squared errors.
    pub fn squares(&self, parameters: &[f64]) -> Vec<f64> {
        let residuals = self.architecture.predict(parameters, self.x) - self.y;
        (0..residuals.ncols()).map(|output| residuals.col_as_slice(output)).map(|r| dot(r, r)).collect()
    }
}

impl Problem for Regression<'_> {
    fn cost(&mut self, parameters: &[f64]) -> Result<f64> {
        Ok(self.squares(parameters).iter().zip(&self.weights).map(|(squares, weight)| weight * weight * squares).sum())
    }

    fn linearize(&mut self, parameters: &[f64]) -> Result<Linearization> {
        if self.weights.len() > 1 {
            self.weights = balance(self.squares(parameters));
        }
        Ok(normal_equations(self, parameters))
    }
}
