//! The Rhai host, and the tape to which Rhai and `.atg` formulas both compile. Knows nothing of plants.

mod builder;
mod derivative;
mod draws;
mod formula;
mod machine;
mod operators;
mod tape;

pub use builder::Builder;
pub(crate) use draws::Draw;
pub use formula::{Formula, Slot};
pub(crate) use machine::LANES;
pub use machine::Machine;
pub use operators::{Binary, Unary};
pub use tape::{Callback, Op, Reg, Tape};
