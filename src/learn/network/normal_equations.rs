//! JᵀJ and Jᵀr of a network's residuals, for Levenberg–Marquardt training and for the Fisher matrix.

use super::{Architecture, Pass};
use crate::Result;
use crate::math::kernel::{Part, chunk_height, chunks, dots, pack};
use crate::math::{Linearization, Problem, View, dot, sum_over_rows, symmetric};

/// The normal equations in the parameters from the `first` on, which begins a layer. J is never stored whole.
pub(crate) fn normal_equations(
    architecture: &Architecture,
    parameters: &[f64],
    first: usize,
    x: View,
    y: View,
) -> Linearization {
    let columns = parameters.len() - first + 1;
    let sums = sum_over_rows(x.nrows(), columns * columns, columns, |share, sums, panel| {
        let height = chunk_height(share.len());
        let mut pass = Pass::new(architecture, height);
        for chunk in chunks(share, height) {
            pass.load(x.subrows(chunk.start, chunk.len()));
            pass.forward(parameters, |_, _| ());
            for output in 0..architecture.outputs {
                let (jacobian, residuals) = panel.split_at_mut(height * (columns - 1));
                pack(y.submatrix(chunk.start, output, chunk.len(), 1), height, residuals);
                let predictions = &pass.outputs()[output * height..][..chunk.len()];
                residuals.iter_mut().zip(predictions).for_each(|(target, prediction)| *target = prediction - *target);
                pass.differentiate(parameters, output, chunk.len());
                pass.jacobian(first, jacobian);
                dots(sums, panel, panel, height, [columns; 2], Part::Triangle);
            }
        }
    });
    Linearization::from_gram(symmetric(&sums, columns).as_ref())
}

/// The squared error of a network on rows of inputs and targets.
pub(super) struct Regression<'a> {
    pub architecture: &'a Architecture,
    pub x: View<'a>,
    pub y: View<'a>,
}

impl Problem for Regression<'_> {
    fn cost(&mut self, parameters: &[f64]) -> Result<f64> {
        let mut residuals = self.architecture.predict(parameters, self.x);
        residuals -= self.y;
        Ok((0..residuals.ncols()).map(|output| residuals.col_as_slice(output)).map(|r| dot(r, r)).sum())
    }

    fn linearize(&mut self, parameters: &[f64]) -> Result<Linearization> {
        Ok(normal_equations(self.architecture, parameters, 0, self.x, self.y))
    }
}
