//! The errors of a plant against a log.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use indexmap::IndexMap;

use super::problem::Weighted;
use crate::caps::Cap;
use crate::data::Log;
use crate::math::{Marquardt, Minimum, stats};
use crate::plant::Plant;
use crate::script::{Datum, Unary};
use crate::{Error, Result, words};

/// The size of one episode's Jacobian.
const SLOPES: Cap = Cap {
    what: "slopes in a calibration (rows times columns times unknowns)",
    most: 100_000_000,
    remedy: "calibrate on a part of the log, or fit fewer parameters at a time",
};
inventory::submit!(SLOPES);
/// With more initial states than this, over all episodes, they are taken from the first rows and not estimated.
const MOST_INITIAL_STATES: usize = 200;
/// The share of a column's size below which its errors count as rounding.
const ROUNDING: f64 = 1e-8;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Horizon {
    /// Each row predicted from the one before.
    OneStep,
    /// The first so many rows of each episode, simulated from its start.
    Free(usize),
}

/// A measured column of the plant that the log has.
pub struct Column<'a> {
    place: usize,
    logged: &'a [f64],
    is_angle: bool,
}

/// A plant and a log. The unknowns are the parameters and then, in free run, each episode's initial state.
pub struct Data<'a> {
    plant: &'a Plant,
    pub guesses: &'a IndexMap<String, f64>,
    pub episodes: Vec<Range<usize>>,
    inputs: Vec<&'a [f64]>,
    pub columns: Vec<Column<'a>>,
    /// Each state's column, if the log has it.
    states: Vec<Option<&'a [f64]>>,
    initial_states: Vec<Vec<f64>>,
    /// How many numbers of each initial state are unknowns: all or none.
    estimated: usize,
}

pub struct Fit {
    pub horizon: Horizon,
    pub minimum: Minimum,
    /// For each compared column.
    pub errors: Vec<Vec<f64>>,
    /// Σ ln(RMS error) over the columns: the negative log-likelihood of a row, up to a constant.
    pub log_error: f64,
}

impl<'a> Data<'a> {
    pub fn new(plant: &'a Plant, log: &'a Log, guesses: &'a IndexMap<String, f64>) -> Result<Self> {
        if let Some(dt) = log.dt().filter(|&dt| (dt - plant.dt).abs() > 1e-3 * plant.dt) {
            let (logged, own) = (words::number(dt), words::number(plant.dt));
            return Err(Error::invalid(format!("the log's sample time is {logged} s, but the plant's is {own} s"))
                .hint(format!("`resample(log, dt: {own})`")));
        }
        let column = |name: &String| log.column(name).map(|column| &column[..]);
        let found = plant.measured.iter().enumerate().filter_map(|(place, name)| Some((place, column(name).ok()?)));
        let columns: Vec<_> = found.map(|(place, logged)| Column { place, logged, is_angle: wraps(logged) }).collect();
        if columns.is_empty() {
            return Err(Error::invalid(format!(
                "the log has none of the plant's columns {}",
                words::list(&plant.measured)
            ))
            .hint(format!("it has {}; `read(…, columns: {{…}})` renames them", words::list(log.names()))));
        }
        let dynamics = plant.dynamics()?;
        let states: Vec<_> = dynamics.states().iter().map(|name| column(name).ok()).collect();
        let episodes: Vec<_> = log.episodes().filter(|episode| episode.len() > 1).collect();
        let (steps, unknowns) =
            (episodes.iter().map(|episode| episode.len() - 1).sum::<usize>(), guesses.len() + states.len());
        if steps * columns.len() <= unknowns {
            return Err(
                Error::failed(format!("the log has only {}", words::count(steps, "step"))).hint("record for longer")
            );
        }
        SLOPES.check(steps as f64 * (columns.len() * unknowns) as f64)?;
        let usual = dynamics.init(None)?;
        let first_row = |episode: &Range<usize>| {
            states
                .iter()
                .zip(&usual)
                .map(|(logged, &usual)| logged.map_or(usual, |logged| logged[episode.start]))
                .collect()
        };
        let mut data = Self {
            plant,
            guesses,
            inputs: plant.inputs().iter().map(column).collect::<Result<_>>()?,
            initial_states: episodes.iter().map(first_row).collect(),
            estimated: if episodes.len() * states.len() <= MOST_INITIAL_STATES { states.len() } else { 0 },
            episodes,
            columns,
            states,
        };
        // The script may wrap an angle that the log does not.
        let simulated = data.predict(plant, Horizon::Free(usize::MAX), 0, &data.initial_states[0]).unwrap_or_default();
        data.columns
            .iter_mut()
            .for_each(|column| column.is_angle |= simulated.get(column.place).is_some_and(|x| wraps(x)));
        Ok(data)
    }

    pub fn has_whole_state(&self) -> bool {
        self.states.iter().all(Option::is_some)
    }

    pub fn compared(&self) -> impl Iterator<Item = String> {
        self.columns.iter().map(|column| self.plant.measured[column.place].clone())
    }

    /// The unknowns of a free run that begins with these parameters.
    pub fn start(&self, mut parameters: Vec<f64>) -> Vec<f64> {
        parameters.extend(self.initial_states.iter().flat_map(|state| &state[..self.estimated]));
        parameters
    }

