//! Nodes for logs.
