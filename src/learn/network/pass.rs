//! The forward and backward passes over a chunk of rows. Training, Jacobians and prediction all go through them.

use super::{Activation, Architecture, Layer};
use crate::math::View;
use crate::math::kernel::{Aligned, Part, Start, Weights, combine, dots, pack};
use crate::math::simd::{Real, vectorized};

/// Working memory for one network. Each buffer has the same columns, one for each unit: the inputs and every hidden
/// layer, each followed by a column of ones for the next layer's bias, and then the outputs.
#[derive(Debug, Clone)]
pub(crate) struct Pass<T: Real> {
    height: usize,
    activation: Activation,
    links: Vec<Link>,
    /// The index of the output layer among the links. A bypass follows it.
    last: usize,
    values: Aligned<T>,
    /// Each hidden unit's derivative by its weighted sum.
    slopes: Aligned<T>,
    /// The derivative of what is sought by each unit's weighted sum.
    deltas: Aligned<T>,
    /// Room for the weights of dropped units.
    factors: Vec<T>,
}

/// A layer, with the places in a buffer where its inputs and its outputs begin.
#[derive(Debug, Clone, Copy)]
pub(super) struct Link {
    pub layer: Layer,
    pub from: usize,
    pub to: usize,
}

impl Architecture {
    /// The layers and then the bypass, in a buffer where a layer's inputs with their one take `room(stride)`.
    pub(super) fn links(&self, room: impl Fn(usize) -> usize) -> Vec<Link> {
        let (mut links, mut to) = (Vec::new(), 0);
        for layer in self.layers() {
            links.push(Link { layer, from: to, to: to + room(layer.stride()) });
            to += room(layer.stride());
        }
        links.extend(self.bypass_layer().map(|layer| Link { layer, from: 0, to }));
        links
    }
}

impl<T: Real> Pass<T> {
    /// For columns of `height` rows: whole hardware vectors, and whole lines if a gradient is to be summed.
    pub fn new(architecture: &Architecture, height: usize) -> Self {
        let links = architecture.links(|stride| stride * height);
        let (activation, last) = (architecture.activation, architecture.hidden.len());
        let zeros = || Aligned::zeros(links[last].to + architecture.outputs * height);
        let (mut values, slopes, deltas) = (zeros(), zeros(), zeros());
        links.iter().for_each(|link| values[link.to - height..link.to].fill(T::of(1.0)));
        Self { height, activation, links, last, values, slopes, deltas, factors: Vec::new() }
    }

    pub fn values(&self) -> &[T] {
        &self.values
    }

    pub fn deltas(&self) -> &[T] {
        &self.deltas
    }

    pub fn height(&self) -> usize {
        self.height
    }

    pub fn inputs_mut(&mut self) -> &mut [T] {
        &mut self.values[..self.links[0].layer.inputs * self.height]
    }

    /// Takes up to `height` rows as the inputs.
    pub fn load(&mut self, x: View) {
        pack(x, self.height, self.inputs_mut());
    }

    pub fn outputs(&self) -> &[T] {
        &self.values[self.links[self.last].to..]
    }

    /// The outputs, and the derivatives by them from which `backward` starts.
    pub fn outputs_and_seeds(&mut self) -> (&[T], &mut [T]) {
        let start = self.links[self.last].to;
        (&self.values[start..], &mut self.deltas[start..])
    }

    /// Computes the outputs.
    pub fn predict(&mut self, parameters: &[T]) {
        for index in 0..self.links.len() {
            self.weigh(parameters, index);
            self.activate(index);
        }
    }

    /// Computes the outputs without each hidden layer's `dropped` units, by taking them out of the whole weighted sums,
    /// which it keeps among the deltas. If the last call had the same inputs, `same` counts the first layers that drop
    /// the same units as then; not all do.
    pub fn predict_without(&mut self, parameters: &[T], dropped: &[Vec<usize>], same: Option<usize>) {
        let (height, first) = (self.height, same.map_or(0, |same| same + 1));
        for index in first..self.links.len() {
            let Link { layer, from, to } = self.links[index];
            let sums = to..to + layer.outputs * height;
            if same.is_some() && index == first {
                self.values[sums.clone()].copy_from_slice(&self.deltas[sums]);
            } else {
                self.weigh(parameters, index);
                if layer.biased {
                    self.deltas[sums.clone()].copy_from_slice(&self.values[sums]);
                }
            }
            if let Some(units) =
                index.checked_sub(1).and_then(|below| dropped.get(below)).filter(|units| !units.is_empty())
            {
                // The slopes' buffer is free, and gathers the dropped units.
                self.factors.clear();
                for (&unit, column) in units.iter().zip(self.slopes.chunks_exact_mut(height)) {
                    column.copy_from_slice(&self.values[from + unit * height..][..height]);
                    self.factors.extend((0..layer.outputs).map(|output| -parameters[layer.weight(output, unit)]));
                }
                let weights = Weights::by_input(&self.factors, layer.outputs, units.len(), 0..layer.outputs);
                combine(&mut self.values[to..], &self.slopes, height, 0..height, weights, Start::Keep);
            }
            self.activate(index);
        }
    }

