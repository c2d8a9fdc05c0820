//! Searches that choose a structure from a log.

pub mod inverse;
