//! The log itself.

use std::ops::Range;
use std::sync::Arc;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, words};

/// Named columns of finite numbers at one sample time. Row k holds x(k), y(k) and u(k). Episodes lie end to end in
/// each column, and clones share the columns.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Log {
    dt: Option<f64>,
    columns: IndexMap<String, Arc<Vec<f64>>>,
    episode_ends: Vec<usize>,
    roles: Roles,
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
        if dt.is_some_and(|dt| !(dt > 0.0 && dt.is_finite())) {
            return Err(Error::invalid("the sample time must be a positive number of seconds").argument("dt"));
        }
        let mut log = Self { dt, columns: IndexMap::new(), episode_ends: Vec::new(), roles: Roles::default() };
        for (name, values) in columns {
            if log.columns.is_empty() && !values.is_empty() {
                log.episode_ends.push(values.len());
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
        self.columns.insert(name, Arc::new(values));
        Ok(self)
    }

    /// Begins a new episode at each of these rows, as well as where one begins already.
    pub fn cut_at(mut self, rows: impl IntoIterator<Item = usize>) -> Self {
        let total = self.rows();
        self.episode_ends.extend(rows.into_iter().filter(|&row| row > 0 && row < total));
        self.episode_ends.sort_unstable();
        self.episode_ends.dedup();
        self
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

    /// The names of the columns, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> + Clone {
        self.columns.keys().map(String::as_str)
    }

    /// One column, over all episodes. An unknown name lists the ones that there are.
    pub fn column(&self, name: &str) -> Result<&Arc<Vec<f64>>> {
        self.columns.get(name).ok_or_else(|| words::unknown("column", name, self.names()))
    }
}
