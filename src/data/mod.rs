//! Logs: named columns at one sample time, in one or more episodes. Knows nothing of the language.

mod log;

pub use log::{Log, Roles};
