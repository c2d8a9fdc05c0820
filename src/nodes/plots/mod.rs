//! Nodes for plots.
