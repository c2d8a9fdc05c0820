//! The one way to an outside plant, which knows the limits, the home and the output bounds.
//!
//! A process is sent only a [`Feed`], and a folder stores only a [`Cleared`] reference. Nothing but a [`Gate`] makes
//! either, so whatever reaches a machine or its operator keeps every limit, from rest at home to rest at home.

use std::ops::Range;

use super::stop::Breach;
use crate::data::{self, Log};
use crate::plant::{Kind, Plant, named_values};
use crate::signal::{ChannelLimits, Interval, Limiter, Limits, Signal};
use crate::{Error, Result, caps, words};

/// The share of each limit that a move to or from home may use: it is in no hurry, and should excite little.
const MOVE_SHARE: f64 = 0.5;
/// A move, and the rest after it, each take at least this share of the motion's time, which shows how slow the
/// machine is.
const PAUSE_SHARE: f64 = 0.25;
/// And at least this many samples: several time constants, at the usual 10 to 20 samples for each.
const SHORTEST_PAUSE: usize = 100;
/// The share of a motion's size by which rounding may leave its start off home.
const ROUNDING: f64 = 1e-9;

pub struct Gate<'a> {
    plant: &'a Plant,
    limits: Option<&'a Limits>,
    bounds: Vec<Interval>,
}

/// A whole reference that may be sent.
#[derive(Debug, Clone)]
pub struct Cleared {
    dt: f64,
    names: Vec<String>,
    samples: Vec<Vec<f64>>,
}

/// What chooses a plant's inputs one sample at a time. `measured` is a row of the plant's measured columns.
pub trait Pilot {
    /// The set points at which the machine is to rest before the first step; `None` for home.
    fn start(&mut self, measured: &[f64]) -> Result<Option<Vec<f64>>>;

    /// The set points that it wants now.
    fn steer(&mut self, measured: &[f64]) -> Result<Vec<f64>>;

    /// Hears what the limits made of those.
    fn sent(&mut self, _inputs: &[f64]) {}

    /// Hears that a simulator has been reset.
    fn restart(&mut self) {}
}

/// A pilot's rows inside the limits, between a lead-in from home and a way back.
pub struct Passage<'a> {
    plant: &'a Plant,
    pilot: &'a mut dyn Pilot,
    /// Empty for a simulator without limits, which has no home either.
    channels: Vec<ChannelLimits>,
    limiters: Vec<Limiter>,
    stage: Stage,
    /// The least samples in a move, and in the rest after the lead-in.
    pause: usize,
    /// How far from home a set point still counts as there.
    rounding: f64,
    /// The last inputs, and how many rows have gone.
    held: Vec<f64>,
    row: usize,
    /// The rows that are the pilot's.
    pub piloted: Range<usize>,
    /// How many of those a limit changed.
    pub clamped: usize,
}

enum Stage {
    Start,
    LeadIn(Move),
    Piloted,
    WayBack(Move),
    Home,
}

/// A minimum-jerk move, and the samples to rest at its end.
struct Move {
    from: Vec<f64>,
    to: Vec<f64>,
    steps: usize,
    step: usize,
    rest: usize,
}

/// What a process is sent.
pub enum Feed<'a, 'b> {
    Whole(&'a Cleared),
    Live(&'a mut Passage<'b>),
}

impl Plant {
    /// The samples of a reference that keeps its limits, from rest to rest at home.
    pub fn safe_samples(&self, reference: &Signal, limits: Option<&Limits>) -> Result<Vec<Vec<f64>>> {
        let samples = self.sample(reference)?;
        if let Some(limits) = limits {
            let checks = limits.check(reference).and(limits.check_rest(reference));
            checks.and(limits.check_samples(self.dt, &samples)).map_err(|error| error.context("nothing was sent"))?;
        }
        Ok(samples)
    }
}

impl<'a> Gate<'a> {
    pub fn new(plant: &'a Plant, limits: Option<&'a Limits>) -> Result<Self> {
        let outputs = plant.outputs().len();
        let bounds = limits.map_or(Ok(vec![Interval::ALL; outputs]), |limits| limits.outputs(outputs))?;
        Ok(Self { plant, limits, bounds })
    }

    /// The limits on what is sent. Only a simulator may go without.
    pub fn limits(&self) -> Result<Option<&'a Limits>> {
        let is_simulator = matches!(&self.plant.kind, Kind::Process(process) if process.is_simulator());
        if self.limits.is_none() && !is_simulator {
            return Err(Error::invalid("nothing is sent to a plant that may be a real machine without limits").hint(
                "give `limits: limits(…)`; or, if it is a process that moves nothing real, give it `simulator: true`",
            ));
        }
        Ok(self.limits)
    }

    /// Lets a reference through as it is, or refuses it.
    pub fn admit(&self, reference: &Signal) -> Result<Cleared> {
        self.admit_samples(self.plant.safe_samples(reference, self.limits()?)?)
    }

