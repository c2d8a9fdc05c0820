//! Results as text, JSON, plots, snapshots and exported models.

mod destination;
pub mod diagnostics;
pub mod export;
pub mod json;
pub mod manual;
pub mod plot;
pub mod report;
pub mod save;
pub mod snapshot;
pub mod sweep;
pub mod text;

pub use destination::{Destination, Reserved};
