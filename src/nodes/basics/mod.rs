//! Nodes for plain values.

mod control;
mod lists;
mod maths;
mod random;
mod statistics;