    fn activate(&mut self, index: usize) {
        if index < self.last {
            let Link { layer, to, .. } = self.links[index];
            self.activation.apply(&mut self.values[to..][..layer.outputs * self.height], None);
        }
    }

    /// Computes the outputs and keeps the slopes. `edit` may change each hidden layer's values and slopes.
    pub fn forward(&mut self, parameters: &[T], mut edit: impl FnMut(&mut [T], &mut [T])) {
        for index in 0..self.links.len() {
            let (start, length) = (self.links[index].to, self.weigh(parameters, index).len());
            if index < self.last {
                let (units, slopes) = (&mut self.values[start..][..length], &mut self.slopes[start..][..length]);
                self.activation.apply(units, Some(slopes));
                edit(units, slopes);
            }
        }
    }

    /// One layer's weighted sums.
    #[inline]
    fn weigh(&mut self, parameters: &[T], index: usize) -> &mut [T] {
        let Link { layer, from, to } = self.links[index];
        let (before, after) = self.values.split_at_mut(to);
        let weights = Weights::by_output(&parameters[layer.offset..], layer.stride(), layer.outputs);
        let start = if layer.biased { Start::Bias } else { Start::Keep };
        combine(after, &before[from..], self.height, 0..self.height, weights, start);
        &mut after[..layer.outputs * self.height]
    }

    /// Carries the seeds back to every hidden unit.
    pub fn backward(&mut self, parameters: &[T]) {
        for index in (1..=self.last).rev() {
            self.carry_back(parameters, index, Start::Zero);
            let Link { layer, from, .. } = self.links[index];
            multiply(&mut self.deltas[from..][..layer.inputs * self.height], &self.slopes[from..]);
        }
    }

    /// After `backward`: the derivatives by the inputs.
    pub fn input_deltas(&mut self, parameters: &[T]) -> &[T] {
        self.carry_back(parameters, 0, Start::Zero);
        (self.last + 1..self.links.len()).for_each(|bypass| self.carry_back(parameters, bypass, Start::Keep));
        &self.deltas[..self.links[0].layer.inputs * self.height]
    }

    #[inline]
    fn carry_back(&mut self, parameters: &[T], index: usize, start: Start) {
        let Link { layer, from, to } = self.links[index];
        let (before, after) = self.deltas.split_at_mut(to);
        let weights = Weights::by_input(&parameters[layer.offset..], layer.stride(), layer.outputs, 0..layer.inputs);
        combine(&mut before[from..], after, self.height, 0..self.height, weights, start);
    }

    /// After `backward`: adds the derivatives by the parameters, summed over the rows.
    pub fn add_gradient(&self, gradient: &mut [T]) {
        for &Link { layer, from, to } in &self.links {
            let (out, counts) = (&mut gradient[layer.offset..], [layer.outputs, layer.stride()]);
            dots(out, layer.stride(), &self.deltas[to..], &self.values[from..], self.height, counts, Part::All);
        }
    }

    /// After `forward`: runs `backward` for the sum of some outputs, with zeros past the first `rows`.
    pub fn differentiate(&mut self, parameters: &[T], outputs: impl IntoIterator<Item = usize>, rows: usize) {
        let height = self.height;
        let seeds = self.outputs_and_seeds().1;
        seeds.fill(T::of(0.0));
        outputs.into_iter().for_each(|output| seeds[output * height..][..rows].fill(T::of(1.0)));
        self.backward(parameters);
    }

    /// After a prediction: what the output layer and the bypass weigh.
    pub fn features(&self, mut columns: &mut [T]) {
        for &Link { layer, from, .. } in &self.links[self.last..] {
            let part;
            (part, columns) = columns.split_at_mut(layer.stride() * self.height);
            part.copy_from_slice(&self.values[from..][..part.len()]);
        }
    }

    /// After `differentiate`: each row's derivative by each parameter.
    pub fn jacobian(&self, columns: &mut [T]) {
        let (height, mut columns) = (self.height, columns.chunks_exact_mut(self.height));
        vectorized(
            #[inline(always)]
            || {
                for &Link { layer, from, to } in &self.links {
                    let inputs = self.values[from..][..layer.stride() * height].chunks_exact(height);
                    for deltas in self.deltas[to..][..layer.outputs * height].chunks_exact(height) {
                        for (inputs, column) in inputs.clone().zip(&mut columns) {
                            for ((entry, &delta), &input) in column.iter_mut().zip(deltas).zip(inputs) {
                                *entry = delta * input;
                            }
                        }
                    }
                }
            },
        );
    }
}

pub(crate) fn multiply<T: Real>(values: &mut [T], factors: &[T]) {
    vectorized(
        #[inline(always)]
        || {
            for (value, &factor) in values.iter_mut().zip(factors) {
                *value *= factor;
            }
        },
    );
}
