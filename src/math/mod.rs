//! Fixed-order kernels, decompositions, scalar functions and random streams. Knows nothing of the other layers.
//!
//! Everything that grows with the number of rows runs on two kernels, [`kernel::combine`] and [`kernel::dots`]. Their
//! order of operations depends on the sizes alone, so every CPU and thread count gives the same bits.

mod cholesky;
mod eigen;
mod evidence;
mod first_states;
pub(crate) mod kernel;
mod least_squares;
mod marquardt;
pub mod matrix;
mod portable;
mod products;
pub(crate) mod quadratic;
mod random;
mod selection;
pub mod simd;
pub mod stats;
mod tanh;

pub use cholesky::Cholesky;
pub use eigen::{eigenvalues, spectral_radius};
pub use evidence::{Prior, Regularized};
pub use first_states::{FirstStates, Reduced};
pub use least_squares::{LeastSquares, Solution, least_squares};
pub use marquardt::{Linearization, Marquardt, Minimum, Problem, Stop};
pub use products::{add_scaled, cross, dot, gram, gram_in_chunks, product};
pub(crate) use products::{map_rows, sum_over_rows};
pub use random::{Random, Stream};
pub use selection::Span;
pub use tanh::tanh;

/// A column-major matrix with aligned columns. In data, a row is a sample. Its products and dense factorisations
/// differ between CPUs, so use this module's instead.
pub type Matrix = faer::Mat<f64>;

/// A view of a [`Matrix`]: all of it (`as_ref`), a part (`subrows`, `subcols`) or its `transpose`.
pub type View<'a> = faer::MatRef<'a, f64>;
