//! The Fisher-information variance, S²·gᵀ(JᵀJ + damping·I)⁻¹g, for any model with a Jacobian.

use serde::{Deserialize, Serialize};

use crate::caps::Cap;
use crate::learn::network::{Architecture, Network, Pass, Regression};
use crate::math::kernel::Aligned;
use crate::math::{Cholesky, Linearization, Matrix, Problem, View, gram_in_chunks, map_rows, stats};
use crate::{Error, Result};

/// The most parameters for which a network's whole Fisher matrix is formed. A larger network's covers only the output
/// layer and the bypass, with the hidden layers taken as fixed features. All outputs then share one matrix.
const WHOLE: usize = 2000;

const SIZE: Cap = Cap {
    what: "parameters in a Fisher matrix",
    most: 4000,
    remedy: "use a narrower last hidden layer, or `bagging()`, which needs no matrix",
};
inventory::submit!(SIZE);

/// A Gaussian posterior on a model's parameters, with the covariance S²·(JᵀJ + damping·I)⁻¹.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Fisher {
    /// The factor of JᵀJ + damping·I.
    pub root: Cholesky,
    /// S², for each output. Where J weighs the outputs by their noise, it is the same for all.
    pub noise: Vec<f64>,
}

impl Fisher {
    /// From JᵀJ and each output's sum of squared residuals over some rows, with the paper's S² = squares / (2·rows).
    pub fn new(gram: View, squares: &[f64], rows: usize, damping: Option<f64>) -> Result<Self> {
        let noise: Vec<f64> = squares.iter().map(|squares| squares / (2 * rows) as f64).collect();
        let trace: f64 = gram.diagonal().column_vector().iter().sum();
        let damping = damping.unwrap_or((stats::extent(&noise).0 + 1e-14 * trace).max(1e-200));
        Self::with_damping(gram, |_| damping, noise)
    }

    /// From JᵀJ, the damping of each parameter, and S².
    pub fn with_damping(gram: View, damping: impl Fn(usize) -> f64, noise: Vec<f64>) -> Result<Self> {
        let root =
            Cholesky::with_diagonal(gram, damping).filter(|_| stats::mean(&noise).is_finite()).ok_or_else(|| {
                Error::failed("the Fisher matrix is singular")
                    .hint("raise `damping`, or leave it out")
                    .argument("estimator")
            })?;
        Ok(Self { root, noise })
    }

    /// A network's posterior given rows of inputs and targets. `known` saves forming the normal equations again.
    pub fn of_network(
        network: &Network,
        x: View,
        y: View,
        known: Option<Linearization>,
        damping: Option<f64>,
    ) -> Result<Self> {
        let (architecture, parameters) = (network.architecture(), network.member(0));
        let mut problem = Regression::new(architecture, x, y);
        if known.is_some() || parameters.len() <= WHOLE {
            let sums = known.map_or_else(|| problem.linearize(&parameters), Ok)?;
            return Self::new(sums.gram.as_ref(), &vec![sums.cost / y.ncols() as f64; y.ncols()], x.nrows(), damping);
        }
        let gram = gram_in_chunks(x.nrows(), SIZE.check(architecture.features() as f64)?, |rows, mut chunk| {
            chunk.copy_from(architecture.last_features(&parameters, x.subrows(rows.start, rows.len())));
        });
        Self::new(gram.as_ref(), &problem.squares(&parameters), x.nrows(), damping)
    }

    /// F such that F·Fᵀ is one output's covariance between the rows of its gradients.
    pub fn factor(&self, gradients: View, output: usize) -> Matrix {
        self.root.whiten(gradients) * faer::Scale(self.noise[output].sqrt())
    }

    pub(super) fn network_variances(&self, network: &Network, x: View) -> Matrix {
        let (architecture, parameters) = (network.architecture(), network.member::<f64>(0));
        let is_whole = self.is_whole(architecture);
        let workspace = |height| (Pass::new(architecture, height), Aligned::zeros(height * self.root.size()));
        map_rows(x, architecture.outputs, workspace, |(pass, gradients), rows, height, variances| {
            pass.load(rows);
            pass.forward(&parameters, |_, _| ());
            for output in 0..architecture.outputs {
                if is_whole {
                    pass.differentiate(&parameters, [output], rows.nrows());
                    pass.jacobian(gradients);
                } else {
                    pass.features(gradients);
                }
                let variances = &mut variances[output * height..][..height];
                self.root.panel_forms(gradients, variances);
                variances.iter_mut().for_each(|variance| *variance *= self.noise[output]);
            }
        })
    }

    pub(super) fn network_factor(&self, network: &Network, x: View, output: usize) -> Matrix {
        let (architecture, parameters) = (network.architecture(), network.member(0));
        let gradients = match self.is_whole(architecture) {
            true => architecture.jacobian(&parameters, x, output..output + 1),
            false => architecture.last_features(&parameters, x),
        };
        self.factor(gradients.as_ref(), output)
    }

    fn is_whole(&self, architecture: &Architecture) -> bool {
        self.root.size() == architecture.parameters()
    }

    pub(super) fn caveat(&self, network: &Network) -> Option<String> {
        (!self.is_whole(network.architecture())).then(|| {
            format!(
                "the network has more than {WHOLE} parameters, so its Fisher variance covers the output layer only; \
                 `bagging()` covers them all"
            )
        })
    }
}
