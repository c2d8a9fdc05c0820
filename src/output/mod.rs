//! Results as text, JSON, plots, snapshots and exported models.

pub mod diagnostics;
pub mod export;
pub mod json;
pub mod plot;
pub mod report;
pub mod save;
pub mod text;
