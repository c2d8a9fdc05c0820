//! A committee's prediction for up to 16 rows at a time, without allocating: what a control loop calls.
//!
//! This is the one fast path beside [`Pass`](super::Pass), whose kernel would spend longer setting out than working. Here
//! a unit's rows are an array in registers, and all members go through a layer together. Each sum is still the one chain
//! of fused multiply-adds. The rows "closed-loop tracking" of `docs/performance.md` justify it: their networks take 1.1
//! to 1.4 times as long by `Pass` with AVX2, and the eight small members that `identify` averages 2.4 times.

use super::{Activation, Layer, Network};
use crate::math::kernel::Aligned;
use crate::math::simd::vectorized;

/// Predicts a fixed number of rows, again and again, with the same bits as [`Network::predict`].
#[derive(Debug, Clone)]
pub struct Evaluator {
    rows: usize,
    activation: Activation,
    /// The index of the output layer. A bypass follows it.
    last: usize,
    members: usize,
    /// For each layer, every member's pairs of units: the weights of each input, then the biases. The two
    /// chains of a pair share each load of an input.
    layers: Vec<(Layer, Vec<[f64; 2]>)>,
    inputs: Aligned<f64>,
    /// The sums of the last layer and of the next.
    sums: [Aligned<f64>; 2],
}

impl Network {
    /// An evaluator for `rows` rows at a time, which are at most 16.
    pub fn evaluator(&self, rows: usize) -> Evaluator {
        assert!(rows <= 16);
        let (architecture, members, flat) = (self.architecture(), self.control(), self.flat::<f64>());
        let paired = |layer: Layer| {
            let mut weights = Vec::new();
            for member in flat.chunks_exact(architecture.parameters()).take(members) {
                for pair in (0..layer.outputs).step_by(2).map(|unit| [unit, (unit + 1).min(layer.outputs - 1)]) {
                    weights.extend((0..layer.stride()).map(|input| pair.map(|unit| member[layer.weight(unit, input)])));
                }
            }
            (layer, weights)
        };
        let layers: Vec<_> = architecture.layers().into_iter().chain(architecture.bypass_layer()).map(paired).collect();
        let widest = layers.iter().map(|(layer, _)| layer.outputs + 1).max().unwrap_or(0);
        let (activation, last) = (architecture.activation, architecture.hidden.len());
        let (inputs, sums) = (Aligned::zeros(16 * architecture.inputs), Aligned::zeros(16 * members * widest));
        Evaluator { rows, activation, last, members, layers, inputs, sums: [sums.clone(), sums] }
    }
}

impl Evaluator {
    /// Reads input i of row r at `x[i·stride + r]`, and writes the outputs likewise. The stride is 16, or 1 for one row.
    pub fn run(&mut self, x: &[f64], stride: usize, y: &mut [f64]) {
        vectorized(
            #[inline(always)]
            || match self.rows {
                ..=4 => self.run_in::<4>(x, stride, y),
                5..=8 => self.run_in::<8>(x, stride, y),
                9..=12 => self.run_in::<12>(x, stride, y),
                _ => self.run_in::<16>(x, stride, y),
            },
        );
    }

    #[inline(always)]
    fn run_in<const W: usize>(&mut self, x: &[f64], stride: usize, y: &mut [f64]) {
        let inputs = self.inputs.as_chunks_mut::<W>().0;
        for (input, lanes) in inputs[..self.layers[0].0.inputs].iter_mut().enumerate() {
            *lanes =
                if stride == 1 { [x[input]; W] } else { *x[input * stride..].first_chunk().expect("a whole stride") };
        }
        let [mut below, mut sums] = self.sums.each_mut().map(|sums| sums.as_chunks_mut::<W>().0);
        for (index, (layer, weights)) in self.layers.iter().enumerate() {
            if layer.biased {
                (below, sums) = (sums, below);
            }
            let (pairs, room) = (layer.outputs.div_ceil(2), layer.inputs.next_multiple_of(2));
            let (mut weights, all) = (&weights[..], &mut sums.as_chunks_mut().0[..self.members * pairs]);
            for member in 0..self.members {
                let from = if index == 0 || !layer.biased { &inputs[..] } else { &below[member * room..] };
                for pair in &mut all[member * pairs..][..pairs] {
                    let own;
                    (own, weights) = weights.split_at(layer.stride());
                    let start = own.get(layer.inputs).map_or(*pair, |biases| [[biases[0]; W], [biases[1]; W]]);
                    *pair = weigh(start, &from[..layer.inputs], own);
                }
            }
            if index < self.last {
                self.activation.apply_here(all.as_flattened_mut().as_flattened_mut());
            }
        }
        let (outputs, share) = (self.layers[self.last].0.outputs, 1.0 / self.members as f64);
        for output in 0..outputs {
            let mut mean = [0.0; W];
            for member in 0..self.members {
                let values = &sums[member * outputs.next_multiple_of(2) + output];
                for lane in 0..W {
                    mean[lane] = values[lane].mul_add(share, mean[lane]);
                }
            }
            match stride {
                1 => y[output] = mean[0],
                _ => y[output * stride..][..W].copy_from_slice(&mean),
            }
        }
    }
}

#[inline(always)]
fn weigh<const W: usize>(mut sums: [[f64; W]; 2], inputs: &[[f64; W]], weights: &[[f64; 2]]) -> [[f64; W]; 2] {
    for (input, weights) in inputs.iter().zip(weights) {
        for unit in 0..2 {
            for lane in 0..W {
                sums[unit][lane] = input[lane].mul_add(weights[unit], sums[unit][lane]);
            }
        }
    }
    sums
}
