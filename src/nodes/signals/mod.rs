//! Nodes for signals.
