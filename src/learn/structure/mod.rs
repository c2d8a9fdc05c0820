//! Structures: what goes into a learner, what comes out, and all that a model remembers. Knows nothing of learners.

mod bank;
mod filters;
mod formulas;
mod inverse;
mod layout;
mod narx;
mod restore;
mod rows;
mod sketch;
mod source;

pub use bank::{Bank, Mode};
pub use filters::{low_pass, resonator};
pub use inverse::{Inverse, inputs_and_outputs};
pub use layout::{Layout, Stage, States};
pub use narx::Narx;
pub use restore::{Restore, Write};
pub use rows::Rows;
pub(crate) use rows::Walk;
pub use sketch::Sketch;
pub use source::{Source, tap_name};

use crate::{Error, Result};

fn check_names(inputs: &[String], outputs: &[String]) -> Result<()> {
    if outputs.is_empty() {
        return Err(Error::invalid("there are no outputs").hint("name at least one column").argument("outputs"));
    }
    let mut seen = indexmap::IndexSet::new();
    match inputs.iter().chain(outputs).find(|name| !seen.insert(*name)) {
        Some(name) => Err(Error::invalid(format!("`{name}` is named twice among the inputs and outputs"))
            .hint("name each column once")),
        None => Ok(()),
    }
}
