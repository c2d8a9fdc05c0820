//! Nodes for networks.
