//! Feedforward networks and their training.
