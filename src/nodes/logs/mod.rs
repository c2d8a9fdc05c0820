//! Nodes for logs.

mod object;
