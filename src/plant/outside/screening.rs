//! Whether a recording can be believed: in itself, and beside those before it.
//!
//! A machine that is not linear strays far from a linear prediction, so a large error alone refuses nothing. What does
//! is the mark of a particular fault, or outputs that have nothing to do with the prediction.

mod glitches;
mod prediction;

use super::alignment::{Aligned, Raw, SLACK};
use super::evidence;
use super::folder::{Folder, LOG, REFERENCE, STOPPED, TRUST};
use crate::data::Log;
use crate::plant::Plant;
use crate::{Error, Result};

type Channels = Vec<Vec<f64>>;

/// How many of the latest recordings predict the next. More would cost time, and a machine drifts.
const WITNESSES: usize = 4;
/// How many references to either side a recording may have been mixed up with.
const NEIGHBOURS: usize = 8;
/// Fewer rows than this say too little to be judged, or to judge by.
const FEWEST_ROWS: usize = 40;

/// Where a recording comes from.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// The user, in answer to this reference.
    Operator(&'a [Vec<f64>]),
    /// A process, which keeps the clock and the inputs right by itself.
    Process,
    /// A process under a control law, which may hold a plant that no stable model describes.
    ControlLaw,
}

/// A recording, with what drove it.
struct Run<'a> {
    recording: &'a Aligned,
    /// The inputs at each sample of the reference, whether that was recorded or not.
    inputs: Channels,
}

/// An earlier recording.
struct Witness {
    number: usize,
    recording: Aligned,
    reference: Channels,
}

/// A folder's recordings, and for trials those of their campaign.
#[derive(Clone, Copy)]
pub struct Screening<'a> {
    pub plant: &'a Plant,
    pub folder: &'a Folder,
    pub campaign: Option<&'a Folder>,
}

impl Screening<'_> {
    /// Refuses a recording that something speaks against, unless the user has vouched for it.
    pub fn check(&self, number: usize, raw: &Raw, recording: &Aligned, source: Source) -> Result<()> {
        let folder = self.folder;
        if folder.has(number, TRUST) {
            return Ok(());
        }
        let Some(doubt) = self.doubt(number, raw, recording, source) else { return Ok(()) };
        let again = match source {
            Source::Operator(_) => format!(
                "move it away and record `{}` again, from `t` = 0 at its first row and with the inputs logged if you can",
                folder.file(number, REFERENCE).display()
            ),
            Source::Process | Source::ControlLaw => {
                "see to the sensor, and move the file away to have it run again".into()
            }
        };
        let (log, trust) = (folder.file(number, LOG), folder.file(number, TRUST));
        Err(Error::failed(format!("`{}`: {doubt}", log.display()))
            .hint(format!("{again}; or, if the recording is right, create an empty file `{}`", trust.display())))
    }

    fn doubt(&self, number: usize, raw: &Raw, recording: &Aligned, source: Source) -> Option<String> {
        let reference = if let Source::Operator(reference) = source { Some(reference) } else { None };
        let run = Run::new(recording, reference.unwrap_or(&recording.inputs));
        let is_long = recording.steps.len() >= FEWEST_ROWS;
        if let Some(glitch) = glitches::find(self.plant, raw, &run).filter(|_| is_long) {
            return Some(glitch);
        } else if let Source::ControlLaw = source {
            return None;
        }
        let (witnesses, whose) = self.witnesses(number);
        let rivals = if reference.is_some() { self.rivals(number) } else { Vec::new() };
        let is_original = |witness: &&Witness| reference.is_some_and(|reference| run.copies(reference, witness));
        if let Some(Witness { number, .. }) = witnesses.iter().find(is_original) {
            return Some(format!("it is a copy of the recording of {whose} {number}, so it answers another reference"));
        }
        let last = witnesses.last().map(|witness| (&witness.recording, &witness.reference[..]));
        let earlier: Vec<Log> = witnesses.iter().filter_map(|witness| witness.log(self.plant)).collect();
        let earlier = &earlier[earlier.len().saturating_sub(WITNESSES)..];
        let clerical = reference.and_then(|reference| evidence::doubt(recording, reference, &rivals, last));
        clerical.or_else(|| is_long.then(|| prediction::doubt(self.plant, &run, earlier, &rivals)).flatten())
    }

    /// The recordings before this one, and what they are called. A trial has its campaign's, if there are any.
    fn witnesses(&self, number: usize) -> (Vec<Witness>, &'static str) {
        let latest = |folder: &Folder, before: usize| -> Vec<Witness> {
            let numbers = folder.numbers(LOG).into_iter().rev().filter(|&other| other < before);
            let mut witnesses: Vec<_> =
                numbers.filter_map(|other| Witness::read(self.plant, folder, other)).take(NEIGHBOURS).collect();
            witnesses.reverse();
            witnesses
        };
        match self.campaign.map(|campaign| latest(campaign, usize::MAX)) {
            None => (latest(self.folder, number), "experiment"),
            Some(campaign) if campaign.is_empty() => (latest(self.folder, number), "trial"),
            Some(campaign) => (campaign, "experiment"),
        }
    }

    /// The neighbouring references, with their numbers.
    fn rivals(&self, number: usize) -> Vec<(usize, Channels)> {
        let others = (number.saturating_sub(NEIGHBOURS)..=number + NEIGHBOURS).filter(|&other| other != number);
        others.filter_map(|other| Some((other, self.folder.reference(self.plant, other).ok()?))).collect()
    }
}

