//! The log itself.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::names;
use crate::{Error, Result, words};

/// Named columns of finite numbers at one sample time. Row k holds x(k), y(k) and u(k). Episodes lie end to end in
/// each column, and clones share the columns.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Log {
    dt: Option<f64>,
    columns: IndexMap<String, Arc<Vec<f64>>>,
    /// Columns of the source that hold no usable numbers. They are an error only for whoever asks for them.
    unusable: IndexMap<String, Unusable>,
    episode_ends: Vec<usize>,
    /// The time of each episode's first row, counted from `origin`.
    episode_starts: Vec<f64>,
    /// Seconds since 1970 at time zero, if the source had calendar stamps; else 0.
    origin: f64,
    roles: Roles,
}

/// Why a column cannot be used, and what to do about it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Unusable {
    pub cause: String,
    pub remedy: String,
}

impl From<&Unusable> for Error {
    fn from(unusable: &Unusable) -> Self {
        Self::failed(&unusable.cause).hint(&unusable.remedy)
    }
}

/// Whether two sample times are the same, as far as the clocks of two recordings can agree.
pub fn same_rate(a: f64, b: f64) -> bool {
    (a - b).abs() <= 1e-3 * a.max(b)
}

/// Accepts a positive and finite `dt:`.
pub(super) fn check_dt(dt: f64) -> Result<f64> {
    if dt > 0.0 && dt.is_finite() {
        return Ok(dt);
    }
    Err(Error::invalid("the sample time must be a positive number of seconds")
        .hint("write `dt: 0.01` for 100 Hz")
        .argument("dt"))
}

/// Which columns a plant called its inputs, outputs and states. All are empty for a log read from a file.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Roles {
    /// What was sent to the plant.
    pub inputs: Vec<String>,
    /// What it was asked to track.
    pub outputs: Vec<String>,
    /// Its states that are not hidden.
    pub states: Vec<String>,
}

impl Log {
    /// A log of one episode. Without `dt` it is counted in samples.
    pub fn new(dt: Option<f64>, columns: impl IntoIterator<Item = (String, Vec<f64>)>) -> Result<Self> {
        let mut log = Self { dt: dt.map(check_dt).transpose()?, ..Self::default() };
        for (name, values) in columns {
            if log.columns.is_empty() && !values.is_empty() {
                log.episode_ends.push(values.len());
                log.episode_starts.push(0.0);
            }
            if log.columns.contains_key(&name) {
                return Err(Error::invalid(format!("two columns are named `{name}`")).hint("rename one"));
            }
            log = log.with_column(name, values)?;
        }
        Ok(log)
    }

    /// Adds or replaces a column.
    pub fn with_column(mut self, name: String, values: Vec<f64>) -> Result<Self> {
        if values.len() != self.rows() {
            let rows = words::count(values.len(), "row");
            return Err(Error::invalid(format!("column `{name}` has {rows}, but the log has {}", self.rows())));
        }
        if let Some(row) = values.iter().position(|value| !value.is_finite()) {
            return Err(Error::failed(format!("column `{name}` is {} in row {row}", values[row]))
                .hint("a log holds finite numbers only"));
        }
        self.unusable.shift_remove(&name);
        self.columns.insert(name, Arc::new(values));
        Ok(self)
    }

    /// Begins a new episode at each of these rows, as well as where one begins already.
    pub fn cut_at(mut self, rows: impl IntoIterator<Item = usize>) -> Self {
        let total = self.rows();
        let mut ends: Vec<usize> = rows.into_iter().filter(|&row| row > 0 && row < total).collect();
        ends.extend(&self.episode_ends);
        ends.sort_unstable();
        ends.dedup();
        let firsts = std::iter::once(0).chain(ends.iter().copied()).take(ends.len());
        self.episode_starts = firsts.map(|row| self.time(row)).collect();
        self.episode_ends = ends;
        self
    }

