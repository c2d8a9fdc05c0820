//! The `columns:` argument of the nodes that prepare a log, and what can be checked of it before a run.

use indexmap::IndexSet;

use crate::data::Log;
use crate::nodes::prelude::*;

/// Columns of a log: one name, a list of names, or a record that also gives each result a name.
pub struct Columns(Vec<(Option<String>, String)>);

impl FromValue for Columns {
    const TYPE: Type = Type::OneOf(&[Type::Text, Type::List(&Type::Text), Type::Record]);

    fn from_value(value: &Value) -> Result<Self> {
        let columns: Vec<_> = match value {
            Value::Text(_) => vec![(None, value.cast()?)],
            Value::List(_) => value.cast::<Vec<String>>()?.into_iter().map(|name| (None, name)).collect(),
            Value::Record(_) => {
                value.cast::<IndexMap<String, String>>()?.into_iter().map(|(new, old)| (Some(new), old)).collect()
            }
            _ => return Err(Self::TYPE.mismatch(value.describe())),
        };
        if columns.is_empty() {
            return Err(Error::invalid("no column is named").hint("name at least one"));
        }
        Ok(Self(columns))
    }
}

impl Columns {
    /// These, or else every column of the log.
    pub fn or_all(columns: Option<Self>, log: &Log) -> Self {
        columns.unwrap_or_else(|| Self(log.names().map(|name| (None, name.into())).collect()))
    }

    /// Each result's name and its source's. A result without a name of its own replaces its source, or with a suffix
    /// stands beside it.
    pub fn pairs(&self, log: &Log, suffix: &str) -> Result<Vec<(String, String)>> {
        let pair = |(new, old): &(Option<String>, String)| {
            let source = log.resolve(old).map_err(|error| error.argument("columns"))?;
            let unnamed = || if suffix.is_empty() { source.into() } else { format!("{old}{suffix}") };
            Ok((new.clone().unwrap_or_else(unnamed), source.into()))
        };
        self.0.iter().map(pair).collect()
    }

    /// The log with what `convert` makes of each episode of these columns.
    pub fn convert(&self, log: &Log, suffix: &str, convert: impl Fn(&[f64]) -> Result<Vec<f64>>) -> Result<Log> {
        let pairs = self.pairs(log, suffix)?;
        let added = pairs.iter().filter(|(name, source)| name != source).count();
        crate::data::NUMBERS.check(log.rows() as f64 * (log.columns().len() + added) as f64)?;
        let add = |result: Log, (name, source): (String, String)| {
            result.with_column(name, log.by_episode(&source, &convert)?)
        };
        pairs.into_iter().try_fold(log.clone(), add)
    }
}

/// A log with these columns and no rows, for the sketches of later nodes.
pub fn stand_in(names: impl IntoIterator<Item = String>) -> Option<Value> {
    let names: IndexSet<String> = names.into_iter().collect();
    Log::new(None, names.into_iter().map(|name| (name, Vec::new()))).ok().map(Log::into_value)
}

/// The sketch of a node that keeps its log's columns.
pub fn same_columns(preview: &Preview) -> Result<Option<Value>> {
    Ok(preview.get::<Arc<Log>>("log").and_then(|log| stand_in(log.names().map(String::from))))
}

/// The sketch of a node that calls [`Columns::convert`].
pub fn converted_columns(preview: &Preview, suffix: &str) -> Result<Option<Value>> {
    let (Some(log), Some(columns)) = (preview.get::<Arc<Log>>("log"), preview.get("columns")) else { return Ok(None) };
    let results = Columns::or_all(columns, &log).pairs(&log, suffix)?.into_iter().map(|(name, _)| name);
    Ok(stand_in(log.names().map(String::from).chain(results)))
}
