//! Logs: named columns at one sample time, in one or more episodes. Knows nothing of the language.

mod align;
pub mod filter;
mod log;
mod names;
mod prepare;
mod read;
mod resample;
mod write;

pub use align::align;
pub use log::{Log, Roles, same_rate};
pub use read::{COLUMNS, FILE_BYTES, Missing, ReadOptions, Reading, Selector, TimeColumn, read, read_names};
pub use resample::{Between, Grid, resample};
pub use write::{Cell, CsvWriter, to_csv};

use crate::caps::Cap;

/// The size of a log that is read or prepared.
pub const NUMBERS: Cap = Cap {
    what: "numbers in a log",
    most: 150_000_000,
    remedy: "keep fewer columns with `columns:` or `select`, or use a part of the recording",
};
inventory::submit!(NUMBERS);
