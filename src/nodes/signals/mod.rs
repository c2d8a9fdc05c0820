//! Signals, splines, excitation and limits.

mod arguments;
mod excitation;
mod limits;
mod signal;
mod spline;

pub(super) use arguments::rows;
