//! The gradient of a batch that is too small to fill the lanes. Here they run along the units: a column of the kernels
//! is one row's units, or one unit's weights, padded to whole lines.

use std::ops::Range;

use super::pass::{Link, multiply};
use super::{Activation, Architecture};
use crate::math::kernel::{Aligned, Part, Start, Weights, combine, dots};
use crate::math::simd::Real;

/// Working memory for one network. For each layer, a buffer has each row's units, then a one for the bias, then zeros.
pub(super) struct FewRows {
    rows: usize,
    activation: Activation,
    /// Each layer, and where its padded weights begin.
    links: Vec<(Link, usize)>,
    /// The index of the output layer. A bypass follows it.
    last: usize,
    values: Aligned<f32>,
    slopes: Aligned<f32>,
    deltas: Aligned<f32>,
}

/// The room for this many units and a bias.
fn pitch(units: usize) -> usize {
    (units + 1).next_multiple_of(f32::LINE)
}

impl FewRows {
    pub fn new(architecture: &Architecture, rows: usize) -> Self {
        let mut end = 0;
        let padded = |link: Link| {
            let start = end;
            end += link.layer.outputs * pitch(link.layer.inputs);
            (link, start)
        };
        let links: Vec<_> = architecture.links(|stride| rows * pitch(stride - 1)).into_iter().map(padded).collect();
        let (activation, last) = (architecture.activation, architecture.hidden.len());
        let zeros = || Aligned::zeros(links[last].0.to + rows * pitch(architecture.outputs));
        let (mut values, slopes, deltas) = (zeros(), zeros(), zeros());
        end_rows(&mut values[..links[0].0.to], architecture.inputs);
        Self { rows, activation, links, last, values, slopes, deltas }
    }

    /// For each unit, its flat parameters and its padded ones.
    pub fn places(&self) -> Vec<[Range<usize>; 2]> {
        let units = |&(Link { layer, .. }, start): &(Link, usize)| {
            let pitch = pitch(layer.inputs);
            (0..layer.outputs).map(move |unit| {
                let (flat, padded) = (layer.weight(unit, 0), start + unit * pitch);
                [flat..flat + layer.stride(), padded..padded + pitch]
            })
        };
        self.links.iter().flat_map(units).collect()
    }

    /// Takes a row's inputs and then its targets, which wait among the deltas.
    pub fn load(&mut self, row: usize, sample: &[f32]) {
        let (inputs, Link { layer, to, .. }) = (self.links[0].0.layer.inputs, self.links[self.last].0);
        self.values[row * pitch(inputs)..][..inputs].copy_from_slice(&sample[..inputs]);
        self.deltas[to + row * pitch(layer.outputs)..][..layer.outputs].copy_from_slice(&sample[inputs..]);
    }

    /// Computes the outputs and keeps the slopes. `edit` may change each hidden layer's values and slopes.
    pub fn forward(&mut self, parameters: &[f32], mut edit: impl FnMut(&mut [f32], &mut [f32])) {
        for (index, &(Link { layer, from, to }, start)) in self.links.iter().enumerate() {
            let ((before, after), stride) = (self.values.split_at_mut(to), pitch(layer.outputs));
            let (units, counts) = (&mut after[..self.rows * stride], [self.rows, layer.outputs]);
            if layer.biased {
                units.fill(0.0);
            }
            dots(units, stride, &before[from..], &parameters[start..], pitch(layer.inputs), counts, Part::All);
            if index < self.last {
                let slopes = &mut self.slopes[to..][..units.len()];
                self.activation.apply(units, Some(slopes));
                edit(units, slopes);
                end_rows(units, layer.outputs);
            }
        }
    }

    /// After `forward`: writes the gradient of `weight` times half the squared error.
    pub fn gradient(&mut self, parameters: &[f32], weight: f32, gradient: &mut [f32]) {
        let outputs = self.links[self.last].0.to;
        for (seed, prediction) in self.deltas[outputs..].iter_mut().zip(&self.values[outputs..]) {
            *seed = weight * (prediction - *seed);
        }
        for &(Link { layer, from, to }, start) in self.links.iter().rev() {
            let ((before, seeds), height) = (self.deltas.split_at_mut(to), pitch(layer.inputs));
            let (stride, gradient) = (pitch(layer.outputs), &mut gradient[start..][..layer.outputs * height]);
            let by_row = Weights::by_input(seeds, stride, self.rows, 0..layer.outputs);
            combine(gradient, &self.values[from..], height, 0..height, by_row, Start::Zero);
            if !layer.biased {
                gradient.chunks_exact_mut(height).for_each(|unit| unit[layer.inputs] = 0.0);
            }
            if from > 0 {
                let by_unit = Weights::by_output(seeds, layer.outputs, self.rows).every(stride);
                combine(&mut before[from..], &parameters[start..], height, 0..height, by_unit, Start::Zero);
                multiply(&mut before[from..], &self.slopes[from..]);
            }
        }
    }
}

/// Puts the one and the zeros after each row's units.
fn end_rows(rows: &mut [f32], units: usize) {
    for row in rows.chunks_exact_mut(pitch(units)) {
        row[units..].fill(0.0);
        row[units] = 1.0;
    }
}
