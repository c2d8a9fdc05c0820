//! Results as text, JSON, plots, snapshots and exported models.

pub mod export;
pub mod plot;
pub mod report;
