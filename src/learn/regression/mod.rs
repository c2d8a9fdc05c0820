//! Learners that are linear in their parameters: `linear` and `polynomial`.

mod coefficients;
mod fit;
mod polynomial;
mod robust;
mod selection;
mod spread;

pub use coefficients::equation;
pub use fit::Regression;
pub(crate) use polynomial::Products;
pub use polynomial::{Monomial, Polynomial, Sum};
pub use spread::{Members, Spread};
