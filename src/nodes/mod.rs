//! The built-in nodes: the only bridge from language values to the numerical layers. Each registers itself.

mod basics;
mod designs;
mod logs;
mod models;
mod networks;
mod plants;
mod plots;
mod signals;

/// What every file of nodes needs.
mod prelude {
    pub use std::num::NonZeroUsize;
    pub use std::path::PathBuf;
    pub use std::sync::Arc;

    pub use indexmap::IndexMap;
    pub use macro_rules_attribute::apply;

    pub use crate::graph::{Call, FromValue, Function, IntoValue, List, Object, Preview, Record, Shape, Value};
    pub(crate) use crate::graph::{choice, node, object};
    pub use crate::lang::Type;
    pub use crate::{Error, Result, words};
}
