//! Structures: which shifted columns go into a learner and which come out. Knows nothing of learners.

mod formulas;
mod inverse;
mod layout;
mod narx;
mod restore;
mod rows;
mod sketch;
mod source;

pub use inverse::{Inverse, inputs_and_outputs};
pub use layout::{Layout, Stage};
pub(crate) use layout::{picked, slots_read};
pub use narx::Narx;
pub use restore::{Restore, Write};
pub use rows::Rows;
use serde::{Deserialize, Serialize};
pub use sketch::Sketch;
pub use source::{Source, tap_name};

use super::preview::Preview;
use crate::data::Log;
use crate::{Error, Result};

/// A structure as a user gives it, which may leave its columns to the log.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Structure {
    /// All columns are known.
    Fixed(Box<Layout>),
    /// The paper's inverse.
    Inverse(Inverse),
    /// The default inverse, whose filters are chosen from the log.
    Preview(Preview),
}

impl Structure {
    /// The layout that it has on this log.
    pub fn layout(&self, log: &Log) -> Result<Layout> {
        match self {
            Self::Fixed(layout) => Ok((**layout).clone()),
            Self::Inverse(inverse) => inverse.layout(log.roles()),
            Self::Preview(preview) => preview.layout(log),
        }
    }
}

impl From<Layout> for Structure {
    fn from(layout: Layout) -> Self {
        Self::Fixed(Box::new(layout))
    }
}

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
