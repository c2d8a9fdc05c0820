//! The default inverse: a small network over filters of the output's past and preview, with no feedback.
//!
//! It needs only the measured outputs, and cannot destabilise a plant. The filters, the width of the network and the
//! regularisation are all chosen from the log.

mod bank;
mod consensus;
mod deployment;
mod fitted;
mod growth;
mod last_layer;
mod net;
mod samples;
mod selection;
mod tail;
mod training;

pub(crate) use bank::{Bank, Feature};
pub use fitted::Fitted;
pub(crate) use growth::random_unit;
pub(crate) use net::{Net, Weight, activation};
pub(crate) use samples::{Columns, Recording, Samples};
use serde::{Deserialize, Serialize};
use tail::Tail;
pub(crate) use training::for_each_gradient;

use super::Layout;
use crate::Result;
use crate::data::Log;
use crate::math::Stream;

/// An inverse that needs only the outputs. Columns that are not named are the plant's, as its log records them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Preview {
    /// The columns to produce.
    pub inputs: Option<Vec<String>>,
    /// The columns to track.
    pub outputs: Option<Vec<String>>,
}

impl Preview {
    /// The filters that suit this log, for use with any learner. They depend on nothing else.
    pub fn layout(&self, log: &Log) -> Result<Layout> {
        self.learn(log, None, Stream::new(0))?.layout()
    }
}