impl Witness {
    /// One without a reference ran in closed loop, and one that was stopped shows a machine in trouble.
    fn read(plant: &Plant, folder: &Folder, number: usize) -> Option<Self> {
        let reference = folder.reference(plant, number).ok().filter(|_| !folder.has(number, STOPPED))?;
        let recording =
            Aligned::new(plant, &Raw::read(plant, &folder.file(number, LOG)).ok()?, Some(&reference)).ok()?;
        Some(Self { number, recording, reference })
    }

    /// Its rows up to the first gap, if they begin at rest.
    fn log(&self, plant: &Plant) -> Option<Log> {
        let run = Run::new(&self.recording, &self.reference);
        run.log(plant, 0..run.unbroken()).filter(|log| run.begins_at_rest() && log.rows() >= FEWEST_ROWS)
    }
}

impl<'a> Run<'a> {
    fn new(recording: &'a Aligned, reference: &[Vec<f64>]) -> Self {
        let mut inputs = reference.to_vec();
        for (input, logged) in inputs.iter_mut().zip(&recording.inputs) {
            for (&step, &value) in recording.steps.iter().zip(logged) {
                input.get_mut(step as usize).into_iter().for_each(|sample| *sample = value);
            }
        }
        Self { recording, inputs }
    }

    fn outputs(&self) -> &[Vec<f64>] {
        &self.recording.measured[..self.recording.outputs]
    }

    fn time(&self, row: usize) -> f64 {
        self.recording.steps[row] as f64 * self.recording.dt
    }

    fn begins_at_rest(&self) -> bool {
        self.recording.steps.first().is_some_and(|&first| first <= SLACK)
    }

    /// The rows before the first gap.
    fn unbroken(&self) -> usize {
        self.recording.steps.chunk_by(|a, b| a + 1 == *b).next().map_or(0, <[_]>::len)
    }

    fn log(&self, plant: &Plant, rows: std::ops::Range<usize>) -> Option<Log> {
        let part = |columns: &Channels| columns.iter().map(|column| column[rows.clone()].to_vec()).collect();
        plant.log(part(&self.recording.measured), part(&self.recording.inputs)).ok()
    }

    /// Whether the outputs move and are, digit for digit, those that another reference gave.
    fn copies(&self, reference: &[Vec<f64>], original: &Witness) -> bool {
        let (ours, theirs) = (self.outputs(), &original.recording.measured);
        let is_same = |(ours, theirs): (&Vec<f64>, &Vec<f64>)| ours.iter().zip(theirs).all(|(a, b)| a == b);
        let moves = |output: &Vec<f64>| output.iter().zip(&theirs[0]).any(|(value, _)| *value != output[0]);
        ours.iter().zip(theirs).all(is_same)
            && ours.iter().any(moves)
            && !reference.iter().zip(&original.reference).all(is_same)
    }
}
