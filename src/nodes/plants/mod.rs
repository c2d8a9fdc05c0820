//! Nodes for plants.
