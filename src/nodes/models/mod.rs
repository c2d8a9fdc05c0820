//! Nodes for models.
