//! A tape with the meaning of its input slots and the names of its outputs.

use serde::{Deserialize, Serialize};

use super::Tape;

/// A user's per-sample function, compiled.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Formula {
    /// The code.
    pub tape: Tape,
    /// What goes into each input slot of the tape.
    pub slots: Vec<Slot>,
    /// The outputs' names, if the function returns a record; else empty.
    pub names: Vec<String>,
}

/// What a formula reads.
#[derive(Debug, Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Slot {
    /// One of its plain numeric arguments, such as the time, counted from 0 in the order written.
    Number(usize),
    /// A column of its row argument: `s.y[-2]` is the column `y` with the shift −2.
    Column {
        /// The column.
        name: String,
        /// How many rows later than now.
        shift: i32,
    },
}
