//! The language, its checker and its diagnostics.

mod diagnostics;
mod limits;
mod meaning;
mod properties;
mod randomness;
