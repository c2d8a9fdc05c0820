//! Learns the default inverse: rounds of choosing the bank, growing the hidden layer and training.

use serde::{Deserialize, Serialize};

use super::net::Net;
use super::samples::{Recording, Samples};
use super::training::Training;
use super::{Preview, growth, selection};
use crate::data::Log;
use crate::learn::inputs_and_outputs;
use crate::math::{Stream, stats};
use crate::{Error, Result, words};

/// The fewest blocks from which a bank can be chosen.
const FEWEST_BLOCKS: f64 = 12.0;

/// The default inverse of one log, with all that a later fit needs to go on from it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Fitted {
    /// The columns that it gives.
    pub inputs: Vec<String>,
    /// The columns that it tracks.
    pub outputs: Vec<String>,
    pub(crate) net: Net,
    /// The samples between its blocks.
    pub(crate) spacing: usize,
}

impl Preview {
    /// Chooses the structure and trains the network. `from` is a fit to an earlier part of the same log.
    pub fn learn(&self, log: &Log, from: Option<&Fitted>, stream: Stream) -> Result<Fitted> {
        let (inputs, outputs) = inputs_and_outputs(self.inputs.as_deref(), self.outputs.as_deref(), log.roles())?;
        let recording = Recording::of(log, inputs, outputs)?;
        for (name, column) in inputs.iter().chain(outputs).zip(recording.inputs.iter().chain(&recording.outputs)) {
            let (low, high) = stats::extent(column);
            if low >= high {
                return Err(Error::failed(format!(
                    "`{name}` never changes, so the log says nothing about the inverse"
                ))
                .hint("check that every input is driven and that every output responds"));
            }
        }
        if Samples::new(&recording, recording.spacing(), usize::MAX).count() < FEWEST_BLOCKS {
            let longest = words::count(recording.longest(), "row");
            return Err(Error::failed(format!("episodes of {longest} are too short to learn an inverse from"))
                .hint("record for longer"));
        }
        let spacing = selection::spacing(&recording);
        let afresh = || {
            let bank = selection::first_bank(&recording, spacing, 3);
            let net = Net::constant(bank.clone(), &Samples::new(&recording, spacing, bank.reach()));
            grow(net, &recording, spacing, 8, stream.child("afresh"))
        };
        let net = match from.filter(|from| from.inputs == inputs && from.outputs == outputs) {
            None => afresh()?,
            Some(from) => {
                let onward = || grow(from.net.clone(), &recording, spacing, 3, stream.child("onward"));
                // Choices made on little data can be traps, so a fresh fit competes while the data still grows fast.
                if recording.episodes.len() <= 4 || recording.episodes.len().is_power_of_two() {
                    let (afresh, onward) = rayon::join(afresh, onward);
                    likelier([afresh?, onward?], &recording, spacing)
                } else {
                    onward()?
                }
            }
        };
        Ok(Fitted { inputs: inputs.into(), outputs: outputs.into(), net, spacing })
    }
}

fn grow(mut net: Net, recording: &Recording, spacing: usize, rounds: usize, stream: Stream) -> Result<Net> {
    let mut random = stream.random();
    let overflow = || Error::failed("the log's numbers are too large to fit").hint("use larger units");
    for round in 0..rounds {
        let samples = Samples::new(recording, spacing, selection::margin(&net.bank));
        net.standardize(&samples);
        // Until a net has met the nonlinearity, any feature seems to help.
        let is_fresh = round == 0 && net.units.is_empty();
        let moves =
            if is_fresh { 0 } else { (0..2).take_while(|_| selection::improve(&mut net, &samples, spacing)).count() };
        let samples = Samples::new(recording, spacing, net.bank.reach());
        let added = growth::regrow(&mut net, &samples, &mut random).ok_or_else(overflow)?;
        let before = stats::rms(&net.noise);
        net = Training::new(net, &samples).run(10)?;
        if !is_fresh && moves + added == 0 && stats::rms(&net.noise) > 0.95 * before {
            break;
        }
    }
    let samples = Samples::new(recording, spacing, net.bank.reach());
    Training::new(net, &samples).run(15)
}

/// The net with the greater evidence on the rows that both can use.
fn likelier([first, second]: [Net; 2], recording: &Recording, spacing: usize) -> Net {
    let samples = Samples::new(recording, spacing, first.bank.reach().max(second.bank.reach()));
    let surprise = |net: &Net| Training::new(net.clone(), &samples).surprise();
    if surprise(&first) < surprise(&second) { first } else { second }
}

impl Fitted {
    /// The log's columns that it was fitted to.
    pub(crate) fn recording<'a>(&self, log: &'a Log) -> Result<Recording<'a>> {
        let recording = Recording::of(log, &self.inputs, &self.outputs)?;
        if Samples::new(&recording, self.spacing, self.net.bank.reach()).count() == 0.0 {
            return Err(Error::invalid("the log is too short to be the one that was fitted").argument("log"));
        }
        Ok(recording)
    }
}
