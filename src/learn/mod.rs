//! Structures, learners, training and uncertainty. Knows nothing of the language.

pub mod estimator;
pub mod network;
