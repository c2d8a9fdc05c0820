//! The errors of a plant against a log.

use std::f64::consts::{PI, TAU};
use std::ops::Range;

use indexmap::IndexMap;

use super::problem::Weighted;
use crate::caps::Cap;
use crate::data::Log;
use crate::math::{FirstStates, Marquardt, Minimum, Reduced, stats};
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
/// The damping of the first states in each descent; the columns are weighted anew between them. It keeps a state that
/// the log hardly shows from being thrown far at first. Standard errors need the last descent to have none.
const DAMPINGS: [f64; 4] = [1e-4, 1e-8, 1e-8, Reduced::UNDAMPED];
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

/// A plant and a log.
pub struct Data<'a> {
    plant: &'a Plant,
    pub guesses: &'a IndexMap<String, f64>,
    pub episodes: Vec<Range<usize>>,
    inputs: Vec<&'a [f64]>,
    pub columns: Vec<Column<'a>>,
    /// Each state's column, if the log has it.
    states: Vec<Option<&'a [f64]>>,
    /// Each episode's first row, with the script's usual values for the states that the log lacks.
    first_rows: Vec<Vec<f64>>,
    /// Whether the log has enough numbers to estimate every episode's first state too.
    tells_first_states: bool,
}

/// The unknowns.
#[derive(Clone)]
pub struct Point {
    pub parameters: Vec<f64>,
    pub first_states: Vec<Vec<f64>>,
}

pub struct Fit {
    pub horizon: Horizon,
    pub point: Point,
    pub minimum: Minimum,
    /// The diagonal of JᵀJ with the first states held.
    pub sensitivities: Vec<f64>,
    /// The number of errors less that of unknowns.
    pub degrees_of_freedom: usize,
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
            first_rows: episodes.iter().map(first_row).collect(),
            tells_first_states: steps * columns.len() > guesses.len() + episodes.len() * states.len(),
            episodes,
            columns,
            states,
        };
        // The script may wrap an angle that the log does not.
        let simulated = data.predict(plant, Horizon::Free(usize::MAX), 0, &data.first_rows[0]).unwrap_or_default();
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

    /// These parameters, with each episode's first row as its state.
    pub fn start(&self, parameters: Vec<f64>) -> Point {
        Point { parameters, first_states: self.first_rows.clone() }
    }

    /// Descends from the best of `starts`. Each column is weighted by its own errors, which are re-estimated.
    pub fn fit(&self, horizon: Horizon, starts: &[Point]) -> Result<Fit> {
        let errors = |point: &Point| self.errors(horizon, &point.parameters, &point.first_states);
        let descend = |start: &Point, damping: f64| {
            let weights = self.error_sizes(&errors(start)?).map(f64::recip).collect();
            let states = FirstStates::new(start.first_states.clone());
            let mut problem = Weighted { data: self, horizon, weights, states, damping, sensitivities: Vec::new() };
            let method = Marquardt { iterations: 50, tolerance: 1e-8, ..Marquardt::default() };
            let minimum = method.minimize(&mut problem, start.parameters.clone())?;
            let point =
                Point { parameters: minimum.parameters.clone(), first_states: problem.states.accepted().into() };
            let errors = errors(&point)?;
            let unknowns = self.guesses.len() + self.episodes.len() * self.estimated(horizon);
            let degrees_of_freedom = errors.iter().map(Vec::len).sum::<usize>().saturating_sub(unknowns).max(1);
            let (log_error, sensitivities) = (self.log_error(&errors), problem.sensitivities);
            Ok(Fit { horizon, point, minimum, sensitivities, degrees_of_freedom, errors, log_error })
        };
        let scored = starts.iter().map(|start| (errors(start).map_or(f64::INFINITY, |e| self.log_error(&e)), start));
        let (_, best) = scored.min_by(|a, b| a.0.total_cmp(&b.0)).expect("there is a start");
        DAMPINGS[1..].iter().try_fold(descend(best, DAMPINGS[0])?, |fit, &damping| descend(&fit.point, damping))
    }

    /// How many numbers of each first state are unknowns: all or none.
    pub fn estimated(&self, horizon: Horizon) -> usize {
        if horizon != Horizon::OneStep && self.tells_first_states { self.states.len() } else { 0 }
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

    pub fn plant_with(&self, parameters: &[f64]) -> Result<Plant> {
        let changes: Vec<_> = self.guesses.keys().cloned().zip(parameters.iter().map(|&x| Datum::Number(x))).collect();
        self.plant.with_parameters(&changes)
    }

    pub fn errors(&self, horizon: Horizon, parameters: &[f64], first_states: &[Vec<f64>]) -> Result<Vec<Vec<f64>>> {
        let (plant, mut all) = (self.plant_with(parameters)?, vec![Vec::new(); self.columns.len()]);
        for (episode, start) in first_states.iter().enumerate() {
            let errors = self.episode_errors(&plant, horizon, episode, start)?;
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
