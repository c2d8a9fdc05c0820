//! The default inverse structure: filters over a window of the output, with no feedback.

use serde::{Deserialize, Serialize};

use super::{Layout, Source, inputs_and_outputs, tap_name};
use crate::Result;
use crate::data::Log;

/// An inverse that needs only the outputs. Columns that are not named are the plant's, as its log records them.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Preview {
    /// The columns to produce.
    pub inputs: Option<Vec<String>>,
    /// The columns to track.
    pub outputs: Option<Vec<String>>,
}

impl Preview {
    /// The filters for this log.
    pub fn layout(&self, log: &Log) -> Result<Layout> {
        let (inputs, outputs) = inputs_and_outputs(self.inputs.as_deref(), self.outputs.as_deref(), log.roles())?;
        let taps =
            outputs.iter().flat_map(|name| (-1..=1).map(|shift| (tap_name(name, shift), Source::tap(name, shift))));
        Layout::filter_bank(taps.collect(), inputs)
    }
}
