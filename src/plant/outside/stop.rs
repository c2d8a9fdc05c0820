//! Why a campaign was stopped. A stop stays in the folder, and nothing moves until the user has lifted it.

use serde::{Deserialize, Serialize};

use super::folder::{Folder, GO_ON, LOG, STOPPED};
use super::gate::Gate;
use crate::signal::Interval;
use crate::{Error, Result, files, words};

/// An output past its bound.
#[derive(Debug, Clone)]
pub struct Breach {
    pub output: String,
    pub reached: f64,
    pub bound: Interval,
}

/// The stored form of `NNN.stopped`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "cause", rename_all = "lowercase")]
pub enum Stop {
    /// The machine said `"done": true`.
    Done,
    Bound {
        output: String,
        reached: f64,
    },
}

impl From<&Breach> for Stop {
    fn from(breach: &Breach) -> Self {
        Self::Bound { output: breach.output.clone(), reached: breach.reached }
    }
}

impl Folder {
    pub fn write_stop(&self, number: usize, stop: &Stop) -> Result<()> {
        let text = serde_json::to_string(stop).map_err(|cause| Error::failed(cause.to_string()))?;
        files::write_new(&self.file(number, STOPPED), (text + "\n").as_bytes())
    }

    /// What stopped an experiment. A file that cannot be read is the stop that only the user can lift.
    pub fn stop(&self, number: usize) -> Option<Stop> {
        let read = || serde_json::from_str(&files::read_source(&self.file(number, STOPPED)).ok()?).ok();
        self.has(number, STOPPED).then(|| read().unwrap_or(Stop::Done))
    }

    /// Fails if the campaign or a trial has a stop that stands. Those at a bound are judged only with a `gate`.
    pub fn check_stops(&self, gate: Option<&Gate>) -> Result<()> {
        for folder in [self, &self.trials()] {
            for number in folder.numbers(STOPPED) {
                folder.check_stop(number, gate)?;
            }
        }
        Ok(())
    }

    fn check_stop(&self, number: usize, gate: Option<&Gate>) -> Result<()> {
        match self.stop(number) {
            Some(Stop::Done) if !self.has(number, GO_ON) => Err(Error::failed(format!(
                "the campaign is stopped: the machine said `\"done\": true`, as `{}` records",
                self.file(number, STOPPED).display()
            ))
            .hint(format!(
                "check the machine. To go on, create an empty file `{}`",
                self.file(number, GO_ON).display()
            ))),
            Some(Stop::Bound { output, reached }) => {
                let bound = gate.and_then(|gate| gate.bound(&output)).filter(|bound| !bound.contains(reached));
                self.check_bounds(number, bound.map(|bound| Breach { output, reached, bound })).map(drop)
            }
            _ => Ok(()),
        }
    }

    /// Stops the campaign at a recording whose output passed its bound, unless the user has decided to go on.
    pub fn check_bounds(&self, number: usize, breach: Option<Breach>) -> Result<Option<String>> {
        let Some(Breach { output, reached, bound }) = breach else { return Ok(None) };
        let (log, go_on, reached) = (self.file(number, LOG), self.file(number, GO_ON), words::number(reached));
        let breach =
            format!("in `{}`, the measured `{output}` reached {reached}, past its bound {bound}", log.display());
        if go_on.exists() {
            return Ok(Some(format!("{breach}; going on, as `{}` says", go_on.display())));
        }
        Err(Error::failed(format!("the campaign is stopped: {breach}")).hint(format!(
            "check the machine, and tighten the reference's limits if need be. To go on, with this recording kept, \
             create an empty file `{}` or widen the `output` bound",
            go_on.display()
        )))
    }
}
