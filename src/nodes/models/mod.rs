//! Structures, learners and models: fitting them, and running them on logs and plants.

mod arguments;
mod fit;
mod hysteresis;
mod identify;
mod learners;
mod object;
mod predict;
mod score;
mod shape;
mod structures;
mod track;
