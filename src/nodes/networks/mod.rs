//! Nodes for networks, their training and their uncertainty, and for saved models.

mod estimators;
mod mlp;
mod saved;