    /// Like [`Gate::admit`], for a column of samples for each input.
    pub fn admit_samples(&self, samples: Vec<Vec<f64>>) -> Result<Cleared> {
        self.plant.check_channels(samples.len())?;
        self.limits()?.map(|limits| limits.check_samples(self.plant.dt, &samples)).transpose()?;
        Ok(Cleared { dt: self.plant.dt, names: self.plant.inputs().to_vec(), samples })
    }

    /// Lets `pilot` steer for `rows` rows.
    pub fn escort(&self, pilot: &'a mut dyn Pilot, rows: usize) -> Result<Passage<'a>> {
        let (plant, inputs) = (self.plant, self.plant.inputs().len());
        let channels = self.limits()?.map_or(Ok(Vec::new()), |limits| limits.channels(inputs))?;
        if channels.iter().any(|limits| !move_seconds(limits, 1.0).is_finite()) {
            return Err(Error::invalid("these limits allow motion one way only, so there is no way back to home")
                .hint("give the velocity, the acceleration and the jerk room on both sides of 0")
                .argument("limits"));
        }
        let mut passage = Passage {
            plant,
            pilot,
            channels,
            limiters: Vec::new(),
            stage: Stage::Start,
            pause: SHORTEST_PAUSE.max((PAUSE_SHARE * rows as f64) as usize),
            rounding: 0.0,
            held: vec![0.0; inputs],
            row: 0,
            piloted: 0..rows,
            clamped: 0,
        };
        passage.rest_at_home();
        Ok(passage)
    }

    /// Like [`Gate::escort`], after `desired` outputs, with at least `settle` samples of rest after a lead-in.
    pub fn escort_trial(&self, pilot: &'a mut dyn Pilot, desired: &[Vec<f64>], settle: usize) -> Result<Passage<'a>> {
        if let Some(Breach { output, reached, bound }) = self.breach(desired.iter().map(Vec::as_slice)) {
            let reached = words::number(reached);
            return Err(Error::failed(format!(
                "nothing was sent: the desired `{output}` reaches {reached}, past its bound {bound}"
            ))
            .hint("make the motion smaller, or widen the `output` bound"));
        }
        let passage = self.escort(pilot, desired[0].len())?;
        let size = desired.iter().map(|channel| Interval::around(channel).magnitude()).fold(0.0, f64::max);
        Ok(Passage { pause: passage.pause.max(settle), rounding: ROUNDING * size, ..passage })
    }

    /// The whole of a passage whose pilot reads no measurements.
    pub fn admit_passage(&self, passage: &mut Passage) -> Result<Cleared> {
        let mut samples = vec![Vec::new(); self.plant.inputs().len()];
        while let Some(row) = passage.next(&[])? {
            samples.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
        }
        self.admit_samples(samples).map_err(|error| error.context("nothing was sent"))
    }

    /// The first output that passes its bound. `outputs` has one slice for each.
    pub fn breach<'b>(&self, outputs: impl Iterator<Item = &'b [f64]>) -> Option<Breach> {
        outputs.zip(self.plant.outputs()).zip(&self.bounds).find_map(|((values, name), &bound)| {
            let Interval { low, high } = Interval::around(values);
            let reached = if high > bound.high { high } else { Some(low).filter(|&low| low < bound.low)? };
            Some(Breach { output: name.clone(), reached, bound })
        })
    }

    /// The bound on the output of this name.
    pub fn bound(&self, output: &str) -> Option<Interval> {
        self.plant.outputs().iter().position(|name| name == output).map(|index| self.bounds[index])
    }
}

impl Cleared {
    /// A column for each input.
    pub fn samples(&self) -> &[Vec<f64>] {
        &self.samples
    }

    pub fn row(&self, row: usize) -> Option<Vec<f64>> {
        self.samples.iter().map(|column| column.get(row).copied()).collect()
    }

    pub fn to_csv(&self) -> Result<Vec<u8>> {
        Ok(data::to_csv(&Log::new(Some(self.dt), self.names.iter().cloned().zip(self.samples.clone()))?))
    }
}

impl<'a> Feed<'a, '_> {
    pub fn whole(&self) -> Option<&'a Cleared> {
        if let Self::Whole(reference) = self { Some(reference) } else { None }
    }

    /// The rows that have to run for the result to be complete.
    pub fn rows(&self) -> usize {
        match self {
            Self::Whole(reference) => reference.samples[0].len(),
            Self::Live(passage) => passage.piloted.end,
        }
    }

    /// The inputs before the first row.
    pub fn at_rest(&self) -> Vec<f64> {
        match self {
            Self::Whole(reference) => reference.row(0).unwrap_or_default(),
            Self::Live(passage) => passage.held.clone(),
        }
    }

    /// The inputs for a row, or none after the last.
    pub fn next(&mut self, row: usize, measured: &[f64]) -> Result<Option<Vec<f64>>> {
        match self {
            Self::Whole(reference) => Ok(reference.row(row)),
            Self::Live(passage) => passage.next(measured),
        }
    }

    /// Goes on after a simulator has been reset.
    pub fn restart(&mut self) {
        if let Self::Live(passage) = self {
            passage.rest_at_home();
            passage.pilot.restart();
            if matches!(passage.stage, Stage::WayBack(_)) {
                passage.stage = Stage::Home;
            }
        }
    }
}