    /// Descends from the best of `starts`. Each column is weighted by its own errors, which are re-estimated.
    pub fn fit(&self, horizon: Horizon, starts: &[Vec<f64>]) -> Result<Fit> {
        const REWEIGHTINGS: usize = 3;
        let count = self.guesses.len() + self.episodes.len() * self.estimated(horizon);
        let scored = |start: &Vec<f64>| Ok((self.log_error(&self.errors(horizon, start)?), start[..count].to_vec()));
        let mut scores: Vec<Result<(f64, Vec<f64>)>> = starts.iter().map(scored).collect();
        scores.sort_by(|a, b| {
            f64::total_cmp(&a.as_ref().map_or(f64::INFINITY, |a| a.0), &b.as_ref().map_or(f64::INFINITY, |b| b.0))
        });
        let descend = |start: Vec<f64>| {
            let weights = self.error_sizes(&self.errors(horizon, &start)?).map(f64::recip).collect();
            let method = Marquardt { iterations: 50, tolerance: 1e-8, ..Marquardt::default() };
            method.minimize(&mut Weighted { data: self, horizon, weights }, start)
        };
        let mut minimum = descend(scores.swap_remove(0)?.1)?;
        for _ in 0..REWEIGHTINGS {
            minimum = descend(minimum.parameters)?;
        }
        let errors = self.errors(horizon, &minimum.parameters)?;
        Ok(Fit { horizon, log_error: self.log_error(&errors), minimum, errors })
    }

    pub fn estimated(&self, horizon: Horizon) -> usize {
        if horizon == Horizon::OneStep { 0 } else { self.estimated }
    }

    fn error_sizes(&self, errors: &[Vec<f64>]) -> impl Iterator<Item = f64> {
        let floor = |column: &Column| {
            Some(ROUNDING * stats::rms(column.logged)).filter(|&floor| floor > 0.0).unwrap_or(ROUNDING)
        };
        errors.iter().zip(&self.columns).map(move |(errors, column)| stats::rms(errors).max(floor(column)))
    }

    fn log_error(&self, errors: &[Vec<f64>]) -> f64 {
        self.error_sizes(errors).map(libm::log).sum()
    }

    pub fn plant_with(&self, unknowns: &[f64]) -> Result<Plant> {
        let changes: Vec<_> = self.guesses.keys().cloned().zip(unknowns.iter().map(|&x| Datum::Number(x))).collect();
        self.plant.with_parameters(&changes)
    }

    pub fn initial_state<'u>(&'u self, horizon: Horizon, episode: usize, unknowns: &'u [f64]) -> &'u [f64] {
        match self.estimated(horizon) {
            0 => &self.initial_states[episode],
            size => &unknowns[self.guesses.len() + episode * size..][..size],
        }
    }

    pub fn errors(&self, horizon: Horizon, unknowns: &[f64]) -> Result<Vec<Vec<f64>>> {
        let (plant, mut all) = (self.plant_with(unknowns)?, vec![Vec::new(); self.columns.len()]);
        for episode in 0..self.episodes.len() {
            let errors =
                self.episode_errors(&plant, horizon, episode, self.initial_state(horizon, episode, unknowns))?;
            all.iter_mut().zip(errors).for_each(|(all, errors)| all.extend(errors));
        }
        Ok(all)
    }

    pub fn episode_errors(
        &self,
        plant: &Plant,
        horizon: Horizon,
        episode: usize,
        start: &[f64],
    ) -> Result<Vec<Vec<f64>>> {
        let predicted = self.predict(plant, horizon, episode, start)?;
        let first = self.episodes[episode].start + usize::from(horizon == Horizon::OneStep);
        let errors = |column: &Column| {
            predicted[column.place]
                .iter()
                .zip(&column.logged[first..])
                .map(|(&a, &b)| column.difference(a, b))
                .collect()
        };
        Ok(self.columns.iter().map(errors).collect())
    }

    /// The plant's measured columns over an episode: from its second row at one step, else from its first.
    fn predict(&self, plant: &Plant, horizon: Horizon, episode: usize, start: &[f64]) -> Result<Vec<Vec<f64>>> {
        const BATCH: usize = 1024;
        let (dynamics, episode) = (plant.dynamics()?, self.episodes[episode].clone());
        let mut predicted = vec![Vec::new(); plant.measured.len()];
        let mut keep = |values: &[f64], lanes: usize| {
            predicted.iter_mut().zip(values.chunks_exact(lanes)).for_each(|(column, values)| column.extend(values));
        };
        let inputs = |rows: Range<usize>| -> Vec<f64> {
            self.inputs.iter().flat_map(|input| &input[rows.clone()]).copied().collect()
        };
        if let Horizon::Free(rows) = horizon {
            let mut rollout = dynamics.rollouts(&[start.to_vec()], None)?;
            keep(rollout.values(), 1);
            for row in (episode.start..episode.end - 1).take(rows - 1) {
                rollout.step(&inputs(row..row + 1))?;
                keep(rollout.values(), 1);
            }
        } else {
            for first in (episode.start..episode.end - 1).step_by(BATCH) {
                let rows = first..(first + BATCH).min(episode.end - 1);
                let state = |row| self.states.iter().flatten().map(|logged| logged[row]).collect();
                let mut rollouts = dynamics.rollouts(&rows.clone().map(state).collect::<Vec<_>>(), None)?;
                rollouts.step(&inputs(rows.clone()))?;
                keep(rollouts.values(), rows.len());
            }
        }
        Ok(predicted)
    }
}

impl Column<'_> {
    pub fn difference(&self, a: f64, b: f64) -> f64 {
        if self.is_angle { Unary::Wrap.apply(a - b) } else { a - b }
    }
}

/// Whether the values stay within one turn and somewhere jump across most of it.
fn wraps(values: &[f64]) -> bool {
    let (low, high) = stats::extent(values);
    let jumps = |size: f64| values.windows(2).filter(|pair| (pair[1] - pair[0]).abs() > size).count();
    // A fast signal of about that range also makes steps of middling size; a slow angle does not.
    high - low < 1.05 * TAU && jumps(1.5 * PI) > 0 && jumps(1.5 * PI) == jumps(0.5 * PI)
}
