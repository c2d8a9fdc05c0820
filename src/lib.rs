//! Learn forward and inverse dynamics models from as few experiments as possible.

pub mod caps;
pub mod cli;
pub mod data;
pub mod design;
mod error;
pub mod files;
pub mod graph;
pub mod lang;
pub mod learn;
pub mod lsp;
pub mod math;
mod nodes;
pub mod output;
mod pipeline;
pub mod plant;
pub mod script;
pub mod signal;
pub mod words;

pub use error::{Error, Excerpt, Fault, Result};
pub use pipeline::Pipeline;
