//! Fixed-order kernels, decompositions, scalar functions and random streams. Knows nothing of the other layers.

mod random;
pub mod stats;

pub use random::{Random, Stream};

/// A column-major matrix with aligned columns. In data, a row is a sample. Its products and dense factorisations
/// differ between CPUs, so use this module's instead.
pub type Matrix = faer::Mat<f64>;