    /// The logs' episodes, one after another, with the columns that all of them have.
    pub fn join<'a>(logs: impl IntoIterator<Item = &'a Log>) -> Result<Self> {
        let logs: Vec<(usize, &Log)> = (1..).zip(logs).filter(|(_, log)| log.rows() > 0).collect();
        let (first_number, first) = match logs[..] {
            [] => return Ok(Self::default()),
            [(_, only)] => return Ok(only.clone()),
            [first, ..] => first,
        };
        let mut joined = Self { dt: first.dt, origin: first.origin, roles: first.roles.clone(), ..Self::default() };
        for &(number, log) in &logs {
            if !first.dt.zip(log.dt).map_or(first.dt == log.dt, |(a, b)| same_rate(a, b)) {
                let [a, b] = [first, log].map(|log| log.dt.map_or("none".into(), |dt| words::number(dt) + " s"));
                return Err(Error::invalid(format!(
                    "the sample times differ: log {first_number} has {a} and log {number} has {b}"
                ))
                .hint("`resample` them to one, or give `dt:` to `read` for a file without time stamps"));
            }
            let before = joined.rows();
            joined.episode_ends.extend(log.episode_ends.iter().map(|end| before + end));
            joined.episode_starts.extend(log.episode_starts.iter().map(|start| start + (log.origin - first.origin)));
        }
        super::NUMBERS.check(joined.rows() as f64 * first.columns.len() as f64)?;
        for name in logs.iter().flat_map(|(_, log)| log.all_names()) {
            let is_done = joined.columns.contains_key(name) || joined.unusable.contains_key(name);
            if is_done || (!first.columns.contains_key(name) && joined.resolve(name).is_ok()) {
                continue;
            }
            let parts = logs.iter().map(|&(number, log)| {
                let column = log.column(name).map_err(|error| error.context(format_args!("in log {number}")))?;
                Ok(column.as_slice())
            });
            match parts.collect::<Result<Vec<_>>>() {
                Ok(parts) => drop(joined.columns.insert(name.into(), Arc::new(parts.concat()))),
                Err(error) => {
                    let remedy = error.hint.clone().unwrap_or_default();
                    joined.unusable.insert(name.into(), Unusable { cause: error.message.clone(), remedy });
                }
            }
        }
        if joined.columns.is_empty() {
            return Err(Error::invalid("the logs have no column in common")
                .hint("give their columns the same names with `select`, or with `columns:` in `read`"));
        }
        Ok(joined)
    }

    /// Says which columns are inputs, outputs and states.
    pub fn with_roles(self, roles: Roles) -> Self {
        Self { roles, ..self }
    }

    /// Which columns are inputs, outputs and states.
    pub fn roles(&self) -> &Roles {
        &self.roles
    }

    /// The sample time in seconds, if it is known.
    pub fn dt(&self) -> Option<f64> {
        self.dt
    }

    /// The number of rows, over all episodes.
    pub fn rows(&self) -> usize {
        self.episode_ends.last().copied().unwrap_or(0)
    }

    /// The rows of each episode.
    pub fn episodes(&self) -> impl ExactSizeIterator<Item = Range<usize>> + Clone + '_ {
        let ends = &self.episode_ends;
        (0..ends.len()).map(|index| index.checked_sub(1).map_or(0, |before| ends[before])..ends[index])
    }

    /// The rows of its longest episode.
    pub fn longest(&self) -> usize {
        self.episodes().map(|episode| episode.len()).max().unwrap_or(0)
    }

    /// The names of the columns, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.columns.keys().map(String::as_str)
    }

    /// The columns with their names, in order.
    pub fn columns(&self) -> impl ExactSizeIterator<Item = (&str, &Arc<Vec<f64>>)> + Clone {
        self.columns.iter().map(|(name, values)| (name.as_str(), values))
    }

    /// One column, over all episodes. An unknown name lists the ones that there are.
    pub fn column(&self, name: &str) -> Result<&Arc<Vec<f64>>> {
        if let Some(values) = self.columns.get(name) {
            return Ok(values);
        }
        let name = self.resolve(name)?;
        self.columns.get(name).ok_or_else(|| Error::from(&self.unusable[name]))
    }

    /// The log's own spelling of a name: `u` also finds `U` and `u [V]`, where it can mean no other column.
    pub fn resolve(&self, name: &str) -> Result<&str> {
        let known: Vec<&str> = self.all_names().collect();
        Ok(known[names::find(name, &known)?])
    }

    /// The time of a row on the recording's own clock: in seconds, or in samples if there is no sample time.
    /// Calendar stamps count from the first row.
    pub fn time(&self, row: usize) -> f64 {
        let episode = self.episode_ends.partition_point(|&end| end <= row);
        let first = episode.checked_sub(1).map_or(0, |before| self.episode_ends[before]);
        self.episode_starts.get(episode).map_or(0.0, |start| start + (row - first) as f64 * self.dt.unwrap_or(1.0))
    }

    /// The [`time`](Self::time) of every row.
    pub fn times(&self) -> impl Iterator<Item = f64> + '_ {
        let step = self.dt.unwrap_or(1.0);
        let episodes = self.episodes().zip(&self.episode_starts);
        episodes.flat_map(move |(rows, start)| (0..rows.len()).map(move |k| start + k as f64 * step))
    }

    /// Refuses a log in which one of these columns is missing or never changes.
    pub fn require_varying<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Result<()> {
        for name in names {
            if self.column(name)?.windows(2).all(|pair| pair[0] == pair[1]) {
                return Err(Error::failed(format!("`{name}` never changes, so the log says nothing about it"))
                    .hint("leave it out, or record with every input moving"));
            }
        }
        Ok(())
    }

    /// The sample time, or an error that says how to give one to whatever `needs` it.
    pub fn require_dt(&self, needs: &str) -> Result<f64> {
        self.dt.ok_or_else(|| {
            Error::invalid(format!("{needs} needs a sample time, but this log is counted in samples"))
                .hint("give `dt:` to `read`")
        })
    }

    fn all_names(&self) -> impl Iterator<Item = &str> {
        self.names().chain(self.unusable.keys().map(String::as_str))
    }

    pub(super) fn origin(&self) -> f64 {
        self.origin
    }

    pub(super) fn with_unusable(self, unusable: IndexMap<String, Unusable>) -> Self {
        Self { unusable, ..self }
    }

    /// A log without columns yet, whose episodes have these starting times and lengths.
    pub(super) fn frame(dt: Option<f64>, origin: f64, episodes: impl IntoIterator<Item = (f64, usize)>) -> Self {
        let mut log = Self { dt, origin, ..Self::default() };
        for (start, rows) in episodes.into_iter().filter(|&(_, rows)| rows > 0) {
            log.episode_starts.push(start);
            log.episode_ends.push(log.rows() + rows);
        }
        log
    }

    /// Fills a [`frame`](Self::frame) with what `convert` makes of each column of this log.
    pub(super) fn map_into(&self, frame: Self, convert: impl Fn(&str, &[f64]) -> Vec<f64>) -> Result<Self> {
        let frame = Self { roles: self.roles.clone(), unusable: self.unusable.clone(), ..frame };
        self.columns().try_fold(frame, |log, (name, values)| log.with_column(name.into(), convert(name, values)))
    }

    /// Only these columns, each as (new name, present name). They are shared, not copied.
    pub fn select<'a>(&self, wanted: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self> {
        let mut log = Self { columns: IndexMap::new(), unusable: IndexMap::new(), ..self.clone() };
        let mut renamed = Vec::new();
        for (new, present) in wanted {
            if log.columns.insert(new.into(), self.column(present)?.clone()).is_some() {
                return Err(Error::invalid(format!("two columns are named `{new}`")).hint("name each once"));
            }
            renamed.push((self.resolve(present)?, new));
        }
        if renamed.is_empty() {
            return Err(Error::invalid("no column is selected").hint("name at least one"));
        }
        for role in [&mut log.roles.inputs, &mut log.roles.outputs, &mut log.roles.states] {
            let new_name =
                |old: &String| renamed.iter().find(|(present, _)| present == old).map(|&(_, new)| new.into());
            *role = role.iter().filter_map(new_name).collect();
        }
        Ok(log)
    }
}
