//! The Rhai host, and the tape to which Rhai and `.atg` formulas both compile. Knows nothing of plants.

mod builder;
mod derivative;
mod formula;
mod operators;
mod tape;

pub use builder::Builder;
pub use formula::{Formula, Slot};
pub use operators::{Binary, Unary};
pub use tape::{Callback, Machine, Op, Reg, Tape};