impl Passage<'_> {
    fn next(&mut self, measured: &[f64]) -> Result<Option<Vec<f64>>> {
        loop {
            let is_resting = self.limiters.iter().all(Limiter::is_resting);
            self.stage = match &mut self.stage {
                Stage::Start => match self.pilot.start(measured)? {
                    Some(first) => self.lead_in(first)?,
                    None => Stage::Piloted,
                },
                Stage::LeadIn(lead_in) => match lead_in.next(&self.held, is_resting) {
                    Some(wanted) => return self.send(&wanted).map(Some),
                    None => {
                        self.piloted = self.row..self.row + self.piloted.len();
                        Stage::Piloted
                    }
                },
                Stage::Piloted if self.row < self.piloted.end => {
                    let wanted = self.pilot.steer(measured)?;
                    let inputs = self.send(&wanted)?;
                    self.clamped += usize::from(inputs != wanted);
                    self.pilot.sent(&inputs);
                    return Ok(Some(inputs));
                }
                Stage::Piloted if self.channels.is_empty() => Stage::Home,
                Stage::Piloted => Stage::WayBack(self.plan(self.home(), 0)?),
                Stage::WayBack(way_back) => match way_back.next(&self.held, is_resting) {
                    Some(wanted) => return self.send(&wanted).map(Some),
                    None => Stage::Home,
                },
                Stage::Home => return Ok(None),
            };
        }
    }

    fn lead_in(&self, first: Vec<f64>) -> Result<Stage> {
        self.check_finite(&first)?;
        let first: Vec<f64> = self.channels.iter().zip(first).map(|(limits, to)| limits.value().clamp(to)).collect();
        Ok(if self.is_near(&first) { Stage::Piloted } else { Stage::LeadIn(self.plan(first, self.pause)?) })
    }

    fn is_near(&self, to: &[f64]) -> bool {
        self.held.iter().zip(to).all(|(from, to)| (to - from).abs() <= self.rounding)
    }

    /// A move from the inputs that are held now, in which all channels arrive together.
    fn plan(&self, to: Vec<f64>, rest: usize) -> Result<Move> {
        let legs = self.channels.iter().zip(&self.held).zip(&to);
        let seconds = legs.map(|((limits, from), to)| move_seconds(limits, (to - from).abs())).fold(0.0, f64::max);
        let steps = caps::SAMPLES.check((seconds / self.plant.dt).ceil())?;
        let steps = if self.is_near(&to) { 0 } else { steps.max(self.pause) };
        Ok(Move { from: self.held.clone(), to, steps, step: 0, rest })
    }

    fn send(&mut self, wanted: &[f64]) -> Result<Vec<f64>> {
        self.check_finite(wanted)?;
        self.row = caps::SAMPLES.check(self.row as f64 + 1.0)?;
        self.held.copy_from_slice(wanted);
        self.held.iter_mut().zip(&mut self.limiters).for_each(|(input, limiter)| *input = limiter.step(*input));
        Ok(self.held.clone())
    }

    fn check_finite(&self, wanted: &[f64]) -> Result<()> {
        self.plant.check_channels(wanted.len())?;
        if wanted.iter().all(|value| value.is_finite()) {
            return Ok(());
        }
        let wanted = named_values(self.plant.inputs(), wanted);
        Err(Error::failed(format!("the reference is not finite ({wanted}), so it was not sent"))
            .hint("try the model on a simulated plant first"))
    }

    fn home(&self) -> Vec<f64> {
        self.channels.iter().map(|limits| limits.home).collect()
    }

    fn rest_at_home(&mut self) {
        self.limiters = self.channels.iter().map(|limits| Limiter::new(limits, self.plant.dt, limits.home)).collect();
        self.held.iter_mut().zip(&self.channels).for_each(|(input, limits)| *input = limits.home);
    }
}

impl Move {
    /// The next set points, or none once those that are `held` have rested at the end.
    fn next(&mut self, held: &[f64], is_resting: bool) -> Option<Vec<f64>> {
        self.step += 1;
        if self.step < self.steps {
            let s = self.step as f64 / self.steps as f64;
            let share = s * s * s * (10.0 - 15.0 * s + 6.0 * s * s);
            return Some(self.from.iter().zip(&self.to).map(|(from, to)| from + share * (to - from)).collect());
        }
        if is_resting && held == self.to {
            self.rest = self.rest.checked_sub(1)?;
        }
        Some(self.to.clone())
    }
}

/// The time T in which 10s³ − 15s⁴ + 6s⁵ covers a distance d, either way, on [`MOVE_SHARE`] of the limits. Its velocity
/// peaks at 1.875·d/T, its acceleration at 5.774·d/T² and its jerk at 60·d/T³.
fn move_seconds(limits: &ChannelLimits, distance: f64) -> f64 {
    let need = |peak: f64, derivative: usize| {
        let Interval { low, high } = limits.bounds[derivative];
        peak * distance / (MOVE_SHARE * high.abs().min(low.abs()))
    };
    need(1.875, 1).max(need(5.774, 2).sqrt()).max(libm::cbrt(need(60.0, 3)))
}
