//! A network's prediction for a few rows at a time, without allocating: what a control loop calls.

use super::few_lanes::FewLanes;
use super::{Activation, Layer, Network};
use crate::math::add_scaled;
use crate::math::kernel::{Aligned, Start, Weights, combine};
use crate::math::simd::vector_bytes;

/// Predicts a fixed number of rows, again and again, with the same bits as [`Network::predict`].
#[derive(Debug, Clone)]
pub struct Evaluator(Way);

#[derive(Debug, Clone)]
enum Way {
    Several(FewLanes),
    Single(Single),
}

/// For one row, the lanes run along a layer's outputs: its weights are the columns, and its inputs the factors.
#[derive(Debug, Clone)]
struct Single {
    activation: Activation,
    /// The index of the output layer.
    last: usize,
    /// Each member's layers, with a column of weights for each input.
    members: Vec<Vec<(Layer, Aligned<f64>)>>,
    inputs: Vec<f64>,
    sums: Aligned<f64>,
}

fn whole_vectors(count: usize) -> usize {
    count.next_multiple_of(vector_bytes() / size_of::<f64>())
}

impl Network {
    /// An evaluator for `rows` rows at a time, which are at most 16.
    pub fn evaluator(&self, rows: usize) -> Evaluator {
        if rows != 1 {
            return Evaluator(Way::Several(FewLanes::new(self, rows)));
        }
        let architecture = self.architecture();
        let members: Vec<Vec<f64>> = (0..self.control()).map(|member| self.member(member)).collect();
        let layers: Vec<Layer> = architecture.layers().into_iter().chain(architecture.bypass_layer()).collect();
        let widest = whole_vectors(layers.iter().map(|layer| layer.stride().max(layer.outputs)).max().unwrap_or(1));
        let columns = |member: &Vec<f64>| layers.iter().map(|&layer| (layer, transposed(layer, member))).collect();
        Evaluator(Way::Single(Single {
            activation: architecture.activation,
            last: architecture.hidden.len(),
            members: members.iter().map(columns).collect(),
            inputs: vec![0.0; widest],
            sums: Aligned::zeros(widest),
        }))
    }
}

fn transposed(layer: Layer, parameters: &[f64]) -> Aligned<f64> {
    let height = whole_vectors(layer.outputs);
    let mut columns = Aligned::zeros(height * layer.stride());
    for (input, column) in columns.chunks_exact_mut(height).enumerate() {
        (0..layer.outputs).for_each(|output| column[output] = parameters[layer.weight(output, input)]);
    }
    columns
}

impl Evaluator {
    /// Reads input i of row r at `x[i·stride + r]`, and writes the outputs likewise. The slices hold nothing more.
    pub fn run(&mut self, x: &[f64], stride: usize, y: &mut [f64]) {
        match &mut self.0 {
            Way::Single(single) => single.run(x, stride, y),
            Way::Several(several) => several.run(x, stride, y),
        }
    }
}

impl Single {
    fn run(&mut self, x: &[f64], stride: usize, y: &mut [f64]) {
        let Self { activation, last, members, inputs, sums } = self;
        y.iter_mut().step_by(stride).for_each(|output| *output = 0.0);
        for member in members.iter() {
            for (index, (layer, columns)) in member.iter().enumerate() {
                if index == 0 || !layer.biased {
                    inputs.iter_mut().zip(x.iter().step_by(stride)).for_each(|(input, &value)| *input = value);
                } else {
                    inputs.copy_from_slice(sums);
                }
                let height = whole_vectors(layer.outputs);
                if layer.biased {
                    sums[..height].copy_from_slice(&columns[layer.inputs * height..]);
                }
                combine(sums, columns, height, 0..height, Weights::by_output(inputs, layer.inputs, 1), Start::Keep);
                if index < *last {
                    activation.apply(&mut sums[..height], None);
                }
            }
            for (output, sum) in y.chunks_mut(stride).zip(sums.chunks(1)) {
                add_scaled(&mut output[..1], 1.0 / members.len() as f64, sum);
            }
        }
    }
}
