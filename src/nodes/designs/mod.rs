//! Nodes for designs.
