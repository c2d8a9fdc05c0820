//! Variances from samples of a network: the members of a committee, or passes with dropout.

use candle_core::{DType, WithDType};
use serde::{Deserialize, Serialize};

use crate::learn::network::{Network, Pass};
use crate::math::simd::{Real, vectorized};
use crate::math::{Matrix, View, map_rows};

/// The passes of a network that was trained with dropout. Every row sees the same ones, so each is a function.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Dropout {
    /// The share of units that is dropped.
    pub rate: f64,
    /// The inverse of the model's precision.
    pub floor: f64,
    /// For each pass and hidden layer, the units that are dropped.
    pub dropped: Vec<Vec<Vec<usize>>>,
}

pub(super) fn variances(network: &Network, dropout: Option<&Dropout>, x: View) -> Matrix {
    // Weights from f32 training scatter far more than f32 rounds, and it is over twice as fast.
    match network.tensor().dtype() {
        DType::F32 => Sampler::<f32>::new(network, dropout).variances(x),
        _ => Sampler::<f64>::new(network, dropout).variances(x),
    }
}

pub(super) fn factor(network: &Network, dropout: Option<&Dropout>, x: View, output: usize) -> Matrix {
    match network.tensor().dtype() {
        DType::F32 => Sampler::<f32>::new(network, dropout).factor(x, output),
        _ => Sampler::<f64>::new(network, dropout).factor(x, output),
    }
}

struct Sampler<'a, T> {
    network: &'a Network,
    /// Every member's. With dropout, the weights that leave a hidden layer make up for its dropped units.
    parameters: Vec<T>,
    /// For each pass and hidden layer, the units that are dropped. Sorted, so that a pass often begins as the one before.
    masks: Vec<&'a Vec<Vec<usize>>>,
    dropout: Option<&'a Dropout>,
}

impl<'a, T: Real + WithDType> Sampler<'a, T> {
    fn new(network: &'a Network, dropout: Option<&'a Dropout>) -> Self {
        let (mut masks, mut parameters) = (Vec::new(), network.flat());
        if let Some(Dropout { rate, dropped, .. }) = dropout {
            masks.extend(dropped);
            masks.sort();
            for layer in &network.architecture().layers()[1..] {
                for unit in parameters[layer.range()].chunks_exact_mut(layer.stride()) {
                    unit[..layer.inputs].iter_mut().for_each(|weight| *weight *= T::of(1.0 / (1.0 - rate)));
                }
            }
        }
        Self { network, parameters, masks, dropout }
    }

    fn count(&self) -> usize {
        self.dropout.map_or(self.network.members(), |dropout| dropout.dropped.len())
    }

    /// Shows each sample's outputs to `visit`.
    fn each(&self, pass: &mut Pass<T>, mut visit: impl FnMut(usize, &[T])) {
        let size = self.parameters.len() / self.network.members();
        for index in 0..self.count() {
            if let Some(masks) = self.masks.get(index) {
                let before = index.checked_sub(1).map(|before| self.masks[before]);
                let same = before.map(|before| masks.iter().zip(before).take_while(|(a, b)| a == b).count());
                if same != Some(masks.len()) {
                    pass.predict_without(&self.parameters, masks, same);
                }
            } else {
                pass.predict(&self.parameters[index * size..]);
            }
            visit(index, pass.outputs());
        }
    }

    fn variances(&self, x: View) -> Matrix {
        let (architecture, floor) = (self.network.architecture(), self.dropout.map_or(0.0, |dropout| dropout.floor));
        let zeros = |height| vec![0.0; height * architecture.outputs];
        let workspace = |height| (Pass::new(architecture, height), zeros(height));
        map_rows(x, architecture.outputs, workspace, |(pass, means), rows, _, squares| {
            pass.load(rows);
            means.fill(0.0);
            squares.fill(0.0);
            self.each(pass, |index, sample| add_sample(means, squares, sample, index + 1));
            squares.iter_mut().for_each(|squares| *squares = *squares / (self.count() - 1) as f64 + floor);
        })
    }

    /// The samples less their mean, over √(count − 1).
    fn factor(&self, x: View, output: usize) -> Matrix {
        let (count, pass) = (self.count(), |height| Pass::new(self.network.architecture(), height));
        let scale = 1.0 / ((count - 1) as f64).sqrt();
        map_rows(x, count, pass, |pass, rows, height, samples| {
            pass.load(rows);
            let mut means = vec![0.0; height];
            self.each(pass, |index, sample| {
                let column = samples[index * height..].iter_mut().zip(&sample[output * height..]);
                for ((to, &from), mean) in column.zip(&mut means) {
                    *to = from.into();
                    *mean += *to / count as f64;
                }
            });
            for column in samples.chunks_exact_mut(height) {
                column.iter_mut().zip(&means).for_each(|(sample, mean)| *sample = (*sample - mean) * scale);
            }
        })
    }
}

/// Welford's update of means and of sums of squared deviations, by the sample that makes them `count`.
fn add_sample<T: Real>(means: &mut [f64], squares: &mut [f64], sample: &[T], count: usize) {
    let share = 1.0 / count as f64;
    vectorized(
        #[inline(always)]
        move || {
            for ((mean, squares), &value) in means.iter_mut().zip(squares).zip(sample) {
                let deviation = value.into() - *mean;
                *mean = deviation.mul_add(share, *mean);
                *squares = deviation.mul_add(value.into() - *mean, *squares);
            }
        },
    );
}
