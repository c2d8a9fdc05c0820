//! The Rhai host, and the tape to which Rhai and `.atg` formulas both compile. Knows nothing of plants.

mod builder;
mod derivative;
mod draws;
mod formula;
mod host;
mod lower;
mod machine;
mod maths;
mod operators;
mod recursion;
mod scalar;
mod tape;

pub use builder::Builder;
pub(crate) use draws::{Draw, Draws};
pub use formula::{Formula, Slot};
pub use host::Datum;
pub(crate) use host::{Entry, Parameters, Returned, Returns, Script};
pub use lower::Slow;
pub(crate) use machine::LANES;
pub use machine::Machine;
pub use operators::{Binary, Unary};
pub use recursion::Recursion;
pub use scalar::{Scalar, Symbol};
pub use tape::{Callback, Op, Reg, Tape};
