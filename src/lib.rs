//! Learn forward and inverse dynamics models from as few experiments as possible.

pub mod data;
pub mod design;
mod error;
pub mod learn;
pub mod math;
pub mod output;
pub mod plant;
pub mod script;
pub mod signal;

pub use error::{Error, Excerpt, Fault, Result};
pub mod caps;
pub mod files;
pub mod words;
