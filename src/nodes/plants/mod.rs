//! Plants, simulated and outside, and the nodes that record and calibrate them.

mod calibrate;
mod object;
mod outside;
mod record;
mod simulated;

pub use object::PlantOrModel;
